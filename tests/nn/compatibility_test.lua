-- Where the mathematics leaves a choice, or other packages reach inside, nn does as Torch7's does.
-- The values were measured on Torch7.

local test, check = ...

require('clnn')

local cases = dofile(check.root .. '/tests/nn/support/cases.lua')

local T = torch.Tensor

local function onBoth(name, body)
  for _, method in ipairs({ 'double', 'cl' }) do
    test(('%s, as %s'):format(name, method), function()
      body(function(value)
        if type(value) == 'table' and value.forward then return value[method](value) end
        return cases.map(value, function(tensor)
          return tensor[method](tensor)
        end)
      end)
    end)
  end
end

onBoth('criterions give the known losses and gradients', function(convert)
  local zeros, column = torch.zeros(2, 2), T({ { 0 }, { 0 } })
  -- stylua: ignore
  for _, row in ipairs({
    -- Ties.
    { nn.MarginRankingCriterion(0), { T({ 0 }), T({ 0 }) }, T({ 1 }), 0, { { -1 }, { 1 } } },
    { nn.MarginRankingCriterion(1), { T({ 0 }), T({ 1 }) }, -1, 0, { { 1 }, { -1 } } },
    { nn.MarginCriterion(1), T({ 1 }), T({ 1 }), 0, { 0 } },
    { nn.HingeEmbeddingCriterion(1), T({ 1 }), -1, 0, { -1 } },
    { nn.AbsCriterion(), T({ 2 }), T({ 2 }), 0, { 1 } },
    { nn.CosineEmbeddingCriterion(0), { T({ 1, 0 }), T({ 0, 1 }) }, -1, 0, { { 0, 0 }, { 0, 0 } } },
    -- A label that is neither 1 nor -1.
    { nn.HingeEmbeddingCriterion(1), T({ 0.25 }), T({ 0 }), 1, { 0 } },
    -- What is averaged over.
    { nn.MarginRankingCriterion(1), { zeros, zeros }, torch.ones(2, 2), 2,
      { zeros - 0.5, zeros + 0.5 } },
    { nn.DistanceRatioCriterion(), { zeros, zeros }, nil, 2 * math.log(2),
      { zeros + 0.25, zeros - 0.25 } },
    { nn.DistKLDivCriterion(false), T({ -1, -1 }), T({ 1, 1 }), 1, { -0.5, -0.5 } },
    -- One sample.
    { nn.ClassNLLCriterion(), T({ -1, -2, -3 }), T({ 2, 3 }), 2, { 0, -1, 0 } },
    { nn.MultiMarginCriterion(), T({ 0, 0 }), T({ 2, 1 }), 0.5, { 0.5, -0.5 } },
    { nn.CrossEntropyCriterion(), column, 2, math.log(2), { { 0.5 }, { -0.5 } } },
    { nn.CrossEntropyCriterion(), column, T({ 1, 1 }), math.log(2), { { -0.5 }, { 0.5 } } },
  }) do
    local criterion, input, target = convert(row[1]), convert(row[2]), convert(row[3])
    check.close({ (criterion:forward(input, target)), criterion:backward(input, target) },
      { row[4], row[5] })
  end
end)

onBoth('equal values still have a slope under an L1 distance', function(convert)
  local pair = convert({ T({ 1, 1, 3 }), T({ 1, 1, 2 }) })
  for layer, second in pairs({
    [nn.PairwiseDistance(1)] = convert(T({ 1 })),
    [nn.L1HingeEmbeddingCriterion()] = 1,
  }) do
    convert(layer):forward(pair, second)
    local gradients = layer:backward(pair, second)
    check.equal(
      { torch.abs(gradients[1]), gradients[1] + gradients[2] },
      { { 1, 1, 1 }, { 0, 0, 0 } }
    )
  end
end)

onBoth('Normalize has a finite gradient at zero', function(convert)
  local layer, input = convert(nn.Normalize(0.5)), convert(T({ 0, 4 }))
  layer:forward(input)
  check.close(layer:backward(input, convert(T({ 1, 1 }))), { 0.25, 0 })
end)

test('RReLU draws a number only for an element that leaks', function()
  torch.manualSeed(1)
  local slopes = torch.Tensor(2):uniform(0.25, 0.5)
  torch.manualSeed(1)
  check.close(nn.RReLU(0.25, 0.5):forward(T({ 1, -1, 2, -1 })), { 1, -slopes[1], 2, -slopes[2] })
end)

