-- clnn.RecurrentStack: recurrent layers with the fields, methods and flat weights of cudnn.RNN.

local Sequence = require('clnn.recurrent.sequence')
local arguments = require('cltorch.nn.arguments')
local cells = require('clnn.cells')
local packing = require('clnn.recurrent.packing')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

local MODES = {
  CUDNN_LSTM = cells.LSTM,
  CUDNN_GRU = cells.GRU,
  CUDNN_RNN_TANH = cells.Tanh,
  CUDNN_RNN_RELU = cells.ReLU,
}

-- The fields for each state. All are (numLayers numDirections) x batch x hiddenSize.
local FIELDS = {
  hidden = { 'hiddenInput', 'hiddenOutput', 'gradHiddenInput', 'gradHiddenOutput' },
  cell = { 'cellInput', 'cellOutput', 'gradCellInput', 'gradCellOutput' },
}
local INPUT, OUTPUT, GRAD_INPUT, GRAD_OUTPUT = 1, 2, 3, 4

---@class clnn.RecurrentStack: nn.Module
---@field weight torch.Tensor a vector: the matrices of all layers, then their biases
local Stack, Module = torch.class('clnn.RecurrentStack', 'nn.Module')

Stack.packPaddedSequence, Stack.padPackedSequence = packing.pack, packing.pad

local function fail(self, format, ...)
  error(torch.type(self) .. ': ' .. format:format(...), 0)
end

---@param inputSize integer
---@param hiddenSize integer
---@param numLayers integer
---@param batchFirst? boolean
---@param dropout? number the share to drop between layers, in training
---@param rememberStates? boolean
function Stack:__init(inputSize, hiddenSize, numLayers, batchFirst, dropout, rememberStates)
  Module.__init(self)
  local sizes =
    { inputSize = inputSize or 0, hiddenSize = hiddenSize or 0, numLayers = numLayers or 0 }
  for name, size in pairs(sizes) do
    if type(size) ~= 'number' or size < 1 or size % 1 ~= 0 then
      fail(self, '%s must be a positive whole number', name)
    end
    self[name] = size
  end
  self.batchFirst, self.rememberStates = batchFirst or false, rememberStates or false
  self.dropout, self.train = arguments.number(dropout, 'dropout', 0), true
  if self.dropout < 0 or self.dropout > 1 then fail(self, 'dropout must be between 0 and 1') end
  self.mode, self.numDirections = self.mode or 'CUDNN_RNN_RELU', self.numDirections or 1
  self.weight, self.gradWeight = torch.Tensor(), torch.Tensor()
  for _, fields in pairs(FIELDS) do
    self[fields[OUTPUT]], self[fields[GRAD_INPUT]] = torch.Tensor(), torch.Tensor()
  end
  self:reset()
end

local function cellOf(self)
  return MODES[self.mode] or fail(self, 'unknown mode %s', tostring(self.mode))
end

-- A part is one direction of one layer.
local function partCount(self)
  return self.numLayers * self.numDirections
end

local function inputWidth(self, part)
  return part <= self.numDirections and self.inputSize or self.hiddenSize * self.numDirections
end

local function parameterCount(self)
  local rows = 0
  for part = 1, partCount(self) do
    rows = rows + inputWidth(self, part) + self.hiddenSize + 2
  end
  return rows * #cellOf(self).gates * self.hiddenSize
end

---@return clnn.Weights[] views for each part
local function cut(self, flat)
  if flat:nElement() ~= parameterCount(self) then
    fail(self, 'its settings need %d weights, and it has %d', parameterCount(self), flat:nElement())
  end
  local parts, start, units = {}, 1, #cellOf(self).gates * self.hiddenSize
  local function take(width)
    start = start + units * width
    return flat:narrow(1, start - units * width, units * width)
  end
  for part = 1, partCount(self) do
    local input = take(inputWidth(self, part)):view(units, -1):t()
    parts[part] = { input = input, hidden = take(self.hiddenSize):view(units, -1):t() }
  end
  for _, part in ipairs(parts) do
    part.bias = take(1)
    part.hiddenBias = take(1)
  end
  return parts
