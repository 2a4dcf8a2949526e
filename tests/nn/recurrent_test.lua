local test, check = ...

require('clnn')

local gradients = assert(loadfile(check.root .. '/tests/nn/support/gradients.lua'))(check)

local function sigmoid(x)
  return 1 / (1 + math.exp(-x))
end

test('one unit follows the LSTM equations', function()
  local layer = clnn.LSTM(1, 1)
  layer.weight:copy(torch.Tensor({ { 0.1, 0.2, 0.3, 0.4 }, { 0.5, 0.6, 0.7, 0.8 } }))
  local hidden, cell, expected = 0, 0, {}
  for t, x in ipairs({ 1, -2, 3 }) do
    local admitted = sigmoid(0.1 * x + 0.5 * hidden) * math.tanh(0.4 * x + 0.8 * hidden)
    cell = sigmoid(0.2 * x + 0.6 * hidden + 1) * cell + admitted
    hidden = sigmoid(0.3 * x + 0.7 * hidden) * math.tanh(cell)
    expected[t] = hidden
  end
  check.close(layer:forward(torch.Tensor({ 1, -2, 3 }):view(3, 1, 1)):view(3), expected)
end)

local INPUTS = {
  values = function()
    return torch.randn(4, 2, 3)
  end,
  indices = function()
    return torch.Tensor({ { 1, 3 }, { 3, 3 }, { 2, 1 }, { 1, 1 } })
  end,
}

test('one unit follows the GRU equations', function()
  local layer = clnn.GRU(1, 1)
  layer.weight:copy(torch.Tensor({ { 0.1, 0.2, 0.3 }, { 0.4, 0.5, 0.6 } }))
  layer.bias:copy(torch.Tensor({ 0.1, 0.2, 0.3, -0.4, 0.5, -0.6 }))
  local hidden, expected = 0, {}
  for t, x in ipairs({ 1, -2, 3 }) do
    local reset, update =
      sigmoid(0.1 * x + 0.4 * hidden - 0.3), sigmoid(0.2 * x + 0.5 * hidden + 0.7)
    local candidate = math.tanh(0.3 * x + 0.3 + reset * (0.6 * hidden - 0.6))
    hidden = (1 - update) * candidate + update * hidden
    expected[t] = hidden
  end
  check.close(layer:forward(torch.Tensor({ 1, -2, 3 }):view(3, 1, 1)):view(3), expected)
end)

local function checkOnDevice(layer, input)
  local twin = layer:clone():cl()
  check.close(twin:forward(input:cl()), layer:forward(input))
  local gradOutput = layer.output:clone():normal()
  check.close(twin:backward(input:cl(), gradOutput:cl()), layer:backward(input, gradOutput))
  check.close({ twin.gradWeight, twin.gradBias }, { layer.gradWeight, layer.gradBias }, 1e-4)
end

for _, name in ipairs({ 'LSTM', 'GRU' }) do
  local Layer = clnn[name]

  for kind, draw in pairs(INPUTS) do
    test(name .. ' gives the gradient of its output, for ' .. kind, function()
      torch.manualSeed(1)
      gradients.checkModule(Layer(3, 5), draw(), kind == 'indices')
    end)

    test(name .. ' is the same on the device, for ' .. kind, function()
      torch.manualSeed(2)
      checkOnDevice(Layer(3, 5), draw())
      checkOnDevice(Layer(3, 5), draw():narrow(1, 1, 2))
    end)
  end

  test(name .. ' takes indices for one-hot vectors', function()
    local layer, indices = Layer(3, 5), INPUTS.indices()
    check.close(layer:forward(indices):clone(), layer:forward(nn.OneHot(3):forward(indices)))
  end)

  test(name .. ' joins two sequences into one by a remembered state', function()
    local layer, input = Layer(3, 5), INPUTS.values()
    local whole = layer:forward(input):clone()
    layer.rememberState = true
    layer:forward(input:narrow(1, 1, 2))
    check.close(layer:forward(input:narrow(1, 3, 2)), whole:narrow(1, 3, 2))
    check.raises('call forget', layer.forward, layer, input:narrow(2, 1, 1))
    check.close(layer:forget():forward(input), whole)
  end)

  test(name .. ' names what it cannot use', function()
    local layer, input = Layer(3, 5), INPUTS.values()
    check.raises('positive whole numbers', Layer, 3)
    check.raises('x 3 values, got size 4x2x2', layer.forward, layer, torch.zeros(4, 2, 2))
    check.raises('needs a forward pass', layer.backward, layer, input, torch.zeros(4, 2, 5))
    layer:forward(input)
    check.raises('size 4x2x5, got 4x2x3', layer.backward, layer, input, input)
  end)
