-- THNN's forward kernels, which a user's class may call. Each is the rule of a layer whose fields
-- are the arguments after the input and the output. `_` is one that does not matter.

local layers = require 'cltorch.onnx.layers'
local recording = require 'cltorch.onnx.recording'
local tensor = require 'cltorch.onnx.trace.tensor'

local PLANE = 'kW kH dW dH padW padH'
local STEPS = 'dT dW dH padT padW padH'
local VOLUME = 'kT kW kH ' .. STEPS
local FILTERS, DILATIONS = 'weight bias _ _ ', ' dilationW dilationH'
local SIDES, LINKS =
  'pad_l pad_r pad_t pad_b', 'weight bias connTable nInputPlane nOutputPlane dW dH'

local ARGUMENTS = {
  Abs = '',
  BatchNormalization = 'weight bias running_mean running_var _ _ train _ eps',
  ELU = 'alpha inplace',
  FeatureLPPooling = 'power width stride batch_mode',
  GatedLinear = { 'GatedLinearUnit', 'dim' },
  HardShrink = 'lambda',
  HardTanh = 'min_val max_val inplace',
  LeakyReLU = 'negval inplace',
  Linear = 'weight bias',
  LogSigmoid = '',
  LogSoftMax = '',
  PReLU = 'weight nOutputPlane',
  RReLU = '_ lower upper train inplace',
  Sigmoid = '',
  SoftMax = '',
  SoftPlus = 'beta threshold',
  SoftShrink = 'lambda',
  SpatialAdaptiveAveragePooling = 'W H',
  SpatialAdaptiveMaxPooling = '_ W H',
  SpatialAveragePooling = PLANE .. ' ceil_mode count_include_pad',
  SpatialConvolutionMM = FILTERS .. PLANE,
  SpatialConvolutionMap = LINKS,
  SpatialDepthWiseConvolution = FILTERS .. PLANE,
  SpatialDilatedConvolution = FILTERS .. PLANE .. DILATIONS,
  SpatialDilatedMaxPooling = '_ ' .. PLANE .. DILATIONS .. ' ceil_mode',
  SpatialFullConvolution = FILTERS .. PLANE .. ' adjW adjH',
  SpatialFullConvolutionMap = LINKS,
  SpatialFullDilatedConvolution = {
    'SpatialFullConvolution',
    FILTERS .. PLANE .. DILATIONS .. ' adjW adjH',
  },
  SpatialMaxPooling = 'indices ' .. PLANE .. ' ceil_mode',
  SpatialMaxUnpooling = 'indices owidth oheight',
  SpatialReflectionPadding = SIDES,
  SpatialReplicationPadding = SIDES,
  SpatialSubSampling = 'weight bias kW kH dW dH',
  SpatialUpSamplingBilinear = 'oheight owidth',
  SpatialUpSamplingNearest = 'scale_factor',
  Sqrt = 'eps',
  Square = '',
  Tanh = '',
  TemporalConvolution = 'weight bias kW dW',
  TemporalMaxPooling = '_ kW dW',
  TemporalRowConvolution = FILTERS .. 'kW dW padW featFirst',
  TemporalSubSampling = 'weight bias kW dW',
  Threshold = 'threshold val inplace',
  VolumetricAveragePooling = VOLUME .. ' ceil_mode count_include_pad',
  VolumetricConvolution = FILTERS .. STEPS,
  VolumetricDilatedConvolution = FILTERS .. VOLUME .. ' dilationT' .. DILATIONS,
  VolumetricFullConvolution = FILTERS .. STEPS .. ' adjT adjW adjH',
  VolumetricMaxPooling = 'indices ' .. VOLUME .. ' ceil_mode',
  VolumetricMaxUnpooling = 'indices otime owidth oheight',
  VolumetricReplicationPadding = 'pleft pright ptop pbottom pfront pback',
}

local function call(name, input, output, ...)
  local row = ARGUMENTS[name:match('^(.*)_updateOutput$')]
    or recording.fail('it calls THNN.%s, for which there is no export', name)
  local class, fields = name:match('^%w+'), row
  if type(row) == 'table' then
    class, fields = unpack(row)
  end
  local layer, position = { output = output, divide = true, nDim = #tensor.sizes(input) }, 0
  for field in fields:gmatch('%S+') do
    position = position + 1
    local given = select(position, ...)
    -- Torch7 passes a null pointer for a tensor that is left out.
    if given ~= nil then layer[field] = given end
  end
  local indices = layer.indices
  layers.apply(layers.rules['nn.' .. class], layer, input)
  if indices and not rawequal(layer.indices, indices) then
    tensor.assign(indices, tensor.read(layer.indices))
  end
end

return setmetatable({}, {
  __index = function(_, name)
    return recording.exclusive(function(...)
      call(name, ...)
    end)
  end,
})
