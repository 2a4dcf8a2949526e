-- cudnn: each layer is a subclass of the matching nn layer.

require 'cunn'

local matches = require 'clnn.cudnn_models'

cudnn = { version = 5110, benchmark = false, fastest = false, verbose = false }

-- The nn constructor's arguments, where cudnn's differ.
local ARGUMENTS = {
  ClippedReLU = function(ceiling, inplace)
    return 0, ceiling, inplace
  end,
  SpatialAveragePooling = function(kW, kH, dW, dH, ...)
    return kW, kH, dW or kW, dH or kH, ...
  end,
  TemporalConvolution = function(inputs, outputs, kW, dW, padding)
    if (padding or 0) ~= 0 then error('cudnn.TemporalConvolution cannot have padding', 0) end
    return inputs, outputs, kW, dW
  end,
}

local function itself(self)
  return self
end

-- For each package, the name that `convert` gives a class of the other.
local RENAMED = { [nn] = {}, [cudnn] = {} }

for name, match in pairs(matches) do
  local Class, Parent = torch.class('cudnn.' .. name, match.class)
  Class.__version = Parent.__version
  RENAMED[nn]['cudnn.' .. name] = match.class
  if match.class == 'nn.' .. name then RENAMED[cudnn][match.class] = 'cudnn.' .. name end

  if ARGUMENTS[name] then
    function Class:__init(...)
      Parent.__init(self, ARGUMENTS[name](...))
    end
  end

  function Class:read(...)
    Parent.read(self, ...)
    match.upgrade(self)
  end

  -- These choose among the library's algorithms.
  for _, method in ipairs { 'fastest', 'setMode', 'resetMode', 'clearDesc' } do
    Class[method] = itself
  end
end

---Changes the layers' classes, in place.
---@param model nn.Module
---@param package table `nn` or `cudnn`
---@param skip? fun(layer: nn.Module): boolean
---@return nn.Module model
function cudnn.convert(model, package, skip)
  local names = RENAMED[package] or error('cudnn.convert: expected the package nn or cudnn', 2)
  model:apply(function(layer)
    local name = names[torch.type(layer)]
    if name and not (skip and skip(layer)) then torch.setmetatable(layer, name) end
  end)
  return model
end

---The log-softmax across planes, and its negative log-likelihood at each pixel.
---@class cudnn.SpatialCrossEntropyCriterion: nn.Criterion
local CrossEntropy, Criterion = torch.class('cudnn.SpatialCrossEntropyCriterion', 'nn.Criterion')

---@param weights? torch.Tensor one for each class
function CrossEntropy:__init(weights)
  Criterion.__init(self)
  self.slsm, self.nll = nn.SpatialLogSoftMax(), nn.SpatialClassNLLCriterion(weights)
  self.sizeAverage = true
end

function CrossEntropy:updateOutput(input, target)
  self.nll.sizeAverage = self.sizeAverage
  self.output = self.nll:updateOutput(self.slsm:updateOutput(input), target)
  return self.output
end

function CrossEntropy:updateGradInput(input, target)
  local gradient = self.nll:updateGradInput(self.slsm.output, target)
  self.gradInput = self.slsm:updateGradInput(input, gradient)
  return self.gradInput
end

require('clnn.recurrent.cudnn').define()

local LEFT_OUT = 'SpatialDivisiveNormalization'
  .. ' VolumetricSoftMax VolumetricLogSoftMax VolumetricCrossEntropyCriterion'

for name in LEFT_OUT:gmatch('%S+') do
  cudnn[name] = function()
    error(('cudnn.%s is not supported: nn has no matching layer'):format(name), 2)
  end
end

return cudnn
