-- The host random streams, which are reproduced number for number.

local case, shared = ...
local elements = shared.elements

local function repeated(count, fn, ...)
  local list = {}
  for i = 1, count do
    list[i] = fn(...)
  end
  return list
end

local function filled(class, method, ...)
  local x = torch[class](7)
  return elements(x[method](x, ...))
end

-- {name, function(t)}. Each runs after a manualSeed, and the next number is recorded too,
-- which pins how much of the stream was consumed.
local DRAWS = {
  {
    'random',
    function()
      return repeated(5, torch.random)
    end,
  },
  {
    'random(b)',
    function(t)
      return repeated(8, torch.random, t.int(2, 1000))
    end,
  },
  {
    'random(a,b)',
    function(t)
      return repeated(8, torch.random, t.int(3, 9), t.int(10, 99))
    end,
  },
  {
    'random past one block',
    function()
      return repeated(1300, torch.random)[1300]
    end,
  },
  {
    'uniform',
    function()
      return repeated(4, torch.uniform), torch.uniform(-3, 5)
    end,
  },
  {
    'normal',
    function()
      return repeated(5, torch.normal), torch.normal(2, 3)
    end,
  },
  {
    'bernoulli',
    function()
      return repeated(10, torch.bernoulli), repeated(10, torch.bernoulli, 0.2)
    end,
  },
  {
    'exponential',
    function()
      return repeated(4, torch.exponential, 2)
    end,
  },
  {
    'cauchy',
    function()
      return repeated(4, torch.cauchy, 1, 2)
    end,
  },
  {
    'logNormal',
    function()
      return repeated(4, torch.logNormal, 1, 0.5)
    end,
  },
  {
    'geometric',
    function()
      return repeated(8, torch.geometric, 0.7)
    end,
  },
  {
    'rand',
    function(t)
      return torch.rand(2, t.int(2, 6)), torch.rand(t.int(50, 99))
    end,
  },
  {
    'randn',
    function(t)
      return torch.randn(3), torch.randn(t.int(5, 9), 7)
    end,
  },
  {
    'rand into a FloatTensor',
    function()
      return torch.rand(torch.FloatTensor(), 2, 3)
    end,
  },
  {
    'randperm',
    function(t)
      return torch.randperm(t.int(5, 12)), torch.randperm(t.int(50, 99))
    end,
  },
  {
    'randperm into a LongTensor',
    function(t)
      return torch.randperm(torch.LongTensor(), t.int(5, 12))
    end,
  },
  {
    'DoubleTensor:uniform',
    function()
      return filled('DoubleTensor', 'uniform', -2, 3)
    end,
  },
  {
    'FloatTensor:uniform',
    function()
      return filled('FloatTensor', 'uniform', -0.08, 0.08)
    end,
  },
  {
    'DoubleTensor:normal',
    function()
      return filled('DoubleTensor', 'normal', 1, 2)
    end,
  },
  {
    'FloatTensor:normal',
    function(t)
      return torch.FloatTensor(t.int(20, 40)):normal()
    end,
  },
  {
    'FloatTensor:bernoulli',
    function()
      return torch.FloatTensor(40):bernoulli(0.3)
    end,
  },
  {
    'ByteTensor:bernoulli',
    function()
      return torch.ByteTensor(40):bernoulli()
    end,
  },
  {
    'bernoulli(tensor)',
    function(t)
      return torch.ByteTensor(40):bernoulli(t.host(40):abs())
    end,
  },
  {
    'LongTensor:random',
    function()
      return filled('LongTensor', 'random', 3, 50)
    end,
  },
  {
    'IntTensor:random',
    function()
      return filled('IntTensor', 'random', 10)
    end,
  },
  {
    'strided fill',
    function(t)
      local x = torch.zeros(3, t.int(3, 4))
      x:narrow(2, 2, 2):t():uniform()
      return x
    end,
  },
  {
    'normal and uniform interleaved',
    function()
      return torch.normal(), torch.uniform(), torch.normal(), torch.normal()
    end,
  },
  {
    'multinomial with replacement',
    function(t)
      return torch.multinomial(t.positive(t.int(3, 9)):double(), 12, true)
    end,
  },
  {
    'multinomial without replacement',
    function(t)
      return torch.multinomial(t.positive(t.int(6, 12)):double(), 5)
    end,
  },
  {
    'multinomial by rows',
    function(t)
      local samples = torch.multinomial(t.positive(3, t.int(4, 9)), 4, true)
      return samples, samples:type()
    end,
  },
}

for _, entry in ipairs(DRAWS) do
  case(entry[1], function(t)
    torch.manualSeed(t.int(0, 2 ^ 30))
    return { entry[2](t) }, ('%.0f'):format(torch.random())
  end, entry[1]:find('^random') and 0 or nil)
end

case('fixed seeds', function()
  local results = {}
  for i, seed in ipairs({ 0, 1, 123, 2 ^ 32 - 1 }) do
    torch.manualSeed(seed)
    results[i] = { torch.initialSeed(), torch.random(), torch.uniform() }
  end
  return results
end, 0)

case('manualSeed drops a pending normal', function(t)
  local seed = t.int(1, 9999)
  torch.manualSeed(seed)
  local first = torch.normal()
  torch.manualSeed(seed)
  return first, torch.normal()
end)

case('seed returns the new seed', function()
  return torch.seed() == torch.initialSeed()
end)

case('getRNGState and setRNGState', function(t)
  torch.manualSeed(t.int(1, 9999))
  torch.normal() -- leaves the second of a pair pending
  local state = torch.getRNGState()
  local first = { torch.normal(), torch.uniform() }
  torch.manualSeed(5)
  torch.setRNGState(state:clone())
  return state:type(), state:dim(), first, { torch.normal(), torch.uniform() }
end)

case('Generator is independent', function(t)
  local generator, seed = torch.Generator(), t.int(1, 9999)
  torch.manualSeed(generator, seed)
  torch.manualSeed(seed + 1)
  return torch.uniform(generator),
    torch.uniform(),
    torch.rand(generator, 3),
    torch.type(generator),
    torch.DoubleTensor(3):normal(generator),
    torch.initialSeed(generator) == seed
end)
