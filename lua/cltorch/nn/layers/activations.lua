-- Layers without parameters whose work is one kernel each way.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local failure = require('cltorch.nn.failure')
local kernels = require('clnn.kernels')
local scratch = require('cltorch.nn.scratch')

local number, inPlace, present = arguments.number, arguments.inPlace, arguments.present

local function none() end

-- `init` sets the fields, and `settings` returns those that end each kernel's arguments.
-- The gradient kernels of the rows marked `fromOutput` also take the output.
local ROWS = {
  Abs = {},
  Square = {},
  LogSigmoid = {},
  Sigmoid = { fromOutput = true },
  Tanh = { fromOutput = true },
  SoftMax = { fromOutput = true },
  LogSoftMax = { fromOutput = true },
  Sqrt = {
    fromOutput = true,
    init = function(self, bias)
      self.eps = number(bias, 'the bias', 0)
    end,
    settings = function(self)
      return self.eps or 0
    end,
  },
  SoftPlus = {
    fromOutput = true,
    init = function(self, beta)
      self.beta, self.threshold = number(beta, 'beta', 1), 20
    end,
    settings = function(self)
      return self.beta, self.threshold
    end,
  },
  ELU = {
    fromOutput = true,
    init = function(self, alpha, flag)
      self.alpha, self.inplace = number(alpha, 'alpha', 1), inPlace(flag)
    end,
    settings = function(self)
      return self.alpha, self.inplace
    end,
    describe = function(self)
      return ('%s (alpha:%f)'):format(torch.type(self), self.alpha)
    end,
  },
  LeakyReLU = {
    init = function(self, slope, flag)
      -- As in Torch7, a flag in the slope's place does not make the layer work in place.
      self.negval = number(slope ~= true and slope, 'the slope', 0.01)
      -- A negative slope hides the sign of the input, which the gradient needs.
      self.inplace = self.negval >= 0 and flag and true or false
    end,
    settings = function(self)
      return self.negval, self.inplace
    end,
    describe = function(self)
      return ('%s(%g)'):format(torch.type(self), self.negval)
    end,
  },
  Threshold = {
    init = function(self, threshold, value, flag)
      self.threshold = number(threshold, 'the threshold', 1e-6)
      -- NaN is a way to mark elements.
      self.val = value ~= value and value or number(value, 'the value', 0)
      self.inplace = inPlace(flag)
      self:validateParameters()
    end,
    settings = function(self)
      self:validateParameters()
      return self.threshold, self.val, self.inplace
    end,
  },
  HardTanh = {
    init = function(self, low, high, flag)
      self.min_val, self.max_val = number(low, 'the minimum', -1), number(high, 'the maximum', 1)
      self.inplace = inPlace(flag)
      if self.max_val <= self.min_val then error('max_value must be larger than min_value', 3) end
    end,
    settings = function(self)
      return self.min_val or -1, self.max_val or 1, self.inplace
    end,
  },
  ReLU6 = {
    kernel = 'HardTanh',
    init = function(self, flag)
      self.inplace = inPlace(flag)
    end,
    settings = function(self)
      return 0, 6, self.inplace
    end,
  },
  GatedLinearUnit = {
    kernel = 'GatedLinear',
    init = function(self, dim)
      arguments.integers(self, 'dim?', dim)
    end,
    settings = function(self, input)
      return self.dim or input:dim()
    end,
  },
}

ROWS.HardShrink = {
  init = function(self, lambda)
    self.lambda = number(lambda, 'lambda', 0.5)
  end,
  settings = function(self)
    return self.lambda
  end,
}
ROWS.SoftShrink = { init = ROWS.HardShrink.init, settings = ROWS.HardShrink.settings }

local function define(name, row)
  local Class, Module = class(name)
  local forward = kernels[(row.kernel or name) .. '_updateOutput']
  local backward = kernels[(row.kernel or name) .. '_updateGradInput']
  local init, settings, fromOutput = row.init or none, row.settings or none, row.fromOutput

  function Class:__init(...)
    Module.__init(self)
    init(self, ...)
  end

  function Class:updateOutput(input)
    forward(present(input), self.output, settings(self, input))
    return self.output
  end

  function Class:updateGradInput(input, gradOutput)
    if fromOutput then
      backward(input, gradOutput, self.gradInput, self.output, settings(self, input))
    else
      backward(input, gradOutput, self.gradInput, settings(self, input))
    end
    return self.gradInput
  end

  Class.__tostring__ = row.describe
  return Class
