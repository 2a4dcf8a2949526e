-- Layers that compare each sample with learnt centres.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local kernels = require('clnn.kernels')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

local Module = torch.getmetatable('nn.Module')

local function initCentres(self, rows, columns)
  Module.__init(self)
  rows, columns = arguments.integer(rows, 'a size'), arguments.integer(columns, 'a size')
  self.weight, self.gradWeight = torch.Tensor(rows, columns), torch.zeros(rows, columns)
  self:reset()
end

local function reset(self, deviation)
  local bound = arguments.bound(deviation, self.weight:size(1))
  self.weight:uniform(-bound, bound)
end

local function checkedRows(self, input, width)
  local rows = shapes.rows(input)
  if rows:size(2) == width then return rows end
  error(
    ('%s: expected samples of %d values, got size %s'):format(
      torch.type(self),
      width,
      shapes.describe(input)
    ),
    0
  )
end

local function likeInput(output, input)
  return input:dim() == 1 and output:resize(output:nElement())
    or output:resize(output:size(1), output:nElement() / output:size(1))
end

-- offsets[n][i][j] is element i of sample n, less that of centre j. Centres are columns.
local function offsets(self, rows, centres)
  local samples = shapes.repeated(rows, 3, centres:size(2))
  return scratch
    .tensor(self, 'offsets', rows)
    :add(samples, -1, shapes.repeated(centres, 1, rows:size(1)))
end

local function perSample(parameter, terms)
  return shapes.repeated(parameter, 1, terms:size(1))
end

-- The distances may weight each element by `diagCov`.
local function distanceClass(name)
  local Class = class(name)

  local function weighted(self, terms)
    return self.diagCov and terms:cmul(perSample(self.diagCov, terms)) or terms
  end

  function Class:updateOutput(input)
    local weight = self.weight
    local samples = checkedRows(self, input, weight:size(1))
    local function measure(rows, distances)
      distances:norm(weighted(self, offsets(self, rows, weight)), 2, 2)
    end
    self.output:resize(samples:size(1), 1, weight:size(2))
    scratch.inParts(weight:nElement(), measure, samples, self.output)
    return likeInput(self.output, input)
  end

  -- For each part of the batch, `use` gets the gradient of each weighted offset, the offsets before
  -- weighting, and that part of any further tensor.
  local function withPulls(self, input, gradOutput, use, ...)
    local weight = self.weight
    local function pull(rows, rates, ...)
      local terms = offsets(self, rows, weight)
      local pulls = scratch.tensor(self, 'pulls', input)
      use(weighted(self, pulls:cmul(terms, shapes.repeated(rates, 2, terms:size(2)))), terms, ...)
    end
    local samples = checkedRows(self, input, weight:size(1))
    local rates = scratch.tensor(self, 'rates', input):add(self.output, 1e-7)
    rates = shapes.rows(rates:cinv():cmul(gradOutput))
    scratch.inParts(weight:nElement(), pull, samples, rates, ...)
  end

  function Class:updateGradInput(input, gradOutput)
    if not self.gradInput then return nil end
    local function gather(pulls, _, gradients)
      gradients:sum(weighted(self, pulls), 3)
    end
    local columns = shapes.repeated(shapes.rows(self.gradInput:resizeAs(input)), 3, 1)
    withPulls(self, input, gradOutput, gather, columns)
    return self.gradInput
  end

  function Class:accGradParameters(input, gradOutput, scale)
    withPulls(self, input, gradOutput, function(pulls, plain)
      if self.diagCov then self.gradDiagCov:add(scale or 1, plain:cmul(pulls):sum(1)) end
      self.gradWeight:add(-(scale or 1), weighted(self, pulls):sum(1))
    end)
  end

  return Class
end

---@class nn.Euclidean: nn.Module
local Euclidean = distanceClass('Euclidean')

Euclidean.__init, Euclidean.reset = initCentres, reset

---@class nn.WeightedEuclidean: nn.Module
local WeightedEuclidean = distanceClass('WeightedEuclidean')

---@param inputSize integer
---@param outputSize integer
function WeightedEuclidean:__init(inputSize, outputSize)
  self.diagCov, self.gradDiagCov =
    torch.Tensor(inputSize, outputSize), torch.zeros(inputSize, outputSize)
  initCentres(self, inputSize, outputSize)
end

function WeightedEuclidean:reset(deviation)
  reset(self, deviation)
  self.diagCov:fill(1)
end

function WeightedEuclidean:parameters()
  return { self.weight, self.diagCov }, { self.gradWeight, self.gradDiagCov }
end

WeightedEuclidean.accUpdateGradParameters = Module.sharedAccUpdateGradParameters

---@class nn.Cosine: nn.Module
local Cosine = class('Cosine')

---@param inputSize integer
---@param outputSize integer
function Cosine:__init(inputSize, outputSize)
  initCentres(self, outputSize, inputSize)
end

Cosine.reset = reset

