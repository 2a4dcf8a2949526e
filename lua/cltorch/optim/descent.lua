-- Gradient descent, with momentum or averaging.

local method = require('cltorch.optim.method')

local buffer = method.buffer

---@type table<string, optim.Method>
local methods = {}

local function perParameter(options, state, direction)
  if not options.learningRates then return direction end
  return buffer(state, 'deltaParameters', direction):copy(options.learningRates):cmul(direction)
end

local SGD = {
  learningRate = 1e-3,
  learningRateDecay = 0,
  learningRates = false,
  weightDecays = false,
  momentum = 0,
  dampening = false,
  nesterov = false,
}

local function checkNesterov(_, options)
  if options.nesterov and (options.momentum <= 0 or options.dampening ~= 0) then
    error('Nesterov momentum requires a momentum and zero dampening', 3)
  end
end

methods.sgd = method.stepping(SGD, 'evalCounter', function(x, gradient, options, state)
  if options.weightDecays and options.weightDecay == 0 then
    gradient:add(buffer(state, 'decayParameters', x):copy(options.weightDecays):cmul(x))
  end

  local direction, momentum = gradient, options.momentum
  if momentum ~= 0 then
    if state.dfdx then
      state.dfdx:mul(momentum):add(1 - (options.dampening or momentum), gradient)
    else
      state.dfdx = gradient:clone()
    end
    direction = options.nesterov and gradient:add(momentum, state.dfdx) or state.dfdx
  end
  x:add(-method.rate(options, state.evalCounter), perParameter(options, state, direction))
end, checkNesterov)

local NAG = { learningRate = 1e-3, learningRateDecay = 0, learningRates = false, momentum = 0.9 }

-- The gradient is taken at the point that momentum alone leads to.
local function lookAhead(x, options, state)
  if options.momentum <= 0 then
    error('Momentum must be positive for Nesterov Accelerated Gradient', 3)
  end
  if state.dfdx then x:add(options.momentum, state.dfdx) end
end

methods.nag = method.stepping(NAG, 'evalCounter', function(x, gradient, options, state)
  local rate = method.rate(options, state.evalCounter)
  local direction = perParameter(options, state, gradient)
  buffer(state, 'dfdx', gradient):mul(options.momentum):add(-rate, direction)
  x:add(-rate, direction)
end, lookAhead)

local ASGD = { eta0 = 1e-4, lambda = 1e-4, alpha = 0.75, t0 = 1e6 }

-- Returns the average of the points as a third result.
function methods.asgd(objective, x, config, state)
  config = config or {}
  state = state or config
  for name, value in pairs(method.options(config, ASGD)) do
    config[name] = value
  end
  state.eta_t, state.mu_t, state.t = state.eta_t or config.eta0, state.mu_t or 1, state.t or 0

  local loss, gradient = method.evaluate(objective, x)
  x:mul(1 - config.lambda * state.eta_t):add(-state.eta_t, gradient)
  local average, move = buffer(state, 'ax', x), buffer(state, 'tmp', x)
  if state.mu_t == 1 then
    average:copy(x)
  else
    average:add(move:add(x, -1, average):mul(state.mu_t))
  end

  state.t = state.t + 1
  state.eta_t = config.eta0 / (1 + config.lambda * config.eta0 * state.t) ^ config.alpha
  state.mu_t = 1 / math.max(1, state.t - config.t0)
  return x, { loss }, average
end

return methods
