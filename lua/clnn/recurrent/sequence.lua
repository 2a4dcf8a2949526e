-- One recurrent layer, in one direction, over sequences of one shape: its buffers and its passes.
--
-- The products with the input cover all time steps at once. That leaves each step one small
-- product, and element-wise work that the device fuses into one launch.

local native = require('cltorch.load_native').nn
local cells = require('clnn.cells')
local shapes = require('clnn.shapes')

---Parameters, or their gradients. The matrices have a column for each unit of each gate.
---@class clnn.Weights
---@field input torch.Tensor
---@field hidden torch.Tensor
---@field bias torch.Tensor
---@field hiddenBias? torch.Tensor

---@class clnn.Plan
---@field cell clnn.Cell
---@field order? string[] of the gates, if not the cell's
---@field length integer
---@field batch integer
---@field width integer
---@field reversed? boolean
---@field counts? integer[] how many of the first sequences reach each time; the others keep still

---@class clnn.Sequence: clnn.Plan
---@field first table<string, torch.Tensor> the states to start from, which the caller sets
---@field last table<string, torch.Tensor> those after the last step
---@field output torch.Tensor length x batch x width
---@field grad table<string, torch.Tensor> gradients of `last` before `backward`, of `first` after
local Sequence = {}
Sequence.__index = Sequence

local function eachState(self, view)
  local views = {}
  for _, name in ipairs(self.cell.states) do
    views[name] = view(name)
  end
  return views
end

