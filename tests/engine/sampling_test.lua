local test, check = ...

local onBoth, same = assert(loadfile(check.root .. '/tests/engine/support/places.lua'))(...)

local NAN, INF = 0 / 0, math.huge

-- Each count lies within five deviations of its share, so a weight of zero gets nothing.
local function expectShares(draws, weights)
  local categories, total = weights:size(1), draws:nElement()
  local counts = draws:double():histc(categories, 0.5, categories + 0.5)
  check.equal(counts:sum(), total)
  local expected = weights:double():mul(total / weights:sum())
  assert((counts - expected):abs():le(expected:sqrt():mul(5)):all(), 'the shares are wrong')
end

-- Reads the result, because a device reports a bad value then.
local function expectRefusal(pattern, fn, ...)
  check.raises(pattern, function(...)
    return fn(...):sum()
  end, ...)
end

local function sparseWeights(count)
  return torch.FloatTensor(count):uniform(1, 4):cmul(torch.FloatTensor(count):bernoulli(0.7))
end

onBoth('histc counts between its limits', function(Tensor)
  local x = Tensor { { 2, 4, 2 }, { 2, 5, 4 } }
  check.equal(x:histc(5, 1, 5), { 0, 3, 0, 2, 1 })
  check.equal(torch.histc(x:t(), 3), { 3, 0, 3 })
  check.equal(x:histc():size(1), 100)
  check.equal(Tensor({ NAN, -INF, 0, 1, 4, 4.5 }):histc(2, 0, 4), { 2, 1 })
  check.equal(Tensor({ 2, 2 }):histc(4), { 0, 0, 2, 0 })
  check.equal(Tensor({ 1e10 }):histc(3), { 0, 1, 0 })
  check.equal(Tensor():histc(2, 0, 1), { 0, 0 })
  check.equal(x:histc(x, 2), { 3, 3 })
end)

onBoth('bhistc shares one range among the rows', function(Tensor)
  check.equal(Tensor({ { 1, 2, 3 }, { 4, 5, 6 } }):bhistc(3), { { 2, 1, 0 }, { 0, 1, 2 } })
end)

onBoth('long histograms, of few and many bins', function(_, typeName)
  local x = torch.randperm(2 ^ 17):add(-0.5):type(typeName)
  for _, bins in ipairs { 8, 2 ^ 17 } do
    same(x:histc(bins, 0, 2 ^ 17), torch.Tensor(bins):fill(2 ^ 17 / bins))
  end
end)

onBoth('bad histograms', function(Tensor)
  expectRefusal('must be positive', torch.histc, Tensor { 1 }, 0)
  expectRefusal('range', torch.histc, Tensor { 1, INF })
  expectRefusal('range', torch.histc, Tensor { 1 }, 2, -3e38, 3e38)
  expectRefusal('expected a matrix', torch.bhistc, Tensor { 1 })
end)

onBoth('match gives squared distances', function(Tensor)
  local a, b = Tensor { { 1, 2 }, { 3, 5 }, { 0, 0 } }, Tensor { { 1, 2 }, { 1, 2 } }
  check.equal(torch.match(a, b:t()), { { 1, 1 }, { 20, 10 }, { 2, 8 } })
  check.equal(a:match(a[2], b[1], 2), { { 8, 2 }, { 32, 18 } })
  check.raises('slices of 2 and 1', torch.match, a, b[1])
end)

onBoth('multinomial with replacement follows each row', function(_, typeName)
  for _, categories in ipairs { 5, 16, 17, 300 } do
    local weights = sparseWeights(2 * categories):view(categories, 2):t()
    local draws = torch.multinomial(weights:type(typeName), 20000, true)
    expectShares(draws[1], weights[1])
    expectShares(draws[2], weights[2])
  end
end)

onBoth('multinomial without replacement draws in order of weight', function(Tensor)
  local draws = torch.multinomial(Tensor({ { 1, 0, 2, 5 } }):expand(10000, 4), 3):double()
  same(draws:sort(2), torch.Tensor({ { 1, 3, 4 } }):expand(10000, 3))
  local first, second = draws:select(2, 1), draws:select(2, 2)
  expectShares(first, torch.Tensor { 1, 0, 2, 5 })
  expectShares(second[first:eq(4)], torch.Tensor { 1, 0, 2, 0 })
end)

onBoth('a seed repeats the draws', function(Tensor)
  local weights = Tensor(50):fill(1)
  local first, second = torch.multinomial(weights, 20), torch.multinomial(weights, 20)
  torch.manualSeed(1)
  same(torch.multinomial(weights, 20), first)
  assert(not first:equal(second))
end)

onBoth('bad weights are refused', function(Tensor)
  for _, weights in ipairs { { 1, NAN, 1 }, { 3, -1, 1 }, { 1, INF, 1 }, { 0, 0, 0 } } do
    expectRefusal('weight', torch.multinomial, Tensor(weights), 2, true)
    expectRefusal('weight', torch.multinomial, Tensor(weights), 2)
    expectRefusal('weight', torch.multinomialAliasSetup_, Tensor(weights))
  end
  expectRefusal('too few categories', torch.multinomial, Tensor { 1, 0, 0 }, 2)
  expectRefusal('cannot draw 3 of 2', torch.multinomial, Tensor { 1, 1 }, 3)
end)

test('the host takes one number of the stream for each draw', function()
  local weights = torch.rand(37)
  torch.manualSeed(2)
  local draws = torch.multinomial(weights, 30)
  torch.manualSeed(2)
  for i = 1, 30 do
    check.equal(draws[i], weights:cumsum():lt(torch.uniform() * weights:sum()):sum() + 1)
    weights[draws[i]] = 0
  end
end)

onBoth('an alias table holds the weights', function(_, typeName)
  for _, count in ipairs { 1, 7, 50000 } do
    local weights = sparseWeights(count):pow(4)
    weights[1] = 300
    local aliases, chances = unpack(torch.multinomialAliasSetup(weights:type(typeName)))
    local heights = chances:double()
    assert(heights:min() >= 0 and heights:max() <= 1)
    heights:indexAdd(1, aliases:long(), 1 - heights)
    local errors = heights - weights:double():mul(count / weights:double():sum())
    assert(errors:abs():sum() < 1e-6 * count)
    check.equal(heights[weights:eq(0)]:sum(), 0)
  end
end)

onBoth('multinomialAlias fills its output', function(Tensor)
  local weights, state = Tensor { 1, 0, 2, 3, 4 }, { torch.LongTensor(), Tensor() }
  assert(torch.multinomialAliasSetup(weights, state) == state)
  local output = torch.LongTensor(100, 200):t()
  assert(rawequal(torch.multinomialAlias(output, state), output))
  expectShares(output, weights)
  state[1][2] = 6
  expectRefusal('out of range', torch.multinomialAlias, output, state)
end)
