-- A recurrent network with char-rnn's sizes and structure: a clone of one graph for each time step.

require 'clnn'
require 'nngraph'
require 'optim'

local function tensor(...)
  return torch.ClTensor(...):zero()
end

-- One time step of two LSTM layers, wired from small modules as char-rnn does it.
local function timeStep(symbols, size)
  local inputs, outputs = { nn.Identity()() }, {}
  local x, width = inputs[1], symbols
  for _ = 1, 2 do
    local cell, hidden = nn.Identity()(), nn.Identity()()
    local sums = nn.CAddTable() { nn.Linear(width, 4 * size)(x), nn.Linear(size, 4 * size)(hidden) }
    local gates = { nn.SplitTable(2)(nn.Reshape(4, size)(sums)):split(4) }
    local function gated(i, values)
      return nn.CMulTable() { nn.Sigmoid()(gates[i]), values }
    end
    local kept = nn.CAddTable() { gated(2, cell), gated(1, nn.Tanh()(gates[4])) }
    x, width = gated(3, nn.Tanh()(kept)), size
    inputs[#inputs + 1], inputs[#inputs + 2] = cell, hidden
    outputs[#outputs + 1], outputs[#outputs + 2] = kept, x
  end
  outputs[#outputs + 1] = nn.LogSoftMax()(nn.Linear(size, symbols)(x))
  return nn.gModule(inputs, outputs):cl()
end

-- Returns one iteration over that many time steps.
return function(length)
  local batch, symbols, size = 50, 65, 128
  local net, criterion = timeStep(symbols, size), nn.ClassNLLCriterion():cl()
  local weights, gradients = net:getParameters()
  local steps, inputs, state = {}, {}, {}
  for t = 1, length do
    steps[t] = net:clone('weight', 'bias', 'gradWeight', 'gradBias')
  end
  local targets, identity = tensor(batch):fill(1), torch.eye(symbols):cl()
  local function objective()
    gradients:zero()
    local carried = { tensor(batch, size), tensor(batch, size) }
    carried[3], carried[4] = tensor(batch, size), tensor(batch, size)
    local slopes = { unpack(carried) }
    for t, step in ipairs(steps) do
      inputs[t] = { identity:index(1, torch.LongTensor(batch):fill(1)), unpack(carried, 1, 4) }
      carried = step:forward(inputs[t])
      criterion:forward(carried[5], targets)
    end
    for t = #steps, 1, -1 do
      slopes[5] = criterion:backward(steps[t].output[5], targets)
      slopes = { unpack(steps[t]:backward(inputs[t], slopes), 2) }
    end
    return gradients:norm(), gradients:clamp(-5, 5)
  end
  return function()
    optim.rmsprop(objective, weights, state)
  end
end
