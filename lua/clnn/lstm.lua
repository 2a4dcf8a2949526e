-- clnn.LSTM: one layer of long short-term memory over a whole sequence.
--
-- The products with the input cover all time steps at once. That leaves each step one small
-- product, and element-wise work that the device fuses into one launch.

local map = require('cltorch.native').nn.map
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.kernels.shapes')

---@class clnn.LSTM: nn.Module
---@field weight torch.Tensor (inputSize + hiddenSize) x (4 hiddenSize), the input's rows first
---@field bias torch.Tensor for the input, forget and output gates, then the candidate
---@field rememberState boolean whether a sequence starts from the state in which the last ended
local LSTM, Module = torch.class('clnn.LSTM', 'nn.Module')

---@param inputSize integer
---@param hiddenSize integer
function LSTM:__init(inputSize, hiddenSize)
  Module.__init(self)
  self.inputSize, self.hiddenSize, self.rememberState = inputSize, hiddenSize, false
  self.weight, self.bias =
    torch.Tensor(inputSize + hiddenSize, 4 * hiddenSize), torch.Tensor(4 * hiddenSize)
  self.gradWeight, self.gradBias = self.weight:clone():zero(), self.bias:clone():zero()
  self:reset()
end

function LSTM:reset(deviation)
  local bound = deviation and deviation * math.sqrt(3) or 1 / math.sqrt(self.hiddenSize)
  self.weight:uniform(-bound, bound)
  -- An open forget gate lets gradients through from the start.
  self.bias:zero():narrow(1, self.hiddenSize + 1, self.hiddenSize):fill(1)
  return self
end

---Makes the next sequence start from zeros.
---@return self
function LSTM:forget()
  self.hidden, self.cell = nil, nil
  return self
end

local function splitRows(self, weight)
  return weight:narrow(1, 1, self.inputSize), weight:narrow(1, self.inputSize + 1, self.hiddenSize)
end

local function gateViews(gates, width)
  local views = { all = gates }
  for i, name in ipairs({ 'input', 'forget', 'output', 'candidate' }) do
    views[name] = gates:narrow(2, (i - 1) * width + 1, width)
  end
  return views
end

-- The buffers for sequences of one shape, with each step's views made in advance.
-- Step 0 holds the state that the sequence starts from.
local function newWorkspace(like, length, batch, width)
  local work = {
    length = length,
    batch = batch,
    gates = like.new(length * batch, 4 * width),
    hidden = like.new(length + 1, batch, width),
    cells = like.new(length + 1, batch, width),
  }
  local squashed = like.new(length, batch, width)
  for t = 0, length do
    work[t] = { hidden = work.hidden[t + 1], cell = work.cells[t + 1] }
    if t > 0 then
      work[t].gates = gateViews(work.gates:narrow(1, (t - 1) * batch + 1, batch), width)
      work[t].squashed = squashed[t]
    end
  end
  return work
end

local function addGradientBuffers(work)
  local batch, width = work.batch, work.hidden:size(3)
  work.gradGates = work.gates.new(work.gates:size())
  work.gradHidden, work.gradCell = work.gates.new(batch, width), work.gates.new(batch, width)
  for t = 1, work.length do
    work[t].gradGates = gateViews(work.gradGates:narrow(1, (t - 1) * batch + 1, batch), width)
  end
end

local function workspace(self, input)
  if input:dim() ~= 2 and not (input:dim() == 3 and input:size(3) == self.inputSize) then
    local message = 'LSTM: expected time x batch indices, or time x batch x %d values, got size %s'
    error(message:format(self.inputSize, shapes.describe(input)), 3)
  end
  local state, length, batch = scratch.of(self), input:size(1), input:size(2)
  local work = state.work
  if
    not work
    or work.length ~= length
    or work.batch ~= batch
    or torch.type(work.gates) ~= torch.type(self.weight)
  then
    state.work = newWorkspace(self.weight, length, batch, self.hiddenSize)
  end
  return state.work
end

local function inputRows(self, input)
  return scratch.contiguous(self, 'input', input):view(-1, self.inputSize)
end

local function loadState(self, start)
  if not (self.rememberState and self.hidden) then
    start.hidden:zero()
    start.cell:zero()
    return
  end
  if not self.hidden:isSameSizeAs(start.hidden) then
    error('LSTM: the batch size changed while the state is remembered; call forget() first', 3)
  end
  start.hidden:copy(self.hidden)
  start.cell:copy(self.cell)
end

