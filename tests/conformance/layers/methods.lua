-- What all modules share.

local tools = ...
local newPerceptron = tools.newPerceptron
local sample = tools.sample
local sampleLike = tools.sampleLike
local case = tools.case
local construct = tools.construct
local declare = tools.declare
local initialise = tools.initialise
local gradients = tools.gradients
local pass = tools.pass
local holding = tools.holding
local sequence = tools.sequence
local perceptron = tools.perceptron
local convnet = tools.convnet

-- Methods of every module --------------------------------------------------------------------

local function parameters(module)
  return (module:parameters())
end

-- The parameter gradients are scaled; gradInput is not.
declare({
  { 'Linear', 'backward with a scale', { 'i', 'o' }, '[n] i' },
  { 'CMul', 'backward with a scale', { 'i' }, 'n i' },
  { 'LookupTable', 'backward with a scale', { 'c', 'i' }, 'h :ids' },
  { 'SpatialConvolution', 'backward with a scale', { 'c', 'p', 3, 3 }, 'n c h w' },
  { 'SpatialFullConvolution', 'backward with a scale', { 'c', 'p', 3, 3 }, 'n c h w' },
  { 'SpatialBatchNormalization', 'backward with a scale', { 'c' }, 'n c h w' },
  { 'TemporalConvolution', 'backward with a scale', { 'c', 'p', 3 }, 'n h c' },
  { 'Sequential', 'backward with a scale', perceptron, 'n i', gain = 0.25 },
}, function(t, s, row, shape)
  local module, input = t.dev(initialise(t, construct(t, s, row), row.gain)), sample(t, s, shape)
  return module:backward(input, sampleLike(t, module:forward(input)), -0.375), gradients(module)
end)

case('updateGradInput leaves the parameter gradients alone', function(t, s)
  local net, input = t.dev(initialise(t, convnet(t, s), 0.5)), sample(t, s, 'n 3 p h')
  return net:updateGradInput(input, sampleLike(t, net:forward(input))), gradients(net)
end)

case('accGradParameters after updateGradInput', function(t, s)
  local net, input, gradOutput = newPerceptron(t, s), t.rand(s.n, s.i), t.rand(s.n, s.c)
  net:forward(input)
  net:updateGradInput(input, gradOutput)
  net:accGradParameters(input, gradOutput, 0.5)
  return gradients(net)
end)

case('accUpdateGradParameters', function(t, s)
  local net, input, gradOutput = newPerceptron(t, s), t.rand(s.n, s.i), t.rand(s.n, s.c)
  net:forward(input)
  net:updateGradInput(input, gradOutput)
  net:accUpdateGradParameters(input, gradOutput, 0.125)
  return parameters(net)
end)

case('updateParameters', function(t, s)
  local net = newPerceptron(t, s)
  pass(t, net, t.rand(s.n, s.i))
  net:updateParameters(0.125)
  return parameters(net)
end)

case('zeroGradParameters', function(t, s)
  local net = newPerceptron(t, s)
  pass(t, net, t.rand(s.n, s.i))
  net:zeroGradParameters()
  return gradients(net)
end)

case('getParameters order', function(t, s)
  local net = t.dev(initialise(t, convnet(t, s), 0.5))
  local flat, flatGradients = net:getParameters()
  pass(t, net, sample(t, s, 'n 3 p h'))
  return flat, flatGradients
end)

case('getParameters aliases the layers', function(t, s)
  local net = newPerceptron(t, s)
  local flat = net:getParameters()
  t.fill(flat):mul(0.25)
  net:get(3).bias:fill(2)
  return net:forward(t.rand(s.n, s.i)), net:get(1).weight, flat
end)

case('getParameters counts shared weights once', function(t, s)
  local first = t.dev(initialise(t, nn.Linear(s.c, s.c), 0.5))
  local second = first:clone('weight', 'bias', 'gradWeight', 'gradBias')
  local net = sequence(first, t.dev(nn.Tanh()), second)
  local flat, flatGradients = net:getParameters()
  pass(t, net, t.rand(s.n, s.c))
  flat:add(-0.125, flatGradients)
  return flat, flatGradients, second.weight
end)

case('clone is independent', function(t, s)
  local net, input = newPerceptron(t, s), t.rand(s.n, s.i)
  local copy = net:clone()
  initialise(t, net, 0.25)
  return copy:forward(input), net:forward(input)
end)

case('clone sharing weights', function(t, s)
  local net = newPerceptron(t, s)
  local copy = net:clone('weight', 'bias')
  initialise(t, net, 0.25)
  local output = pass(t, copy, t.rand(s.n, s.i))
  return output, gradients(copy), gradients(net)
end)

case('clone sharing weights and gradients', function(t, s)
  local net = newPerceptron(t, s)
  local copy = net:clone('weight', 'bias', 'gradWeight', 'gradBias')
  pass(t, net, t.rand(s.n, s.i))
  pass(t, copy, t.rand(s.h, s.i))
  return net.output, copy.output, gradients(net)
end)

case('share', function(t, s)
  local net, other = newPerceptron(t, s), newPerceptron(t, s)
  other:share(net, 'weight')
  net:get(1).weight:mul(-1)
  return parameters(other)
end)

