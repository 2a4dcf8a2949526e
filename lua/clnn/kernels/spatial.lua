-- Kernels of the layers that convolve, pool, pad, upsample and normalise. Most put their arguments
-- in a table, under the names of a layer's fields, and run the layer's own pass on it.

local native = require('cltorch.load_native').nn
local shapes = require('clnn.shapes')

local PASSES = { 'connection_map', 'convolution', 'local_convolution', 'pooling', 'resizing' }

local passes = {}
for _, file in ipairs(PASSES) do
  for name, set in pairs(require('clnn.passes.' .. file)) do
    passes[name] = set
  end
end

local PLANE = 'kW kH dW dH padW padH '
local STEPS = 'dT dW dH padT padW padH '
local VOLUME = 'kT kW kH ' .. STEPS
local DILATION_2D, DILATION_3D = 'dilationW dilationH ', 'dilationT dilationW dilationH '
local ADJUSTMENT_3D = 'adjT adjW adjH '

-- A row is {kernel, class, settings, buffers}. The three kernels of a convolution take their
-- tensors, then that many buffers, which are not used, and then the settings.
-- stylua: ignore
local CONVOLUTIONS = {
  { 'SpatialConvolutionMM', 'SpatialConvolution', PLANE, { 2, 2, 2 } },
  { 'SpatialDilatedConvolution', 'SpatialConvolution', PLANE .. DILATION_2D, { 2, 1, 2 } },
  { 'SpatialDepthWiseConvolution', nil, PLANE, { 2, 2, 2 } },
  { 'SpatialConvolutionLocal', nil, PLANE .. 'iW iH oW oH', { 2, 2, 2 } },
  { 'SpatialFullConvolution', nil, PLANE .. 'adjW adjH', { 2, 1, 2 } },
  { 'SpatialFullDilatedConvolution', 'SpatialFullConvolution',
    PLANE .. DILATION_2D .. 'adjW adjH', { 2, 1, 2 } },
  { 'SpatialSubSampling', nil, 'kW kH dW dH', { 0, 0, 0 } },
  { 'TemporalConvolution', nil, 'kW dW', { 0, 0, 0 } },
  { 'TemporalRowConvolution', nil, 'kW dW padW featFirst', { 2, 2, 2 } },
  { 'TemporalSubSampling', nil, 'kW dW', { 0, 0, 0 } },
  { 'VolumetricConvolution', nil, STEPS, { 2, 1, 2 } },
  { 'VolumetricConvolutionMM', 'VolumetricConvolution', VOLUME, { 1, 2, 1 } },
  { 'VolumetricDilatedConvolution', 'VolumetricConvolution', VOLUME .. DILATION_3D, { 2, 1, 2 } },
  { 'VolumetricFullConvolution', nil, STEPS .. ADJUSTMENT_3D, { 2, 2, 2 } },
  { 'VolumetricFullDilatedConvolution', 'VolumetricFullConvolution',
    STEPS .. DILATION_3D .. ADJUSTMENT_3D, { 2, 2, 2 } },
}

-- A row is {kernel, class, arguments}: those after the results, in both kernels.
-- stylua: ignore
local OTHERS = {
  { 'SpatialAveragePooling', nil, PLANE .. 'ceil_mode count_include_pad' },
  { 'VolumetricAveragePooling', nil, VOLUME .. 'ceil_mode count_include_pad' },
  { 'TemporalMaxPooling', nil, 'indices kW dW' },
  { 'SpatialMaxPooling', nil, 'indices ' .. PLANE .. 'ceil_mode' },
  { 'VolumetricMaxPooling', nil, 'indices ' .. VOLUME .. 'ceil_mode' },
  { 'SpatialDilatedMaxPooling', 'SpatialMaxPooling',
    'indices ' .. PLANE .. DILATION_2D .. 'ceil_mode' },
  { 'VolumetricDilatedMaxPooling', 'VolumetricMaxPooling',
    'indices ' .. VOLUME .. DILATION_3D .. 'ceil_mode' },
  { 'SpatialAdaptiveMaxPooling', nil, 'indices W H' },
  { 'SpatialAdaptiveAveragePooling', nil, 'W H' },
  { 'SpatialFractionalMaxPooling', nil, 'outW outH poolSizeW poolSizeH indices randomSamples' },
  { 'VolumetricFractionalMaxPooling', nil,
    'outT outW outH poolSizeT poolSizeW poolSizeH indices randomSamples' },
  { 'SpatialMaxUnpooling', nil, 'indices owidth oheight' },
  { 'VolumetricMaxUnpooling', nil, 'indices otime owidth oheight' },
  { 'FeatureLPPooling', nil, 'power width stride batch_mode' },
  { 'SpatialReflectionPadding', nil, 'pad_l pad_r pad_t pad_b' },
  { 'SpatialReplicationPadding', nil, 'pad_l pad_r pad_t pad_b' },
  { 'VolumetricReplicationPadding', nil, 'pleft pright ptop pbottom pfront pback' },
  { 'SpatialUpSamplingNearest', nil, 'scale_factor' },
  { 'VolumetricUpSamplingNearest', nil, 'scale_factor' },
  { 'SpatialUpSamplingBilinear', nil, 'oheight owidth' },
  { 'VolumetricUpSamplingTrilinear', nil, 'odepth oheight owidth' },
}

