-- Methods that keep a step size for each parameter. On the device, a step is one fused launch.

local method = require('cltorch.optim.method')

local buffer = method.buffer

---@type table<string, optim.Method>
local methods = {}

local function blend(average, keep, value)
  return average:mul(keep):add(1 - keep, value)
end

local function blendSquare(average, keep, value)
  return average:mul(keep):addcmul(1 - keep, value, value)
end

methods.rmsprop = method.stepping(function(x, gradient, config, state)
  local square = buffer(state, 'm', gradient, config.initialMean)
  blendSquare(square, config.alpha or 0.99, gradient)
  local spread = buffer(state, 'tmp', gradient):sqrt(square):add(config.epsilon or 1e-8)
  x:addcdiv(-(config.learningRate or 1e-2), gradient, spread)
end)

methods.adam = method.stepping(function(x, gradient, config, state)
  local beta1, beta2 = config.beta1 or 0.9, config.beta2 or 0.999
  local rate = method.nextRate(config, state, 't')
  local mean = blend(buffer(state, 'm', gradient), beta1, gradient)
  local square = blendSquare(buffer(state, 'v', gradient), beta2, gradient)
  local spread = buffer(state, 'denom', gradient):sqrt(square):add(config.epsilon or 1e-8)
  x:addcdiv(-rate * math.sqrt(1 - beta2 ^ state.t) / (1 - beta1 ^ state.t), mean, spread)
end)

-- Devices may flush smaller numbers to zero, and a zero gradient would then give 0 / 0.
local SMALLEST_NORMAL_FLOAT = 2 ^ -126

methods.adamax = method.stepping(function(x, gradient, config, state)
  local beta1 = config.beta1 or 0.9
  state.t = (state.t or 0) + 1
  local mean = blend(buffer(state, 'm', gradient), beta1, gradient)
  local size = buffer(state, 'tmp', gradient):abs(gradient)
  size:add(config.epsilon or SMALLEST_NORMAL_FLOAT)
  local peak = buffer(state, 'u', gradient):mul(config.beta2 or 0.999):cmax(size)
  x:addcdiv(-(config.learningRate or 0.002) / (1 - beta1 ^ state.t), mean, peak)
end)

methods.adagrad = method.stepping(function(x, gradient, config, state)
  local total = buffer(state, 'paramVariance', gradient):addcmul(1, gradient, gradient)
  local spread = buffer(state, 'paramStd', gradient):sqrt(total):add(1e-10)
  x:addcdiv(-method.nextRate(config, state, 'evalCounter'), gradient, spread)
end)

methods.adadelta = method.stepping(function(x, gradient, config, state)
  local keep, epsilon = config.rho or 0.9, config.eps or 1e-6
  local square = blendSquare(buffer(state, 'paramVariance', gradient), keep, gradient)
  local spread = buffer(state, 'paramStd', gradient):add(square, epsilon):sqrt()
  local moved = buffer(state, 'accDelta', gradient)
  local delta =
    buffer(state, 'delta', gradient):add(moved, epsilon):sqrt():cdiv(spread):cmul(gradient)
  x:add(-1, delta)
  blendSquare(moved, keep, delta)
  state.evalCounter = (state.evalCounter or 0) + 1
end)

local function rpropStep(x, gradient, config, state)
  local steps = buffer(state, 'stepsizes', gradient, config.stepsize or 0.1)
  local previous = buffer(state, 'delta', gradient)
  local agreement = buffer(state, 'sign', gradient):cmul(gradient, previous):sign()
  local flipped = buffer(state, 'nsign', gradient):lt(agreement, 0)
  local factor = agreement:cmax(0):mul((config.etaplus or 1.2) - 1):add(1)
  factor:add((config.etaminus or 0.5) - 1, flipped)
  steps:cmul(factor):clamp(config.stepsizemin or 1e-6, config.stepsizemax or 50)
  -- A parameter whose gradient changed sign rests for one step.
  previous:copy(gradient):addcmul(-1, flipped, gradient)
  x:addcmul(-1, factor:sign(previous), steps)
end

function methods.rprop(objective, x, config, state)
  config = config or {}
  state = state or config
  local losses = {}
  for i = 1, config.niter or 1 do
    local loss, gradient = method.evaluate(objective, x)
    rpropStep(x, gradient, config, state)
    losses[i] = loss
  end
  return x, losses
end

return methods