end

test('an LSTM is right for batches and widths that fill no register block', function()
  torch.manualSeed(3)
  checkOnDevice(clnn.LSTM(7, 67), torch.randn(5, 15, 7))
end)

test('saturated gates stay finite on the device', function()
  torch.manualSeed(4)
  local layer, input = clnn.LSTM(3, 5), INPUTS.values():sign():mul(1e6)
  check.close(layer:clone():cl():forward(input:cl()), layer:forward(input))
end)

-- Returns the launches that a step adds to both passes, and the waits.
local function stepCost(layer, family)
  local code = [[
    require 'clnn'
    local layer = clnn.%s(8, 16):cl()
    local function cost(length)
      local input, gradOutput = torch.zeros(length, 4, 8):cl(), torch.zeros(length, 4, 16):cl()
      cltorch.synchronize()
      local before = cltorch.getStats()
      layer:forward(input)
      layer:backward(input, gradOutput)
      local waits = cltorch.getStats().waits - before.waits
      cltorch.synchronize()
      return cltorch.getStats().launches - before.launches, waits
    end
    local short = cost(10)
    local long, waits = cost(20)
    io.write(math.floor((long - short) / 10 + 0.5), ' ', waits)
  ]]
  return (check.script(code:format(layer), 'CLTORCH_FUSION=always CLTORCH_KERNELS=' .. family))
end

test("a step is two launches each way, or none in a CPU's LSTM, and nothing waits", function()
  check.equal({ stepCost('LSTM', 'gpu'), stepCost('GRU', 'gpu') }, { '4 0', '4 0' })
  check.equal(stepCost('LSTM', 'cpu'), '0 0')
end)

-- THNN's kernels for one step ---------------------------------------------------------------------

local kernels = require('clnn.kernels')

local function fusedLstm(input, hidden, bias1, bias2, cell, gradOutput, gradOutputCell)
  local storage, output, outputCell = input:clone(), input.new(), input.new()
  kernels.LSTMFused_updateOutput(storage, hidden, bias1, bias2, cell, output, outputCell)
  local gradGates, gradCell = input.new(), input.new()
  kernels.LSTMFused_updateGradInput(
    storage,
    gradGates,
    cell,
    outputCell,
    gradOutput,
    gradOutputCell,
    gradCell
  )
  local loss = output:dot(gradOutput) + outputCell:dot(gradOutputCell)
  return { loss = loss, output = output, gradients = { gradGates, gradGates, gradCell } }
end

local function fusedGru(input, hidden, bias1, bias2, before, gradOutput)
  local storage, output, grads = input.new(), input.new(), { input.new(), input.new(), input.new() }
  kernels.GRUFused_updateOutput(input, hidden, bias1, bias2, before, output, storage)
  kernels.GRUFused_updateGradInput(grads[1], grads[2], gradOutput, grads[3], storage)
  return { loss = output:dot(gradOutput), output = output, gradients = grads }
end

for name, row in pairs({ LSTM = { fusedLstm, 4 }, GRU = { fusedGru, 3 } }) do
  test(name .. "Fused is one step of cudnn's layer, with its gradient", function()
    torch.manualSeed(5)
    local run, units = row[1], 5 * row[2]
    local stack = clnn.RecurrentStack(3, 5, 1)
    stack.mode = 'CUDNN_' .. name
    stack:reset()
    local x, state = torch.randn(1, 2, 3), torch.randn(1, 2, 5)
    stack.hiddenInput, stack.cellInput = state, state
    local operands = {
      x[1] * stack.weight:narrow(1, 1, 3 * units):view(units, 3):t(),
      state[1] * stack.weight:narrow(1, 3 * units + 1, 5 * units):view(units, 5):t(),
      stack.weight:narrow(1, 8 * units + 1, units),
      stack.weight:narrow(1, 9 * units + 1, units),
      state[1]:clone(),
      torch.randn(2, 5),
      torch.randn(2, 5),
    }
    local result = run(unpack(operands))
    check.close(result.output, stack:forward(x)[1])
    gradients.compare(function()
      return run(unpack(operands)).loss
    end, { operands[1], operands[2], operands[5] }, result.gradients)
    check.close(run(unpack(nn.utils.recursiveType({ unpack(operands) }, 'torch.ClTensor'))), result)

    operands[5] = torch.randn(2, 4)
    check.raises('gates for a state of size 2x4', run, unpack(operands))
  end)
end