end

for name, row in pairs(ROWS) do
  row.class = define(name, row)
end

function ROWS.Threshold.class:validateParameters()
  self.inplace = self.inplace or false
  if self.inplace and self.val > self.threshold then
    local message = 'in-place processing requires value (%g) not exceed threshold (%g)'
    error(message:format(self.val, self.threshold), 2)
  end
end

---@class nn.ReLU: nn.Module
local ReLU, Threshold = class('ReLU', 'Threshold')

---@param flag? boolean whether to work in place
function ReLU:__init(flag)
  Threshold.__init(self, 0, 0, flag)
end

---@class nn.Clamp: nn.Module
local Clamp, HardTanh = class('Clamp', 'HardTanh')

---@param low number
---@param high number
function Clamp:__init(low, high)
  HardTanh.__init(self, low, high)
end

---@class nn.SoftMin: nn.Module
local SoftMin = class('SoftMin')

function SoftMin:updateOutput(input)
  local negated = scratch.tensor(self, 'negated', input):mul(input, -1)
  kernels.SoftMax_updateOutput(negated, self.output)
  return self.output
end

function SoftMin:updateGradInput(input, gradOutput)
  kernels.SoftMax_updateGradInput(input, gradOutput, self.gradInput, self.output)
  return self.gradInput:mul(-1)
end

---@class nn.PReLU: nn.Module
local PReLU, Module = class('PReLU')

---@param planes? integer how many slopes to learn; one for all planes if 0 or not given
function PReLU:__init(planes)
  Module.__init(self)
  self.nOutputPlane = arguments.integer(planes, 'the number of planes', 0)
  self.weight = torch.Tensor(math.max(self.nOutputPlane, 1)):fill(0.25)
  self.gradWeight = self.weight:clone():zero()
end

function PReLU:updateOutput(input)
  kernels.PReLU_updateOutput(input, self.output, self.weight, self.nOutputPlane)
  return self.output
end

function PReLU:updateGradInput(input, gradOutput)
  kernels.PReLU_updateGradInput(input, gradOutput, self.gradInput, self.weight, self.nOutputPlane)
  return self.gradInput
end

function PReLU:accGradParameters(input, gradOutput, scale)
  kernels.PReLU_accGradParameters(
    input,
    gradOutput,
    self.gradInput,
    self.weight,
    self.gradWeight,
    nil,
    nil,
    self.nOutputPlane,
    scale or 1
  )
  return self.gradWeight
end

---@class nn.CReLU: nn.Sequential
local CReLU, Sequential = class('CReLU', 'Sequential')

---@param sampleDims integer
---@param flag? boolean whether the rectifier works in place
function CReLU:__init(sampleDims, flag)
  Sequential.__init(self)
  arguments.integers(self, 'nInputDims', sampleDims)
  self.inplace = inPlace(flag)
  self:add(nn.ConcatTable():add(nn.Identity()):add(nn.MulConstant(-1)))
  self:add(nn.JoinTable(2)):add(nn.ReLU(self.inplace))
end

-- The modules inside, as Torch7 saves them, always work on a batch.
local function asBatch(self, input, tensor)
  return input:dim() == self.nInputDims and nn.utils.addSingletonDimension(tensor, 1) or tensor
end

local function likeInput(self, input, batch)
  return input:dim() == self.nInputDims and batch[1] or batch
end

function CReLU:updateOutput(input)
  self.output = likeInput(self, input, Sequential.updateOutput(self, asBatch(self, input, input)))
  return self.output
end

function CReLU:updateGradInput(input, gradOutput)
  local batch, gradBatch = asBatch(self, input, input), asBatch(self, input, gradOutput)
  self.gradInput = likeInput(self, input, Sequential.updateGradInput(self, batch, gradBatch))
  return self.gradInput
end

CReLU.backward = failure.guard('backward', CReLU.updateGradInput)

function CReLU:__tostring__()
  return 'CReLU()'
end
