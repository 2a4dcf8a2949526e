-- The modules that nngraph puts into graphs on its own.

local nested = require('cltorch.nn.nested')

local Module = torch.getmetatable('nn.Module')

local function wrap(value)
  return { value }
end

local function unwrap(list)
  if type(list) ~= 'table' or #list ~= 1 then error('expecting a table of one element', 0) end
  return list[1]
end

for name, way in pairs({ JustElement = { unwrap, wrap }, JustTable = { wrap, unwrap } }) do
  local Class = torch.class('nngraph.' .. name, 'nn.Module')
  function Class:updateOutput(input)
    self.output = way[1](input)
    return self.output
  end
  function Class:updateGradInput(_, gradOutput)
    self.gradInput = way[2](gradOutput)
    return self.gradInput
  end
end

---Takes {prediction, target}, and outputs the loss as a tensor of one element.
---@class nn.ModuleFromCriterion: nn.Module
local FromCriterion = torch.class('nn.ModuleFromCriterion', 'nn.Module')

---@param criterion nn.Criterion
function FromCriterion:__init(criterion)
  Module.__init(self)
  self.criterion, self.gradInput = criterion, { torch.Tensor(), torch.Tensor() }
end

function FromCriterion:updateOutput(input)
  return self.output:resize(1):fill((self.criterion:updateOutput(input[1], input[2])))
end

local function multiply(value, factor)
  if torch.isTensor(value) then return value:cmul(factor:view(1):expand(value:nElement())) end
  for _, item in ipairs(value) do
    multiply(item, factor)
  end
  return value
end

function FromCriterion:updateGradInput(input, gradOutput)
  local target = input[2]
  local gradient = self.criterion:updateGradInput(input[1], target)
  gradient = multiply(nested.copy(self.gradInput[1], gradient), gradOutput)
  local none = type(target) == 'number' and 0 or nested.zerosLike(self.gradInput[2], target)
  self.gradInput = { gradient, none }
  return self.gradInput
end
