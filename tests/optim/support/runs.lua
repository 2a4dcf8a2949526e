-- Runs of optim, by name. recorded.t7 is a table of what each returned on Torch7.

require('optim')

local function valley(x)
  local loss, gradient = 0, torch.zeros(3)
  for i = 1, 2 do
    local across, along = x[i + 1] - x[i] ^ 2, 1 - x[i]
    loss = loss + 100 * across ^ 2 + along ^ 2
    gradient[i] = gradient[i] - 400 * across * x[i] - 2 * along
    gradient[i + 1] = 200 * across
  end
  return loss, gradient
end

-- A row is a method, then its configuration.
local ROWS = {
  { 'sgd', momentum = 0.9, weightDecay = 0.1, learningRateDecay = 0.1 },
  { 'asgd', t0 = 0 },
  { 'nag', learningRate = 1e-4 },
  { 'adam', learningRateDecay = 0.1 },
  { 'adamax' },
  { 'adagrad' },
  { 'adadelta' },
  { 'rmsprop', initialMean = 1 },
  { 'rprop', stepsize = 0.3, niter = 4, stepsizemin = 0.05 },
  { 'cg' },
  { 'cg', maxIter = 3 },
  { 'cg', maxIter = 2, maxEval = 30 },
  { 'lbfgs', nCorrection = 2, maxIter = 6, learningRate = 0.3 },
  { 'lbfgs', maxIter = 4, lineSearch = optim.lswolfe },
  { 'lbfgs', tolFun = 1e9 },
  { 'de', popsize = 5, maxFEs = 40, scaleFactor = 0.5, crossoverRate = 0.7 },
}

-- Only the presence of these counts.
local UNSET = { 'df3', 'tmp1', 'ro', 'al', 'dir_bufs', 'stp_bufs' }

local runs = {}

for number, row in ipairs(ROWS) do
  runs[('%s (row %d)'):format(row[1], number)] = function()
    local x, state, results = torch.Tensor({ 0.7, 1.3, 0.2 }), {}, {}
    for call = 1, 3 do
      results[call] = { optim[row[1]](valley, x, row, state) }
    end
    for _, field in ipairs(UNSET) do
      state[field] = state[field] and true
    end
    return { results, state }
  end
end

for name, params in pairs({
  ISTA = { maxiter = 5, L = 100 },
  FISTA = { maxiter = 5, L = 100, doFistaUpdate = true, maxline = 2 },
}) do
  runs[name] = function()
    local function penalty(x)
      return x:norm(1)
    end
    local function shrink(x, L)
      x:copy(torch.abs(x):add(-1 / L):cmax(0):cmul(torch.sign(x)))
    end
    return { { optim.FistaLS(valley, penalty, shrink, torch.ones(3), params) }, params }
  end
end

return runs
