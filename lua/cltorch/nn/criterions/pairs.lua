-- Criterions for ranking and for embeddings. Their labels are 1 or -1, as a tensor or a number.

local class = require('cltorch.nn.class')
local map = require('cltorch.load_native').nn.map
local scratch = require('cltorch.nn.scratch')
local utils = require('cltorch.nn.utils')

local Criterion = torch.getmetatable('nn.Criterion')

local function marginClass(name, defaultMargin, takesPair)
  local Class = class(name, 'Criterion')
  function Class:__init(margin)
    Criterion.__init(self)
    self.margin, self.sizeAverage = margin or defaultMargin, true
    if takesPair then self.gradInput = { torch.Tensor(), torch.Tensor() } end
  end
  return Class
end

local function labelsFor(self, values, target)
  local labels = scratch.tensor(self, 'labels', values):resizeAs(values)
  return type(target) == 'number' and labels:fill(target) or labels:copy(target)
end

local function report(self, terms)
  self.output = terms:sum() / (self.sizeAverage and terms:nElement() or 1)
  return self.output
end

local function averaged(self, slopes)
  return self.sizeAverage and slopes:div(slopes:nElement()) or slopes
end

-- The gradient of a loss that depends on the first input less the second.
local function opposed(self, input, slopes)
  self.gradInput = utils.recursiveResizeAs(self.gradInput, input)
  self.gradInput[2]:mul(self.gradInput[1]:copy(slopes), -1)
  return self.gradInput
end

local function difference(self, input)
  return scratch.tensor(self, 'difference', input[1]):add(input[1], -1, input[2])
end

-- A similar pair costs its distance, and any other what its distance lacks of the margin.
local function hingeTerms(self, distances, target, margin)
  local labels = labelsFor(self, distances, target)
  local terms = scratch.tensor(self, 'terms', distances):mul(distances, -1):add(margin):cmax(0)
  local mask = scratch.tensor(self, 'mask', distances)
  terms:cmul(mask:eq(labels, -1))
  return terms:addcmul(mask:eq(labels, 1), distances)
end

local function hingeSlopes(self, distances, target, margin)
  local labels = labelsFor(self, distances, target)
  local slopes = scratch.tensor(self, 'terms', distances):le(distances, margin)
  local mask = scratch.tensor(self, 'mask', distances)
  slopes:cmul(mask:eq(labels, -1)):mul(-1)
  return averaged(self, slopes:add(mask:eq(labels, 1)))
end

---@class nn.HingeEmbeddingCriterion: nn.Criterion
local Hinge = marginClass('HingeEmbeddingCriterion', 1)

function Hinge:updateOutput(input, target)
  return report(self, hingeTerms(self, input, target, self.margin))
end

function Hinge:updateGradInput(input, target)
  return self.gradInput:resizeAs(input):copy(hingeSlopes(self, input, target, self.margin))
end

---@class nn.L1HingeEmbeddingCriterion: nn.Criterion
local L1Hinge = marginClass('L1HingeEmbeddingCriterion', 1, true)

local function l1Distance(self, input)
  return difference(self, input):view(-1):norm(1, 1)
end

function L1Hinge:updateOutput(input, target)
  return report(self, hingeTerms(self, l1Distance(self, input), target, self.margin))
end

function L1Hinge:updateGradInput(input, target)
  local slope = hingeSlopes(self, l1Distance(self, input), target, self.margin)
  local signs = difference(self, input):sign()
  return opposed(self, input, signs:cmul(slope:expand(signs:nElement())))
end

---@class nn.CosineEmbeddingCriterion: nn.Criterion
local CosineEmbedding = marginClass('CosineEmbeddingCriterion', 0, true)

-- Returns 1 less the cosine of each pair, and the layer that computed the cosines.
local function cosineDistances(self, input)
  local state, typeName = scratch.of(self), torch.type(input[1])
  if not state.cosine or state.cosine:type() ~= typeName then
    state.cosine = nn.CosineDistance():type(typeName)
  end
  local cosines = state.cosine:updateOutput(input)
  return scratch.tensor(self, 'distances', cosines):mul(cosines, -1):add(1), state.cosine
end

function CosineEmbedding:updateOutput(input, target)
  return report(self, hingeTerms(self, cosineDistances(self, input), target, 1 - self.margin))
end

function CosineEmbedding:updateGradInput(input, target)
  local distances, cosine = cosineDistances(self, input)
  local slopes = hingeSlopes(self, distances, target, 1 - self.margin):mul(-1)
  self.gradInput = cosine:updateGradInput(input, slopes)
  return self.gradInput
end

local function rankingTerms(self, row, input, target, ...)
  local terms = difference(self, input)
  map(row, terms, terms, labelsFor(self, terms, target), ...)
  return terms
end

---@class nn.MarginRankingCriterion: nn.Criterion
local MarginRanking = marginClass('MarginRankingCriterion', 1, true)

function MarginRanking:updateOutput(input, target)
  return report(self, rankingTerms(self, 'marginLoss', input, target, self.margin))
end

function MarginRanking:updateGradInput(input, target)
  return opposed(
    self,
    input,
    averaged(self, rankingTerms(self, 'marginLossGrad', input, target, self.margin))
  )
end

---Takes the distances {to a similar sample, to a different one}, and no target.
---@class nn.DistanceRatioCriterion: nn.Criterion
local DistanceRatio = class('DistanceRatioCriterion', 'Criterion')

---@param sizeAverage? boolean true unless given
function DistanceRatio:__init(sizeAverage)
  Criterion.__init(self)
  self.sizeAverage = sizeAverage ~= false
end

function DistanceRatio:updateOutput(input)
  return report(self, rankingTerms(self, 'softMarginLoss', input, -1))
end

function DistanceRatio:updateGradInput(input)
  return opposed(self, input, averaged(self, rankingTerms(self, 'softMarginLossGrad', input, -1)))
end
