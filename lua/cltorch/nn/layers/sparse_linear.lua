-- nn.SparseLinear, whose samples are matrices with a row of feature and value for each entry.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local kernels = require('clnn.kernels')
local shapes = require('clnn.shapes')
local sliding = require('clnn.passes.sliding')

---Takes a sample, a list of samples, or a tensor of samples x entries x 2.
---@class nn.SparseLinear: nn.Module
local SparseLinear, Module = class('SparseLinear')

-- What `sparseUpdate` says of the weight's gradient: after one batch, few columns are not zero.
local ZERO, ONE_BATCH, DENSE = 0, 1, 2

---@param inputSize integer
---@param outputSize integer
---@param doGradInput? boolean whether `backward` gives a gradient, with an entry for every feature
function SparseLinear:__init(inputSize, outputSize, doGradInput)
  Module.__init(self)
  inputSize = arguments.integer(inputSize, 'the input size')
  outputSize = arguments.integer(outputSize, 'the output size')
  self.weight, self.bias = torch.Tensor(outputSize, inputSize), torch.Tensor(outputSize)
  self.gradWeight, self.gradBias = torch.zeros(outputSize, inputSize), torch.zeros(outputSize)
  self.weightDecay, self.doGradInput, self.sparseUpdate = 0, not not doGradInput, ZERO
  self.gradInput = {}
  self.output:resize(outputSize):zero()
  self:reset()
end

function SparseLinear:reset(deviation)
  local bound = arguments.bound(deviation, self.weight:size(2))
  self.weight:uniform(-bound, bound)
  self.bias:uniform(-bound, bound):mul(1e-6)
end

---@param input torch.Tensor|torch.Tensor[]
---@return torch.Tensor|torch.Tensor[] samples
---@return boolean isBatch
---@return boolean isLegacy whether the samples are one tensor
function SparseLinear:reshapeInput(input)
  if torch.type(input) == 'table' then return input, true, false end
  if not torch.isTensor(input) then
    sliding.fail(self, 'expected a tensor or a list of them, got %s', torch.type(input))
  end
  if input:dim() > 2 then return input, true, true end
  return { input }, false, false
end

-- Gives all entries as rows of sample, feature and value.
local function joinSamples(self, samples)
  local parts, numbers = {}, {}
  for i, sample in ipairs(samples) do
    if sample:dim() > 0 then
      if sample:dim() ~= 2 or sample:size(2) ~= 2 then
        sliding.fail(self, 'expected a sample of entries x 2, got size %s', shapes.describe(sample))
      end
      parts[#parts + 1] = sample
      for _ = 1, sample:size(1) do
        numbers[#numbers + 1] = i
      end
    end
  end
  local rows = self.weight.new()
  if #parts == 0 then return rows end
  rows:resize(#numbers, 3):select(2, 1):copy(torch.LongTensor(numbers))
  rows:narrow(2, 2, 2):copy(shapes.join(self.weight.new(), parts, 1))
  return rows
end

local function kernel(self, name)
  if self.legacyMode then name = 'legacy' .. name:gsub('^%l', string.upper) end
  return kernels['SparseLinear_' .. name]
end

function SparseLinear:updateOutput(input)
  local samples, isBatch, isLegacy = self:reshapeInput(input)
  if self.sparseUpdate == ONE_BATCH then self.sparseUpdate = DENSE end
  self.legacyMode = isLegacy
  local outputs = self.weight:size(1)
  if not isLegacy then
    self.formatted_input = joinSamples(self, samples)
    self.output:resize(math.max(#samples, 1), outputs)
  end
  local entries = isLegacy and input or self.formatted_input
  kernel(self, 'updateOutput')(entries, self.output, self.weight, self.bias)
  if not isLegacy and (not isBatch or #samples == 0) then self.output:resize(outputs) end
  return self.output
end

function SparseLinear:updateGradInput(input, gradOutput)
  local _, _, isLegacy = self:reshapeInput(input)
  if not self.doGradInput then
    self.gradInput = isLegacy and input.new(input:size()):zero() or {}
    return self.gradInput
  end
  local slopes = shapes.rows(gradOutput) * self.weight
  local batch, features = slopes:size(1), slopes:size(2)
  local entries = slopes.new(batch, features, 2)
  entries:select(3, 1):copy(shapes.repeated(slopes.new():range(1, features), 1, batch))
  entries:select(3, 2):copy(slopes)
  self.gradInput = isLegacy and entries or {}
  for i = 1, isLegacy and 0 or batch do
    self.gradInput[i] = entries[i]
  end
  return self.gradInput
end

function SparseLinear:accGradParameters(input, gradOutput, scale)
  local entries = self.legacyMode and input or self.formatted_input
  if not entries then sliding.fail(self, 'backward needs a forward pass first') end
  if gradOutput:nElement() ~= self.output:nElement() then
    sliding.expectGradient(self, gradOutput, self.output:size():totable())
  end
  if self.sparseUpdate == ZERO then
    self.lastInput, self.sparseUpdate = entries:clone(), ONE_BATCH
  else
    self.sparseUpdate = DENSE
  end
  -- stylua: ignore
  kernel(self, 'accGradParameters')(entries, gradOutput, self.gradWeight, self.gradBias,
    self.weight, self.bias, self.weightDecay or 0, scale or 1)
end

function SparseLinear:updateParameters(rate)
  if self.sparseUpdate ~= ONE_BATCH then return Module.updateParameters(self, rate) end
  local update = kernel(self, 'updateParameters')
  update(self.weight, self.bias, self.gradWeight, self.gradBias, self.lastInput, rate)
end

function SparseLinear:zeroGradParameters()
  if self.sparseUpdate == ONE_BATCH then
    kernel(self, 'zeroGradParameters')(self.gradWeight, self.gradBias, self.lastInput)
  else
    Module.zeroGradParameters(self)
  end
  self.sparseUpdate = ZERO
end

function SparseLinear:clearState()
  if self.sparseUpdate == ONE_BATCH then self.sparseUpdate = DENSE end
  self.lastInput, self.formatted_input = nil, nil
  return Module.clearState(self)
end
