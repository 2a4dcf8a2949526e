-- Convolutional layers and networks.

local operands = require 'bench.work.operands'

local networks = {}

local function loadLayers(side)
  require(side.name == 'cltorch' and 'clnn' or 'nn')
  -- Torch7's nn draws a number as it loads.
  torch.manualSeed(1)
end

function networks.convolution(side, batch, planes, size)
  loadLayers(side)
  local layer = side.place(nn.SpatialConvolution(planes, planes, 3, 3, 1, 1, 1, 1))
  local input = side.place(operands.random(batch, planes, size, size))
  local gradOutput = side.place(operands.random(batch, planes, size, size))
  return {
    run = function()
      layer:zeroGradParameters()
      layer:forward(input)
      layer:backward(input, gradOutput)
    end,
    answer = function()
      -- This gradient sums over every pixel, and its size would hide faults in the others.
      local gradWeight = layer.gradWeight / (size * math.sqrt(batch))
      return operands.joined { layer.output, layer.gradInput, gradWeight }
    end,
  }
end

-- Seeds the layers, and appends their tensors to `shared` in the order in which they run.
local function seed(net, shared)
  net:apply(function(layer)
    if layer.running_mean then
      table.insert(shared, layer.weight:uniform(0.5, 1))
      table.insert(shared, layer.bias:uniform(-0.1, 0.1))
      table.insert(shared, layer.running_mean:uniform(-0.1, 0.1))
      table.insert(shared, layer.running_var:uniform(0.5, 1.5))
    elseif layer.weight then
      -- This bound keeps the activations' size from layer to layer.
      local bound = math.sqrt(6 / layer.weight[1]:nElement())
      table.insert(shared, layer.weight:uniform(-bound, bound))
      shared[#shared + 1] = layer.bias
    end
  end)
end

function networks.resnet(side, batch)
  loadLayers(side)
  local input = operands.random(batch, 3, 224, 224)
  local shared = { input }
  local net = dofile(side.root .. 'examples/support/resnet.lua')(1000)
  seed(net, shared)
  operands.share(side, shared)
  net, input = side.place(net), side.place(input)
  net:evaluate()
  return {
    run = function()
      net:forward(input)
    end,
    answer = function()
      return net.output
    end,
  }
end

function networks.resnet_step(side, batch)
  loadLayers(side)
  local net = dofile(side.root .. 'examples/support/resnet.lua')(1000)
  local shared = {}
  seed(net, shared)
  local input, gradOutput = operands.random(batch, 3, 224, 224), operands.random(batch, 1000)
  table.insert(shared, 1, input)
  table.insert(shared, gradOutput)
  operands.share(side, shared)
  net, input, gradOutput = side.place(net), side.place(input), side.place(gradOutput)
  return {
    run = function()
      net:zeroGradParameters()
      net:forward(input)
      net:backward(input, gradOutput)
      net:updateParameters(1e-6)
    end,
    answer = function()
      return net.output
    end,
  }
end

-- The first layers of VGG, and the gradient that style transfer takes through them.
function networks.vgg(side, size)
  loadLayers(side)
  local net, from = nn.Sequential(), 3
  for _, to in ipairs { 64, 64, 0, 128, 128, 0, 256, 256, 0, 512 } do
    if to == 0 then
      net:add(nn.SpatialMaxPooling(2, 2, 2, 2))
    else
      net:add(nn.SpatialConvolution(from, to, 3, 3, 1, 1, 1, 1)):add(nn.ReLU(true))
      from = to
    end
  end
  net = side.place(net)
  local input = side.place(operands.random(3, size, size))
  return {
    run = function()
      net:updateGradInput(input, net:forward(input):clone())
    end,
    answer = function()
      return net.output
    end,
  }
end

return networks
