-- nn.IndexLinear, a linear layer over keys and values whose gradient has a row for each entry.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local kernels = require('clnn.kernels')
local shapes = require('clnn.shapes')
local sliding = require('clnn.passes.sliding')

---Takes {keys, values} as two vectors or two lists of them, or {keys, values, sizes} for a batch
---in two vectors.
---@class nn.IndexLinear: nn.Module
local IndexLinear, Module = class('IndexLinear')

local NORMALIZING_COLUMNS = 4

local function noGradients()
  return { keys = {}, gradWeight = {}, cumSumSizes = {}, counter = 1 }
end

---The parameters are zero until `reset`.
---@param inputSize integer
---@param outputSize integer
---@param doGradInput? boolean whether `backward` gives a gradient, with an entry for every key
---@param keysOffset? integer is added to each key
---@param weight? torch.Tensor to use in place of a new one
---@param bias? torch.Tensor the same
---@param normalize? boolean divide each value by the largest of its key, and learn a shift
function IndexLinear:__init(inputSize, outputSize, doGradInput, keysOffset, weight, bias, normalize)
  Module.__init(self)
  self.normalize = normalize and NORMALIZING_COLUMNS or 0
  self.weight = weight
    or torch.zeros(
      arguments.integer(inputSize, 'the input size'),
      arguments.integer(outputSize, 'the output size') + self.normalize
    )
  self.inputSize, self.outputSize = self.weight:size(1), self.weight:size(2) - self.normalize
  self.bias, self.gradBias = bias or torch.zeros(self.outputSize), torch.zeros(self.outputSize)
  self.gradWeight, self.normalizedValues = torch.Tensor(), torch.Tensor()
  self.running = noGradients()
  self.weightDecay, self.doGradInput = 0, doGradInput or false
  self.offset = arguments.integer(keysOffset, 'the offset of the keys', 0) - 1
  -- Torch7 expects these in a saved model.
  self.gradWeightBuffer, self.valuesBuffer = torch.Tensor(), torch.Tensor()
  self.sizesCache, self.cumSumSizesCache = {}, {}
end

function IndexLinear:reset(deviation)
  local bound = arguments.bound(deviation, self.weight:size(2))
  self.weight:uniform(-bound, bound)
  self.bias:uniform(-bound, bound):mul(1e-6)
  if self.normalize > 0 then self.weight:narrow(2, 1, self.normalize):zero() end
end

