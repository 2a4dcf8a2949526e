-- The element-wise work of one step of each kind of recurrent layer. A device fuses each function
-- into one launch.

local map = require('cltorch.load_native').nn.map

---Views of one step, each batch x width. A table of gates has a view for each, and `all`.
---@class clnn.Step
---@field gates table the gates' sums, which `forward` replaces with their values
---@field recurrent? table the hidden state's share of those sums, if the cell takes it apart
---@field before {hidden: torch.Tensor, cell: torch.Tensor?}
---@field after {hidden: torch.Tensor, cell: torch.Tensor?}
---@field squashed? torch.Tensor the tanh of the new cell
---@field grads table the gradients of `gates`
---@field recurrentGrads? table those of `recurrent`
---@field grad {hidden: torch.Tensor, cell: torch.Tensor?} those of `after`

---@class clnn.Cell
---@field gates string[] in the order of cuDNN and THNN
---@field states string[]
---@field apart? boolean whether the step has `recurrent`, and passes `grad.hidden` on itself
---@field forward fun(step: clnn.Step)
---@field backward fun(step: clnn.Step) also takes `grad` back to `before`, except through weights

---@type table<string, clnn.Cell>
local cells = {}

cells.LSTM = { gates = { 'input', 'forget', 'candidate', 'output' }, states = { 'hidden', 'cell' } }

function cells.LSTM.forward(step)
  local gates, cell = step.gates, step.after.cell
  cell:cmul(gates.forget:sigmoid(), step.before.cell)
  cell:addcmul(gates.input:sigmoid(), gates.candidate:tanh())
  step.after.hidden:cmul(gates.output:sigmoid(), step.squashed:tanh(cell))
end

function cells.LSTM.backward(step)
  local gates, grads, gradHidden, gradCell =
    step.gates, step.grads, step.grad.hidden, step.grad.cell
  map('sigmoidGrad', grads.output, grads.output:cmul(gradHidden, step.squashed), gates.output)
  map('tanhGrad', grads.input, grads.input:cmul(gradHidden, gates.output), step.squashed)
  gradCell:add(grads.input)
  map('sigmoidGrad', grads.input, grads.input:cmul(gradCell, gates.candidate), gates.input)
  map('sigmoidGrad', grads.forget, grads.forget:cmul(gradCell, step.before.cell), gates.forget)
  map('tanhGrad', grads.candidate, grads.candidate:cmul(gradCell, gates.input), gates.candidate)
  gradCell:cmul(gates.forget)
end

cells.GRU = { gates = { 'reset', 'update', 'candidate' }, states = { 'hidden' }, apart = true }

function cells.GRU.forward(step)
  local gates, recurrent = step.gates, step.recurrent
  gates.reset:add(recurrent.reset):sigmoid()
  gates.update:add(recurrent.update):sigmoid()
  gates.candidate:addcmul(gates.reset, recurrent.candidate):tanh()
  step.after.hidden
    :add(step.before.hidden, -1, gates.candidate)
    :cmul(gates.update)
    :add(gates.candidate)
end

function cells.GRU.backward(step)
  local gates, grads, recurrentGrads = step.gates, step.grads, step.recurrentGrads
  local gradHidden = step.grad.hidden
  grads.update:add(step.before.hidden, -1, gates.candidate):cmul(gradHidden)
  map('sigmoidGrad', grads.update, grads.update, gates.update)
  grads.candidate:copy(gradHidden):csub(gradHidden:cmul(gates.update))
  map('tanhGrad', grads.candidate, grads.candidate, gates.candidate)
  grads.reset:cmul(grads.candidate, step.recurrent.candidate)
  map('sigmoidGrad', grads.reset, grads.reset, gates.reset)
  recurrentGrads.reset:copy(grads.reset)
  recurrentGrads.update:copy(grads.update)
  recurrentGrads.candidate:cmul(grads.candidate, gates.reset)
end

cells.Tanh = { gates = { 'sum' }, states = { 'hidden' } }

function cells.Tanh.forward(step)
  step.after.hidden:tanh(step.gates.sum)
end

function cells.Tanh.backward(step)
  map('tanhGrad', step.grads.sum, step.grad.hidden, step.after.hidden)
end

cells.ReLU = { gates = { 'sum' }, states = { 'hidden' } }

function cells.ReLU.forward(step)
  map('threshold', step.after.hidden, step.gates.sum, 0, 0)
end

function cells.ReLU.backward(step)
  map('thresholdGrad', step.grads.sum, step.grad.hidden, step.after.hidden, 0)
end

---Cuts the last dimension into equal, named parts.
---@param tensor torch.Tensor
---@param names string[]
---@return table<string, torch.Tensor> views
function cells.split(tensor, names)
  local views, last = { all = tensor }, tensor:dim()
  local width = tensor:size(last) / #names
  for i, name in ipairs(names) do
    views[name] = tensor:narrow(last, (i - 1) * width + 1, width)
  end
  return views
end

return cells