local function unitRows(self, name, rows)
  local norms = scratch.tensor(self, name .. 'Norms', rows):norm(rows, 2, 2):add(1e-12)
  return scratch.tensor(self, name, rows):cdiv(rows, norms:expandAs(rows))
end

-- Turns a gradient of unit rows into that of the rows they were made from, in place.
local function throughNorm(self, name, gradient)
  local state = scratch.of(self)
  local along = scratch.tensor(self, 'terms', gradient):cmul(gradient, state[name]):sum(2)
  gradient:addcmul(-1, state[name], along:expandAs(gradient))
  return gradient:cdiv(state[name .. 'Norms']:expandAs(gradient))
end

function Cosine:updateOutput(input)
  local samples = unitRows(self, 'samples', checkedRows(self, input, self.weight:size(2)))
  kernels.Linear_updateOutput(samples, self.output, unitRows(self, 'centres', self.weight))
  return likeInput(self.output, input)
end

function Cosine:updateGradInput(input, gradOutput)
  if not self.gradInput then return nil end
  local state = scratch.of(self)
  kernels.Linear_updateGradInput(
    state.samples,
    shapes.rows(gradOutput),
    self.gradInput,
    state.centres
  )
  return throughNorm(self, 'samples', self.gradInput):resizeAs(input)
end

function Cosine:accGradParameters(input, gradOutput, scale)
  local gradient = scratch.tensor(self, 'gradCentres', input):resizeAs(self.weight)
  gradient:addmm(0, gradient, 1, shapes.rows(gradOutput):t(), scratch.of(self).samples)
  self.gradWeight:add(scale or 1, throughNorm(self, 'centres', gradient))
end

---Outputs the number of each sample's nearest centre. Its `loss` is a number, so it waits.
---@class nn.Kmeans: nn.Module
local Kmeans = class('Kmeans')

---@param k integer the number of centres
---@param width integer
---@param scale? number multiplies the gradient, in place of the scale of `backward`
function Kmeans:__init(k, width, scale)
  initCentres(self, k, width)
  arguments.numbers(self, 'scale?', scale)
  self.k, self.dim, self.loss = self.weight:size(1), self.weight:size(2), 0
  self.clusterSampleCount = torch.zeros(self.k)
end

function Kmeans:reset(deviation)
  self.weight:uniform(-(deviation or 1), deviation or 1)
end

-- Returns each sample's squared distance to the nearest of the centres, and which that is.
local function nearest(self, input, centres)
  local distances, winners = {}, {}
  local function search(rows)
    local terms, part = offsets(self, rows, centres:t()), #winners + 1
    distances[part], winners[part] = terms:cmul(terms):sum(2):min(3)
  end
  scratch.inParts(centres:nElement(), search, checkedRows(self, input, centres:size(2)))
  if #winners == 1 then return distances[1], winners[1] end
  return distances[1].new():cat(distances, 1), winners[1].new():cat(winners, 1)
end

local function checkSamples(self, input)
  if input:dim() ~= 2 or input:size(1) < self.k then
    error(('Kmeans: expected a matrix of at least %d samples'):format(self.k), 3)
  end
end

---@param input torch.Tensor samples, of which random ones become the centres
function Kmeans:initRandom(input)
  checkSamples(self, input)
  self.weight:copy(input:index(1, torch.LongTensor(self.k):random(1, input:size(1))))
end

---Draws each further centre from the samples that are furthest from the centres so far.
---@param input torch.Tensor samples
---@param p? number the share of the samples that count as too near, at first 0.95
function Kmeans:initKmeansPlus(input, p)
  checkSamples(self, input)
  p = arguments.number(p, 'p', self.p or 0.95)
  if p < 0 or p > 1 then error('Kmeans: p must be between 0 and 1', 2) end
  self.p = p
  local candidates = math.max(math.ceil((1 - p) * input:size(1)), 1)
  self.weight[1]:copy(input[torch.random(input:size(1))])
  for i = 2, self.k do
    local _, furthest = nearest(self, input, self.weight:narrow(1, 1, i - 1)):view(-1):sort(1, true)
    self.weight[i]:copy(input[furthest[torch.random(candidates)]])
  end
end

function Kmeans:updateOutput(input)
  local distances, winners = nearest(self, input, self.weight)
  self.loss = distances:sum()
  return self.output:resize(winners:nElement()):copy(winners)
end

function Kmeans:updateGradInput(input)
  return self.gradInput:resizeAs(input):zero()
end

-- The gradient of a centre is its offset from the mean of its samples.
function Kmeans:accGradParameters(input, _, scale)
  local weight, winners = self.weight, shapes.indices(self.output, input)
  local counts = input.new(self.k):zero()
  counts:indexAdd(1, winners, input.new(input:size(1)):fill(1))
  self.clusterSampleCount:copy(counts)
  local gaps = weight.new():resizeAs(weight):zero()
  gaps:indexAdd(1, winners, weight:index(1, winners):add(-1, input))
  self.gradWeight:addcdiv(
    self.scale or scale or 1,
    gaps,
    counts:cmax(1):view(-1, 1):expandAs(weight)
  )
end
