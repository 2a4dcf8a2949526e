-- Limited-memory BFGS. It decides on the host, so on the device each dot product waits.

local method = require('cltorch.optim.method')

-- Adds the last step, and the change of gradient over it, to the history if they show curvature.
local function remember(state, gradient, limit)
  local change, step = gradient - state.g_old, state.d * state.t
  local curvature = change:dot(step)
  if curvature <= 1e-10 then return end
  table.insert(state.history, { step = step, change = change, curvature = curvature })
  if #state.history > limit then table.remove(state.history, 1) end
  state.Hdiag = curvature / change:dot(change)
end

-- The two-loop recursion.
local function descentDirection(state, gradient)
  local direction, history, shares = state.d:mul(gradient, -1), state.history, {}
  for i = #history, 1, -1 do
    shares[i] = history[i].step:dot(direction) / history[i].curvature
    direction:add(-shares[i], history[i].change)
  end
  direction:mul(state.Hdiag)
  for i, pair in ipairs(history) do
    direction:add(shares[i] - pair.change:dot(direction) / pair.curvature, pair.step)
  end
  return direction
end

-- Chooses `state.d` and `state.t`, the direction and the length of the next step.
local function plan(config, state, gradient)
  state.nIter = (state.nIter or 0) + 1
  local length = config.learningRate or 1
  if state.history then
    remember(state, gradient, config.nCorrection or 100)
  else
    state.history, state.Hdiag, state.d, state.g_old = {}, 1, gradient.new(), gradient:clone()
    length = length * math.min(1, 1 / gradient:norm(1))
  end
  state.t = length
  state.g_old:copy(gradient)
  return descentDirection(state, gradient)
end

---@type optim.Method
local function lbfgs(objective, x, config, state)
  config = config or {}
  state = state or config
  local maxIter = tonumber(config.maxIter) or 20
  local maxEval = tonumber(config.maxEval) or maxIter * 1.25
  local tolFun, tolX = config.tolFun or 1e-5, config.tolX or 1e-9
  local loss, gradient = method.evaluate(objective, x)
  local losses, evaluations, reason = { loss }, 1, nil

  for iteration = 1, gradient:norm(1) > tolFun and maxIter or 0 do
    local direction, before = plan(config, state, gradient), loss
    local slope, used = gradient:dot(direction), 1
    if slope > -tolX then break end
    if config.lineSearch then
      loss, gradient, x, state.t, used = config.lineSearch(
        objective,
        x,
        state.t,
        direction,
        loss,
        gradient,
        slope,
        config.lineSearchOptions
      )
    else
      x:add(state.t, direction)
      -- The next call evaluates this point, perhaps on another batch.
      if iteration == maxIter then break end
      loss, gradient = method.evaluate(objective, x)
    end
    losses[#losses + 1], evaluations = loss, evaluations + used

    reason = evaluations >= maxEval and 'reached the limit on evaluations'
      or gradient:norm(1) <= tolFun and 'the gradient is below tolFun'
      or direction:norm(1) * math.abs(state.t) <= tolX and 'the step is below tolX'
      or math.abs(loss - before) < tolX and 'the change of loss is below tolX'
    if reason then break end
  end
  if config.verbose then print('<optim.lbfgs> ' .. (reason or 'done')) end
  state.funcEval = (state.funcEval or 0) + evaluations
  return x, losses, evaluations
end

return { lbfgs = lbfgs }