---@param plan clnn.Plan becomes the sequence
---@param like torch.Tensor gives the type
---@return clnn.Sequence
function Sequence.new(plan, like)
  local self = setmetatable(plan, Sequence)
  local length, batch, width = self.length, self.batch, self.width
  self.order = self.order or self.cell.gates
  self.gates = like.new(length * batch, #self.order * width)
  self.recurrent = self.cell.apart and like.new(self.gates:size())
  self.squashed = self.cell == cells.LSTM and like.new(length * batch, width)
  self.bias, self.table, self.total = like.new(), like.new(), like.new()

  -- A history has one more place than there are steps, so each step reads where the last wrote.
  self.history = eachState(self, function()
    return like.new(length + 1, batch, width)
  end)
  local function places(start, count)
    return eachState(self, function(name)
      return count and self.history[name]:narrow(1, start, count) or self.history[name][start]
    end)
  end
  self.first, self.last = places(1), places(length + 1)
  self.before, self.after = places(1, length), places(2, length)
  if self.reversed then
    self.first, self.last, self.before, self.after = self.last, self.first, self.after, self.before
  end
  self.output = self.after.hidden
  self.grad = eachState(self, function()
    return like.new(batch, width)
  end)
  return self
end

local function newStep(self, time)
  local count = self.counts and self.counts[time] or self.batch
  local function rows(tensor)
    return tensor and tensor:narrow(1, (time - 1) * self.batch + 1, count)
  end
  local function gates(tensor)
    return tensor and cells.split(rows(tensor), self.order)
  end
  local function states(all, start, size)
    return eachState(self, function(name)
      return (all == self.grad and all[name] or all[name][time]):narrow(1, start, size)
    end)
  end
  local idle = self.batch - count
  return {
    time = time,
    count = count,
    gates = gates(self.gates),
    recurrent = gates(self.recurrent),
    squashed = rows(self.squashed),
    before = states(self.before, 1, count),
    after = states(self.after, 1, count),
    grads = gates(self.grads),
    recurrentGrads = gates(self.recurrentGrads),
    grad = states(self.grad, 1, count),
    idleBefore = idle > 0 and states(self.before, count + 1, idle),
    idleAfter = idle > 0 and states(self.after, count + 1, idle),
  }
end

-- The views of each step, in the order in which the steps run.
local function steps(self)
  if not self.steps then
    self.steps = {}
    for i = 1, self.length do
      self.steps[i] = newStep(self, self.reversed and self.length + 1 - i or i)
    end
  end
  return self.steps
end

-- Lays a matrix out as panels of columns, padded with zeros.
local function packed(matrix, panelWidth)
  local depth, columns = matrix:size(1), matrix:size(2)
  local padded = matrix.new(depth, math.ceil(columns / panelWidth) * panelWidth):zero()
  padded:narrow(2, 1, columns):copy(matrix)
  return padded:view(depth, -1, panelWidth):transpose(1, 2):contiguous()
end

-- A CPU device runs all of an LSTM's steps in one launch. Returns whether it did.
local function runWhole(self, weight, gradOutput)
  local panelWidth = self.cell == cells.LSTM
    and not self.counts
    and native.lstmPanelWidth(self.output)
  if not panelWidth then return false end
  local history, squashed = self.history, self.squashed:viewAs(self.output)
  local operands =
    { self.gates, history.hidden, history.cell, squashed, packed(weight, panelWidth) }
  if gradOutput then
    operands[6], operands[7] = gradOutput:contiguous(), self.grads
    operands[8], operands[9] = self.grad.hidden, self.grad.cell
  end
  native.lstm(operands, self.order[4] == 'output', self.reversed == true)
  return true
end

local function projectInput(self, weights, input)
  local bias = weights.bias
  if weights.hiddenBias and not self.cell.apart then
    bias = self.bias:add(bias, weights.hiddenBias)
  end
  if input:dim() == 1 then
    self.table:add(weights.input, shapes.repeated(bias, 1, weights.input:size(1)))
    self.gates:index(self.table, 1, input)
  else
    self.gates:addmm(1, shapes.repeated(bias, 1, input:size(1)), 1, input, weights.input)
  end
end

---@param weights clnn.Weights
---@param input torch.Tensor for each time, then each sequence: a row, or a one-hot row's index
function Sequence:forward(weights, input)
  projectInput(self, weights, input)
  if runWhole(self, weights.hidden) then return end
  if self.cell.apart then
    self.recurrent:copy(shapes.repeated(weights.hiddenBias, 1, self.recurrent:size(1)))
  end
  for _, step in ipairs(steps(self)) do
    local sums = step.recurrent or step.gates
    sums.all:addmm(step.before.hidden, weights.hidden)
    self.cell.forward(step)
    for name, state in pairs(step.idleBefore or {}) do
      step.idleAfter[name]:copy(state)
    end
  end
end

---@param weights clnn.Weights
---@param gradOutput torch.Tensor like `output`
function Sequence:backward(weights, gradOutput)
  if not self.grads then
    -- Rows that no step reaches stay zero.
    self.grads, self.steps = self.gates.new(self.gates:size()):zero(), nil
    self.recurrentGrads = self.recurrent and self.grads:clone()
  end
  local transposed = weights.hidden:t()
  if runWhole(self, transposed, gradOutput) then return end
  local all, kept = steps(self), self.cell.apart and 1 or 0
  for i = self.length, 1, -1 do
    local step = all[i]
    local gradHidden = step.grad.hidden:add(gradOutput[step.time]:narrow(1, 1, step.count))
    self.cell.backward(step)
    gradHidden:addmm(kept, gradHidden, 1, (step.recurrentGrads or step.grads).all, transposed)
  end
end

---After `backward`, adds the input's gradient to `kept` times `result`.
---@param result torch.Tensor rows
---@param kept 0|1
---@param weights clnn.Weights
function Sequence:gradInput(result, kept, weights)
  result:addmm(kept, result, 1, self.grads, weights.input:t())
end

---After `backward`, adds to the gradients of the parameters.
---@param gradients clnn.Weights
---@param input torch.Tensor as for `forward`
---@param scale number
function Sequence:accumulate(gradients, input, scale)
  local before = self.before.hidden:view(-1, self.width)
  gradients.hidden:addmm(scale, before:t(), self.recurrentGrads or self.grads)
  local rows = self.grads
  if input:dim() == 1 then
    rows = self.table:zero():indexAdd(1, input, self.grads)
    gradients.input:add(scale, rows)
  else
    gradients.input:addmm(scale, input:t(), rows)
  end
  gradients.bias:add(scale, self.total:sum(rows, 1))
  if self.recurrentGrads then self.total:sum(self.recurrentGrads, 1) end
  if gradients.hiddenBias then gradients.hiddenBias:add(scale, self.total) end
end

---@param states table<string, torch.Tensor> `first` or `grad`
---@param source fun(name: string): torch.Tensor? nothing means zeros
function Sequence.load(states, source)
  for name, state in pairs(states) do
    local value = source(name)
    if value then
      state:copy(value)
    else
      state:zero()
    end
  end
end

return Sequence
