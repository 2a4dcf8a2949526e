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

local RMSPROP = { learningRate = 1e-2, alpha = 0.99, epsilon = 1e-8, initialMean = 0 }

methods.rmsprop = method.stepping(RMSPROP, nil, function(x, gradient, options, state)
  local square = buffer(state, 'm', gradient, options.initialMean)
  blendSquare(square, options.alpha, gradient)
  local spread = buffer(state, 'tmp', gradient):sqrt(square):add(options.epsilon)
  x:addcdiv(-options.learningRate, gradient, spread)
end)

local ADAM =
  { learningRate = 1e-3, learningRateDecay = 0, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8 }

methods.adam = method.stepping(ADAM, 't', function(x, gradient, options, state)
  local beta1, beta2, steps = options.beta1, options.beta2, state.t + 1
  local mean = blend(buffer(state, 'm', gradient), beta1, gradient)
  local square = blendSquare(buffer(state, 'v', gradient), beta2, gradient)
  local spread = buffer(state, 'denom', gradient):sqrt(square):add(options.epsilon)
  local rate = method.rate(options, state.t)
  x:addcdiv(-rate * math.sqrt(1 - beta2 ^ steps) / (1 - beta1 ^ steps), mean, spread)
end)

-- Devices may flush smaller numbers to zero, and a zero gradient would then give 0 / 0.
local SMALLEST_NORMAL_FLOAT = 2 ^ -126

local ADAMAX = { learningRate = 0.002, beta1 = 0.9, beta2 = 0.999, epsilon = SMALLEST_NORMAL_FLOAT }

methods.adamax = method.stepping(ADAMAX, 't', function(x, gradient, options, state)
  local mean = blend(buffer(state, 'm', gradient), options.beta1, gradient)
  state.max = state.max or gradient.new(2, unpack(gradient:size():totable()))
  local decayed, size = state.max:narrow(1, 1, 1), state.max:narrow(1, 2, 1)
  local peak = buffer(state, 'u', size)
  decayed:copy(peak):mul(options.beta2)
  size:copy(gradient):abs():add(options.epsilon)
  peak:cmax(decayed, size)
  x:addcdiv(-options.learningRate / (1 - options.beta1 ^ (state.t + 1)), mean, peak)
end)

local ADAGRAD = { learningRate = 1e-3, learningRateDecay = 0 }

methods.adagrad = method.stepping(ADAGRAD, 'evalCounter', function(x, gradient, options, state)
  local total = buffer(state, 'paramVariance', gradient):addcmul(1, gradient, gradient)
  local spread = buffer(state, 'paramStd', gradient):sqrt(total):add(1e-10)
  x:addcdiv(-method.rate(options, state.evalCounter), gradient, spread)
end)

local ADADELTA = { rho = 0.9, eps = 1e-6 }

methods.adadelta = method.stepping(ADADELTA, 'evalCounter', function(x, gradient, options, state)
  local keep, epsilon = options.rho, options.eps
  local square = blendSquare(buffer(state, 'paramVariance', gradient), keep, gradient)
  local spread = buffer(state, 'paramStd', gradient):add(square, epsilon):sqrt()
  local moved = buffer(state, 'accDelta', gradient)
  local delta =
    buffer(state, 'delta', gradient):add(moved, epsilon):sqrt():cdiv(spread):cmul(gradient)
  x:add(-1, delta)
  blendSquare(moved, keep, delta)
end)

local RPROP = {
  stepsize = 0.1,
  etaplus = 1.2,
  etaminus = 0.5,
  stepsizemin = 1e-6,
  stepsizemax = 50,
  niter = 1,
}

-- Masks have the gradient's type, so that they can be factors. Torch7 saved them as bytes.
local function mask(state, name, gradient)
  if torch.type(state[name]) ~= torch.type(gradient) then state[name] = nil end
  return buffer(state, name, gradient)
end

local function rpropStep(x, gradient, options, state)
  -- Where the configuration is the state, the sizes replace the option that they start from.
  if not torch.isTensor(state.stepsize) then
    state.stepsize, state.stepsizes = state.stepsizes, nil -- its name in version 0.1
  end
  local steps = buffer(state, 'stepsize', gradient, options.stepsize)
  local previous, sign = buffer(state, 'delta', gradient), buffer(state, 'sign', gradient)
  sign:cmul(gradient, previous)
  local agrees = mask(state, 'psign', gradient):gt(sign, 0)
  local flipped = mask(state, 'nsign', gradient):lt(sign, 0)
  local rested = mask(state, 'zsign', gradient):eq(sign, 0)
  steps:cmul(sign:add(rested, options.etaplus, agrees):add(options.etaminus, flipped))
  mask(state, 'dminmax', gradient):lt(steps, options.stepsizemin)
  steps:cmin(options.stepsizemax):cmax(options.stepsizemin)
  -- A parameter whose gradient changed sign rests for one step.
  previous:copy(gradient:addcmul(-1, flipped, gradient))
  x:addcmul(-1, sign:sign(gradient), steps)
end

function methods.rprop(objective, x, config, state)
  local options, losses = method.options(config, RPROP), {}
  state = state or config or {}
  for i = 1, options.niter do
    local loss, gradient = method.evaluate(objective, x)
    rpropStep(x, gradient, options, state)
    losses[i] = loss
  end
  return x, losses
end

return methods
