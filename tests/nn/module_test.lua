local test, check = ...

require('clnn')

local function perceptron()
  return nn.Sequential():add(nn.Linear(3, 4)):add(nn.Tanh()):add(nn.Linear(4, 2))
end

local function sameStorage(a, b)
  return torch.pointer(a:storage()) == torch.pointer(b:storage())
end

test('Linear computes x W^T + b', function()
  local layer = nn.Linear(2, 3)
  layer.weight:copy(torch.range(1, 6))
  layer.bias:copy(torch.Tensor({ 10, 20, 30 }))
  check.equal(
    layer:forward(torch.Tensor({ { 1, 0 }, { 1, -1 } })),
    { { 11, 23, 35 }, { 9, 19, 29 } }
  )
  check.equal(layer:cl():forward(torch.ClTensor({ 0, 1 })), { 12, 24, 36 })
end)

test('the length of a container follows its modules, also through a file', function()
  local net = perceptron()
  check.equal(#net, 3)
  net:remove(2)
  check.equal(#net, 2)
  net:insert(nn.Abs(), 1):add(nn.Abs())
  check.equal({ #net, #net:clone(), #torch.deserialize(torch.serialize(net)) }, { 4, 4, 4 })
end)

for _, method in ipairs({ 'float', 'cl' }) do
  test('getParameters aliases the layers and counts shared ones once, as ' .. method, function()
    local first = nn.Linear(2, 2)
    local second = first:clone('weight', 'bias', 'gradWeight', 'gradBias')
    local net = nn.Sequential():add(first):add(second)
    local flat, gradients = net[method](net):getParameters()
    check.equal({ flat:nElement(), gradients:nElement() }, { 6, 6 })
    flat:copy(torch.range(1, 6))
    check.equal({ second.weight, first.bias }, { { { 1, 2 }, { 3, 4 } }, { 5, 6 } })
  end)
end

test('getParameters drops the parts of a storage that no parameter uses', function()
  local net = perceptron()
  net:getParameters()
  local expected = torch.cat(net:get(3).weight:view(-1), net:get(3).bias)
  check.equal(net:get(3):getParameters(), expected)
end)

test('getParameters rejects weights that are shared without their gradients', function()
  local first = nn.Linear(2, 2)
  local net = nn.Sequential():add(first):add(first:clone('weight'))
  check.raises('misaligned', net.getParameters, net)
end)

test('a clone keeps sharing inside itself, and shares outside only what is named', function()
  local net = perceptron()
  net:getParameters()
  local copy, partial = net:clone(), net:clone('bias')
  assert(sameStorage(copy:get(1).weight, copy:get(3).bias))
  assert(not sameStorage(copy:get(1).weight, net:get(1).weight))
  assert(sameStorage(partial:get(1).bias, net:get(1).bias))
  assert(not sameStorage(partial:get(1).weight, net:get(1).weight))
end)

test('a clone gets its own copy of what a closure holds', function()
  local layer, counter = nn.Identity(), { 0 }
  function layer.count()
    counter[1] = counter[1] + 1
    return counter[1]
  end
  check.equal({ layer:clone().count(), counter[1] }, { 1, 0 })
end)

test('cloning on the device does not wait', function()
  local net = perceptron():cl()
  local before = cltorch.getStats().waits
  local copy = net:clone()
  check.equal(cltorch.getStats().waits, before)
  check.equal(copy:get(3).weight, net:get(3).weight)
end)

test("clearState leaves the caller's tensors alone", function()
  local net, input = nn.Sequential():add(nn.Identity()):add(nn.ReLU(true)), torch.ones(2)
  net:backward(input, net:forward(input))
  net:clearState()
  check.equal({ input, net.output:nElement(), net:get(1).gradInput:nElement() }, { { 1, 1 }, 0, 0 })
end)

test('in-place layers write over their input', function()
  for _, row in ipairs({
    { nn.ReLU(true), { 0, 2 }, { 0, 1 } },
    { nn.LeakyReLU(0.5, true), { -1, 2 }, { 0.5, 1 } },
    { nn.HardTanh(-3, 1, true), { -2, 1 }, { 1, 0 } },
  }) do
    local layer, input, gradient = row[1]:cl(), torch.ClTensor({ -2, 2 }), torch.ClTensor({ 1, 1 })
    layer:forward(input)
    check.equal(input, row[2])
    layer:backward(input, gradient)
    check.equal(gradient, row[3])
  end
end)

test('Dropout scales what it keeps, and passes gradients the same way', function()
  torch.manualSeed(1)
  local layer, ones = nn.Dropout(0.75):cl(), torch.ones(4000):cl()
  local output = layer:forward(ones)
  check.equal({ output:min(), output:max() }, { 0, 4 })
  check.close(output:mean(), 1, 0.15)
  check.equal(layer:backward(ones, ones), output)
end)

test('SpatialDropout drops whole planes', function()
  torch.manualSeed(1)
  local planes = nn.SpatialDropout():cl():forward(torch.ones(4, 8, 2, 3):cl()):view(32, 6)
  check.equal(planes:min(2), (planes:max(2)))
  check.equal({ planes:min(), planes:max() }, { 0, 1 })
end)

test('StochasticGradient fits a line', function()
  local output = check.script([[
    require 'nn'
    local line, data = nn.Linear(1, 1), { size = function() return 3 end }
    for x = 1, 3 do data[x] = { torch.Tensor{ x - 2 }, torch.Tensor{ 2 * x } } end
    local trainer = nn.StochasticGradient(line, nn.MSECriterion())
    trainer.learningRate = 0.2
    trainer:train(data)
    print(('%.3f %.3f'):format(line.weight[1][1], line.bias[1]))
  ]])
  check.matches(output, '2%.000 4%.000')
end)

test('nn.Jacobian accepts a right gradient and notices a wrong one', function()
  local layer, input = nn.Linear(3, 2), torch.Tensor(2, 3)
  assert(nn.Jacobian.testJacobian(layer, input) < 1e-6)
  assert(nn.Jacobian.testJacobianParameters(layer, input, layer.weight, layer.gradWeight) < 1e-6)
  assert(nn.Jacobian.testJacobianUpdateParameters(layer, input, layer.bias) < 1e-6)
  check.close(nn.Jacobian.testJacobian(nn.GradientReversal(), input), 2)
end)

test('nn.hessian gives the squares of the Jacobian', function()
  local output = check.script([[
    require 'nn'
    nn.hessian.enable()
    local net = nn.Sequential():add(nn.Linear(3, 2)):add(nn.Tanh())
    print(nn.Jacobian.testDiagHessianInput(net, torch.Tensor(3)) < 1e-9,
      nn.Jacobian.testDiagHessianWeight(net:get(1), torch.Tensor(4, 3)) < 1e-9)
  ]])
  check.matches(output, '^true%s+true')
end)

test("nn.hessian's helpers serve a layer with fields of its own", function()
  local layer, input = nn.Module(), torch.Tensor({ 1, 2 })
  layer.gain, layer.gradGain = torch.Tensor({ 3, 4 }), torch.zeros(2)
  function layer:updateGradInput(_, gradOutput)
    return self.gradInput:cmul(gradOutput, self.gain)
  end
  function layer:accGradParameters(x, gradOutput)
    self.gradGain:addcmul(x, gradOutput)
  end
  check.equal(nn.hessian.updateDiagHessianInput(layer, input, torch.ones(2), { 'gain' }), { 9, 16 })
  nn.hessian.accDiagHessianParameters(layer, input, torch.ones(2), { 'gradGain' }, { 'curvature' })
  check.equal({ layer.curvature, layer.gain, layer.gradGain }, { { 1, 4 }, { 3, 4 }, { 0, 0 } })
end)

test('an error names the path to the layer that failed', function()
  local net = nn.Sequential():add(nn.Identity()):add(nn.Concat(1):add(nn.Linear(3, 2))):cl()
  local pattern = 'In 2 module of nn.Sequential:\nIn 1 module of nn.Concat:\n.*width 3, got size 5'
  check.raises(pattern, net.forward, net, torch.ClTensor(5))
end)

test('a missing kernel is an error that names the layer', function()
  check.raises('nn.Unheard is not supported', function()
    return torch.ClTensor(1).THNN.Unheard_updateOutput
  end)
end)

test('bad input is an error that names the cause', function()
  local matrix = torch.zeros(2, 3):cl()
  for pattern, row in pairs({
    ['does not fit an input of size 2x3'] = { nn.View(4), matrix },
    ['dimension 3 is out of range'] = { nn.Sum(3), matrix },
    ['expected a table of tensors'] = { nn.CAddTable(), matrix },
    ['has no entry 2'] = { nn.SelectTable(2), { matrix } },
    ['cannot join sizes 2x3 and 2x2'] = { nn.JoinTable(1), { matrix, matrix:narrow(2, 1, 2) } },
    ['target is of size 3'] = { nn.MSECriterion(), matrix, matrix[1] },
    ['multi%-target'] = { nn.ClassNLLCriterion(), matrix, matrix },
    ['target of size 3 does not fit'] = { nn.ClassNLLCriterion(), matrix, matrix[1] },
  }) do
    check.raises(pattern, row[1].forward, row[1]:cl(), row[2], row[3])
  end
  check.raises('must be a number', nn.Linear, 3)
  check.raises('probability', nn.Dropout, 1)
  check.raises('not a tensor type', nn.Tanh().type, nn.Tanh(), 'torch.Nothing')
end)

test('pairs finds only named fields in a container', function()
  local hidden = setmetatable({ true }, {
    __pairs = function()
      return next, {}
    end,
  })
  for _ in pairs(hidden) do
    check.skip('this LuaJIT ignores __pairs')
  end
  local net = perceptron()
  for key in pairs(net) do
    check.equal(type(key), 'string')
  end
  check.equal(#net, 3)
end)

test('a subclass of Convert builds the layer for a layout of its own', function()
  local Totals = torch.class('nn.TestTotals', 'nn.Convert')
  function Totals:bs()
    return nn.Sum(self:findAxis('w'))
  end
  local layer, input = nn.TestTotals('bhw', 'bs'), torch.ones(2, 3, 4)
  check.equal(layer:forward(input), torch.Tensor(2, 3):fill(4))
  check.equal(layer:backward(input[1], layer:forward(input[1])), torch.Tensor(3, 4):fill(4))
  check.equal(nn.Convert('bhw'):transpose('wbh'):forward(input):size():totable(), { 4, 2, 3 })
end)
