-- The nn class that matches each cudnn layer. Loading this lets .t7 files with such layers load.

require 'clnn.recurrent.cudnn'

local aliases = require('cltorch.t7.classes').aliases

-- What cudnn keeps for its library.
local LIBRARY_FIELDS = 'iSize oSize mode algorithm nElem reset fmode bdmode bwmode fastest_mode'
  .. ' extraBuffer extraBufferSizeInBytes input_slice output_slice autotunerHash autotunerCache'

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
  layer.min_val, layer.max_val = 0, layer.ceiling or layer.max_val
end

local function convolution(layer)
  if layer.groups == 1 then layer.groups = nil end
end

-- cudnn slides a kernel as wide as a frame down a picture of frames.
local function temporal(layer)
  if (layer.padH or 0) ~= 0 then error('cudnn.TemporalConvolution cannot have padding', 0) end
  layer.kW, layer.dW = layer.kH or layer.kW, layer.dH or layer.dW
  layer.kH, layer.dH, layer.padW, layer.padH, layer.groups = nil, nil, nil, nil, nil
end

local POOLING = { padW = 0, padH = 0, ceil_mode = false }

local function average(layer)
  defaults(POOLING)(layer)
  defaults({ divide = true, count_include_pad = not tostring(layer.mode):find('EXCLUDE') })(layer)
end

---@class clnn.CudnnLayer
---@field class? string the name in nn, where it differs
---@field adapt? fun(layer: table) gives a cudnn layer's fields their nn meaning

---@type table<string, clnn.CudnnLayer>
local LAYERS = {
  BatchNormalization = {},
  ClippedReLU = { class = 'HardTanh', adapt = clipped },
  LogSoftMax = {},
  ReLU = { adapt = defaults({ threshold = 0, val = 0, inplace = false }) },
  Sigmoid = { adapt = outOfPlace },
  SoftMax = {},
  SpatialAveragePooling = { adapt = average },
  SpatialBatchNormalization = {},
  SpatialConvolution = { adapt = convolution },
  SpatialCrossMapLRN = {},
  SpatialDilatedConvolution = { adapt = convolution },
  SpatialFullConvolution = { adapt = convolution },
  SpatialLogSoftMax = {},
  SpatialMaxPooling = { adapt = defaults(POOLING) },
  SpatialSoftMax = {},
  Tanh = { adapt = outOfPlace },
  TemporalConvolution = { adapt = temporal },
  VolumetricAveragePooling = { adapt = average },
  VolumetricBatchNormalization = {},
  VolumetricConvolution = { adapt = convolution },
  VolumetricFullConvolution = { adapt = convolution },
  VolumetricMaxPooling = { adapt = defaults(POOLING) },
}

---@type table<string, cltorch.ClassAlias>
local matches = {}

for name, row in pairs(LAYERS) do
  local function upgrade(layer)
    if row.adapt then row.adapt(layer) end
    for field in LIBRARY_FIELDS:gmatch('%S+') do
      layer[field] = nil
    end
  end
  matches[name] = { class = 'nn.' .. (row.class or name), upgrade = upgrade }
  aliases['cudnn.' .. name] = matches[name]
end

return matches