local kernels = {}

-- Some kernels leave settings out, because a tensor's sizes give them.
local function complete(layer)
  local filters, gradient = layer.weight or layer.gradWeight, layer.gradOutput
  if filters and not layer.kW and filters:dim() == 5 then
    layer.kT, layer.kH, layer.kW = filters:size(3), filters:size(4), filters:size(5)
  elseif gradient and layer.kernelName:find('Adaptive') and gradient:dim() > 2 then
    layer.H, layer.W = gradient:size(gradient:dim() - 1), gradient:size(gradient:dim())
  end
end

local function define(row, method, arguments)
  local pass, names = passes[row[2] or row[1]][method], {}
  for name in arguments:gmatch('%S+') do
    names[#names + 1] = name
  end
  kernels[row[1] .. '_' .. method] = function(...)
    local layer, values = { kernelName = 'nn.' .. row[1] }, { ... }
    for i, name in ipairs(names) do
      if name ~= '_' then layer[name] = shapes.tensor(values[i]) end
    end
    complete(layer)
    pass(layer, layer.input, layer.gradOutput, layer.scale)
  end
end

for _, row in ipairs(CONVOLUTIONS) do
  local function rest(i)
    return ('_ '):rep(row[4][i]) .. row[3]
  end
  define(row, 'updateOutput', 'input output weight bias ' .. rest(1))
  define(row, 'updateGradInput', 'input gradOutput gradInput weight ' .. rest(2))
  define(row, 'accGradParameters', 'input gradOutput gradWeight gradBias ' .. rest(3) .. ' scale')
end

for _, name in ipairs({ 'SpatialConvolutionMap', 'SpatialFullConvolutionMap' }) do
  local rest = 'connTable nInputPlane nOutputPlane dW dH'
  define({ name }, 'updateOutput', 'input output weight bias ' .. rest)
  define({ name }, 'updateGradInput', 'input gradOutput gradInput weight bias ' .. rest)
  define({ name }, 'accGradParameters', 'input gradOutput gradWeight gradBias ' .. rest .. ' scale')
end

for _, row in ipairs(OTHERS) do
  define(row, 'updateOutput', 'input output ' .. row[3])
  define(row, 'updateGradInput', 'input gradOutput gradInput ' .. row[3])
end

define(
  { 'FeatureLPPooling' },
  'updateGradInput',
  'gradOutput input output gradInput power width stride batch_mode'
)

-- These take the input's sizes and then the output's, in place of the input.
for name, dims in pairs({ SpatialUpSamplingBilinear = 2, VolumetricUpSamplingTrilinear = 3 }) do
  local kernel = kernels[name .. '_updateGradInput']
  kernels[name .. '_updateGradInput'] = function(gradOutput, gradInput, ...)
    gradInput:resize(unpack({ ... }, 1, dims + 2))
    kernel(gradInput, gradOutput, gradInput, select(dims + 3, ...))
  end
end

-- A plane of one value has no variance, so even training takes the running statistics.
local function learns(input, train)
  return train and input:dim() > 1 and input:nElement() > input:size(2) or false
end

function kernels.BatchNormalization_updateOutput(input, output, weight, bias, ...)
  local mean, variance, savedMean, savedInverse, train, momentum, eps = ...
  weight, bias = shapes.tensor(weight), shapes.tensor(bias)
  -- stylua: ignore
  native.batchNorm(input, mean, variance, savedMean, savedInverse, weight, learns(input, train),
    eps, output, momentum, bias)
end

function kernels.BatchNormalization_backward(
  input,
  gradOutput,
  gradInput,
  gradWeight,
  gradBias,
  ...
)
  local weight, mean, variance, savedMean, savedInverse, train, scale, eps = ...
  local tensor = shapes.tensor
  -- stylua: ignore
  native.batchNormGrad(input, mean, variance, savedMean, savedInverse, tensor(weight),
    learns(input, train), eps, gradOutput, scale, tensor(gradInput), tensor(gradWeight),
    tensor(gradBias))
end

return kernels
