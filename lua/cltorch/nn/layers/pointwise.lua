-- Layers without parameters that tensor methods compute element by element.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local map = require('cltorch.load_native').nn.map
local nested = require('cltorch.nn.nested')
local shapes = require('clnn.shapes')

local Module = torch.getmetatable('nn.Module')

local present = arguments.present

local function passOn(self, input)
  return self.output:set(present(input))
end

local function zeroGradInput(self, input)
  self.gradInput = nested.zerosLike(self.gradInput, input)
  return self.gradInput
end

-- Each row has the forward pass, the backward pass, and what the constructor does, if anything.
local ROWS = {
  Exp = {
    function(self, input)
      return self.output:exp(present(input))
    end,
    function(self, _, gradOutput)
      return self.gradInput:cmul(self.output, gradOutput)
    end,
  },
  Log = {
    function(self, input)
      return self.output:log(present(input))
    end,
    function(self, input, gradOutput)
      return self.gradInput:cdiv(gradOutput, input)
    end,
  },
  Power = {
    function(self, input)
      return self.output:pow(present(input), self.pow)
    end,
    function(self, input, gradOutput)
      return self.gradInput:pow(input, self.pow - 1):cmul(gradOutput):mul(self.pow)
    end,
    function(self, power)
      self.pow = arguments.number(power, 'the power')
    end,
  },
  SoftSign = {
    function(self, input)
      map('softSign', self.output, input)
      return self.output
    end,
    function(self, input, gradOutput)
      map('softSignGrad', self.gradInput, gradOutput, input)
      return self.gradInput
    end,
  },
  TanhShrink = {
    function(self, input)
      return self.output:add(input, -1, self.tanh:updateOutput(input))
    end,
    function(self, _, gradOutput)
      return self.gradInput:cmul(self.tanh.output, self.tanh.output):cmul(gradOutput)
    end,
    function(self)
      self.tanh = nn.Tanh()
    end,
  },
  ZeroGrad = { passOn, zeroGradInput },
  GradientReversal = {
    passOn,
    function(self, _, gradOutput)
      return self.gradInput:mul(present(gradOutput), -(self.lambda or 1))
    end,
    function(self, lambda)
      arguments.numbers(self, 'lambda=1', lambda)
    end,
  },
  Constant = {
    function(self, input)
      local value = self.value
      if self.nInputDim and input:dim() > self.nInputDim then
        value = shapes.repeated(value, 1, input:size(1))
      end
      return self.output:resize(value:size()):copy(value)
    end,
    zeroGradInput,
    function(self, value, sampleDims)
      if type(value) == 'number' then value = torch.Tensor({ value }) end
      if not torch.isTensor(value) then error('Constant: expected a number or a tensor', 3) end
      self.value = value
      arguments.integers(self, 'nInputDim?', sampleDims)
    end,
  },
}

local function initConstant(self, constant, inPlace)
  if constant and type(constant) ~= 'number' and not torch.isTensor(constant) then
    error(('the constant must be a number, got %s'):format(torch.type(constant)), 3)
  end
  self.constant_scalar, self.inplace = constant, arguments.inPlace(inPlace)
end

local function addend(self, input)
  local constant = self.constant_scalar
  if type(constant) == 'number' or constant:nElement() == input:nElement() then return constant end
  return shapes.repeated(constant, 1, input:size(1))
end

-- In place, the backward pass of these two gives the input its old values back.
ROWS.AddConstant = {
  function(self, input)
    if self.inplace then self.output:set(input) end
    return self.output:add(present(input), addend(self, input))
  end,
  function(self, input, gradOutput)
    if not self.inplace then return self.gradInput:resizeAs(gradOutput):copy(gradOutput) end
    input:csub(addend(self, input))
    return self.gradInput:set(gradOutput)
  end,
  initConstant,
}

ROWS.MulConstant = {
  function(self, input)
    if self.inplace then self.output:set(input) end
    return self.output:mul(present(input), self.constant_scalar)
  end,
  function(self, input, gradOutput)
    if not self.gradInput then return nil end
    if self.inplace then
      self.gradInput:set(gradOutput)
      if self.constant_scalar ~= 0 then input:div(self.constant_scalar) end
    end
    return self.gradInput:mul(present(gradOutput), self.constant_scalar)
  end,
  initConstant,
}

local function penaltyWeight(self, input)
  return self.l1weight / (self.sizeAverage and input:nElement() or 1)
end

-- Its `loss` is a number, so on the device the forward pass waits.
ROWS.L1Penalty = {
  function(self, input)
    self.loss = penaltyWeight(self, input) * input:norm(1)
    return passOn(self, input)
  end,
  function(self, input, gradOutput)
    self.gradInput:sign(input):mul(penaltyWeight(self, input))
    return self.provideOutput and self.gradInput:add(gradOutput) or self.gradInput
  end,
  function(self, weight, sizeAverage, provideOutput)
    arguments.numbers(self, 'l1weight', weight)
    self.sizeAverage, self.provideOutput = sizeAverage or false, provideOutput ~= false
  end,
}

local function printSize(self, what, value)
  local size = torch.isTensor(value) and value:size()
    or type(value) == 'table' and value
    or 'missing size'
  print(('%s:%s\n'):format(self.prefix, what), size)
  return value
end

ROWS.PrintSize = {
  function(self, input)
    self.output = printSize(self, 'input', input)
    return input
  end,
  function(self, _, gradOutput)
    self.gradInput = printSize(self, 'gradOutput', gradOutput)
    return gradOutput
  end,
  function(self, prefix)
    self.prefix = prefix or 'PrintSize'
  end,
}

for name, row in pairs(ROWS) do
  local Class = class(name)
  Class.updateOutput, Class.updateGradInput = row[1], row[2]
  function Class:__init(...)
    Module.__init(self)
    if row[3] then row[3](self, ...) end
  end
  row.class = Class
end

local GradientReversal = ROWS.GradientReversal.class

GradientReversal.__version = 2

---@param lambda number
function GradientReversal:setLambda(lambda)
  self.lambda = lambda
end
