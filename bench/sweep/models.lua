-- Whole networks of the shapes that Torch7 programs used.
-- A row is one training step, unless it says "inference".
require 'optim'
local tools = ...
local row, random, classes, dev = tools.row, tools.random, tools.classes, tools.dev

local function sequence(...)
  local net = nn.Sequential()
  for _, module in ipairs { ... } do
    net:add(module)
  end
  return net
end
local function convolution(from, to, size, stride)
  local pad = math.floor((size - 1) / 2)
  return nn.SpatialConvolution(from, to, size, size, stride or 1, stride or 1, pad, pad)
end
local function normalised(from, to, size, stride)
  return sequence(
    convolution(from, to, size, stride),
    nn.SpatialBatchNormalization(to),
    nn.ReLU(true)
  )
end
local function residual(planes)
  local branch = sequence(
    normalised(planes, planes, 3),
    convolution(planes, planes, 3),
    nn.SpatialBatchNormalization(planes)
  )
  return sequence(
    nn.ConcatTable():add(branch):add(nn.Identity()),
    nn.CAddTable(true),
    nn.ReLU(true)
  )
end
local function pool()
  return nn.SpatialMaxPooling(2, 2, 2, 2)
end

local function classifier(name, method, make, ...)
  local sizes = { ... }
  row('model/' .. name, function()
    local net, criterion = dev(make()), dev(nn.CrossEntropyCriterion())
    local input, target = random(unpack(sizes)), classes(10, sizes[1])
    local weights, gradients = net:getParameters()
    local config, loss = { learningRate = 1e-3, momentum = 0.9 }, nil
    local function objective()
      gradients:zero()
      loss = criterion:forward(net:forward(input), target)
      net:backward(input, criterion:backward(net.output, target))
      return loss, gradients
    end
    return function()
      optim[method](objective, weights, config)
      return loss
    end
  end)
end

classifier('perceptron', 'adam', function()
  return sequence(
    nn.Linear(784, 512),
    nn.ReLU(),
    nn.Linear(512, 512),
    nn.ReLU(),
    nn.Linear(512, 10)
  )
end, 128, 784)
classifier('LeNet', 'sgd', function()
  return sequence(
    nn.SpatialConvolution(1, 32, 5, 5),
    nn.Tanh(),
    pool(),
    nn.SpatialConvolution(32, 64, 5, 5),
    nn.Tanh(),
    pool(),
    nn.View(1024),
    nn.Linear(1024, 200),
    nn.Tanh(),
    nn.Linear(200, 10)
  )
end, 64, 1, 28, 28)
classifier('CIFAR ResNet', 'sgd', function()
  return sequence(
    normalised(3, 16, 3),
    residual(16),
    residual(16),
    normalised(16, 32, 3, 2),
    residual(32),
    residual(32),
    normalised(32, 64, 3, 2),
    residual(64),
    residual(64),
    nn.SpatialAveragePooling(8, 8),
    nn.View(64),
    nn.Linear(64, 10)
  )
end, 32, 3, 32, 32)

local function passes(name, backward, make, ...)
  local sizes = { ... }
  row('model/' .. name, function()
    local net, input = dev(make()), random(unpack(sizes))
    if not backward then net:evaluate() end
    local gradient = net:forward(input):clone()
    return function()
      net:forward(input)
      if backward then net[backward](net, input, gradient) end
      return net.output
    end
  end)
end

passes('GAN generator', 'backward', function()
  local net = sequence(nn.SpatialFullConvolution(100, 256, 4, 4))
  for _, planes in ipairs { 256, 128, 64 } do
    net:add(nn.SpatialBatchNormalization(planes)):add(nn.ReLU(true))
    net:add(nn.SpatialFullConvolution(planes, planes == 64 and 3 or planes / 2, 4, 4, 2, 2, 1, 1))
  end
  return net:add(nn.Tanh())
end, 32, 100, 1, 1)
passes('VGG features, gradient of the image', 'updateGradInput', function()
  local net, from = nn.Sequential(), 3
  for _, to in ipairs { 64, 64, 0, 128, 128, 0, 256, 256, 0, 512 } do
    if to == 0 then
      net:add(pool())
    else
      net:add(convolution(from, to, 3)):add(nn.ReLU(true))
      from = to
    end
  end
  return net
end, 3, 128, 128)
passes('style network, inference', nil, function()
  return sequence(
    normalised(3, 16, 9),
    normalised(16, 32, 3, 2),
    normalised(32, 64, 3, 2),
    residual(64),
    residual(64),
    residual(64),
    nn.SpatialFullConvolution(64, 32, 3, 3, 2, 2, 1, 1, 1, 1),
    nn.ReLU(true),
    nn.SpatialFullConvolution(32, 16, 3, 3, 2, 2, 1, 1, 1, 1),
    nn.ReLU(true),
    convolution(16, 3, 9),
    nn.Tanh()
  )
end, 1, 3, 256, 256)

row('model/perceptron, 200 steps of one sample', function()
  local net, criterion =
    dev(sequence(nn.Linear(20, 64), nn.Tanh(), nn.Linear(64, 1))), dev(nn.MSECriterion())
  local inputs, targets = random(200, 20), random(200, 1)
  return function()
    local total = 0
    for i = 1, 200 do
      total = total + criterion:forward(net:forward(inputs[i]), targets[i])
      net:zeroGradParameters()
      net:backward(inputs[i], criterion:backward(net.output, targets[i]))
      net:updateParameters(0.01)
    end
    return total
  end
end)
