-- clnn.LSTM and clnn.GRU: one recurrent layer over a whole sequence.

local Sequence = require('clnn.recurrent.sequence')
local cells = require('clnn.cells')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

---@class clnn.Recurrent: nn.Module
---@field kind string a name in cells.lua, from the subclass
---@field weight torch.Tensor the input's rows, then the hidden state's; hiddenSize columns a gate
---@field bias torch.Tensor
---@field rememberState boolean whether a sequence starts from the state in which the last ended
local Recurrent, Module = torch.class('clnn.Recurrent', 'nn.Module')

---@param inputSize integer
---@param hiddenSize integer
function Recurrent:__init(inputSize, hiddenSize)
  Module.__init(self)
  for _, size in ipairs({ inputSize or 0, hiddenSize or 0 }) do
    if type(size) ~= 'number' or size < 1 or size % 1 ~= 0 then
      error(self.kind .. ': inputSize and hiddenSize must be positive whole numbers', 0)
    end
  end
  self.inputSize, self.hiddenSize, self.rememberState = inputSize, hiddenSize, false
  local cell = cells[self.kind]
  local columns = #cell.gates * hiddenSize
  self.weight = torch.Tensor(inputSize + hiddenSize, columns)
  self.bias = torch.Tensor(cell.apart and 2 * columns or columns)
  self.gradWeight, self.gradBias = self.weight:clone():zero(), self.bias:clone():zero()
  self:reset()
end

function Recurrent:reset(deviation)
  local bound = deviation and deviation * math.sqrt(3) or 1 / math.sqrt(self.hiddenSize)
  self.weight:uniform(-bound, bound)
  -- The second gate keeps the old state. Open, it lets gradients through from the start.
  self.bias:zero():narrow(1, self.hiddenSize + 1, self.hiddenSize):fill(1)
  return self
end

---Makes the next sequence start from zeros.
---@return self
function Recurrent:forget()
  self.hidden, self.cell = nil, nil
  return self
end

local function weightsOf(self, weight, bias)
  local columns = weight:size(2)
  return {
    input = weight:narrow(1, 1, self.inputSize),
    hidden = weight:narrow(1, self.inputSize + 1, self.hiddenSize),
    bias = bias:narrow(1, 1, columns),
    hiddenBias = cells[self.kind].apart and bias:narrow(1, columns + 1, columns),
  }
end

-- Returns the last sequence that ran forwards, if it had the input's shape.
local function sequenceFor(self, input)
  if input:dim() ~= 2 and not (input:dim() == 3 and input:size(3) == self.inputSize) then
    local message = '%s: expected time x batch indices, or time x batch x %d values, got size %s'
    error(message:format(self.kind, self.inputSize, shapes.describe(input)), 3)
  end
  local sequence = scratch.of(self).sequence
  return sequence
    and sequence.length == input:size(1)
    and sequence.batch == input:size(2)
    and torch.type(sequence.gates) == torch.type(self.weight)
    and sequence
end

local function inputRows(self, input)
  if input:dim() == 2 then return shapes.indices(input, self.weight) end
  return scratch.contiguous(self, 'input', input):view(-1, self.inputSize)
end

local function keep(buffer, value)
  return (buffer or value.new()):resizeAs(value):copy(value)
end

---@param input torch.Tensor time x batch x inputSize, or time x batch indices of one-hot vectors
---@return torch.Tensor output time x batch x hiddenSize
function Recurrent:updateOutput(input)
  local sequence = sequenceFor(self, input)
    or Sequence.new({
      cell = cells[self.kind],
      order = self.order,
      length = input:size(1),
      batch = input:size(2),
      width = self.hiddenSize,
    }, self.weight)
  local remembered = self.rememberState and self.hidden
  if remembered and not remembered:isSameSizeAs(sequence.first.hidden) then
    local message = '%s: the batch size changed while the state is remembered; call forget() first'
    error(message:format(self.kind), 2)
  end
  scratch.of(self).sequence = sequence

  Sequence.load(sequence.first, function(name)
    return remembered and self[name]
  end)
  sequence:forward(weightsOf(self, self.weight, self.bias), inputRows(self, input))
  for name, state in pairs(self.rememberState and sequence.last or {}) do
    self[name] = keep(self[name], state)
  end
  -- A copy, because the next layer may work in place and the gradient needs these values.
  self.output = keep(self.output, sequence.output)
  return self.output
end

function Recurrent:updateGradInput(input, gradOutput)
  local sequence = sequenceFor(self, input)
    or error(self.kind .. ': backward needs a forward pass with an input of this size first', 2)
  if not gradOutput:isSameSizeAs(sequence.output) then
    local message = '%s: expected a gradient of size %s, got %s'
    error(
      message:format(self.kind, shapes.describe(sequence.output), shapes.describe(gradOutput)),
      2
    )
  end
  local weights = weightsOf(self, self.weight, self.bias)
  Sequence.load(sequence.grad, function() end)
  sequence:backward(weights, gradOutput)

  self.gradInput:resize(input:size())
  if input:dim() == 2 then return self.gradInput:zero() end
  sequence:gradInput(self.gradInput:view(-1, self.inputSize), 0, weights)
  return self.gradInput
end

function Recurrent:accGradParameters(input, _, scale)
  local sequence = sequenceFor(self, input)
  if not (sequence and sequence.grads) then
    error(self.kind .. ': accGradParameters needs updateGradInput first', 2)
  end
  local gradients = weightsOf(self, self.gradWeight, self.gradBias)
  sequence:accumulate(gradients, inputRows(self, input), scale or 1)
end

function Recurrent:clearState()
  -- A real Torch7's nn knows nothing of these buffers.
  scratch.release(self)
  return Module.clearState(self:forget())
end

function Recurrent:__tostring__()
  return ('%s(%d -> %d)'):format(torch.type(self), self.inputSize, self.hiddenSize)
end

---@class clnn.LSTM: clnn.Recurrent
local LSTM = torch.class('clnn.LSTM', 'clnn.Recurrent')
LSTM.kind, LSTM.order = 'LSTM', { 'input', 'forget', 'output', 'candidate' }

---@class clnn.GRU: clnn.Recurrent
local GRU = torch.class('clnn.GRU', 'clnn.Recurrent')
GRU.kind = 'GRU'
