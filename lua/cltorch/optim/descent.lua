-- Gradient descent, with momentum or averaging.

local method = require('cltorch.optim.method')

local buffer = method.buffer

---@type table<string, optim.Method>
local methods = {}

local function perParameter(config, state, direction)
  if not config.learningRates then return direction end
  return buffer(state, 'deltaParameters', direction):copy(config.learningRates):cmul(direction)
end

methods.sgd = method.stepping(function(x, gradient, config, state)
  local momentum = config.momentum or 0
  local dampening = config.dampening or momentum
  if config.nesterov and (momentum <= 0 or dampening ~= 0) then
    error('Nesterov momentum requires a momentum and zero dampening', 3)
  end
  if config.weightDecays and (config.weightDecay or 0) == 0 then
    gradient:add(buffer(state, 'decayParameters', x):copy(config.weightDecays):cmul(x))
  end

  local direction = gradient
  if momentum ~= 0 then
    if state.dfdx then
      state.dfdx:mul(momentum):add(1 - dampening, gradient)
    else
      state.dfdx = gradient:clone()
    end
    direction = config.nesterov and gradient:add(momentum, state.dfdx) or state.dfdx
  end
  x:add(-method.nextRate(config, state, 'evalCounter'), perParameter(config, state, direction))
end)

-- The gradient is taken at the point that momentum alone leads to.
function methods.nag(objective, x, config, state)
  config = config or {}
  state = state or config
  local momentum = config.momentum or 0.9
  if momentum <= 0 then error('Momentum must be positive for Nesterov Accelerated Gradient', 2) end
  if state.dfdx then x:add(momentum, state.dfdx) end

  local loss, gradient = method.evaluate(objective, x)
  if (config.weightDecay or 0) ~= 0 then gradient:add(config.weightDecay, x) end
  local rate = method.nextRate(config, state, 'evalCounter')
  local direction = perParameter(config, state, gradient)
  buffer(state, 'dfdx', gradient):mul(momentum):add(-rate, direction)
  return x:add(-rate, direction), { loss }
end

-- Returns the average of the points as a third result.
function methods.asgd(objective, x, config, state)
  config = config or {}
  state = state or config
  config.eta0, config.lambda = config.eta0 or 1e-4, config.lambda or 1e-4
  config.alpha, config.t0 = config.alpha or 0.75, config.t0 or 1e6
  local rate, weight = state.eta_t or config.eta0, state.mu_t or 1

  local loss, gradient = method.evaluate(objective, x)
  x:mul(1 - config.lambda * rate):add(-rate, gradient)
  local average = buffer(state, 'ax', x):mul(1 - weight):add(weight, x)

  state.t = (state.t or 0) + 1
  state.eta_t = config.eta0 / (1 + config.lambda * config.eta0 * state.t) ^ config.alpha
  state.mu_t = 1 / math.max(1, state.t - config.t0)
  return x, { loss }, average
end

return methods
