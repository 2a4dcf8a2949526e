-- Criterions made of criterions and modules, and a module made of a criterion.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local failure = require('cltorch.nn.failure')
local nested = require('cltorch.nn.nested')
local utils = require('cltorch.nn.utils')

local Criterion, Module = torch.getmetatable('nn.Criterion'), torch.getmetatable('nn.Module')

-- partOf(self, value, i, isTarget) gives criterion i its share of an input, a target or a gradient.
local function summingClass(name, partOf)
  local Class = class(name, 'Criterion')

  local function run(self, i, method, input, target)
    input, target = partOf(self, input, i), partOf(self, target, i, true)
    return failure.within(self, self.criterions[i], i, method, input, target)
  end

  function Class:add(criterion, weight)
    if not criterion then error(name .. ': no criterion provided', 2) end
    weight = arguments.number(weight, 'the weight', 1)
    table.insert(self.criterions, criterion)
    local count = #self.criterions
    if torch.isStorage(self.weights) then self.weights:resize(count) end
    self.weights[count] = weight
    return self
  end

  function Class:updateOutput(input, target)
    self.output = 0
    for i = 1, #self.criterions do
      self.output = self.output + self.weights[i] * run(self, i, 'updateOutput', input, target)
    end
    return self.output
  end

  function Class:updateGradInput(input, target)
    self.gradInput = nested.zerosLike(self.gradInput, input)
    for i = 1, #self.criterions do
      local gradient = run(self, i, 'updateGradInput', input, target)
      utils.recursiveAdd(partOf(self, self.gradInput, i), self.weights[i], gradient)
    end
    return self.gradInput
  end

  return Class
end

---A weighted sum of criterions on one input and target.
---@class nn.MultiCriterion: nn.Criterion
local Multi = summingClass('MultiCriterion', function(_, value)
  return value
end)

function Multi:__init()
  Criterion.__init(self)
  self.criterions, self.weights = {}, torch.DoubleStorage()
end

---A weighted sum of criterions, each on its own entry of the input and the target.
---@class nn.ParallelCriterion: nn.Criterion
local Parallel = summingClass('ParallelCriterion', function(self, value, i, isTarget)
  if isTarget and self.repeatTarget then return value end
  return value[i]
end)

---@param repeatTarget? boolean give the whole target to each criterion
function Parallel:__init(repeatTarget)
  Criterion.__init(self)
  self.criterions, self.weights, self.gradInput, self.repeatTarget = {}, {}, {}, repeatTarget
end

---@class nn.ModuleCriterion: nn.Criterion
local ModuleCriterion = class('ModuleCriterion', 'Criterion')

---@param criterion nn.Criterion
---@param inputModule? nn.Module the input goes through it first
---@param targetModule? nn.Module the target goes through it first
---@param castTarget? boolean whether `type` converts the target's module, true unless given
function ModuleCriterion:__init(criterion, inputModule, targetModule, castTarget)
  Criterion.__init(self)
  self.criterion, self.inputModule, self.targetModule = criterion, inputModule, targetModule
  self.castTarget = castTarget ~= false
end

function ModuleCriterion:updateOutput(input, target)
  self.input = self.inputModule and self.inputModule:forward(input)
  self.target = self.targetModule and self.targetModule:forward(target)
  self.output = self.criterion:forward(self.input or input, self.target or target)
  return self.output
end

function ModuleCriterion:updateGradInput(input, target)
  self.gradInput = self.criterion:backward(self.input or input, self.target or target)
  if self.inputModule then self.gradInput = self.inputModule:backward(input, self.gradInput) end
  return self.gradInput
end

function ModuleCriterion:type(typeName, cache)
  cache = cache or {}
  -- Whatever the cache holds counts as converted.
  if self.targetModule and not self.castTarget then cache[self.targetModule] = self.targetModule end
  return Criterion.type(self, typeName, cache)
end

---Takes {input, target}, and outputs a criterion's loss.
---@class nn.CriterionTable: nn.Module
local CriterionTable = class('CriterionTable')

---@param criterion nn.Criterion
function CriterionTable:__init(criterion)
  Module.__init(self)
  self.criterion, self.gradInput = criterion, { criterion.gradInput }
end

function CriterionTable:updateOutput(input)
  self.output = self.criterion:updateOutput(unpack(input))
  return self.output
end

function CriterionTable:updateGradInput(input)
  self.gradInput = { (self.criterion:updateGradInput(unpack(input))) }
  return self.gradInput
end
