local test, check = ...

require('optim')

local BOTTOM = { 1, -2, 3 }

-- Half of (x - BOTTOM) squared, weighted by 1, 2 and 4.
local function bowl(x)
  local offset = x - x.new(BOTTOM)
  local gradient = torch.cmul(offset, x.new({ 1, 2, 4 }))
  return offset:dot(gradient) / 2, gradient
end

local function rosenbrock(x)
  local across, along = x[2] - x[1] ^ 2, 1 - x[1]
  return 100 * across ^ 2 + along ^ 2, x.new({ -400 * across * x[1] - 2 * along, 200 * across })
end

local function run(name, config, calls, x)
  local state = {}
  for _ = 1, calls do
    x = optim[name](bowl, x, config, state)
  end
  return x
end

-- A row is {method, configuration, calls to reach the bottom, the point after one call from 0}.
local ROWS = {
  { 'sgd', { learningRate = 0.1 }, 100, { 0.1, -0.4, 1.2 } },
  {
    'sgd',
    { learningRate = 0.1, momentum = 0.5, dampening = 0, nesterov = true },
    100,
    { 0.15, -0.6, 1.8 },
  },
  { 'nag', { learningRate = 0.1, momentum = 0.5 }, 100, { 0.1, -0.4, 1.2 } },
  { 'asgd', { eta0 = 0.1, lambda = 0 }, 100, { 0.1, -0.4, 1.2 } },
  { 'rmsprop', { learningRate = 0.01, alpha = 0.75 }, 500, { 0.02, -0.02, 0.02 } },
  { 'adam', { learningRate = 0.1 }, 300, { 0.1, -0.1, 0.1 } },
  { 'adamax', { learningRate = 0.2 }, 300, { 0.2, -0.2, 0.2 } },
  { 'adagrad', { learningRate = 1 }, 200, { 1, -1, 1 } },
  { 'adadelta', { rho = 0, eps = 1e-3 }, 1000 },
  { 'rprop', {}, 60, { 0.1, -0.1, 0.1 } },
  { 'lbfgs', {}, 1 },
  { 'lbfgs', { lineSearch = optim.lswolfe }, 1 },
  { 'cg', {}, 1 },
}

for number, row in ipairs(ROWS) do
  local name = ('%s (row %d)'):format(row[1], number)
  test(name .. ' finds the bottom of a bowl', function()
    if row[4] then check.close(run(row[1], row[2], 1, torch.zeros(3)), row[4]) end
    check.close(
      run(row[1], row[2], row[3], torch.zeros(3)),
      BOTTOM,
      row[1] == 'adadelta' and 0.3 or 0.02
    )
  end)
  test(name .. ' is the same on the device', function()
    check.close(
      run(row[1], row[2], 3, torch.zeros(3):cl()),
      run(row[1], row[2], 3, torch.zeros(3)),
      2e-3
    )
  end)
end

test('weight decay and rate decay', function()
  local function flat(x)
    return 0, x:clone():zero()
  end
  local x, config =
    torch.Tensor({ 8 }), { learningRate = 1, weightDecay = 0.5, learningRateDecay = 1 }
  check.equal(optim.sgd(flat, x, config), { 4 })
  check.equal(optim.sgd(flat, x, config), { 3 })
end)

test('adamax leaves a parameter without gradient alone', function()
  local function flat(x)
    return 0, x:clone():zero()
  end
  check.equal(optim.adamax(flat, torch.ClTensor({ 8 })), { 8 })
end)

for name, config in pairs({
  cg = { maxEval = 300 },
  lbfgs = { maxIter = 200, lineSearch = optim.lswolfe },
  cmaes = { sigma = 0.5, maxEval = 3000 },
}) do
  test(name .. " follows Rosenbrock's valley", function()
    torch.manualSeed(1)
    local x, losses = optim[name](rosenbrock, torch.zeros(2), config)
    check.close(x, { 1, 1 }, 1e-3)
    check.close({ losses[1], losses[#losses] }, { 1, 0 })
  end)
end

test("de follows Rosenbrock's valley, and lists every loss", function()
  local config = { maxFEs = 6005, minRegion = -3, maxRegion = 3, scaleFactor = 0.8 }
  local x, losses = optim.de(rosenbrock, torch.zeros(2), config)
  check.close(x, { 1, 1 }, 1e-3)
  check.equal({ losses:size(1), losses:min() }, { 6005, (rosenbrock(x)) })
end)

test('NaN is no option, and as a loss it ends every search', function()
  for name, option in pairs({
    sgd = 'momentum',
    cg = 'maxIter',
    lbfgs = 'maxEval',
    cmaes = 'popsize',
  }) do
    check.raises(option .. ' is NaN', optim[name], bowl, torch.zeros(3), { [option] = 0 / 0 })
  end
  for name, config in pairs({
    cg = { maxIter = 3 },
    lbfgs = { lineSearch = optim.lswolfe },
    cmaes = { maxEval = 50 },
    de = { maxFEs = 50 },
  }) do
    local calls = 0
    optim[name](function(x)
      calls = calls + 1
      assert(calls < 1000, name .. ' does not end')
      return 0 / 0, x * (0 / 0)
    end, torch.zeros(3), config)
  end
end)

test('FistaLS shrinks as the lasso should', function()
  local function shrink(x, L)
    x:copy(torch.abs(x):add(-2 / L):cmax(0):cmul(torch.sign(x)))
  end
  local function penalty(x)
    return 2 * x:norm(1)
  end
  local x =
    optim.FistaLS(bowl, penalty, shrink, torch.zeros(3), { maxiter = 500, errthres = 1e-14 })
  check.close(x, { 0, -1, 2.5 }, 1e-4)
end)

test('polyinterp finds the minimum of a cubic, or of a parabola when a slope is unknown', function()
  check.close(optim.polyinterp(torch.Tensor({ { 0, 0, -3 }, { 2, 2, 9 } })), 1)
  check.close(
    { optim.polyinterp(torch.Tensor({ { 0, 0, -3 }, { 2, 2, 9 } }), 1.5, 4) },
    { 1.5, -1.125 }
  )
  check.close({ optim.polyinterp(torch.Tensor({ { 0, 1, -2 }, { 3, 4, 0 / 0 } })) }, { 1, 0 })
end)

test('checkgrad tells a right gradient from a wrong one', function()
  assert(optim.checkgrad(bowl, torch.zeros(3)) < 1e-6)
  local function doubled(x)
    local loss, gradient = bowl(x)
    return loss, gradient * 2
  end
  check.close(optim.checkgrad(doubled, torch.zeros(3)), 1 / 3)
end)

test('an objective without a fitting gradient is an error', function()
  check.raises('a loss and a gradient', optim.adam, function()
    return 1
  end, torch.zeros(3))
  check.raises('has 2 elements', optim.sgd, function()
    return 1, torch.zeros(2)
  end, torch.zeros(3))
end)
