-- Conjugate gradients: Polak-Ribiere directions, and Rasmussen's line search.
--
-- A probe has the `step` along the direction, and the `loss` and `slope` there. Its `span` is the
-- offset to the probe `behind` it.

local method = require('cltorch.optim.method')

local MOST_STEPS_OVER_BUDGET = 100

local function isFinite(number)
  return number - number == 0
end

-- The cubic through two probes, measured from the first. Returns two coefficients, and the root of
-- the discriminant of its derivative.
local function cubic(probe, behind)
  local span = probe.span
  local a = 6 * (probe.loss - behind.loss) / span + 3 * (probe.slope + behind.slope)
  local b = 3 * (behind.loss - probe.loss) - span * (behind.slope + 2 * probe.slope)
  return a, b, math.sqrt(b * b - a * probe.slope * span * span)
end

local function stepBack(options, start, probe, behind)
  local span, a, b, root = probe.span, cubic(probe, behind)
  local move = (root - b) / a
  if probe.loss > start.loss then
    move = span
      - 0.5 * behind.slope * span * span / (behind.slope * span + probe.loss - behind.loss)
  end
  if not isFinite(move) then move = span / 2 end
  return math.max(math.min(move, options.int * span), (1 - options.int) * span)
end

local function stepOn(options, probe, behind, limit)
  local span, _, b, root = probe.span, cubic(probe, behind)
  local move = -probe.slope * span * span / (b + root)
  local room = limit and limit - probe.step or probe.step * (options.ext - 1)
  if not isFinite(move) or move < 0 or move > room then return limit and room / 2 or room end
  if move < -span * options.int then return -span * options.int end
  return limit and math.max(move, room * (1 - options.int)) or move
end

-- Returns the probe that meets the Wolfe-Powell conditions, if one is found within the budget.
-- `advance` moves by an offset, and returns the loss and the slope there.
local function lineSearch(options, start, firstStep, advance, budget)
  local function from(probe, move)
    local loss, slope = advance(move)
    return { step = probe.step + move, span = probe.span - move, loss = loss, slope = slope }
  end
  local probe, behind, limit = from(start, firstStep), start, nil
  -- As in Torch7, a budget with a fraction does not stop a search that is still stepping on.
  for left = budget, math.min(budget, 0) - MOST_STEPS_OVER_BUDGET, -1 do
    local overshot = probe.loss > start.loss + probe.step * options.rho * start.slope
      or probe.slope > -options.sig * start.slope
    if not overshot and probe.slope > options.sig * start.slope then return probe end
    if left == 0 or (overshot and left < 0) then return nil end
    if overshot then
      limit = probe.step
      probe = from(probe, stepBack(options, start, probe, behind))
    else
      local move = stepOn(options, probe, behind, limit)
      behind, probe.span = probe, 0
      probe = from(behind, move)
    end
  end
end

local DEFAULTS =
  { rho = 0.01, sig = 0.5, int = 0.1, ext = 3, maxIter = 20, maxEval = false, ratio = 100 }

---Also returns the number of evaluations.
---@type optim.Method
local function cg(objective, x, config, state)
  local options = method.options(config, DEFAULTS)
  local maxEval = options.maxEval or options.maxIter * 1.25
  state = state or config or {}
  for _, name in ipairs { 'x0', 's', 'df0', 'df1', 'df2', 'df3' } do
    method.buffer(state, name, x):resizeAs(x)
  end
  local direction, gradient, latest = state.s, state.df1, state.df2

  local losses, evaluations = {}, 0
  local function evaluate()
    local loss, slopes = method.evaluate(objective, x)
    evaluations = evaluations + 1
    return loss, latest:copy(slopes)
  end
  local function advance(move)
    x:add(move, direction)
    return evaluate(), latest:dot(direction)
  end
  local function downhill()
    return -direction:mul(gradient, -1):dot(direction)
  end

  losses[1] = evaluate()
  gradient:copy(latest)
  local slope = downhill()
  local step = 1 / (1 - slope)
  while evaluations < math.abs(maxEval) do
    state.x0:copy(x)
    state.df0:copy(gradient)
    local start = { step = 0, span = 0, loss = losses[#losses], slope = slope }
    local budget = math.min(options.maxIter, maxEval - evaluations - 1)
    local found = lineSearch(options, start, step, advance, budget)
    -- Rasmussen's method tries once more, straight downhill. Torch7's never does.
    if not found then
      x:copy(state.x0)
      break
    end
    losses[#losses + 1] = found.loss
    local share = (latest:dot(latest) - latest:dot(gradient)) / gradient:dot(gradient)
    direction:mul(share):add(-1, latest)
    slope = gradient:copy(latest):dot(direction)
    latest:copy(state.df0)
    if slope > 0 then slope = downhill() end
    step = found.step * math.min(options.ratio, start.slope / (slope - 1e-320))
  end
  return x, losses, evaluations
end

return { cg = cg }
