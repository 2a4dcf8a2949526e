-- Random draws, which a device makes from noise of its own. Coins are compared with that noise,
-- computed here. Draws of categories are held to their weights.

local alias = require 'cltorch.tensor.alias'
local bit = require 'bit'
local native = require 'cltorch.load_native'

local WORD = 2 ^ 32

-- Philox-2x32 with ten rounds. The product is taken in halves, which doubles hold exactly.
local function noise(counter, stream, key)
  for _ = 1, 10 do
    local low = counter * 0xD193
    local high = counter * 0xD256 + math.floor(low / 2 ^ 16)
    counter = bit.bxor(math.floor(high / 2 ^ 16), bit.tobit(key), bit.tobit(stream)) % WORD
    stream, key = high % 2 ^ 16 * 2 ^ 16 + low % 2 ^ 16, (key + 0x9E3779B9) % WORD
  end
  return math.floor(counter / 2 ^ 8) / 2 ^ 24
end

local function coins(new)
  local tosses = new.dense(1003)
  if new.onDevice then return tosses:bernoulli(new.generator, 0.375) end
  local function word()
    return torch.random(new.generator, 0, WORD - 1)
  end
  local stream = word()
  local key = word()
  for i = 1, tosses:size(1) do
    tosses[i] = noise(i - 1, stream, key) < 0.375 and 1 or 0
  end
  return tosses
end

-- Every second weight is zero, so a draw that is off by one shows.
local function weightsOf(new, count)
  local weights = torch.DoubleTensor(count):uniform(new.generator, 1, 4)
  weights:view(-1, 2):select(2, 1):zero()
  return weights
end

-- Says whether the draws are as frequent as the weights make them. The bound on Pearson's
-- statistic lies six deviations above its mean, and the draws are seeded.
local function verdict(draws, weights)
  local counts, total = weights:clone():zero(), draws:nElement()
  for _, category in ipairs(draws:double():view(-1):totable()) do
    if not (category >= 1 and category <= weights:size(1) and weights[category] > 0) then
      return ('a draw of category %s, which has no weight'):format(category)
    end
    counts[category] = counts[category] + 1
  end
  local statistic, freedom, sum = 0, -1, weights:sum()
  for category = 2, weights:size(1), 2 do
    local expected = total * weights[category] / sum
    statistic, freedom = statistic + (counts[category] - expected) ^ 2 / expected, freedom + 1
  end
  if statistic <= freedom + 6 * math.sqrt(2 * freedom) then return 'fair' end
  return ('unfair: chi-square is %.0f with %d degrees of freedom'):format(statistic, freedom)
end

-- The weights that an alias table stands for, as multiples of their mean.
local function weightsIn(state)
  local aliases, chances = state[1]:long(), state[2]:double()
  local weights = chances:clone()
  for column = 1, chances:size(1) do
    local other = aliases[column]
    weights[other] = weights[other] + 1 - chances[column]
  end
  return weights
end

local function multinomial(new, weights, count, replace)
  return native.torch.multinomial(new.generator, new.from(weights), count, replace)
end

local function withReplacement(count)
  return function(new)
    local weights = weightsOf(new, 40)
    return new.onDevice and verdict(multinomial(new, weights, count, true), weights) or 'fair'
  end
end

local function aliased(count)
  return function(new)
    local weights = weightsOf(new, 40)
    if not new.onDevice then return weights / weights:mean(), 'fair' end
    local state, draws = alias.setup(new.from(weights)), new.dense(count)
    native.torch.multinomialAlias_(draws, new.generator, state[1], state[2])
    return weightsIn(state), verdict(draws, weights)
  end
end

return function(case, quick)
  quick('coins', coins)
  quick('categories', withReplacement(3000))
  case('many categories', withReplacement(100000))
  quick('an alias table', aliased(1000))
  case('many draws from an alias table', aliased(100000))

  -- Each weight is 2^30 times the next, so the order is all but certain.
  quick('categories without replacement', function(new)
    local ranks, order = torch.DoubleTensor(20, 8), torch.DoubleTensor()
    for row = 1, ranks:size(1) do
      ranks[row] = torch.randperm(order, new.generator, 8)
    end
    if not new.onDevice then return (select(2, ranks:sort(2))) end
    return multinomial(new, ranks:mul(-30):add(135):mul(math.log(2)):exp(), 8, false)
  end)

  case('first draws without replacement', function(new)
    local weights = weightsOf(new, 12)
    if not new.onDevice then return 'fair' end
    local draws = multinomial(new, weights:view(1, 12):expand(20000, 12), 2, false)
    return verdict(draws:select(2, 1):clone(), weights)
  end)

  quick('too few weights are refused', function(new)
    local refusal = 'too few categories'
    if not new.onDevice then return refusal end
    local _, result = pcall(function()
      return multinomial(new, { 0, 1, 0, 2 }, 3, false)[1]
    end)
    return tostring(result):match(refusal) or tostring(result)
  end)
end
