-- Criterions that sum one term for each element.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local kernels = require('clnn.kernels')
local map = require('cltorch.load_native').nn.map
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')
local utils = require('cltorch.nn.utils')

local Criterion = torch.getmetatable('nn.Criterion')

local function initAveraging(self, sizeAverage)
  Criterion.__init(self)
  self.sizeAverage = arguments.default(sizeAverage, true)
end

local function plainTarget(_, _, target)
  return target
end

-- prepare(self, input, target) returns the kernels' target, and their last argument if any.
local function kernelClass(name, kernel, parent, prepare)
  local Class = class(name, parent)
  local forward, backward =
    kernels[kernel .. '_updateOutput'], kernels[kernel .. '_updateGradInput']

  Class.__init = initAveraging

  function Class:updateOutput(input, target)
    local goal, extra = prepare(self, input, target)
    local loss = scratch.tensor(self, 'loss', input)
    forward(input, goal, loss, self.sizeAverage, extra)
    self.output = loss[1]
    return self.output
  end

  function Class:updateGradInput(input, target)
    local goal, extra = prepare(self, input, target)
    backward(input, goal, self.gradInput, self.sizeAverage, extra)
    return self.gradInput
  end

  return Class
end

for _, name in ipairs({ 'AbsCriterion', 'MSECriterion', 'SmoothL1Criterion' }) do
  kernelClass(name, name, 'Criterion', plainTarget)
end

-- As in Torch7, these two take no argument: only their field turns averaging off.
for _, name in ipairs({ 'DistKLDivCriterion', 'SoftMarginCriterion' }) do
  kernelClass(name, name, 'Criterion', plainTarget).__init = function(self)
    initAveraging(self)
  end
end

---@class nn.MarginCriterion: nn.Criterion
local Margin = kernelClass(
  'MarginCriterion',
  'MarginCriterion',
  'Criterion',
  function(self, _, target)
    return target, self.margin
  end
)

---@param margin? number 1 unless given
function Margin:__init(margin)
  initAveraging(self)
  arguments.numbers(self, 'margin=1', margin)
end

local function initWeighted(self, weights, sizeAverage)
  initAveraging(self, sizeAverage)
  if weights and weights:dim() ~= 1 then error('the weights must be a 1D tensor', 3) end
  self.weights = weights
end

local function forEachSample(weights, tensor)
  if not weights or weights:nElement() == tensor:nElement() then return weights end
  return shapes.repeated(weights, 1, tensor:size(1))
end

---@class nn.BCECriterion: nn.Criterion
local BCE = kernelClass('BCECriterion', 'BCECriterion', 'Criterion', function(self, input, target)
  return target, forEachSample(self.weights, input)
end)

BCE.__init = initWeighted

---As in Torch7, the weights multiply the target, not the errors.
---@class nn.WeightedMSECriterion: nn.Criterion
local WeightedMSE = kernelClass(
  'WeightedMSECriterion',
  'MSECriterion',
  'MSECriterion',
  function(self, input, target)
    return scratch.tensor(self, 'target', input):cmul(target, forEachSample(self.weight, target))
  end
)

---@param weight torch.Tensor shaped like one sample
function WeightedMSE:__init(weight)
  initAveraging(self)
  self.weight = weight:clone()
end

kernelClass(
  'SpatialAutoCropMSECriterion',
  'MSECriterion',
  'MSECriterion',
  function(_, input, target)
    local dims = input:dim()
    if dims ~= target:dim() or (dims ~= 3 and dims ~= 4) then
      error('SpatialAutoCropMSECriterion: the input and the target must both be 3D, or 4D', 0)
    end
    for d = dims - 1, dims do
      target = target:narrow(d, math.floor((target:size(d) - input:size(d)) / 2) + 1, input:size(d))
    end
    return target
  end
)

---The target of each class is a corner of a regular simplex.
---@class nn.ClassSimplexCriterion: nn.Criterion
local ClassSimplex = kernelClass(
  'ClassSimplexCriterion',
  'MSECriterion',
  'MSECriterion',
  function(self, _, target)
    if type(target) == 'number' then return self.simplex[target] end
    return self.simplex:index(1, shapes.indices(target, self.simplex))
  end
)

---@param classes integer
function ClassSimplex:__init(classes)
  if type(classes) ~= 'number' or not (classes >= 2 and classes % 1 == 0) then
    error('ClassSimplexCriterion: the number of classes must be a whole number above 1', 2)
  end
  initAveraging(self)
  self.nClasses, self.simplex, self._target =
    classes, torch.zeros(classes, classes), torch.zeros(classes)
  -- Each column is the unit vector that sets one corner apart from all later ones, scaled.
  for k = 1, classes - 1 do
    local later = classes - k
    local own = math.sqrt(classes / (classes - 1) * later / (later + 1))
    self.simplex[k][k] = own
    self.simplex:select(2, k):narrow(1, k + 1, later):fill(-own / later)
  end
end

---@param input torch.Tensor
---@return torch.Tensor scores a row for each sample
function ClassSimplex:getPredictions(input)
  return torch.mm(shapes.rows(input), self.simplex:t())
end

---@param input torch.Tensor
---@return torch.Tensor classes
function ClassSimplex:getTopPrediction(input)
  return select(2, self:getPredictions(input):max(2)):view(-1)
end

---The binary cross entropy of the input's sigmoid.
---@class nn.MultiLabelSoftMarginCriterion: nn.Criterion
local MultiLabelSoftMargin = class('MultiLabelSoftMarginCriterion', 'Criterion')

---@param weights? torch.Tensor one for each label
---@param sizeAverage? boolean true unless given
function MultiLabelSoftMargin:__init(weights, sizeAverage)
  initWeighted(self, weights, sizeAverage)
  self.sigmoid = nn.Sigmoid()
end

local function weighted(self, terms)
  if self.weights then terms:cmul(forEachSample(self.weights, terms)) end
  return self.sizeAverage and terms:div(terms:nElement()) or terms
end

function MultiLabelSoftMargin:updateOutput(input, target)
  local terms = scratch.tensor(self, 'terms', input)
  map('logSigmoid', terms, input)
  self.output = -weighted(self, terms:add(-1, input):addcmul(input, target)):sum()
  return self.output
end

function MultiLabelSoftMargin:updateGradInput(input, target)
  return weighted(self, self.gradInput:sigmoid(input):add(-1, arguments.present(target)))
end

---@class nn.L1Cost: nn.Criterion
local L1Cost = class('L1Cost', 'Criterion')

function L1Cost:updateOutput(input)
  self.output = input:norm(1)
  return self.output
end

function L1Cost:updateGradInput(input)
  return self.gradInput:sign(input)
end

function L1Cost:clearState()
  return utils.clear(self, 'gradInput', 'output_tensor')
end
