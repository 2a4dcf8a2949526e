-- Methods that need no gradient. They search on the host, and try points of x's type.

local method = require('cltorch.optim.method')

local methods = {}

-- Counts evaluations and keeps the best point.
local function newSearch(objective, x)
  local search = { evaluations = 0, least = math.huge, best = x:clone() }
  function search.try(point)
    local candidate = x:clone():copy(point)
    local loss = objective(candidate)
    search.evaluations = search.evaluations + 1
    if loss ~= loss then return math.huge end
    if loss < search.least then
      search.least, search.best = loss, candidate
    end
    return loss
  end
  return search
end

-- The lower Cholesky factor, or nothing once rounding has made the matrix singular.
local function cholesky(matrix)
  local size, factor = matrix:size(1), matrix:clone():zero()
  for j = 1, size do
    local column = matrix:select(2, j):clone():addmv(-1, factor, factor[j])
    if column[j] <= 0 or column[j] ~= column[j] then return nil end
    factor
      :select(2, j)
      :narrow(1, j, size - j + 1)
      :div(column:narrow(1, j, size - j + 1), math.sqrt(column[j]))
  end
  return factor
end

-- The settings that Hansen's tutorial on CMA-ES recommends.
local function strategy(size, population)
  local parents = math.floor(population / 2)
  local weights =
    torch.DoubleTensor(parents):range(1, parents):log():mul(-1):add(math.log(parents + 0.5))
  weights:div(weights:sum())
  local mass = 1 / weights:dot(weights)
  local rankOne, stepRate = 2 / ((size + 1.3) ^ 2 + mass), (mass + 2) / (size + mass + 5)
  return {
    weights = weights,
    mass = mass,
    pathRate = (4 + mass / size) / (size + 4 + 2 * mass / size),
    stepRate = stepRate,
    rankOne = rankOne,
    rankMany = math.min(1 - rankOne, 2 * (mass - 2 + 1 / mass) / ((size + 2) ^ 2 + mass)),
    damping = 2 * mass / population + 0.3 + stepRate,
  }
end

local function ranking(scores)
  local ranks = {}
  for i in ipairs(scores) do
    ranks[i] = i
  end
  table.sort(ranks, function(a, b)
    return scores[a] < scores[b]
  end)
  return ranks
end

local function extendPath(path, rate, mass, move)
  return path:mul(1 - rate):add(math.sqrt(rate * (2 - rate) * mass), move)
end

-- Moves the distribution towards the best draws, given before and after the covariance shaped them.
local function adapt(model, plan, draws, moves, generation)
  local size, weights = draws:size(2), plan.weights
  local move = torch.mv(moves:t(), weights)
  model.mean:add(model.sigma, move)
  local stepPath =
    extendPath(model.stepPath, plan.stepRate, plan.mass, torch.mv(draws:t(), weights))
  local spread = stepPath:dot(stepPath) / size
  local steady = spread / (1 - (1 - plan.stepRate) ^ (2 * generation)) < 2 + 4 / (size + 1)
  local path = extendPath(model.path, plan.pathRate, steady and plan.mass or 0, move)

  local weighted = torch.cmul(moves, weights:view(-1, 1):expandAs(moves))
  model.covariance:mul(1 - plan.rankOne - plan.rankMany):addr(plan.rankOne, path, path)
  model.covariance:addmm(plan.rankMany, weighted:t(), moves)
  model.sigma = model.sigma
    * math.exp(math.min(0.6, plan.stepRate / plan.damping * (spread - 1) / 2))
end

local CMAES = {
  sigma = 1,
  popsize = false,
  maxEval = false,
  ftarget = -math.huge,
  min_iterations = 1,
  verb_disp = 0,
}