local function keep(buffer, value)
  return (buffer or value.new()):resizeAs(value):copy(value)
end

---@param input torch.Tensor time x batch x inputSize, or time x batch indices of one-hot vectors
---@return torch.Tensor output time x batch x hiddenSize
function LSTM:updateOutput(input)
  local work = workspace(self, input)
  local inputWeight, hiddenWeight = splitRows(self, self.weight)
  if input:dim() == 2 then
    local biased = scratch.tensor(self, 'biased', self.weight)
    biased:add(inputWeight, shapes.repeated(self.bias, 1, self.inputSize))
    work.gates:index(biased, 1, shapes.indices(input, biased))
  else
    local bias = shapes.repeated(self.bias, 1, work.gates:size(1))
    work.gates:addmm(1, bias, 1, inputRows(self, input), inputWeight)
  end

  loadState(self, work[0])
  for t = 1, work.length do
    local step, previous = work[t], work[t - 1]
    local gates = step.gates
    gates.all:addmm(previous.hidden, hiddenWeight)
    step.cell:cmul(gates.forget:sigmoid(), previous.cell)
    step.cell:addcmul(gates.input:sigmoid(), gates.candidate:tanh())
    step.hidden:cmul(gates.output:sigmoid(), step.squashed:tanh(step.cell))
  end
  if self.rememberState then
    local last = work[work.length]
    self.hidden, self.cell = keep(self.hidden, last.hidden), keep(self.cell, last.cell)
  end
  -- A copy, because the next layer may work in place and the gradient needs these values.
  self.output = keep(self.output, work.hidden:narrow(1, 2, work.length))
  return self.output
end

-- Takes the gradients of a step's hidden state and cell, and leaves that of the previous cell.
local function stepBack(step, previous, gradHidden, gradCell)
  local gates, grads = step.gates, step.gradGates
  map('sigmoidGrad', grads.output, grads.output:cmul(gradHidden, step.squashed), gates.output)
  map('tanhGrad', grads.input, grads.input:cmul(gradHidden, gates.output), step.squashed)
  gradCell:add(grads.input)
  map('sigmoidGrad', grads.input, grads.input:cmul(gradCell, gates.candidate), gates.input)
  map('sigmoidGrad', grads.forget, grads.forget:cmul(gradCell, previous.cell), gates.forget)
  map('tanhGrad', grads.candidate, grads.candidate:cmul(gradCell, gates.input), gates.candidate)
  gradCell:cmul(gates.forget)
end

function LSTM:updateGradInput(input, gradOutput)
  local work = workspace(self, input)
  if not work.gradGates then addGradientBuffers(work) end
  local inputWeight, hiddenWeight = splitRows(self, self.weight)
  local transposed = hiddenWeight:t()

  work.gradCell:zero()
  for t = work.length, 1, -1 do
    local gradHidden = gradOutput[t]
    if t < work.length then
      gradHidden = work.gradHidden:addmm(1, gradHidden, 1, work[t + 1].gradGates.all, transposed)
    end
    stepBack(work[t], work[t - 1], gradHidden, work.gradCell)
  end

  self.gradInput:resize(input:size())
  if input:dim() == 2 then return self.gradInput:zero() end
  local rows = self.gradInput:view(-1, self.inputSize)
  rows:addmm(0, rows, 1, work.gradGates, inputWeight:t())
  return self.gradInput
end

function LSTM:accGradParameters(input, _, scale)
  scale = scale or 1
  local work = workspace(self, input)
  local gradGates = work.gradGates
    or error('LSTM: accGradParameters needs updateGradInput first', 2)
  local gradInputWeight, gradHiddenWeight = splitRows(self, self.gradWeight)
  local before = work.hidden:narrow(1, 1, work.length):view(-1, self.hiddenSize)
  gradHiddenWeight:addmm(scale, before:t(), gradGates)

  local rows = gradGates
  if input:dim() == 2 then
    rows = scratch.tensor(self, 'perIndex', gradGates):resizeAs(gradInputWeight):zero()
    rows:indexAdd(1, shapes.indices(input, rows), gradGates)
    gradInputWeight:add(scale, rows)
  else
    gradInputWeight:addmm(scale, inputRows(self, input):t(), gradGates)
  end
  self.gradBias:add(scale, scratch.tensor(self, 'total', rows):sum(rows, 1))
end

function LSTM:clearState()
  return Module.clearState(self:forget())
end

function LSTM:__tostring__()
  return ('%s(%d -> %d)'):format(torch.type(self), self.inputSize, self.hiddenSize)
end
