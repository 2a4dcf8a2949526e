-- cudnn: its layers, `convert`, and settings that have no effect on OpenCL.

require 'cunn'

local models = require 'clnn.cudnn_models'

cudnn = {
  version = 5110,
  benchmark = false,
  fastest = false,
  verbose = false,
  useFindEx = false,
  initialWorkspaceBytes = 1024,
  reservedGPUBytes = 1024 * 1024,
  maxWorkspaceGPUMemPercent = 95,
  functional = require 'cltorch.cuda.cudnn.functional',
}

require 'cltorch.cuda.cudnn.layers'
require('clnn.recurrent.cudnn').define()

local function nothing() end

-- These manage the library's handles, algorithms and working memory.
cudnn.find = { reset = nothing, verbose = false, verboseError = true, verboseFallback = true }
local LIBRARY_FUNCTIONS = 'getHandle reset configureMath setSharedWorkspaceSize'
  .. ' setNextWorkspaceSize adjustSharedWorkspaceSize'
for name in LIBRARY_FUNCTIONS:gmatch('%S+') do
  cudnn[name] = nothing
end

---@return nil pointer
---@return integer bytes
function cudnn.getSharedWorkspace()
  return nil, 0
end

cudnn.typemap = {
  ['torch.CudaTensor'] = 'CUDNN_DATA_FLOAT',
  ['torch.CudaHalfTensor'] = 'CUDNN_DATA_HALF',
  ['torch.CudaDoubleTensor'] = 'CUDNN_DATA_DOUBLE',
}

---@param typeName string
---@return string?
function cudnn.configmap(typeName)
  return cudnn.typemap[typeName]
end

---@param tensor torch.Tensor
---@return integer bytes of one element
function cudnn.sizeof(tensor)
  return tensor:elementSize()
end

-- The cudnn layer that `convert` makes of each nn class. As in cudnn, some are never made.
local FROM_NN = { ['nn.SpatialConvolutionMM'] = 'SpatialConvolution' }
for name in pairs(models.layers) do
  FROM_NN['nn.' .. name] = name
end
for name in ('ClippedReLU SpatialSoftMax SpatialLogSoftMax TemporalConvolution'):gmatch('%S+') do
  FROM_NN['nn.' .. name] = nil
end

local function toCudnn(layer)
  local name = FROM_NN[torch.type(layer)]
  if not name then return end
  models.complete(layer, name)
  if name:find('Convolution') then layer.groups = layer.groups or 1 end
  torch.setmetatable(layer, 'cudnn.' .. name)
end

local function toNn(layer)
  local name = torch.type(layer):match('^cudnn%.(.*)')
  local row = models.layers[name]
  -- Softmaxes change class, and with it their meaning, as they do in cudnn.
  if row and (not row.matches or row.matches(layer) or name:find('SoftMax')) then
    models.toNn(layer, name)
  end
end

---Changes the layers' classes, in place.
---@param model nn.Module
---@param package table `nn` or `cudnn`
---@param skip? fun(layer: nn.Module): boolean
---@return nn.Module model
function cudnn.convert(model, package, skip)
  local convert = package == nn and toNn or package == cudnn and toCudnn
  if not convert then error('cudnn.convert: expected the package nn or cudnn', 2) end
  model:apply(function(layer)
    if not (skip and skip(layer)) then convert(layer) end
  end)
  return model
end

function cudnn.SpatialDivisiveNormalization()
  error('cudnn.SpatialDivisiveNormalization never ran in cudnn; nn has a layer of that name', 2)
end

return cudnn
