-- The nn class that matches each cudnn layer. Loading this lets .t7 files with such layers load.

require 'clnn.recurrent.cudnn'

local aliases = require('cltorch.t7.classes').aliases
local unmatched = require 'clnn.cudnn_models.unmatched'

local models = {}

-- What cudnn keeps for its library.
local LIBRARY_FIELDS = 'iSize oSize nElem reset extraBuffer extraBufferSizeInBytes input_slice'
  .. ' output_slice autotunerHash autotunerCache convDescData buffer _output'

-- Its choices of algorithm, which mean nothing to nn.
local CHOICES = 'mode algorithm fmode bdmode bwmode fastest_mode'

local function clear(layer, fields)
  for field in fields:gmatch('%S+') do
    layer[field] = nil
  end
end

local function defaults(values)
  return function(layer)
    for field, value in pairs(values) do
      if layer[field] == nil then layer[field] = value end
    end
  end
end

-- In place, these were other layers' tensors.
local function outOfPlace(layer)
  layer.inplace, layer.output = nil, layer.output.new()
  layer.gradInput = layer.gradInput and layer.gradInput.new()
end

local function clipped(layer)
  layer.ceiling = layer.ceiling or layer.max_val
  layer.min_val, layer.max_val = 0, layer.ceiling
end

local function crossMap(layer)
  layer.k, layer.K = layer.K or layer.k, nil
end

-- Version 0.1 saved this layer with nn's fields.
local function temporal(layer)
  if layer.kH then return end
  layer.kH, layer.dH, layer.padH = layer.kW, layer.dW, 0
  layer.kW, layer.dW, layer.padW = layer.inputFrameSize, 1, 0
  layer.nInputPlane, layer.nOutputPlane = 1, layer.outputFrameSize
end

local function temporalToNn(layer)
  layer.kW, layer.dW = layer.kH, layer.dH
  clear(layer, 'kH dH padW padH nInputPlane nOutputPlane')
end

local function unpadded(layer)
  return (layer.padT or 0) == 0 and (layer.padH or 0) == 0 and (layer.padW or 0) == 0
end

local function never()
  return false
end

local POOLING = { padW = 0, padH = 0, ceil_mode = false }
local VOLUME = { padT = 0, padW = 0, padH = 0, ceil_mode = false }

local function averaging(window)
  return function(layer)
    defaults(window)(layer)
    defaults({ divide = true, count_include_pad = not tostring(layer.mode):find('EXCLUDE') })(layer)
  end
end

---@class clnn.CudnnLayer
---@field class? string the name in nn, where it differs
---@field complete? fun(layer: table) adds the fields that nn's methods or later versions need
---@field toNn? fun(layer: table) gives the fields their meaning in nn
---@field matches? fun(layer: table): boolean whether nn's class would give the same results

---@type table<string, clnn.CudnnLayer>
models.layers = {
  BatchNormalization = {},
  ClippedReLU = { class = 'HardTanh', complete = clipped },
  LogSoftMax = { matches = never },
  ReLU = { complete = defaults({ threshold = 0, val = 0, inplace = false }) },
  Sigmoid = { toNn = outOfPlace },
  SoftMax = { matches = never },
  SpatialAveragePooling = { complete = averaging(POOLING) },
  SpatialBatchNormalization = {},
  SpatialConvolution = {},
  SpatialCrossMapLRN = { complete = crossMap },
  SpatialDilatedConvolution = {},
  SpatialFullConvolution = { complete = defaults({ adjW = 0, adjH = 0 }) },
  SpatialLogSoftMax = {},
  SpatialMaxPooling = { complete = defaults(POOLING) },
  SpatialSoftMax = {},
  Tanh = { toNn = outOfPlace },
  TemporalConvolution = { complete = temporal, toNn = temporalToNn, matches = unpadded },
  VolumetricAveragePooling = { complete = averaging(VOLUME), matches = unpadded },
  VolumetricBatchNormalization = {},
  VolumetricConvolution = {},
  VolumetricDilatedConvolution = {},
  VolumetricFullConvolution = {},
  VolumetricMaxPooling = { complete = defaults(VOLUME) },
}

---Prepares the fields of a layer that cudnn stored, or that was nn's.
---@param layer nn.Module
---@param name string its class, without the package
function models.complete(layer, name)
  local complete = models.layers[name].complete
  if complete then complete(layer) end
  clear(layer, LIBRARY_FIELDS)
end

---Gives a completed layer the class and the fields of nn.
---@param layer nn.Module
---@param name string its class in cudnn, without the package
function models.toNn(layer, name)
  local row = models.layers[name]
  if row.toNn then row.toNn(layer) end
  if layer.groups == 1 then layer.groups = nil end
  -- cudnn's VolumetricLogSoftMax holds such a layer.
  if name == 'SpatialSoftMax' and layer.algorithm == 'CUDNN_SOFTMAX_LOG' then
    name = 'SpatialLogSoftMax'
  end
  clear(layer, CHOICES)
  torch.setmetatable(layer, 'nn.' .. (row.class or name))
end

for name, row in pairs(models.layers) do
  local function upgrade(layer)
    models.complete(layer, name)
    local keepsClass = rawget(_G, 'cudnn') and torch.type(layer) == 'cudnn.' .. name
    if not keepsClass and (not row.matches or row.matches(layer)) then models.toNn(layer, name) end
  end

  if unmatched[name] then
    unmatched[name].read = function(layer, file)
      nn.Module.read(layer, file)
      upgrade(layer)
    end
  end
  aliases['cudnn.' .. name] = { class = 'nn.' .. (row.class or name), upgrade = upgrade }
end

return models
