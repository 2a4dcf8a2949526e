-- Seeded random graphs of containers, nngraph nodes and a program's own classes.
-- ONNX_GRAPHS=300 tries more of them.

local test, check = ...

local suite = loadfile(check.root .. '/tests/onnx/support/suite.lua')(test, check)
local classes = dofile(check.root .. '/tests/onnx/support/classes.lua')

local function pick(list)
  return list[torch.random(#list)]
end

local function holding(container, ...)
  for _, module in ipairs({ ... }) do
    container:add(module)
  end
  return container
end

local function chain(...)
  return holding(nn.Sequential(), ...)
end

local function convolution(inputs, outputs)
  local pad = torch.random(0, 1)
  return nn.SpatialConvolution(inputs, outputs, 2 * pad + 1, 2 * pad + 1, 1, 1, pad, pad)
end

local function batchNorm(planes)
  local layer = nn.SpatialBatchNormalization(planes)
  layer.running_mean:uniform(-1, 1)
  layer.running_var:uniform(0.5, 2)
  return layer
end

local OWN = {
  function(self, x)
    return self.buffer:sigmoid(x):cmul(x)
  end,
  function(_, x)
    local rows = x:contiguous():view(x:size(1), x:size(2), -1)
    return (rows - rows:mean(3):expandAs(rows)):viewAs(x)
  end,
  function(self, x)
    self.buffer:resizeAs(x):zero()[{ {}, {}, { 2, -1 } }]:copy(x:narrow(3, 1, x:size(3) - 1))
    return self.buffer:add(x)
  end,
  function(_, x)
    x:select(2, 1):mul(0.5)
    return x
  end,
}

-- Each gives a module that keeps its input's sizes.
local LEAVES = {
  batchNorm,
  classes.PerSample,
  nn.PReLU,
  function(planes)
    return convolution(planes, planes)
  end,
  function()
    return nn[pick({ 'Tanh', 'Sigmoid', 'SoftPlus', 'SoftSign', 'Dropout', 'SpatialSoftMax' })]()
  end,
  function()
    return pick({ nn.ReLU(true), nn.LeakyReLU(0.2, true), nn.ELU(1), nn.MulConstant(0.5, true) })
  end,
  function()
    local padding = nn['Spatial' .. pick({ 'Zero', 'Reflection', 'Replication' }) .. 'Padding']
    return chain(
      padding(1, 1, 1, 1),
      nn['Spatial' .. pick({ 'Max', 'Average' }) .. 'Pooling'](3, 3, 1, 1)
    )
  end,
  function(planes)
    return chain(convolution(planes, 4 * planes), nn.PixelShuffle(2), nn.SpatialMaxPooling(2, 2))
  end,
  function()
    return classes.Own(pick(OWN))
  end,
}

local block

local function merging()
  return nn[pick({ 'CAddTable', 'CSubTable', 'CMulTable', 'CMaxTable' })]()
end

local BRANCHES = {
  function(planes, depth)
    return chain(block(planes, depth), block(planes, depth))
  end,
  function(planes, depth)
    return chain(holding(nn.ConcatTable(), block(planes, depth), nn.Identity()), merging())
  end,
  function(planes, depth)
    local join = pick({ nn.Concat, nn.DepthConcat })(2)
    return chain(
      holding(join, block(planes, depth), convolution(planes, 2)),
      convolution(planes + 2, planes)
    )
  end,
  function(planes, depth)
    local first = convolution(planes, planes)
    local twins = holding(nn.ParallelTable(), first, first:clone('weight', 'bias'))
    local fork = holding(nn.ConcatTable(), nn.Identity(), block(planes, depth))
    return chain(fork, twins, nn.JoinTable(1, 3), convolution(2 * planes, planes))
  end,
  function(planes, depth)
    local nodes = { nn.Identity()() }
    for i = 2, torch.random(3, 5) do
      nodes[i] = i > 2
          and torch.random(2) == 1
          and merging()({ nodes[i - 1], nodes[torch.random(i - 2)] })
        or block(planes, depth)(nodes[i - 1])
    end
    return nn.gModule({ nodes[1] }, { nodes[#nodes] })
  end,
}

function block(planes, depth)
  return depth > 0 and torch.random(4) > 1 and pick(BRANCHES)(planes, depth - 1)
    or pick(LEAVES)(planes)
end

local function network()
  local round = pick({ 'ceil', 'floor' })
  local pooling =
    nn['Spatial' .. pick({ 'Max', 'Average' }) .. 'Pooling'](3, 3, 2, 2, torch.random(0, 1), 1)
  local head =
    chain(nn.SpatialAdaptiveAveragePooling(2, 1), nn.View(-1):setNumInputDims(3), nn.Linear(6, 4))
  local ends = holding(nn.ConcatTable(), head, nn.SpatialFullConvolution(3, 2, 4, 4, 2, 2, 1, 1))
  return chain(convolution(2, 3), block(3, 3), pooling[round](pooling), block(3, 2), ends)
end

local cases = {}
for seed = 1, tonumber(os.getenv('ONNX_GRAPHS')) or 30 do
  cases[seed] = {
    name = 'graph ' .. seed,
    shapes = 'batch 2 height width',
    make = function()
      local word = pick({ 'Float', 'Double' })
      local function image(batch)
        return torch[word .. 'Tensor'](batch, 2, torch.random(7, 16), torch.random(7, 16)):normal()
      end
      return network():type('torch.' .. word .. 'Tensor'),
        image(torch.random(2)),
        image(3),
        image(1)
    end,
  }
end
suite.run(cases)
