-- Rules for pooling, padding and resizing. `init.lua` says what a rule is.

local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local number = require 'cltorch.onnx.trace.number'
local recording = require 'cltorch.onnx.recording'
local reduce = require 'cltorch.onnx.ops.reduce'
local size = require 'cltorch.onnx.size'
local sliding = require 'cltorch.onnx.layers.sliding'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'
local windows = require 'cltorch.onnx.ops.windows'

local rules = {}

local AXES, define, read = sliding.AXES, sliding.definer(rules), tensor.read
local LENGTHS = { T = 'time', H = 'height', W = 'width' }

-- Without padding, rounding up may add a window that lies outside the input, which ONNX has not.
local function requireWindowsInside(layer, x, result, axes)
  for i, axis in ipairs(layer.ceil_mode and axes or {}) do
    local reach = (axis.span - 1) * axis.dilation + 1
    if axis.stride > reach and axis.pad == 0 then
      size.require(result.sizes[i + 2], math.ceil((x.sizes[i + 2] - reach) / axis.stride) + 1)
    end
  end
  return result
end

-- A class may make its window as large as the input. No other can vary.
local function isGlobal(x, axes)
  local covers = true
  for i, axis in ipairs(axes) do
    covers = covers
      and axis.pad == 0
      and size.record(axis.span)
      and rawequal(axis.span, x.sizes[i + 2])
  end
  for _, axis in ipairs(covers and {} or axes) do
    axis.span, axis.stride = number.plain(axis.span), number.plain(axis.stride)
  end
  return covers
end

local function maxPooling(layer, x, axes)
  if isGlobal(x, axes) then return windows.adaptivePool(x, layout.repeated(1, #axes), 'max') end
  local result, positions = windows.maxPool(x, axes, layer.ceil_mode)
  for i, name in ipairs(#axes > 1 and AXES[#axes == 2 and 'Spatial' or 'Volumetric'] or {}) do
    layer['i' .. LENGTHS[name]] = x.sizes[i + 2]
  end
  layer.indices = #axes > 1 and not layer.dilationW and tensor.of(maths.add(positions, 1)) or nil
  return requireWindowsInside(layer, x, result, axes)
end

define('TemporalMaxPooling SpatialMaxPooling SpatialDilatedMaxPooling', maxPooling)
define('VolumetricMaxPooling VolumetricDilatedMaxPooling', maxPooling)

local function averagePooling(layer, x, axes)
  if isGlobal(x, axes) then return windows.adaptivePool(x, layout.repeated(1, #axes), 'mean') end
  local result = windows.averagePool(x, axes, layer.ceil_mode, layer.count_include_pad ~= false)
  return requireWindowsInside(layer, x, result, axes)
end

define('VolumetricAveragePooling cudnn.VolumetricAveragePooling', averagePooling)
define('SpatialAveragePooling', function(layer, x, axes)
  return maths.scale(averagePooling(layer, x, axes), layer.divide and 1 or layer.kW * layer.kH)
end)

for name, reduction in pairs { Max = 'max', Average = 'mean' } do
  define('SpatialAdaptive' .. name .. 'Pooling', function(layer, x)
    return windows.adaptivePool(x, { layer.H, layer.W }, reduction)
  end)
end

for _, kind in ipairs { 'Spatial', 'Volumetric' } do
  define(kind .. 'MaxUnpooling', function(layer, x)
    local sizes = { x.sizes[1], x.sizes[2] }
    for i, name in ipairs(AXES[kind]) do
      sizes[i + 2] = layer.pooling and layer.pooling['i' .. LENGTHS[name]]
        or layer['o' .. LENGTHS[name]]
    end
    local planes, area = size.product(sizes, 1, 2), size.product(sizes, 3)
    local rows = layout.reshape(x, { planes, size.product(x.sizes, 3) })
    local positions = reduce.positions(read((layer.pooling or layer).indices), area)
    positions = layout.reshape(layout.reshape(positions, x.sizes), rows.sizes)
    return layout.reshape(
      reduce.scatter(layout.filled(0, x.type, { planes, area }), 2, positions, rows),
      sizes
    )
  end)
  define(kind .. 'FractionalMaxPooling', function()
    recording.fail('it draws its windows at random, for each sample')
  end)
end

function rules.FeatureLPPooling(layer, x)
  local dim = layer.batch_mode and 2 or 1
  local count = size.floor((x.sizes[dim] - layer.width) / layer.stride) + 1
  local at = maths.add(maths.steps(count, layer.stride, 1, 2), maths.steps(layer.width, 1, 2, 2))
  local sums = reduce.sum(reduce.index(maths.power(x, layer.power), dim, at), dim + 1)
  return layout.reshape(maths.power(sums, 1 / layer.power), layout.with(x.sizes, dim, count))
end

-- Padding and resizing --------------------------------------------------------------------------

for name, mode in pairs { Zero = 'constant', Reflection = 'reflect', Replication = 'edge' } do
  define('Spatial' .. name .. 'Padding', function(layer, x)
    return windows.pad(x, { { layer.pad_t, layer.pad_b }, { layer.pad_l, layer.pad_r } }, mode)
  end)
end

define('VolumetricReplicationPadding', function(layer, x)
  local sides =
    { { layer.pfront, layer.pback }, { layer.ptop, layer.pbottom }, { layer.pleft, layer.pright } }
  return windows.pad(x, sides, 'edge')
end)

local function resizing(mode)
  return function(layer, x)
    local lengths = { layer.odepth, layer.oheight, layer.owidth }
    return windows.resize(
      x,
      mode or layer.mode,
      layer.scale_factor and number.plain(layer.scale_factor)
        or { unpack(lengths, 6 - #x.sizes, 3) }
    )
  end
end

define('SpatialUpSamplingNearest', resizing('nearest'))
define('SpatialUpSamplingBilinear', resizing('linear'))
rules.UpSampling = resizing()

define('PixelShuffle', function(layer, x)
  local factor = layer.upscaleFactor
  local batch, planes, height, width = unpack(x.sizes)
  planes = size.floor(planes / factor ^ 2)
  local fields = { x, attributes = { blocksize = factor, mode = 'CRD' } }
  return value.operator('DepthToSpace', fields, function(a)
    local blocks = layout.reshape(a, { batch, planes, factor, factor, height, width })
    blocks = layout.permute(blocks, { 1, 2, 5, 3, 6, 4 })
    return layout.reshape(blocks, { batch, planes, height * factor, width * factor })
  end)
end)

return rules