---The covariance matrix adaptation evolution strategy. The losses are that of `x`, the least of
---each generation, and the least of all. Also returns the number of candidates tried.
---@type optim.Method
function methods.cmaes(objective, x, config, state)
  local options = method.options(state or config, CMAES)
  local size, search = x:nElement(), newSearch(objective, x)
  local population = options.popsize or 4 + math.floor(3 * math.log(size))
  if population < 2 then error('cmaes: popsize must be at least 2', 2) end
  local plan, zeros = strategy(size, population), torch.DoubleTensor(size):zero()
  local model = {
    mean = zeros:clone():copy(x),
    sigma = options.sigma,
    covariance = torch.DoubleTensor():eye(size),
    path = zeros:clone(),
    stepPath = zeros:clone(),
  }

  local losses = { search.try(model.mean) }
  search.evaluations = 0
  for generation = 1, math.huge do
    local factor = cholesky(model.covariance)
    if not factor then break end
    local draws = torch.DoubleTensor(population, size):normal()
    local moves, scores = torch.mm(draws, factor:t()), {}
    for i = 1, population do
      scores[i] = search.try(torch.add(model.mean, model.sigma, moves[i]))
    end
    local ranks = ranking(scores)
    local order = torch.LongTensor(ranks):narrow(1, 1, plan.weights:size(1))
    adapt(model, plan, draws:index(1, order), moves:index(1, order), generation)
    losses[generation + 1] = scores[ranks[1]]

    if options.verb_disp > 0 and generation % options.verb_disp == 0 then
      print(
        ('evaluations %d: best %g, sigma %g'):format(search.evaluations, search.least, model.sigma)
      )
    end
    local done = search.evaluations >= (tonumber(options.maxEval) or 1e3 * size ^ 2)
      or search.least <= options.ftarget
      or scores[ranks[population]] - scores[ranks[1]] < 1e-12
      or model.sigma * math.sqrt(model.covariance:max()) < 1e-11
    if done and generation >= options.min_iterations then break end
  end
  losses[#losses + 1] = search.least
  return search.best, losses, search.evaluations
end

local DE = {
  popsize = false,
  maxFEs = false,
  maxEval = false,
  scaleFactor = 0.5,
  crossoverRate = 0.9,
  minRegion = -30,
  maxRegion = 30,
}

-- The leader plus a difference of two other members, crossed with this one.
local function breed(options, generator, population, member, leader)
  local function other(taken)
    while true do
      local drawn = torch.random(generator, 1, #population)
      if drawn ~= member and drawn ~= taken then return drawn end
    end
  end
  local first = other()
  local mutant = (population[first] - population[other(first)]):mul(options.scaleFactor):add(leader)
  -- Torch7 compares the drawn element with the member's number, and then takes the whole mutant.
  local takesAll = torch.random(generator, 1, leader:size(1)) == member
  return mutant:map(population[member], function(new, old)
    return (torch.uniform(generator, 0, 1) < options.crossoverRate or takesAll) and new or old
  end)
end

---Differential evolution, in its best/1/bin form. As in Torch7, `x` gives only the shape, the
---random numbers are the same in each call, and the losses are a tensor of all evaluations.
---@param objective optim.Objective
---@param x torch.Tensor
---@param config? table
---@return torch.Tensor best
---@return torch.Tensor losses
function methods.de(objective, x, config)
  local options, size = method.options(config, DE), x:nElement()
  local count = options.popsize or 10 * size
  local budget = tonumber(options.maxFEs or options.maxEval) or 1e4 * size
  if count < 3 then error('de: popsize must be at least 3', 2) end

  local generator, search, losses = torch.Generator(), newSearch(objective, x), {}
  torch.manualSeed(generator, 1)
  local function try(point)
    table.insert(losses, search.try(point))
    return losses[#losses]
  end

  local population, scores, leader = {}, {}, 1
  for i = 1, count do
    population[i] =
      torch.DoubleTensor(size):uniform(generator, options.minRegion, options.maxRegion)
    scores[i] = try(population[i])
    -- Torch7's first leader is the worst member.
    if scores[i] > scores[leader] then leader = i end
  end
  while #losses < budget do
    local children = {}
    for i = 1, math.min(count, math.ceil(budget - #losses)) do
      children[i] = breed(options, generator, population, i, population[leader])
    end
    for i, child in ipairs(children) do
      local score = try(child)
      if score < scores[leader] and score <= scores[i] then leader = i end
      if score <= scores[i] then
        population[i], scores[i] = child, score
      end
    end
  end
  return search.best, x.new(losses)
end

return methods
