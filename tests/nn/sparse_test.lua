-- The layers with sparse inputs or sparse connections, each beside its dense counterpart.

local test, check = ...

require('clnn')

local cases = dofile(check.root .. '/tests/nn/support/cases.lua')

local T, Keys = torch.Tensor, torch.LongTensor

local function onBoth(name, body)
  for _, method in ipairs({ 'double', 'cl' }) do
    test(('%s, as %s'):format(name, method), function()
      torch.manualSeed(1)
      body(function(value)
        if type(value) == 'table' and value.forward then return value[method](value) end
        return cases.map(value, function(tensor)
          return torch.type(tensor) == 'torch.LongTensor' and tensor or tensor[method](tensor)
        end)
      end)
    end)
  end
end

-- Takes a step of gradient descent, and checks that nothing waits for the device.
local function step(layer, input, gradOutput, passes)
  local before = cltorch.getStats().waits
  layer:zeroGradParameters()
  for _ = 1, passes or 1 do
    layer:forward(input)
    layer:backward(input, gradOutput, 0.5)
  end
  layer:updateParameters(0.2)
  check.equal(cltorch.getStats().waits, before)
  return layer.output
end

test('connection tables list their links by output', function()
  check.equal(nn.tables.full(2, 2), { { 1, 1 }, { 2, 1 }, { 1, 2 }, { 2, 2 } })
  check.equal(nn.tables.oneToOne(2), { { 1, 1 }, { 2, 2 } })
  local links = nn.tables.random(6, 4, 2)
  check.equal(links:select(2, 2), { 1, 1, 2, 2, 3, 3, 4, 4 })
  check.equal((links:select(2, 1):sub(1, 6):sort()), torch.range(1, 6))
  check.raises('cannot choose 3 of 2', nn.tables.random, 2, 4, 3)
  check.raises('two columns', nn.SpatialConvolutionMap, T(3), 2, 2)
  check.raises('must be positive', nn.SpatialConvolutionMap, T({ { 0, 1 } }), 2, 2)
end)

onBoth('a convolution with links is the plain one with zeros elsewhere', function(convert)
  for _, links in ipairs({ nn.tables.full(2, 3), nn.tables.random(36, 20, 2) }) do
    local mapped = nn.SpatialConvolutionMap(links, 3, 2)
    local plain = nn.SpatialConvolution(mapped.nInputPlane, mapped.nOutputPlane, 3, 2)
    plain.weight:zero()
    plain.bias:copy(mapped.bias)
    for link = 1, links:size(1) do
      plain.weight[links[link][2]][links[link][1]]:copy(mapped.weight[link])
    end
    local input = torch.randn(mapped.nInputPlane, 4, 5)
    check.close(convert(mapped):forward(convert(input)), plain:forward(input), 1e-5)
    check.raises('input planes', mapped.forward, mapped, convert(input:sub(1, 1)))
  end
end)

-- Feature 2 repeats, and the last sample has padding.
local DENSE = T({ { 0, 3, 0, 1 }, { 0, -1, 0, 0 } })
local SAMPLES = { T({ { 2, 1 }, { 4, 1 }, { 2, 2 } }), T({ { 2, -1 }, { 0, 0 }, { 9, 0 } }) }

onBoth('SparseLinear learns as Linear does', function(convert)
  local legacy = torch.cat(SAMPLES, 1):view(2, 3, 2)
  for _, row in ipairs({ { SAMPLES, DENSE }, { legacy, DENSE }, { SAMPLES[1], DENSE[1] } }) do
    local layer, linear = nn.SparseLinear(4, 3, true), nn.Linear(4, 3)
    linear.weight:copy(layer.weight)
    linear.bias:copy(layer.bias)
    local gradOutput = linear:forward(row[2]):clone():normal()
    convert(layer)
    for _, passes in ipairs({ 1, 2, 1 }) do
      local output = step(layer, convert(row[1]), convert(gradOutput), passes)
      check.close(output, step(linear, row[2], gradOutput, passes), 1e-5)
      check.close({ layer:parameters() }, { linear:parameters() }, 1e-5)
    end
    check.close(layer.gradInput[1]:select(2, 2), linear.gradInput:view(-1, 4)[1], 1e-5)
  end
end)

