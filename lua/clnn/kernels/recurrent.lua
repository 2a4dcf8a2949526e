-- One step of an LSTM or a GRU, given the products of its input and of its hidden state.

local cells = require('clnn.cells')
local shapes = require('clnn.shapes')

local LSTM, GRU = cells.LSTM, cells.GRU

-- What GRUFused keeps for its gradient.
local GRU_STORAGE = { 'reset', 'update', 'candidate', 'before', 'recurrent' }

local kernels = {}

-- The sizes of a tensor with a part like `state` for each name.
local function widened(state, names)
  local sizes = state:size()
  sizes[#sizes] = sizes[#sizes] * #names
  return sizes
end

local function parts(tensor, names, state)
  if state:dim() == 0 or not tensor:isSize(widened(state, names)) then
    local message = 'a fused recurrent step expected %d gates for a state of size %s, got size %s'
    error(message:format(#names, shapes.describe(state), shapes.describe(tensor)), 0)
  end
  return cells.split(tensor, names)
end

local function addBias(sums, bias)
  if not bias then return sums end
  if bias:nElement() ~= sums:size(sums:dim()) then
    local message = 'a fused recurrent step expected a bias of %d values, got size %s'
    error(message:format(sums:size(sums:dim()), shapes.describe(bias)), 0)
  end
  return sums:add(shapes.repeated(shapes.flat(bias), 1, sums:nElement() / bias:nElement()))
end

-- Leaves the gates' values in `input`, which is the gradient's `storage`.
function kernels.LSTMFused_updateOutput(input, hidden, bias1, bias2, cell, output, outputCell)
  local gates = parts(input, LSTM.gates, cell)
  addBias(addBias(input:add(parts(hidden, LSTM.gates, cell).all), bias1), bias2)
  LSTM.forward({
    gates = gates,
    before = { cell = cell },
    after = { hidden = output:resizeAs(cell), cell = outputCell:resizeAs(cell) },
    squashed = output,
  })
end

function kernels.LSTMFused_updateGradInput(
  storage,
  gradGates,
  cell,
  outputCell,
  gradOutput,
  gradOutputCell,
  gradCell
)
  LSTM.backward({
    gates = parts(storage, LSTM.gates, cell),
    grads = parts(gradGates:resizeAs(storage), LSTM.gates, cell),
    before = { cell = cell },
    squashed = outputCell.new():tanh(outputCell),
    grad = { hidden = gradOutput, cell = gradCell:resizeAs(cell):copy(gradOutputCell) },
  })
end

function kernels.GRUFused_updateOutput(input, hidden, bias1, bias2, before, output, storage)
  parts(input, GRU.gates, before)
  local recurrent = parts(addBias(hidden:clone(), bias2), GRU.gates, before)
  local kept = cells.split(storage:resize(widened(before, GRU_STORAGE)), GRU_STORAGE)
  addBias(storage:narrow(input:dim(), 1, input:size(input:dim())):copy(input), bias1)
  kept.before:copy(before)
  kept.recurrent:copy(recurrent.candidate)
  GRU.forward({
    gates = kept,
    recurrent = recurrent,
    before = { hidden = kept.before },
    after = { hidden = output:resizeAs(before) },
  })
end

function kernels.GRUFused_updateGradInput(gradInput, gradHidden, gradOutput, gradBefore, storage)
  local kept, sizes = parts(storage, GRU_STORAGE, gradOutput), widened(gradOutput, GRU.gates)
  GRU.backward({
    gates = kept,
    recurrent = { candidate = kept.recurrent },
    before = { hidden = kept.before },
    grads = cells.split(gradInput:resize(sizes), GRU.gates),
    recurrentGrads = cells.split(gradHidden:resize(sizes), GRU.gates),
    grad = { hidden = gradBefore:resizeAs(gradOutput):copy(gradOutput) },
  })
end

return kernels
