-- nn.Criterion, the base class of losses.

local clone = require('cltorch.nn.clone')
local conversion = require('cltorch.nn.conversion')
local failure = require('cltorch.nn.failure')

---@class nn.Criterion
---@field output number
---@field gradInput nn.Activity
local Criterion = torch.class('nn.Criterion')

function Criterion:__init()
  self.gradInput = torch.Tensor()
  self.output = 0
end

function Criterion:updateOutput() end

function Criterion:updateGradInput() end

---Returns the loss.
---@type fun(self: nn.Criterion, input: nn.Activity, target: any): number
Criterion.forward = failure.guard('forward', function(self, input, target)
  return self:updateOutput(input, target)
end)

---Returns the gradient of the input.
---@type fun(self: nn.Criterion, input: nn.Activity, target: any): nn.Activity
Criterion.backward = failure.guard('backward', function(self, input, target)
  return self:updateGradInput(input, target)
end)

---@return self
function Criterion:clone()
  return clone(self)
end

---@param typeName string
---@param cache? table
---@return self
function Criterion:type(typeName, cache)
  if not typeName then error('Criterion: must provide a type to convert to', 2) end
  return conversion.ofFields(self, typeName, cache)
end

function Criterion:__call__(input, target)
  self.output = self:forward(input, target)
  self.gradInput = self:backward(input, target)
  return self.output, self.gradInput
end

conversion.defineShortcuts(Criterion)
