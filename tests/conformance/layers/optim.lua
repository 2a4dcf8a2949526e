-- optim.

local tools = ...
local newPerceptron = tools.newPerceptron
local uniform = tools.uniform
local sample = tools.sample
local case = tools.case

-- A smooth convex bowl, and a start from which every coordinate is 1 to 2 away from its bottom.
local function bowl(t, s)
  local start, curvature = t.rand(s.i), t.positive(s.i)
  local bottom = uniform(t, { s.i }, 1, 2):cmul(sample(t, s, 'i :signs')):add(start)
  return start,
    function(x)
      local offset = x:clone():add(-1, bottom)
      local slope = offset:clone():cmul(curvature)
      local cube = offset:clone():cmul(offset):cmul(offset)
      return offset:dot(slope) / 2 + offset:dot(cube) / 16, slope:add(0.25, cube)
    end
end

-- A row is {method, variant, configuration}; the configuration may be a function(t, s).
-- Returns the final point and the losses that each call reported.
local function optimisers(rows)
  for _, row in ipairs(rows) do
    case(row[1] .. ' ' .. row[2], function(t, s)
      require 'optim'
      local method = assert(optim[row[1]], 'optim.' .. row[1] .. ' is missing')
      local x, objective = bowl(t, s)
      local config, state, losses = {}, row.ownState and {} or nil, {}
      for key, value in pairs(type(row[3]) == 'function' and row[3](t, s) or row[3]) do
        config[key] = value
      end
      for call = 1, row.calls or 6 do
        losses[call] = select(2, method(objective, x, config, state))
      end
      return x, losses
    end, row.tolerance)
  end
end

optimisers {
  { 'sgd', 'defaults', {} },
  { 'sgd', 'plain', { learningRate = 0.1 } },
  { 'sgd', 'momentum', { learningRate = 0.1, momentum = 0.9 } },
  { 'sgd', 'momentum without dampening', { learningRate = 0.05, momentum = 0.9, dampening = 0 } },
  { 'sgd', 'nesterov', { learningRate = 0.05, momentum = 0.8, dampening = 0, nesterov = true } },
  { 'sgd', 'weightDecay', { learningRate = 0.1, weightDecay = 0.25 } },
  { 'sgd', 'learningRateDecay', { learningRate = 0.2, learningRateDecay = 0.5 } },
  { 'sgd', 'own state', { learningRate = 0.1, momentum = 0.5 }, ownState = true },
  {
    'sgd',
    'per-parameter rates and decays',
    function(t, s)
      return {
        learningRate = 0.05,
        learningRates = t.positive(s.i),
        weightDecays = t.positive(s.i),
      }
    end,
  },
  { 'asgd', '', { eta0 = 0.1, lambda = 0.05, t0 = 2 } },
  { 'nag', 'defaults', {} },
  {
    'nag',
    'tuned',
    { learningRate = 0.05, momentum = 0.7, weightDecay = 0.1, learningRateDecay = 0.1 },
  },
  { 'rmsprop', 'defaults', {} },
  { 'rmsprop', 'tuned', { learningRate = 0.03, alpha = 0.9, epsilon = 0.125, weightDecay = 0.05 } },
  { 'rmsprop', 'initialMean', { learningRate = 0.05, initialMean = 1 } },
  { 'adam', 'defaults', {} },
  { 'adam', 'tuned', { learningRate = 0.1, beta1 = 0.5, beta2 = 0.9, epsilon = 0.125 } },
  { 'adam', 'decays', { learningRate = 0.1, weightDecay = 0.05, learningRateDecay = 0.25 } },
  { 'adam', 'own state', { learningRate = 0.1 }, ownState = true },
  { 'adamax', 'defaults', {} },
  { 'adamax', 'tuned', { learningRate = 0.1, beta1 = 0.5, beta2 = 0.9, weightDecay = 0.05 } },
  { 'adagrad', 'defaults', {} },
  { 'adagrad', 'tuned', { learningRate = 0.2, learningRateDecay = 0.25, weightDecay = 0.05 } },
  { 'adadelta', 'defaults', {} },
  { 'adadelta', 'tuned', { rho = 0.7, eps = 0.01, weightDecay = 0.05 } },
  { 'rprop', 'defaults', {}, calls = 12 },
  {
    'rprop',
    'tuned',
    {
      stepsize = 0.25,
      etaplus = 1.5,
      etaminus = 0.25,
      stepsizemax = 0.5,
      stepsizemin = 0.0625,
      niter = 4,
    },
    calls = 2,
  },
  { 'lbfgs', '', { maxIter = 5, maxEval = 10 }, calls = 1 },
  { 'lbfgs', 'short history', { maxIter = 6, nCorrection = 2, learningRate = 0.5 }, calls = 1 },
  { 'lbfgs', 'resumed', { maxIter = 2, learningRate = 0.5 }, calls = 3 },
  -- The steps overshoot, so the search interpolates; its extrapolation is ill-conditioned.
  {
    'lbfgs',
    'lswolfe',
    function()
      return {
        maxIter = 4,
        maxEval = 20,
        learningRate = 2.5,
        lineSearchOptions = { c2 = 0.99 },
        lineSearch = assert(optim.lswolfe, 'optim.lswolfe is missing'),
      }
    end,
    calls = 1,
  },
  { 'cg', '', { maxIter = 10, maxEval = 8 }, calls = 1, tolerance = 2e-3 },
}

for _, method in ipairs { 'sgd', 'adam' } do
  case(method .. ' trains a classifier', function(t, s)
    require 'optim'
    local net, criterion = newPerceptron(t, s), t.dev(nn.CrossEntropyCriterion())
    local input, target = t.rand(s.h, s.i), sample(t, s, 'h :ids')
    local flat, flatGradients = net:getParameters()
    local function objective()
      flatGradients:zero()
      local loss = criterion:forward(net:forward(input), target)
      net:backward(input, criterion:backward(net.output, target))
      return loss, flatGradients
    end
    -- The large epsilon keeps adam from magnifying rounding errors in tiny gradients.
    local config, losses = { learningRate = 0.05, momentum = 0.5, epsilon = 0.01 }, {}
    for step = 1, 8 do
      losses[step] = select(2, optim[method](objective, flat, config))
    end
    return losses, flat
  end)
end

case('ConfusionMatrix', function(t, s)
  require 'optim'
  local matrix = optim.ConfusionMatrix(s.c)
  matrix:batchAdd(t.distinct(s.o, s.c), sample(t, s, 'o :ids'))
  matrix:add(t.distinct(s.c), t.int(1, s.c))
  matrix:updateValids()
  return matrix.mat, matrix.totalValid, matrix.averageValid
end)
