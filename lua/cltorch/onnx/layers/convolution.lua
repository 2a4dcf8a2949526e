-- Rules for convolutions. `init.lua` says what a rule is.

local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local reduce = require 'cltorch.onnx.ops.reduce'
local size = require 'cltorch.onnx.size'
local sliding = require 'cltorch.onnx.layers.sliding'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'
local windows = require 'cltorch.onnx.ops.windows'

local rules = {}

local AXES, axesOf, batched = sliding.AXES, sliding.axesOf, sliding.batched
local define, filtersOf, read = sliding.definer(rules), sliding.filtersOf, tensor.read

local function biasOf(layer)
  return layer.bias and tensor.state(layer.bias).view and layout.flatten(read(layer.bias)) or nil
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

for _, name in ipairs { 'Convolution', 'DilatedConvolution', 'FullConvolution' } do
  rules['cudnn.Spatial' .. name] = rules['Spatial' .. name]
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

return rules
