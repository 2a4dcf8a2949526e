-- Criterions whose targets are class numbers.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local kernels = require('clnn.kernels')

local Criterion = torch.getmetatable('nn.Criterion')

local function checkWeights(weights)
  if weights and not (torch.isTensor(weights) and weights:dim() == 1) then
    error('the class weights must be a 1D tensor', 3)
  end
  return weights
end

local function asTensor(target)
  return type(target) == 'number' and torch.LongTensor({ target }) or target
end

-- The loss and the total weight lie side by side, so that one read fetches both.
local function lossAndWeight(self, input)
  local total = self.total_weight_tensor
  if not total or total:storageOffset() ~= 2 or torch.type(total) ~= torch.type(input) then
    local both = input.new(2):fill(1)
    self.output_tensor, self.total_weight_tensor = both:narrow(1, 1, 1), both:narrow(1, 2, 1)
  end
  return self.output_tensor, self.total_weight_tensor
end

for _, name in ipairs({ 'ClassNLLCriterion', 'SpatialClassNLLCriterion' }) do
  local Class = class(name, 'Criterion')
  local forward, backward = kernels[name .. '_updateOutput'], kernels[name .. '_updateGradInput']

  function Class:__init(weights, sizeAverage, ignoreIndex)
    Criterion.__init(self)
    self.weights, self.sizeAverage = checkWeights(weights), arguments.default(sizeAverage, true)
    arguments.integers(self, 'ignoreIndex=-100', ignoreIndex)
    self.target = torch.LongTensor(1):zero()
    lossAndWeight(self, self.gradInput)
  end

  function Class:updateOutput(input, target)
    local loss, total = lossAndWeight(self, input)
    forward(input, asTensor(target), loss, self.sizeAverage, self.weights, total, self.ignoreIndex)
    local both = loss.new(loss:storage()):double()
    self.output = both[1]
    return self.output, both[2]
  end

  function Class:updateGradInput(input, target)
    local _, total = lossAndWeight(self, input)
    backward(
      input,
      asTensor(target),
      self.gradInput,
      self.sizeAverage,
      self.weights,
      total,
      self.ignoreIndex
    )
    return self.gradInput
  end
end

---@class nn.CrossEntropyCriterion: nn.Criterion
local CrossEntropy = class('CrossEntropyCriterion', 'Criterion')

---@param weights? torch.Tensor one for each class
---@param sizeAverage? boolean true unless given
function CrossEntropy:__init(weights, sizeAverage)
  Criterion.__init(self)
  self.lsm, self.nll = nn.LogSoftMax(), nn.ClassNLLCriterion(weights, sizeAverage)
  self.sizeAverage, self.oldSizeAverage = self.nll.sizeAverage, self.nll.sizeAverage
end

-- As in Torch7, scores of N x 1 are thus one sample of N classes.
local function squeezed(value)
  if type(value) == 'number' or value:nElement() == 1 then return value end
  return value:squeeze()
end

-- Scripts set `sizeAverage` on either criterion; the one that changed last counts.
local function followSizeAverage(self)
  if self.sizeAverage == self.oldSizeAverage then return end
  self.nll.sizeAverage, self.oldSizeAverage = self.sizeAverage, self.sizeAverage
end

local function scoresOf(input)
  return input:nElement() == 1 and input:view(1) or squeezed(input)
end

function CrossEntropy:updateOutput(input, target)
  followSizeAverage(self)
  self.output = self.nll:updateOutput(self.lsm:updateOutput(scoresOf(input)), squeezed(target))
  return self.output
end

function CrossEntropy:updateGradInput(input, target)
  followSizeAverage(self)
  local gradient = self.nll:updateGradInput(self.lsm.output, squeezed(target))
  return self.gradInput:view(self.lsm:updateGradInput(scoresOf(input), gradient), input:size())
end

-- Declares a criterion whose kernels end with the arguments that `settings` returns.
local function marginClass(name, settings)
  local Class = class(name, 'Criterion')
  function Class:updateOutput(input, target)
    self.output_tensor = self.output_tensor or input.new(1)
    kernels[name .. '_updateOutput'](input, asTensor(target), self.output_tensor, settings(self))
    self.output = self.output_tensor[1]
    return self.output
  end
  function Class:updateGradInput(input, target)
    kernels[name .. '_updateGradInput'](input, asTensor(target), self.gradInput, settings(self))
    return self.gradInput
  end
  return Class
end

---@class nn.MultiMarginCriterion: nn.Criterion
local MultiMargin = marginClass('MultiMarginCriterion', function(self)
  return self.sizeAverage, self.p or 1, self.weights, self.margin or 1
end)

---@param p? 1|2 the power of each violation, 1 unless given
---@param weights? torch.Tensor one for each class
---@param margin? number 1 unless given
function MultiMargin:__init(p, weights, margin)
  if p and p ~= 1 and p ~= 2 then error('MultiMarginCriterion: p must be 1 or 2', 2) end
  Criterion.__init(self)
  arguments.numbers(self, 'p=1 margin=1', p, margin)
  self.weights, self.sizeAverage = checkWeights(weights), true
end

---@class nn.MultiLabelMarginCriterion: nn.Criterion
local MultiLabelMargin = marginClass('MultiLabelMarginCriterion', function(self)
  return self.isTarget, self.sizeAverage
end)

function MultiLabelMargin:__init()
  Criterion.__init(self)
  self.sizeAverage, self.isTarget = true, torch.Tensor()
end