---@param input table
---@return torch.Tensor[] keys a vector for each sample, or one for a flat batch
---@return torch.Tensor[] values
---@return torch.Tensor? sizes of a flat batch's samples
function IndexLinear:reshapeInput(input)
  local keys, values, sizes = unpack(torch.type(input) == 'table' and input or {})
  self.isFlat, self.noBatch = sizes ~= nil, sizes == nil and torch.isTensor(keys)
  if torch.isTensor(keys) and torch.isTensor(values) then
    return { keys }, { values }, type(sizes) == 'number' and torch.LongTensor({ sizes }) or sizes
  end
  local lists = type(keys) == 'table' and type(values) == 'table' and not sizes
  if not (lists and #keys == #values and #keys > 0) then
    sliding.fail(self, 'expected {keys, values} as vectors or lists, or {keys, values, sizes}')
  end
  return keys, values
end

---Sets `keys`, `values` and `sizes` to the input as a flat batch.
---@param input table
function IndexLinear:flattenInputs(input)
  local keys, values, sizes = self:reshapeInput(input)
  local keyParts, valueParts, counts = {}, {}, {}
  for i, vector in ipairs(values) do
    if vector:dim() > 1 or not vector:isSize(keys[i]:size()) then
      local message = 'expected keys and values as vectors of one length, got sizes %s and %s'
      sliding.fail(self, message, shapes.describe(keys[i]), shapes.describe(vector))
    end
    counts[i] = vector:nElement()
    if counts[i] > 0 then
      keyParts[#keyParts + 1], valueParts[#valueParts + 1] = keys[i], vector
    end
  end
  self.keys, self.values = keys[1].new(), self.weight.new()
  self.sizes = sizes or torch.LongTensor(counts)
  if #keyParts == 0 then return end
  shapes.join(self.keys, keyParts, 1)
  shapes.join(self.values, valueParts, 1)
end

function IndexLinear:updateOutput(input)
  self:flattenInputs(input)
  self.normalizedValues:resize(0)
  -- stylua: ignore
  kernels.IndexLinear_updateOutput(self.keys, self.offset, self.values, self.sizes, nil,
    self.output, self.weight, self.bias, self.normalizedValues, self.train and 1 or 0)
  if self.noBatch then self.output:resize(self.outputSize) end
  return self.output
end

local function backwardKernel(self, name, ...)
  if not self.values then sliding.fail(self, 'backward needs a forward pass first') end
  local values = self.normalize > 0 and self.normalizedValues or self.values
  kernels['IndexLinear_' .. name](self.keys, self.offset, values, self.sizes, nil, ...)
end

function IndexLinear:updateGradInput(_, gradOutput)
  self.gradInput = {}
  if not self.doGradInput then return self.gradInput end
  if self.normalize > 0 then sliding.fail(self, 'a layer that normalises has no gradInput') end
  local slopes = shapes.rows(gradOutput) * self.weight:t()
  local keys = self.keys.new():range(1, self.inputSize)
  if self.noBatch then
    self.gradInput = { keys, slopes[1] }
  elseif self.isFlat then
    self.gradInput = { keys:repeatTensor(slopes:size(1), 1), slopes }
  else
    self.gradInput = { {}, {} }
    for i = 1, slopes:size(1) do
      self.gradInput[1][i], self.gradInput[2][i] = keys, slopes[i]
    end
  end
  return self.gradInput
end

function IndexLinear:accGradParameters(_, gradOutput, scale)
  local running, gradients = self.running, self.weight.new()
  -- stylua: ignore
  backwardKernel(self, 'accGradParameters', gradOutput, gradients, self.gradBias, self.weight,
    self.bias, nil, nil, scale or 1)
  running.keys[running.counter], running.gradWeight[running.counter] = self.keys, gradients
  running.counter = running.counter + 1
end

function IndexLinear:accUpdateGradParameters(_, gradOutput, rate)
  -- stylua: ignore
  backwardKernel(self, 'accUpdateGradParameters', gradOutput, self.weight, self.bias,
    self.weightDecay or 0, rate or 1)
end

function IndexLinear:updateParameters(rate)
  rate = arguments.number(rate, 'the learning rate')
  local running, gradBias = self.running, self.gradBias
  for i = 1, running.counter - 1 do
    self.gradWeight = running.gradWeight[i]
    -- stylua: ignore
    kernels.IndexLinear_updateParameters(self.gradWeight, gradBias, self.weight, self.bias,
      running.keys[i], nil, self.offset, self.weightDecay or 0, rate)
    gradBias = gradBias * 0 -- it held the sum over all passes
  end
end

function IndexLinear:zeroGradParameters()
  self.gradBias:zero()
  self.running = noGradients()
end

---The weight's gradient is no tensor, so `getParameters` cannot flatten this layer.
function IndexLinear:parameters()
  return { self.weight, self.bias }, { self.running, self.gradBias }
end

function IndexLinear:type(typeName, cache)
  -- A float cannot hold every key.
  local keys, sizes, pending = self.keys, self.sizes, { unpack(self.running.keys) }
  local result = Module.type(self, typeName, cache)
  self.keys, self.sizes, self.running.keys = keys, sizes, pending
  return result
end

function IndexLinear:clearState()
  self.keys, self.values, self.sizes, self.running = nil, nil, nil, noGradients()
  self.gradWeight, self.normalizedValues = self.weight.new(), self.weight.new()
  return Module.clearState(self)
end
