-- Criterions for ranking and for embeddings. Their labels are 1 or -1, as a tensor or a number.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local map = require('cltorch.load_native').nn.map
local nested = require('cltorch.nn.nested')
local scratch = require('cltorch.nn.scratch')
local ties = require('cltorch.nn.ties')

local Criterion = torch.getmetatable('nn.Criterion')

local function marginClass(name, defaultMargin, takesPair)
  local Class = class(name, 'Criterion')
  function Class:__init(margin)
    Criterion.__init(self)
    self.margin, self.sizeAverage = arguments.number(margin, 'the margin', defaultMargin), true
    if takesPair then self.gradInput = { torch.Tensor(), torch.Tensor() } end
  end
  return Class
end

local function labelsFor(self, values, target)
  local labels = scratch.tensor(self, 'labels', values):resizeAs(values)
  return type(target) == 'number' and labels:fill(target) or labels:copy(target)
end

-- Early versions of nn saved a HingeEmbeddingCriterion without `sizeAverage`, and it averages.
local function divisor(self, count)
  local unset = self.sizeAverage == nil and torch.isTypeOf(self, 'nn.HingeEmbeddingCriterion')
  return (self.sizeAverage or unset) and count or 1
end

local function report(self, terms, count)
  self.output = terms:sum() / divisor(self, count or terms:nElement())
  return self.output
end

local function averaged(self, slopes, count)
  return slopes:div(divisor(self, count or slopes:nElement()))
end

-- The gradient of a loss that depends on the first input less the second.
local function opposed(self, input, slopes)
  self.gradInput = nested.resizeAs(self.gradInput, input)
  self.gradInput[2]:mul(self.gradInput[1]:copy(slopes), -1)
  return self.gradInput
end

local function difference(self, input)
  return scratch.tensor(self, 'difference', input[1]):add(input[1], -1, input[2])
end

-- A similar pair costs its distance, and a dissimilar one what its distance lacks of the margin.
-- As in Torch7, a label that is neither 1 nor -1 costs both, and is its own slope.
local function hingeTerms(self, distances, target)
  local labels = labelsFor(self, distances, target)
  local terms = scratch.tensor(self, 'terms', distances):mul(distances, -1):add(self.margin):cmax(0)
  local mask = scratch.tensor(self, 'mask', distances)
  terms:cmul(mask:ne(labels, 1))
  return terms:addcmul(mask:ne(labels, -1), distances)
end

local function hingeSlopes(self, distances, target)
  local labels = labelsFor(self, distances, target)
  local beyond = scratch.tensor(self, 'terms', distances):gt(distances, self.margin)
  beyond:cmul(scratch.tensor(self, 'mask', distances):eq(labels, -1))
  return averaged(self, beyond:add(labels))
end

---@class nn.HingeEmbeddingCriterion: nn.Criterion
local Hinge = marginClass('HingeEmbeddingCriterion', 1)

function Hinge:updateOutput(input, target)
  return report(self, hingeTerms(self, input, target))
end

function Hinge:updateGradInput(input, target)
  return self.gradInput:resizeAs(input):copy(hingeSlopes(self, input, target))
end

---@class nn.L1HingeEmbeddingCriterion: nn.Criterion
local L1Hinge = marginClass('L1HingeEmbeddingCriterion', 1, true)

local function l1Distance(self, input)
  return difference(self, input):view(-1):norm(1, 1)
end

function L1Hinge:updateOutput(input, target)
  return report(self, hingeTerms(self, l1Distance(self, input), target))
end

function L1Hinge:updateGradInput(input, target)
  local slope = hingeSlopes(self, l1Distance(self, input), target)
  local signs = ties.sign(difference(self, input))
  return opposed(self, input, signs:cmul(slope:expand(signs:nElement())))
end

---@class nn.CosineEmbeddingCriterion: nn.Criterion
local CosineEmbedding = marginClass('CosineEmbeddingCriterion', 0, true)

-- Returns each pair's cost, the cost's slope in the cosine, and the layer that found the cosines.
local function cosineTerms(self, input, target)
  local state, typeName = scratch.of(self), torch.type(input[1])
  if not state.cosine or state.cosine:type() ~= typeName then
    state.cosine = nn.CosineDistance():type(typeName)
  end
  local cosines = state.cosine:updateOutput(input)
  local labels = labelsFor(self, cosines, target)
  local similar = scratch.tensor(self, 'similar', cosines):eq(labels, 1)
  local slopes = scratch.tensor(self, 'slopes', cosines):mul(similar, -2):add(1)
  -- A dissimilar pair costs the cosine's excess over the margin, a similar one 1 less the cosine.
  local change = scratch.tensor(self, 'change', cosines):cmin(cosines, self.margin)
  local terms = scratch.tensor(self, 'terms', cosines):eq(labels, -1):cmul(change):mul(-1)
  return terms:addcmul(slopes, cosines):add(similar), slopes, state.cosine
end

function CosineEmbedding:updateOutput(input, target)
  return report(self, (cosineTerms(self, input, target)))
end

function CosineEmbedding:updateGradInput(input, target)
  local terms, slopes, cosine = cosineTerms(self, input, target)
  self.gradInput = cosine:updateGradInput(input, averaged(self, slopes:cmul(terms:gt(terms, 0))))
  return self.gradInput
end

local function rankingTerms(self, row, input, target, ...)
  local terms = difference(self, input)
  map(row, terms, terms, labelsFor(self, terms, target), ...)
  return terms
end

---Averages over the rows of the target.
---@class nn.MarginRankingCriterion: nn.Criterion
local MarginRanking = marginClass('MarginRankingCriterion', 1, true)

local function rowsOf(target)
  return torch.isTensor(target) and target:size(1) or nil
end

function MarginRanking:updateOutput(input, target)
  return report(self, rankingTerms(self, 'marginLoss', input, target, self.margin), rowsOf(target))
end

-- A pair that is exactly at the margin still gets a gradient, so equal scores move apart.
function MarginRanking:updateGradInput(input, target)
  local leads = difference(self, input)
  local labels = labelsFor(self, leads, target)
  local slopes = leads:le(leads:cmul(labels), self.margin):cmul(labels):mul(-1)
  return opposed(self, input, averaged(self, slopes, rowsOf(target)))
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
  return report(self, rankingTerms(self, 'softMarginLoss', input, -1), input[1]:size(1))
end

function DistanceRatio:updateGradInput(input)
  local slopes = rankingTerms(self, 'softMarginLossGrad', input, -1, 1)
  return opposed(self, input, averaged(self, slopes, input[1]:size(1)))
end
