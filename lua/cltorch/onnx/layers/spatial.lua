-- Rules for the layers that convolve, pool, pad and resize. `init.lua` says what a rule is.

local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local recording = require 'cltorch.onnx.recording'
local reduce = require 'cltorch.onnx.ops.reduce'
local size = require 'cltorch.onnx.size'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'
local windows = require 'cltorch.onnx.ops.windows'

local rules = {}

local read = tensor.read
local AXES = { Temporal = { 'W' }, Spatial = { 'H', 'W' }, Volumetric = { 'T', 'H', 'W' } }
local LENGTHS = { T = 'time', H = 'height', W = 'width' }

local function axesOf(layer, kind)
  local axes = {}
  for i, name in ipairs(AXES[kind]) do
    axes[i] = {
      span = layer['k' .. name],
      stride = layer['d' .. name] or 1,
      pad = layer.padding or layer['pad' .. name] or 0,
      dilation = layer['dilation' .. name] or 1,
      extra = layer['adj' .. name] or 0,
    }
  end
  return axes
end

-- Makes a rule of one that takes only batch x planes x axes.
local function batched(kind, rule)
  return function(layer, x)
    local rank = #AXES[kind] + 2
    if #x.sizes ~= rank and #x.sizes ~= rank - 1 then
      recording.fail('expected a %dD or %dD input, got a %dD one', rank - 1, rank, #x.sizes)
    end
    local batch = #x.sizes == rank and x or layout.reshape(x, { 1, unpack(x.sizes) })
    local isTurned = kind == 'Temporal' and not layer.featFirst
    local result =
      rule(layer, isTurned and layout.transpose(batch, 2, 3) or batch, axesOf(layer, kind))
    if isTurned then result = layout.transpose(result, 2, 3) end
    return batch == x and result or layout.reshape(result, { unpack(result.sizes, 2) })
  end
end

local function define(names, rule)
  for name in names:gmatch('%S+') do
    rules[name] = batched(name:match('Temporal') or name:match('Volumetric') or 'Spatial', rule)
  end
end

-- Convolution -----------------------------------------------------------------------------------

local function biasOf(layer)
  return layer.bias and tensor.state(layer.bias).view and layout.flatten(read(layer.bias)) or nil
end

local function filtersOf(weight, count, axes)
  local sizes = { count, 1 }
  for i, axis in ipairs(axes) do
    axis.span = axis.span or weight.sizes[i + 2]
    sizes[i + 2] = axis.span
  end
  sizes[2] = size.product(weight.sizes) / size.product(sizes)
  return layout.reshape(weight, sizes)
end

local function convolution(run)
  return function(layer, x, axes)
    local weight = read(layer.weight)
    return run(x, filtersOf(weight, weight.sizes[1], axes), biasOf(layer), axes, layer.groups or 1)
  end
end

local PLAIN =
  'SpatialConvolution SpatialConvolutionMM SpatialDilatedConvolution TemporalConvolution2'
define(
  PLAIN .. ' VolumetricConvolution VolumetricDilatedConvolution',
  convolution(windows.convolve)
)

for _, kind in ipairs { 'Spatial', 'Volumetric' } do
  local rule = batched(kind, convolution(windows.convolveTransposed))
  -- A second input gives the sizes to aim at.
  rules[kind .. 'FullConvolution'] = function(layer, x, input)
    if x then return rule(layer, x) end
    local aimed, target = setmetatable({}, { __index = layer }), tensor.sizes(input[2])
    for i, axis in ipairs(axesOf(layer, kind)) do
      local length = target[#target - #AXES[kind] + i] + 2 * axis.pad
      aimed['adj' .. AXES[kind][i]] = (length - axis.span) % axis.stride
    end
    return rule(aimed, read(input[1]))
  end
end

local function temporal(layer, x, axes)
  local weight = read(layer.weight)
  local byFrame =
    layout.reshape(weight, { weight.sizes[1], axes[1].span, weight.sizes[2] / axes[1].span })
  return windows.convolve(x, layout.transpose(byFrame, 2, 3), biasOf(layer), axes, 1)
end

define('TemporalConvolution', temporal)
define('cudnn.TemporalConvolution', function(layer, x)
  return temporal(layer, x, { axesOf(layer, 'Spatial')[1] })
end)

define('TemporalRowConvolution', function(layer, x, axes)
  local weight = read(layer.weight)
  return windows.convolve(x, weight, biasOf(layer), axes, weight.sizes[1])
end)

define('SpatialDepthWiseConvolution', function(layer, x, axes)
  local weight = read(layer.weight)
  local filters = filtersOf(weight, weight.sizes[1], axes)
  local outputs, groups = filters.sizes[1], filters.sizes[2]
  local bias = biasOf(layer)
  bias = bias and layout.flatten(layout.transpose(layout.reshape(bias, { outputs, groups }), 1, 2))
  filters = filtersOf(layout.transpose(filters, 1, 2), outputs * groups, axes)
  return windows.convolve(x, filters, bias, axes, groups)
end)

define('SpatialSubSampling TemporalSubSampling', function(layer, x, axes)
  local weight = layout.along(read(layer.weight), 1, #x.sizes)
  local sizes = { weight.sizes[1], 1, axes[1].span, axes[2] and axes[2].span }
  return windows.convolve(x, layout.expand(weight, sizes), biasOf(layer), axes, sizes[1])
end)

-- Pairs of planes without a link get a filter of zeros.
for name, isFull in pairs { SpatialConvolutionMap = false, SpatialFullConvolutionMap = true } do
  define(name, function(layer, x, axes)
    local links, weight = value.data(read(layer.connTable)):long(), value.data(read(layer.weight))
    local counts, outer = { layer.nInputPlane, layer.nOutputPlane }, isFull and 1 or 2
    local dense =
      weight.new(counts[outer], counts[3 - outer], weight:size(2), weight:size(3)):zero()
    for link = 1, links:size(1) do
      dense[links[link][outer]][links[link][3 - outer]]:add(weight[link])
    end
    local run = isFull and windows.convolveTransposed or windows.convolve
    return run(x, filtersOf(value.constant(dense), counts[outer], axes), biasOf(layer), axes, 1)
  end)
end

define('SpatialConvolutionLocal', function(layer, x, axes)
  size.require(x.sizes[3], layer.iH)
  size.require(x.sizes[4], layer.iW)
  local batch, places, taps = x.sizes[1], layer.oH * layer.oW, layer.kH * layer.kW
  local bias = read(layer.bias)
  local outputs = size.product(bias.sizes) / places
  local planes = size.product(read(layer.weight).sizes) / (places * outputs * taps)
  -- A convolution whose filters each pick one tap lays out the patches.
  local picks = value.constant(torch.eye(taps):repeatTensor(planes, 1))
  local patches = windows.convolve(
    x,
    filtersOf(layout.cast(picks, x.type), planes * taps, axes),
    nil,
    axes,
    planes
  )
  patches = layout.transpose(layout.reshape(patches, { batch, planes * taps, places }), 1, 3)
  local products =
    reduce.matmul(layout.reshape(read(layer.weight), { places, outputs, planes * taps }), patches)
  local result =
    layout.reshape(layout.transpose(products, 1, 3), { batch, outputs, layer.oH, layer.oW })
  return maths.add(result, layout.reshape(bias, layout.with(result.sizes, 1, 1)))
end)

-- Pooling ---------------------------------------------------------------------------------------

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

local function maxPooling(layer, x, axes)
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
      layer.scale_factor or { unpack(lengths, 6 - #x.sizes, 3) }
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

-- Local normalisation ---------------------------------------------------------------------------

define('SpatialCrossMapLRN', function(layer, x)
  local count, before = layer.size, math.floor((layer.size - 1) / 2)
  local function formula(a)
    local squares = windows.pad(
      maths.cmul(a, a),
      { { before, count - 1 - before }, { 0, 0 }, { 0, 0 } },
      'constant'
    )
    local sums = layout.slice(squares, 2, 0, a.sizes[2])
    for shift = 1, count - 1 do
      sums = maths.add(sums, layout.slice(squares, 2, shift, a.sizes[2]))
    end
    return maths.cmul(
      a,
      maths.cpow(maths.add(maths.cmul(sums, layer.alpha / count), layer.k), -layer.beta)
    )
  end
  -- ONNX Runtime's operator takes no others.
  if count % 2 == 0 or layer.alpha <= 0 or layer.beta <= 0 then return formula(x) end
  local attributes = { size = count, alpha = layer.alpha, beta = layer.beta, bias = layer.k }
  return value.operator('LRN', { x, attributes = attributes }, formula)
end)

-- The weighted sums around each pixel over all planes, and what they would be for ones.
local function neighbourhoods(layer, x)
  local kernel, axes = value.data(read(layer.kernel)), {}
  if kernel:dim() == 1 then kernel = torch.ger(kernel, kernel) end
  for i, span in ipairs(kernel:size():totable()) do
    axes[i] = { span = span, stride = 1, pad = (span - 1) / 2, dilation = 1 }
  end
  size.require(x.sizes[2], layer.nInputPlane)
  local filter = filtersOf(layout.cast(value.constant(kernel), x.type), 1, axes)
  local full = layout.filled(layer.nInputPlane, x.type, { 1, 1, unpack(x.sizes, 3) })
  return windows.convolve(reduce.sum(x, 2), filter, nil, axes, 1),
    windows.convolve(full, filter, nil, axes, 1)
end

define('SpatialSubtractiveNormalization', function(layer, x)
  return maths.csub(x, maths.cdiv(neighbourhoods(layer, x)))
end)

define('SpatialDivisiveNormalization', function(layer, x)
  local sums, coverage = neighbourhoods(layer, maths.cmul(x, x))
  local spread = maths.cdiv(maths.sqrt(sums), coverage)
  return maths.cdiv(
    x,
    maths.where(value.number(layer.thresval, x.type), spread, maths.le(spread, layer.threshold))
  )
end)

return rules