onBoth('IndexLinear learns as Linear does', function(convert)
  local keys, values = { Keys({ 1, 3, 1 }), Keys({ 1 }) }, { T({ 1, 1, 2 }), T({ -1 }) }
  for _, row in ipairs({
    { { keys, values }, DENSE },
    { { torch.cat(keys), torch.cat(values), Keys({ 3, 1 }) }, DENSE },
    { { keys[1], values[1] }, DENSE[1] },
  }) do
    local linear = nn.Linear(4, 3)
    local layer = nn.IndexLinear(4, 3, false, 1, linear.weight:t():clone(), linear.bias:clone())
    local input, gradOutput = convert(row[1]), linear:forward(row[2]):clone():normal()
    convert(layer)
    for passes = 1, 2 do
      local output = step(layer, input, convert(gradOutput), passes)
      check.close(output, step(linear, row[2], gradOutput, passes), 1e-5)
    end
    layer:backwardUpdate(input, convert(gradOutput), 0.1)
    linear:backwardUpdate(row[2], gradOutput, 0.1)
    check.close({ layer.weight:t(), layer.bias }, { linear.weight, linear.bias }, 1e-5)
    local loaded = torch.deserialize(torch.serialize(layer:clearState()))
    check.close(loaded:forward(input), linear:forward(row[2]), 1e-5)
  end
end)

onBoth('the entries of one key decay and normalise in their order', function(convert)
  local layer = nn.IndexLinear(2, 1, false, nil, T({ { 8 }, { 8 } }))
  layer.weightDecay = 0.5
  step(convert(layer), convert({ Keys({ 1, 2, 1 }), T({ 10, 10, 20 }) }), convert(T({ 1 })))
  check.close(layer.weight, { { (8 / 2 - 1) / 2 - 2 }, { 8 / 2 - 1 } }, 1e-5)

  layer = convert(nn.IndexLinear(2, 1, false, nil, nil, nil, true))
  layer:training()
  layer:forward(convert({ Keys({ 1, 2, 1, 1 }), T({ 2, 0, -4, 1 }) }))
  check.equal(layer.normalizedValues, { 1, 0, -1, 0.25 })
  check.equal(layer.weight:narrow(2, 1, 3), { { 4, 0.25, 1 }, { 0, 0, 1 } })
  layer:evaluate()
  layer:forward(convert({ Keys({ 1, 1 }), T({ 2, 9 }) }))
  check.equal(layer.normalizedValues, { 0.5, 1 })
end)

test('an empty sample gives the bias, and bad input an error', function()
  local layer, indexed = nn.SparseLinear(4, 1), nn.IndexLinear(4, 1, false, nil, nil, T({ 7 }))
  layer.weight:copy(torch.range(1, 4))
  layer.bias:fill(0.5)
  check.equal(layer:forward({ T(), T({ { 2, 10 }, { 4, 1 } }) }), { { 0.5 }, { 24.5 } })
  check.equal(indexed:forward({ Keys(), T() }), { 7 })
  check.raises('out of range', layer.forward, layer, T({ { 5, 1 } }))
  check.raises('entries x 2', layer.forward, layer, T({ { 1, 1, 1 } }))
  check.raises('out of range', indexed.forward, indexed, { Keys({ 5 }), T({ 1 }) })
  check.raises('one length', indexed.forward, indexed, { Keys({ 1, 2 }), T({ 1 }) })
  check.raises('do not add up', indexed.forward, indexed, { Keys({ 1 }), T({ 1 }), Keys({ 2 }) })
end)

test('SparseJacobian passes a right gradient, and finds a wrong one', function()
  local layer, input, checker =
    nn.SparseLinear(5, 2, true), T({ { 4, 0 }, { 2, 0 } }), nn.SparseJacobian
  assert(checker.testJacobian(layer, input) < 1e-6)
  assert(checker.testJacobianParameters(layer, input, layer.weight, layer.gradWeight) < 1e-6)
  assert(checker.testJacobianUpdateParameters(layer, input, layer.weight) < 1e-6)
  check.equal({ checker.testIO(layer, input) }, { 0, 0 })
  check.equal(input:select(2, 1), { 4, 2 })
  assert(checker.testJacobianParameters(layer, input, layer.weight, torch.zeros(2, 5)) > 0.01)
end)
