-- Limited-memory BFGS. It decides on the host, so on the device each dot product waits.

local method = require('cltorch.optim.method')

-- The state has Torch7's fields. `old_dirs` lists the last steps, and `old_stps` the changes of
-- gradient over them, with the inverses of their products in `ro`. `stp_bufs` and `dir_bufs` hold
-- spare vectors, which are made as the history grows.

local function prepare(state, limit)
  for _, name in ipairs { 'old_dirs', 'old_stps', 'dir_bufs', 'stp_bufs' } do
    state[name] = state[name] or {}
  end
  for i, pair in ipairs(state.history or {}) do -- the history of version 0.1
    state.old_dirs[i], state.old_stps[i] = pair.step, pair.change
  end
  state.history = nil

  -- A script may have edited the history, or converted the state's tensors.
  local count = math.max(limit, #state.old_dirs) + 1
  state.ro, state.al = torch.DoubleTensor(count):zero(), torch.DoubleTensor(count):zero()
  for i, step in ipairs(state.old_dirs) do
    state.ro[i] = 1 / step:dot(state.old_stps[i])
  end
end

-- Adds the last step, and the change of gradient over it, to the history if they show curvature.
local function remember(state, gradient, limit)
  local steps, changes = state.old_dirs, state.old_stps
  local change = (table.remove(state.dir_bufs) or gradient.new()):add(gradient, -1, state.g_old)
  local step = (table.remove(state.stp_bufs) or gradient.new()):mul(state.d, state.t)
  local curvature = change:dot(step)
  if curvature > 1e-10 then
    local count = #steps + 1
    steps[count], changes[count], state.ro[count] = step, change, 1 / curvature
    state.Hdiag = curvature / change:dot(change)
    if count <= limit then return end
    step, change = table.remove(steps, 1), table.remove(changes, 1)
    for i = 2, count do
      state.ro[i - 1] = state.ro[i]
    end
  end
  table.insert(state.dir_bufs, change)
  table.insert(state.stp_bufs, step)
end

-- The two-loop recursion.
local function descentDirection(state, gradient)
  local steps, changes, shares = state.old_dirs, state.old_stps, state.al
  local rest = state.tmp1:mul(gradient, -1)
  for i = #steps, 1, -1 do
    shares[i] = steps[i]:dot(rest) * state.ro[i]
    rest:add(-shares[i], changes[i])
  end
  local direction = state.d:mul(rest, state.Hdiag)
  for i, step in ipairs(steps) do
    direction:add(shares[i] - changes[i]:dot(direction) * state.ro[i], step)
  end
  return direction
end

-- Returns the direction and the length of the next step.
local function plan(options, state, gradient)
  state.nIter = state.nIter + 1
  local length = options.learningRate
  if state.nIter > 1 and state.t then
    remember(state, gradient, options.nCorrection)
  else
    state.old_dirs, state.old_stps, state.Hdiag, state.d = {}, {}, 1, gradient.new()
    length = length * math.min(1, 1 / gradient:norm(1))
  end
  method.buffer(state, 'g_old', gradient):copy(gradient)
  return descentDirection(state, gradient), length
end

local DEFAULTS = {
  maxIter = 20,
  maxEval = false,
  tolFun = 1e-5,
  tolX = 1e-9,
  nCorrection = 100,
  learningRate = 1,
  lineSearch = false,
  lineSearchOptions = false,
  verbose = false,
}

---Also returns the number of evaluations, unless `x` was optimal already.
---@type optim.Method
local function lbfgs(objective, x, config, state)
  local options = method.options(config, DEFAULTS)
  local maxIter = tonumber(options.maxIter) or DEFAULTS.maxIter
  local maxEval = tonumber(options.maxEval) or maxIter * 1.25
  local tolFun, tolX, search = options.tolFun, options.tolX, options.lineSearch
  state = state or config or {}
  state.funcEval, state.nIter = state.funcEval or 0, state.nIter or 0

  local loss, gradient = method.evaluate(objective, x)
  local losses, evaluations, reason = { loss }, 1, nil
  state.funcEval = state.funcEval + 1
  method.buffer(state, 'tmp1', gradient)
  if gradient:norm(1) <= tolFun then return x, losses end
  prepare(state, options.nCorrection)

  for iteration = 1, math.ceil(maxIter) do
    local direction, length = plan(options, state, gradient)
    local slope, used = gradient:dot(direction), 1
    state.f_old = loss
    if slope > -tolX then break end
    if type(search) == 'function' then
      local settings = options.lineSearchOptions or nil
      loss, gradient, x, state.t, used =
        search(objective, x, length, direction, loss, gradient, slope, settings)
    else
      state.t = length
      x:add(length, direction)
      -- The next call evaluates this point, perhaps on another batch.
      if iteration == maxIter then break end
      loss, gradient = method.evaluate(objective, x)
    end
    losses[#losses + 1], evaluations, state.funcEval =
      loss, evaluations + used, state.funcEval + used

    reason = evaluations >= maxEval and 'reached the limit on evaluations'
      or gradient:norm(1) <= tolFun and 'the gradient is below tolFun'
      or direction:norm(1) * math.abs(state.t) <= tolX and 'the step is below tolX'
      or math.abs(loss - state.f_old) < tolX and 'the change of loss is below tolX'
    if reason then break end
  end
  if options.verbose then print('<optim.lbfgs> ' .. (reason or 'done')) end
  return x, losses, evaluations
end

return { lbfgs = lbfgs }
