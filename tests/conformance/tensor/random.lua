-- Random fills. A device may have its own stream, so only the distribution is checked, with
-- margins of more than seven standard errors.

local case, shared = ...
local operands = shared.operands

local COUNT = 20000
local MARGIN = 0.03

local function valuesOf(x)
  return x:float():contiguous():view(-1):totable()
end

local function share(values, predicate)
  local count = 0
  for _, value in ipairs(values) do
    if predicate(value) then count = count + 1 end
  end
  return count / #values
end

local function isBit(v)
  return v == 0 or v == 1
end
local function isFinite(v)
  return v - v == 0
end
local function between(lo, hi)
  return function(v)
    return v >= lo and v <= hi
  end
end

local function filledBy(method, ...)
  local arguments = { ... }
  return function(x)
    return x[method](x, unpack(arguments))
  end
end

local function resizedBy(method)
  return function(x)
    return x:copy(torch[method](x.new(), x:size(1), x:size(2)))
  end
end

-- {name, fill, test for a possible value, {point, probability of a value <= point}...}
local DISTRIBUTIONS = {
  { 'uniform', filledBy('uniform'), between(0, 1), { 0.25, 0.25 }, { 0.8, 0.8 } },
  { 'uniform(a,b)', filledBy('uniform', -3, 5), between(-3, 5), { -1, 0.25 }, { 3, 0.75 } },
  { 'rand', resizedBy('rand'), between(0, 1), { 0.25, 0.25 }, { 0.8, 0.8 } },
  { 'normal', filledBy('normal'), isFinite, { -1, 0.159 }, { 0, 0.5 }, { 1.5, 0.933 } },
  {
    'normal(mean,std)',
    filledBy('normal', 2, 3),
    isFinite,
    { -1, 0.159 },
    { 2, 0.5 },
    { 5, 0.841 },
  },
  { 'randn', resizedBy('randn'), isFinite, { -1, 0.159 }, { 0, 0.5 }, { 1.5, 0.933 } },
  { 'bernoulli', filledBy('bernoulli'), isBit, { 0, 0.5 } },
  { 'bernoulli(p)', filledBy('bernoulli', 0.2), isBit, { 0, 0.8 } },
  { 'exponential', filledBy('exponential', 2), between(0, 1000), { 0.25, 0.393 }, { 1, 0.865 } },
  {
    'cauchy',
    filledBy('cauchy', 1, 2),
    function(v)
      return v == v
    end,
    { -1, 0.25 },
    { 3, 0.75 },
  },
  { 'logNormal', filledBy('logNormal', 1, 0.5), between(0, 1e4), { 1.649, 0.159 }, { 2.718, 0.5 } },
  { 'geometric', filledBy('geometric', 0.5), between(1, 1000), { 1, 0.5 }, { 2, 0.75 } },
}

for _, distribution in ipairs(DISTRIBUTIONS) do
  local name, fill, isPossible = unpack(distribution)
  case(name, function(t)
    local base = t.rand(1).new(COUNT / 100, 100 + t.int(2, 9)):fill(-7)
    local window = base:narrow(2, 2, 100)
    local values = valuesOf(fill(window))
    local fits = {}
    for i = 4, #distribution do
      local point, probability = unpack(distribution[i])
      fits[i - 3] = math.abs(share(values, between(-math.huge, point)) - probability) < MARGIN
    end
    return share(values, isPossible) == 1, fits, base:select(2, 1), base:select(2, 102)
  end)
end

case('successive fills differ', function(t)
  local x = t.rand(t.int(100, 200))
  local first = x:uniform():clone()
  return first:equal(x:uniform())
end)

case('a fill is drawn once', function(t)
  local noise = t.rand(t.int(100, 200)):uniform()
  local doubled = noise * 2
  return (doubled - noise - noise):abs():max(), noise:float():equal(noise:float())
end)

case('bernoulli with certain outcomes', function(t)
  local n = t.int(20, 90)
  return t.rand(n):bernoulli(0), t.rand(n):bernoulli(1)
end)

case('bernoulli(tensor)', function(t)
  local n = t.int(20, 90)
  return t.rand(n):bernoulli(t.bits(n))
end)

local function fitsWeights(samples, probabilities)
  local values, fits = valuesOf(samples), {}
  for i, probability in ipairs(probabilities) do
    fits[i] = math.abs(share(values, between(i, i)) - probability) < MARGIN
  end
  return fits
end

case('multinomial with replacement', function(t)
  local samples = torch.multinomial(t.dev(torch.FloatTensor({ 1, 0, 6, 3 })), COUNT, true)
  return operands.sizesOf(samples), fitsWeights(samples, { 0.1, 0, 0.6, 0.3 }), samples:eq(2):sum()
end)

case('multinomial without replacement', function(t)
  local rows, columns = t.int(2, 6), t.int(3, 9)
  return (torch.multinomial(t.positive(rows, columns), columns):float():sort(2))
end)

case('multinomial of one-hot rows', function(t)
  local rows, columns = t.int(2, 6), t.int(3, 9)
  local weights = torch.FloatTensor(rows, columns):zero()
  for row = 1, rows do
    weights[row][t.int(1, columns)] = 0.5
  end
  return torch.multinomial(t.dev(weights), 2, true)
end)
