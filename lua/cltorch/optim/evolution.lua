-- Methods that need no gradient. They search on the host, and try points of x's type.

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

---The covariance matrix adaptation evolution strategy. Also returns the number of evaluations.
---@type optim.Method
function methods.cmaes(objective, x, config, state)
  state = state or config or {}
  local size, search = x:nElement(), newSearch(objective, x)
  local population = state.popsize or 4 + math.floor(3 * math.log(size))
  if population < 2 then error('cmaes: popsize must be at least 2', 2) end
  local plan, zeros = strategy(size, population), torch.DoubleTensor(size):zero()
  local model = {
    mean = zeros:clone():copy(x),
    sigma = state.sigma or 1,
    covariance = torch.DoubleTensor():eye(size),
    path = zeros:clone(),
    stepPath = zeros:clone(),
  }

  local losses = { search.try(model.mean) }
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
    losses[generation + 1] = search.least

    if (state.verb_disp or 0) > 0 and generation % state.verb_disp == 0 then
      print(
        ('evaluations %d: best %g, sigma %g'):format(search.evaluations, search.least, model.sigma)
      )
    end
    local done = search.evaluations >= (tonumber(state.maxEval) or 1e3 * size ^ 2)
      or search.least <= (state.ftarget or -math.huge)
      or scores[ranks[population]] - scores[ranks[1]] < 1e-12
      or model.sigma * math.sqrt(model.covariance:max()) < 1e-11
    if done and generation >= (state.min_iterations or 1) then break end
  end
  return search.best, losses, search.evaluations
end

-- Three other members of the population, all different.
local function threeOthers(population, member)
  local chosen, taken = {}, { [member] = true }
  while #chosen < 3 do
    local other = torch.random(#population)
    if not taken[other] then
      chosen[#chosen + 1], taken[other] = population[other], true
    end
  end
  return unpack(chosen)
end

---Differential evolution, in its rand/1/bin form.
---@type optim.Method
function methods.de(objective, x, config)
  config = config or {}
  local size, search = x:nElement(), newSearch(objective, x)
  local count, budget =
    config.popsize or 10 * size, tonumber(config.maxFEs or config.maxEval) or 1e4 * size
  if count < 4 then error('de: popsize must be at least 4', 2) end

  local population, scores, losses = {}, {}, {}
  for i = 1, count do
    population[i] =
      torch.DoubleTensor(size):uniform(config.minRegion or -30, config.maxRegion or 30)
    scores[i] = search.try(i == 1 and population[i]:copy(x) or population[i])
  end
  losses[1] = scores[1]
  while search.evaluations < budget do
    for i = 1, math.min(count, budget - search.evaluations) do
      local base, a, b = threeOthers(population, i)
      local crossed = torch.DoubleTensor(size):bernoulli(config.crossoverRate or 0.9)
      crossed[torch.random(size)] = 1
      local child = (a - b):mul(config.scaleFactor or 0.5):add(base):add(-1, population[i])
      local score = search.try(child:cmul(crossed):add(population[i]))
      if score <= scores[i] then
        population[i], scores[i] = child, score
      end
    end
    losses[#losses + 1] = search.least
  end
  return search.best, losses
end

return methods
