local test, check = ...

require('clnn')

local gradients = assert(loadfile(check.root .. '/tests/nn/support/gradients.lua'))(check)

local function newStack(mode, directions, ...)
  torch.manualSeed(1)
  local stack = clnn.RecurrentStack(3, 4, 2, ...)
  stack.mode, stack.numDirections = mode, directions
  stack:reset()
  return stack
end

local function withStates(stack, batch)
  for _, field in ipairs({ 'hiddenInput', 'cellInput', 'gradHiddenOutput', 'gradCellOutput' }) do
    stack[field] = torch.randn(2 * stack.numDirections, batch, 4)
  end
  return stack
end

-- Checks every gradient, those of the states too.
local function checkGradients(stack, input)
  local direction = stack:forward(input):clone():normal()
  local hasCell = stack.mode == 'CUDNN_LSTM'
  local function loss()
    torch.manualSeed(2)
    return stack:forward(input):dot(direction)
      + stack.hiddenOutput:dot(stack.gradHiddenOutput)
      + (hasCell and stack.cellOutput:dot(stack.gradCellOutput) or 0)
  end
  loss()
  stack:backward(input, direction)
  gradients.compare(loss, {
    type(input) == 'table' and input[1] or input,
    stack.weight,
    stack.hiddenInput,
    hasCell and stack.cellInput,
  }, { stack.gradInput, stack.gradWeight, stack.gradHiddenInput, stack.gradCellInput })
end

-- The last output of the first sequence, from PyTorch's layer of each kind, whose parameters
-- have cuDNN's meaning. The weights are sin(i) / 2 in cuDNN's order, and the input is cos(i).
local RECORDED = {
  CUDNN_LSTM = {
    0.096617,
    0.058429,
    -0.029764,
    -0.021588,
    0.025488,
    0.019705,
    -0.007406,
    -0.040201,
  },
  CUDNN_GRU = {
    -0.380336,
    -0.770133,
    -0.240662,
    0.498393,
    0.414671,
    -0.351479,
    -0.380075,
    0.020879,
  },
  CUDNN_RNN_TANH = {
    -0.310038,
    0.085081,
    -0.309486,
    0.144793,
    -0.396462,
    0.467374,
    0.622626,
    -0.182348,
  },
  CUDNN_RNN_RELU = {
    0.225129,
    0.125472,
    0.000000,
    0.307594,
    0.000000,
    0.593322,
    1.047819,
    0.000000,
  },
}

for mode, recorded in pairs(RECORDED) do
  test(mode .. ' reads its weights as cuDNN does', function()
    local stack = newStack(mode, 2)
    stack.weight:range(1, stack.weight:size(1)):sin():div(2)
    check.close(stack:forward(torch.range(1, 30):cos():view(5, 2, 3))[5][1], recorded)
  end)

  test(mode .. ' gives its gradients, with dropout and the batch first', function()
    checkGradients(withStates(newStack(mode, 2, true, 0.3), 2), torch.randn(2, 3, 3))
  end)

  test(mode .. ' is the same on the device', function()
    local stack, input = withStates(newStack(mode, 2), 2), torch.randn(5, 2, 3)
    local twin, gradOutput = stack:clone():cl(), torch.randn(5, 2, 8)
    check.close(twin:forward(input:cl()), stack:forward(input))
    check.close(twin:backward(input:cl(), gradOutput:cl()), stack:backward(input, gradOutput))
    local fields = 'gradWeight hiddenOutput cellOutput gradHiddenInput gradCellInput'
    for field in fields:gmatch('%S+') do
      check.close(twin[field], stack[field], 1e-4)
    end
  end)
end

for _, mode in ipairs({ 'CUDNN_LSTM', 'CUDNN_GRU' }) do
  test(mode .. ' treats each sequence of a packed batch as if it were alone', function()
    local stack, padded, lengths = newStack(mode, 2), torch.randn(4, 3, 3), { 4, 2, 1 }
    local packed = stack:packPaddedSequence(padded, lengths)
    check.equal(packed[2], { 3, 2, 1, 1 })
    local outputs, again = stack:padPackedSequence({ stack:forward(packed), packed[2] })
    local last = stack.hiddenOutput:clone()
    check.equal(again, lengths)
    check.close(stack:clone():cl():forward({ packed[1]:cl(), packed[2] }), stack.output)
    for i, length in ipairs(lengths) do
      check.close(stack:forward(padded:sub(1, length, i, i)), outputs:sub(1, length, i, i))
      check.close(stack.hiddenOutput, last:narrow(2, i, 1))
    end
    checkGradients(withStates(stack, 3), packed)
  end)
end

test('remembered states join two sequences, until they are reset', function()
  local stack, input = newStack('CUDNN_LSTM', 1, false, 0.5, true), torch.randn(4, 2, 3)
  stack:evaluate()
  local whole = stack:forward(input):clone()
  stack:resetStates()
  stack:forward(input:narrow(1, 1, 2))
  check.close(stack:forward(input:narrow(1, 3, 2)), whole:narrow(1, 3, 2))
end)

test('weights and biases are views that cover the vector', function()
  local stack = newStack('CUDNN_GRU', 2)
  stack.weight:range(1, stack.weight:size(1))
  local views = nn.FlattenTable():forward({ stack:weights(), stack:biases() })
  check.equal({ #views, torch.cat(views, 1) }, { 48, stack.weight })
end)

test('what does not fit is named', function()
  local stack, input = newStack('CUDNN_LSTM', 1), torch.randn(4, 2, 3)
  check.raises('numLayers must be a positive', clnn.RecurrentStack, 3, 4)
  check.raises('x 3 values, got size 2x3', stack.forward, stack, input[1])
  check.raises('needs a forward pass', stack.backward, stack, input, input)
  check.raises('never rise', stack.forward, stack, { input[1], { 1, 2 } })
  check.raises('longest first', stack.packPaddedSequence, stack, input, { 1, 2 })
  stack.cellInput = torch.zeros(1, 2, 4)
  check.raises('cellInput of size 2x2x4, got 1x2x4', stack.forward, stack, input)
  stack.mode = 'CUDNN_GRU'
  check.raises('its settings need 228 weights', stack.forward, stack, input)
end)

test("cudnn's classes run with --cuda-as-cl, and their files load without it", function()
  check.withFolder(function(folder)
    local save = [[
      require 'cudnn'
      local net = nn.Sequential():add(cudnn.BLSTM(3, 4, 2)):add(cudnn.GRU(8, 4, 1)):cuda()
      net:forward(torch.range(1, 30):cos():view(5, 2, 3):cuda())
      torch.save('net.t7', net)
    ]]
    local load = [[
      local net = torch.load('net.t7'):float()
      local saved = net.output:clone()
      net:forward(torch.range(1, 30):cos():view(5, 2, 3):float())
      print(torch.type(net:get(1)), saved:size(3), saved:norm() > 0, saved:dist(net.output) < 1e-5)
    ]]
    local line = 'cd %s && %s --cuda-as-cl -e %s </dev/null && %s -e %s </dev/null'
    local output = check.shell(
      line:format(check.quote(folder), check.clth, check.quote(save), check.clth, check.quote(load))
    )
    check.matches(output, 'clnn.RecurrentStack%s+4%s+true%s+true')
  end)
end)