test("the caller's tensors are not written where Torch7 leaves them", function()
  local input, gradient = T({ -1 }), T({ 1 })
  nn.LeakyReLU(true):forward(input)
  local net = nn.Sequential():add(nn.ConcatTable():add(nn.ReLU(true))):add(nn.SelectTable(1))
  net:forward(input:clone())
  net:backward(input:clone(), gradient)
  check.equal({ input, gradient }, { { -1 }, { 1 } })
end)

test('Kmeans counts the last batch, and its own scale wins', function()
  local layer, samples = nn.Kmeans(2, 1, 3), T({ { 1 }, { 9 }, { 9 } })
  layer.weight:copy(T({ 0, 10 }))
  for _ = 1, 2 do
    layer:backward(samples, layer:forward(samples), 0.5)
  end
  check.close({ layer.clusterSampleCount, layer.gradWeight }, { { 1, 2 }, { { -6 }, { 6 } } })
  layer:initKmeansPlus(samples, 1)
  check.equal(layer.weight:sum(), 10)
end)

test('a container takes nil, and may stay empty', function()
  local box = nn.Container()
  check.equal({ box:add(nil) == box, box:size(), box:add(nn.Tanh()):size() }, { true, 0, 1 })
  check.equal(nn.ConcatTable():forward(T({ 1 })), {})
end)

test('settings may come after the constructor', function()
  local pooling, join = nn.SpatialAveragePooling(), nn.JoinTable()
  pooling.kW, pooling.kH, join.dimension = 2, 1, 1
  check.equal(pooling:forward(T({ { { 1, 3 } } })), { { { 2 } } })
  check.equal(join:forward({ T({ 1 }), T({ 2 }) }), { 1, 2 })
end)

test('other inputs that Torch7 takes', function()
  check.equal(nn.PairwiseDistance():forward(T({ { 0, 0 }, { 3, 4 } })), { 5 })
  check.equal(nn.SpatialDropout(1):forward(torch.ones(1, 1, 1)), { { { 0 } } })
  check.equal(nn.Convert('bt', 'b'):forward(T({ { 1, 2 }, { 3, 4 } })), { 1, 3 })
  check.equal(nn.SelectTable(1):backward({ T({ 1 }), 'text' }, T({ 2 })), { { 2 } })
end)

test('a container of any parentage can take on the passes of a decorator', function()
  local Shell = torch.class('Shell', 'nn.Container', {})
  nn.Decorator.decorate(Shell)
  local inner, input = nn.Mul(), T({ 1, 2 })
  local shell = Shell.new():add(inner)
  inner.weight:fill(3)
  check.equal(
    { shell:forward(input), shell:backward(input, torch.ones(2)) },
    { { 3, 6 }, { 3, 3 } }
  )
  check.equal({ inner.gradWeight, tostring(shell) }, { { 3 }, 'Shell @ nn.Mul' })
end)

test('a recursive copy converts to the type of its target', function()
  local copy = nn.utils.recursiveCopy({ torch.ClTensor() }, { T({ 1 }), T({ 2 }) })
  check.equal({ copy[1]:type(), copy[2]:type() }, { 'torch.ClTensor', 'torch.DoubleTensor' })
  check.equal(copy, { { 1 }, { 2 } })
end)

test('subclasses find the helpers of their parents', function()
  local batch, weightNorm =
    torch.zeros(2, 3, 4), nn.WeightNorm(nn.SpatialConvolution(2, 3, 4, 5), 3)
  local bilinear, weight = nn.SpatialUpSamplingBilinear(2), weightNorm.weight
  bilinear:setSize(batch)
  check.equal(bilinear.outputSize:totable(), { 2, 6, 8 })
  check.equal(weightNorm:permuteOut(weightNorm:permuteIn(weight)), weight)
  check.equal({
    nn.Max(1, 2):_getPositiveDimension(batch),
    nn.JoinTable(-1):_getPositiveDimension({ batch }),
    nn.Unsqueeze(1, 2):_getActualPosition(batch),
    nn.Convert('chw', 'f'):findAxis('h'),
    nn.SpatialFractionalMaxPooling(2, 2, 0.5, 0.7):getOutputSizes_(batch),
  }, { 2, 3, 2, 3, 2, 2 })
  assert(nn.NaN(nn.Tanh()):recursiveIsNaN({ T({ 0 / 0 }) }))
  check.equal(nn.LookupTable(3, 1):makeInputContiguous(T({ 2 })):type(), 'torch.LongTensor')
  local linear = nn.Linear(4, 1)
  function linear.accGradParameters() end
  linear:forward(batch[1])
  check.equal(linear.addBuffer, { 1, 1, 1 })
  assert(require('nn.Linear') == nn.Linear)
end)