end

---@param bound? number of the uniform distribution
function Stack:reset(bound)
  bound = bound or 1 / math.sqrt(self.hiddenSize)
  self.weight:resize(parameterCount(self)):uniform(-bound, bound)
  self.gradWeight:resizeAs(self.weight):zero()
end

local function byGate(self, names)
  local lists, gates = {}, #cellOf(self).gates
  for part, weights in ipairs(cut(self, self.weight)) do
    lists[part] = {}
    for _, name in ipairs(names) do
      local stored = weights[name]:dim() == 2 and weights[name]:t() or weights[name]
      for gate = 1, gates do
        table.insert(lists[part], stored:view(gates, -1)[gate])
      end
    end
  end
  return lists
end

---@return torch.Tensor[][] views for each part: the input's matrix of each gate, then the state's
function Stack:weights()
  return byGate(self, { 'input', 'hidden' })
end

---@return torch.Tensor[][] views in the order of `weights`
function Stack:biases()
  return byGate(self, { 'bias', 'hiddenBias' })
end

---Makes the next sequence start from zeros.
function Stack:resetStates()
  for _, fields in pairs(FIELDS) do
    self[fields[INPUT]], self[fields[GRAD_OUTPUT]] = nil, nil
    self[fields[OUTPUT]]:zero()
  end
end

local function hasStateSize(self, tensor, batch)
  return shapes.describe(tensor) == ('%dx%dx%d'):format(partCount(self), batch, self.hiddenSize)
end

local function loadStates(self, states, role, part)
  Sequence.load(states, function(name)
    local field, batch = FIELDS[name][role], states[name]:size(1)
    if self[field] and not hasStateSize(self, self[field], batch) then
      local message = 'expected %s of size %dx%dx%d, got %s'
      fail(
        self,
        message,
        field,
        partCount(self),
        batch,
        self.hiddenSize,
        shapes.describe(self[field])
      )
    end
    return self[field] and self[field][part]
  end)
end

local function storeStates(self, states, role, part)
  for name, state in pairs(states) do
    self[FIELDS[name][role]]
      :resize(partCount(self), state:size(1), self.hiddenSize)[part]
      :copy(state)
  end
end

local function recallStates(self, batch)
  for _, fields in pairs(FIELDS) do
    local last = self[fields[OUTPUT]]
    self[fields[INPUT]] = hasStateSize(self, last, batch) and last:clone() or nil
  end
end

local function shapeOf(self, input)
  local shape, problem = packing.shape(input, self.inputSize, self.batchFirst)
  if not shape then fail(self, '%s', problem) end
  shape.key = table.concat({ shape.key, torch.type(self.weight), self.mode, partCount(self) }, ' ')
  return shape
end

-- Holds a sequence for each part, and `inputs`, the rows that each layer reads.
local function newWork(self, shape)
  local work = { shape = shape, inputs = {}, masks = {} }
  for part = 1, partCount(self) do
    work[part] = Sequence.new({
      cell = cellOf(self),
      length = shape.length,
      batch = shape.batch,
      width = self.hiddenSize,
      counts = shape.counts,
      reversed = (part - 1) % self.numDirections == 1,
    }, self.weight)
  end
  for layer = 1, self.numLayers + 1 do
    local width = inputWidth(self, (layer - 1) * self.numDirections + 1)
    work.inputs[layer] = self.weight.new(shape.length * shape.batch, width)
  end
  return work
end

local function lastWork(self, shape)
  local work = scratch.of(self).work
  return work and work.shape.key == shape.key and work
end

-- One direction's share of a layer's output, as time x batch x hiddenSize.
local function share(self, work, rows, direction)
  local whole = rows:view(work.shape.length, work.shape.batch, -1)
  return whole:narrow(3, (direction - 1) * self.hiddenSize + 1, self.hiddenSize)
