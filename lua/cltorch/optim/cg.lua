-- Conjugate gradients: Polak-Ribiere directions, and Rasmussen's line search.
--
-- A probe has the `step` along the direction, and the `loss` and `slope` there.

local method = require('cltorch.optim.method')

local function isFinite(number)
  return number - number == 0
end

-- The cubic through two probes, measured from `near`. Returns its offset to `far`, two
-- coefficients, and the root of the discriminant of its derivative.
local function cubic(near, far)
  local span = far.step - near.step
  local a = 6 * (near.loss - far.loss) / span + 3 * (near.slope + far.slope)
  local b = 3 * (far.loss - near.loss) - span * (far.slope + 2 * near.slope)
  return span, a, b, math.sqrt(b * b - a * near.slope * span * span)
end

local function stepBack(options, start, probe, behind)
  local span, a, b, root = cubic(probe, behind)
  local move = (root - b) / a
  if probe.loss > start.loss then
    move = span
      - 0.5 * behind.slope * span * span / (behind.slope * span + probe.loss - behind.loss)
  end
  if not isFinite(move) then move = span / 2 end
  return math.max(math.min(move, options.int * span), (1 - options.int) * span)
end

local function stepOn(options, probe, behind, limit)
  local span, _, b, root = cubic(probe, behind)
  local move = -probe.slope * span * span / (b + root)
  local room = limit and limit - probe.step or probe.step * (options.ext - 1)
  if not isFinite(move) or move < 0 or move > room then return limit and room / 2 or room end
  if move < -span * options.int then return -span * options.int end
  return limit and math.max(move, room * (1 - options.int)) or move
end

-- Returns the probe that meets the Wolfe-Powell conditions, if one is found within the budget.
local function lineSearch(options, start, firstStep, try, budget)
  local probe, behind, limit = try(firstStep), start, nil
  for left = budget, -math.huge, -1 do
    local decreases = probe.loss <= start.loss + probe.step * options.rho * start.slope
    local overshot = not decreases or probe.slope > -options.sig * start.slope
    if not overshot and probe.slope > options.sig * start.slope then return probe end
    if left <= 0 then return nil end
    if overshot then
      limit = probe.step
      probe = try(probe.step + stepBack(options, start, probe, behind))
    else
      probe, behind = try(probe.step + stepOn(options, probe, behind, limit)), probe
    end
  end
end

local DEFAULTS = { rho = 0.01, sig = 0.5, int = 0.1, ext = 3, maxIter = 20, ratio = 100 }

---@type optim.Method
local function cg(objective, x, config)
  local options = {}
  for name, default in pairs(DEFAULTS) do
    options[name] = config and config[name] or default
  end
  local maxEval = math.abs(config and config.maxEval or options.maxIter * 1.25)

  local loss, latest = method.evaluate(objective, x)
  local gradient, origin, direction = latest:clone(), x:clone(), latest * -1
  local losses, evaluations = { loss }, 1
  local function try(step)
    local value
    value, latest = method.evaluate(objective, x:add(origin, step, direction))
    evaluations = evaluations + 1
    return { step = step, loss = value, slope = latest:dot(direction) }
  end
  local function downhill()
    return -direction:mul(gradient, -1):dot(direction)
  end

  local slope, failedBefore = downhill(), false
  local step = 1 / (1 - slope)
  while evaluations < maxEval do
    local start = { step = 0, loss = losses[#losses], slope = slope }
    local found =
      lineSearch(options, start, step, try, math.min(options.maxIter, maxEval - evaluations - 1))
    if found then
      losses[#losses + 1] = found.loss
      origin:copy(x)
      direction
        :mul((latest:dot(latest) - latest:dot(gradient)) / gradient:dot(gradient))
        :add(-1, latest)
      slope = gradient:copy(latest):dot(direction)
      if slope > 0 then slope = downhill() end
      step = found.step * math.min(options.ratio, start.slope / (slope - 1e-320))
    else
      x:copy(origin)
      if failedBefore then break end
      slope = downhill()
      step = 1 / (1 - slope)
    end
    failedBefore = not found
  end
  return x, losses, evaluations
end

return { cg = cg }
