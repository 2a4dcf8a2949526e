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

for kind, draw in pairs(INPUTS) do
  test('gives the gradient of its output, for ' .. kind, function()
    torch.manualSeed(1)
    gradients.checkModule(clnn.LSTM(3, 5), draw(), kind == 'indices')
  end)

  test('is the same on the device, for ' .. kind, function()
    torch.manualSeed(2)
    local layer, input, gradOutput = clnn.LSTM(3, 5), draw(), torch.randn(4, 2, 5)
    local twin = layer:clone():cl()
    check.close(twin:forward(input:cl()), layer:forward(input))
    check.close(twin:backward(input:cl(), gradOutput:cl()), layer:backward(input, gradOutput))
    check.close({ twin.gradWeight, twin.gradBias }, { layer.gradWeight, layer.gradBias }, 1e-4)
  end)
end

test('indices stand for one-hot vectors', function()
  local layer, indices = clnn.LSTM(3, 5), INPUTS.indices()
  check.close(layer:forward(indices):clone(), layer:forward(nn.OneHot(3):forward(indices)))
end)

test('a remembered state joins two sequences into one', function()
  local layer, input = clnn.LSTM(3, 5), INPUTS.values()
  local whole = layer:forward(input):clone()
  layer.rememberState = true
  layer:forward(input:narrow(1, 1, 2))
  check.close(layer:forward(input:narrow(1, 3, 2)), whole:narrow(1, 3, 2))
  check.raises('call forget', layer.forward, layer, input:narrow(2, 1, 1))
  check.close(layer:forget():forward(input), whole)
end)

test('a step is two launches each way, and nothing waits', function()
  local output = check.script(
    [[
    require 'clnn'
    local layer = clnn.LSTM(8, 16):cl()
    local function cost(length)
      local input, gradOutput = torch.zeros(length, 4, 8):cl(), torch.zeros(length, 4, 16):cl()
      cltorch.synchronize()
      local before = cltorch.getStats()
      layer:forward(input)
      layer:backward(input, gradOutput)
      local after = cltorch.getStats()
      return after.launches - before.launches, after.waits - before.waits
    end
    local short = cost(10)
    local long, waits = cost(20)
    print(math.floor((long - short) / 10), waits)
  ]],
    'CLTORCH_FUSION=always'
  )
  check.matches(output, '^4%s+0')
end)