end

local function drop(self, work, layer)
  local rows, kept = work.inputs[layer], 1 - self.dropout
  if not (kept >= 0 and kept <= 1) then fail(self, 'dropout must be between 0 and 1') end
  local mask = self.train ~= false and kept < 1 and (work.masks[layer] or rows.new(rows:size()))
  if mask then rows:cmul(mask:bernoulli(kept):div(kept > 0 and kept or 1)) end
  work.masks[layer] = mask
end

---@param input torch.Tensor|table time x batch x inputSize, or from `packPaddedSequence`
---@return torch.Tensor output like the input, with hiddenSize values for each direction
function Stack:updateOutput(input)
  local shape, weights = shapeOf(self, input), cut(self, self.weight)
  local work = lastWork(self, shape) or newWork(self, shape)
  scratch.of(self).work, self.seqLength, self.miniBatch = work, shape.length, shape.batch
  if self.rememberStates then recallStates(self, shape.batch) end
  for part, sequence in ipairs(work) do
    loadStates(self, sequence.first, INPUT, part)
  end

  packing.toRows(work.inputs[1], shape.counts and input[1] or input, shape)
  for layer = 1, self.numLayers do
    if layer > 1 then drop(self, work, layer) end
    for direction = 1, self.numDirections do
      local part = (layer - 1) * self.numDirections + direction
      work[part]:forward(weights[part], work.inputs[layer])
      share(self, work, work.inputs[layer + 1], direction):copy(work[part].output)
      storeStates(self, work[part].last, OUTPUT, part)
    end
  end
  return packing.fromRows(self.output, work.inputs[self.numLayers + 1], shape)
end

function Stack:updateGradInput(input, gradOutput)
  local shape, weights = shapeOf(self, input), cut(self, self.weight)
  local work = lastWork(self, shape)
    or fail(self, 'backward needs a forward pass with an input of this size first')
  if not gradOutput:isSameSizeAs(self.output) then
    local message = 'expected a gradient of size %s, got %s'
    fail(self, message, shapes.describe(self.output), shapes.describe(gradOutput))
  end
  local function gradRows(layer)
    return scratch.tensor(self, layer, self.weight):resizeAs(work.inputs[layer])
  end
  for part, sequence in ipairs(work) do
    loadStates(self, sequence.grad, GRAD_OUTPUT, part)
  end

  packing.toRows(gradRows(self.numLayers + 1), gradOutput, shape)
  for layer = self.numLayers, 1, -1 do
    local above, below = gradRows(layer + 1), gradRows(layer)
    for direction = 1, self.numDirections do
      local part = (layer - 1) * self.numDirections + direction
      work[part]:backward(weights[part], share(self, work, above, direction))
      work[part]:gradInput(below, direction - 1, weights[part])
      storeStates(self, work[part].grad, GRAD_INPUT, part)
    end
    if work.masks[layer] then below:cmul(work.masks[layer]) end
  end
  return packing.fromRows(self.gradInput, gradRows(1), shape)
end

function Stack:accGradParameters(input, _, scale)
  local work = lastWork(self, shapeOf(self, input))
  if not (work and work[1].grads) then
    fail(self, 'accGradParameters needs updateGradInput first')
  end
  for part, gradients in ipairs(cut(self, self.gradWeight)) do
    work[part]:accumulate(gradients, work.inputs[math.ceil(part / self.numDirections)], scale or 1)
  end
end

function Stack:clearState()
  scratch.release(self)
  return Module.clearState(self)
end

-- These managed the library's state.
local LIBRARY_METHODS = 'setSync clearDesc resetDropoutDescriptor resetRNNDescriptor'
  .. ' resetWeightDescriptor resetInputDescriptor resetOutputDescriptor resetIODescriptors'
  .. ' resetHiddenDescriptors resetCellDescriptors'
for name in LIBRARY_METHODS:gmatch('%S+') do
  Stack[name] = function() end
end