case('type keeps sharing', function(t, s)
  local first = initialise(t, nn.Linear(s.c, s.c))
  local net = t.dev(sequence(first, first:clone('weight', 'bias')))
  t.fill(net:get(1).weight)
  return net:get(2).weight, net:forward(t.rand(s.n, s.c))
end)

case('type round trip', function(t, s)
  local net = newPerceptron(t, s)
  pass(t, net, t.rand(s.n, s.i))
  net:double()
  local output = net:forward(t.host(s.n, s.i):double()):clone()
  return torch.type(output), output, t.dev(net):forward(t.rand(s.n, s.i)), gradients(net)
end)

case('clearState', function(t, s)
  local net = t.dev(initialise(t, convnet(t, s), 0.5))
  pass(t, net, sample(t, s, 'n 3 p h'))
  net:clearState()
  local left = 0
  for _, module in ipairs(net:listModules()) do
    left = left + module.output:nElement() + module.gradInput:nElement()
  end
  local output, gradInput = pass(t, net, sample(t, s, '2 3 h w'))
  return left, output, gradInput, gradients(net), net:get(2).running_var
end)

case('serialize a network', function(t, s)
  local net = t.dev(initialise(t, convnet(t, s), 0.5))
  pass(t, net, sample(t, s, 'n 3 p h'))
  net:evaluate()
  return torch.deserialize(torch.serialize(net)):forward(sample(t, s, 'n 3 p h'))
end)

case('evaluate and training reach nested modules', function(t)
  local dropout = nn.Dropout()
  local net = t.dev(sequence(holding(nn.ConcatTable(), sequence(dropout))))
  net:evaluate()
  local afterEvaluate = dropout.train
  net:training()
  return afterEvaluate, dropout.train
end)

local function classNames(modules)
  local names = {}
  for i, module in ipairs(modules) do
    names[i] = torch.type(module)
  end
  return names
end

case('listModules', function(t, s)
  return classNames(sequence(perceptron(t, s), nn.ReLU()):listModules())
end)

case('findModules', function(t, s)
  local found, containers = sequence(perceptron(t, s), nn.Linear(s.c, 2)):findModules('nn.Linear')
  return #found, found[#found].weight:size(1), containers[1]:size(), containers[#found]:size()
end)

case('apply', function(t, s)
  local visited = {}
  sequence(perceptron(t, s), nn.ReLU()):apply(function(module)
    visited[#visited + 1] = module
  end)
  return classNames(visited)
end)

case('replace', function(t, s)
  local net = newPerceptron(t, s):replace(function(module)
    return torch.type(module) == 'nn.Tanh' and t.dev(nn.Sigmoid()) or module
  end)
  return net:forward(t.rand(s.n, s.i))
end)

-- Input that must raise an error -------------------------------------------------------------

declare({
  { 'Linear', 'rejects the wrong width', { 'i', 'o' }, '[n] o' },
  { 'SpatialConvolution', 'rejects the wrong planes', { 'c', 'p', 3, 3 }, 'n p h w' },
  { 'SpatialConvolution', 'rejects a small input', { 'c', 'p', 5, 5 }, 'n c 2 2' },
  { 'SpatialBatchNormalization', 'rejects the wrong planes', { 'c' }, 'n p h w' },
  { 'SpatialMaxPooling', 'rejects a matrix', { 2, 2, 2, 2 }, 'h w' },
  { 'View', 'rejects the wrong size', { 4 }, 'n c' },
  { 'LookupTable', 'rejects a large index', { 2, 'i' }, 'big :ids' },
}, function(t, s, row, shape)
  local module, input = t.dev(construct(t, s, row)), sample(t, s, shape)
  return t.raises(function()
    return module:forward(input)
  end)
end)

-- Initial weights ----------------------------------------------------------------------------

-- The draw that follows shows how many random numbers the constructor used.
declare({
  { 'Linear', 'initial weights', { 'i', 'o' } },
  { 'Bilinear', 'initial weights', { 'c', 'p', 'n' } },
  { 'LookupTable', 'initial weights', { 'o', 'i' } },
  { 'SpatialConvolution', 'initial weights', { 'c', 'p', 3, 5 } },
  { 'SpatialConvolutionMM', 'initial weights', { 'c', 'p', 3, 5 } },
  { 'SpatialFullConvolution', 'initial weights', { 'c', 'p', 3, 5 } },
  { 'SpatialBatchNormalization', 'initial weights', { 'c' } },
  { 'TemporalConvolution', 'initial weights', { 'c', 'p', 3 } },
  { 'VolumetricConvolution', 'initial weights', { 'n', 'c', 2, 3, 4 } },
  { 'PReLU', 'initial weights', { 'c' } },
  { 'Sequential', 'initial weights', convnet },
}, function(t, s, row)
  torch.manualSeed(t.int(1, 1e6))
  return parameters(t.dev(construct(t, s, row))), torch.uniform()
end)

declare({
  { 'Linear', 'reset with a deviation', { 'i', 'o' } },
  { 'LookupTable', 'reset with a deviation', { 'o', 'i' } },
  { 'SpatialConvolution', 'reset with a deviation', { 'c', 'p', 3, 5 } },
}, function(t, s, row)
  local module = construct(t, s, row)
  torch.manualSeed(t.int(1, 1e6))
  module:reset(0.25)
  return parameters(module)
end)
