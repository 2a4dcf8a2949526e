-- Small steps that share a launch, and the kernels that a script does not pay for.

local test, check = ...
local counting = dofile(check.root .. '/tests/engine/support/counting.lua')
require 'clnn'

local counted = counting.counted

local function random(...)
  return torch.FloatTensor(...):uniform(-1, 1)
end

local function expectClose(got, expected, what)
  local difference = (got:double() - expected:double()):abs():max()
  local allowed = 1e-4 * math.max(1, expected:double():abs():max())
  assert(difference <= allowed, ('%s differs by %g'):format(what, difference))
end

local function needsCpu()
  if not counting.onCpu then check.skip('only the CPU family has such stages') end
end

test('small products of any shape and strides agree with the host', function()
  torch.manualSeed(1)
  local function matrix(rows, columns)
    local turned, step = torch.uniform() < 0.5, torch.uniform() < 0.2 and 2 or 1
    if turned then
      rows, columns = columns, rows
    end
    local function cut(base)
      local view = base:narrow(2, 2, columns):select(3, 1)
      return turned and view:t() or view
    end
    local base = random(rows, columns + 3, step)
    return cut(base), cut(base:cl())
  end
  for trial = 1, 150 do
    local m, n = trial % 3 == 0 and 1 or torch.random(70), torch.random(200)
    local k, beta = torch.random(trial % 5 == 0 and 8 or 600), torch.random(0, 2) / 2
    local a, deviceA = matrix(m, k)
    local b, deviceB = matrix(k, n)
    local c, deviceC = matrix(m, n)
    -- The third use of a factor packs it.
    for _ = 1, 4 do
      c:addmm(beta, c, 0.3, a, b)
      deviceC:addmm(beta, deviceC, 0.3, deviceA, deviceB)
    end
    expectClose(deviceC, c, ('%d x %d x %d'):format(m, n, k))
  end
end)

test('products of a vector agree with the host, alone and in batches', function()
  for _, sizes in ipairs { { 1, 4500, 301 }, { 1, 7, 20000 }, { 5, 33, 17 }, { 40, 100, 300 } } do
    local matrices, vectors = random(unpack(sizes)), random(sizes[1], sizes[3], 1)
    local turned = matrices:transpose(2, 3):contiguous():cl():transpose(2, 3)
    for _, factor in ipairs { matrices:cl(), turned } do
      expectClose(torch.bmm(factor, vectors:cl()), torch.bmm(matrices, vectors), 'a product')
    end
  end
end)

test('the rows of a softmax that share a launch leave each other alone', function()
  local scores = random(128, 19)
  local layer, onDevice = nn.LogSoftMax():cl(), scores:cl()
  local expected = nn.LogSoftMax():float():forward(scores)
  for _ = 1, 30 do
    expectClose(layer:forward(onDevice), expected, 'the softmax')
  end
end)

-- A recurrent network with a classifier, a few steps forwards and one back.
local function unrolled(typeName, batch, width)
  torch.manualSeed(2)
  local function placed(value)
    return value:type(typeName)
  end
  local cell, head = placed(nn.Linear(width, 2 * width)), placed(nn.Linear(width, 19))
  local softmax, criterion = placed(nn.LogSoftMax()), placed(nn.ClassNLLCriterion())
  local state, targets = placed(random(batch, width)), placed(torch.range(1, batch) % 19 + 1)
  local gate = state:clone()
  return function()
    for _ = 1, 4 do
      local sums = cell:updateOutput(state)
      gate:sigmoid(sums:narrow(2, 1, width))
      state:tanh(sums:narrow(2, width + 1, width)):cmul(gate)
    end
    local scores = softmax:updateOutput(head:updateOutput(state))
    criterion.total_weight_tensor:fill(batch)
    local slopes = softmax:updateGradInput(head.output, criterion:updateGradInput(scores, targets))
    return head:updateGradInput(state, slopes)
  end
end

test('the steps of a recurrent network share launches, and keep their bits', function()
  for _, sizes in ipairs { { 1, 20 }, { 37, 130 }, { 50, 128 } } do
    local results, launches = {}, {}
    for i, isOn in ipairs { false, true } do
      local run = unrolled('torch.ClTensor', unpack(sizes))
      cltorch.setPass('chain', isOn)
      run()
      launches[i] = counted('launches', function()
        results[i] = run()
      end)
    end
    assert(results[1]:equal(results[2]), 'the pass changed a result')
    assert(launches[1] >= 12 and launches[2] <= 3, table.concat(launches, ' '))
    local host = unrolled('torch.FloatTensor', unpack(sizes))
    host()
    expectClose(results[2], host(), 'the gradient')
  end
end)

test('element-wise steps and their sum are one launch', function()
  needsCpu()
  for _, count in ipairs { 5, 4096, 300001 } do
    local a, b = random(count), random(count)
    local x, y, out, sum = a:cl(), b:cl(), torch.ClTensor(count), nil
    local launches = counted('launches', function()
      sum = out:add(x, -1, y):cmul(out):sum()
    end)
    check.equal(launches, 1)
    expectClose(torch.Tensor { sum / (a - b):pow(2):sum() }, torch.ones(1), 'the sum')
  end
end)

test('a mean is right when its sum leaves the range of floats', function()
  local x = torch.ClTensor(1000):fill(3e38)
  check.close(x:mean(1)[1] / 3e38, 1)
  check.close(x:sum() / 3e41, 1)
  check.close(x:fill(1e-30):norm() / 1e-30, math.sqrt(1000))
end)

test('tiny steps in ever new combinations compile little', function()
  local code = [[
    torch.manualSeed(1)
    local x, noise = torch.ClTensor(3, 32, 32):fill(0.5), torch.ClTensor(3, 32, 32):fill(0.01)
    x:add(1):mean()
    local steps = {
      function() x:mul(0.9) end,
      function() x:add(0.1) end,
      function() x:add(noise) end,
      function() x:clamp(0, 1) end,
      function() x:neg():add(1) end,
      function() x:abs():sqrt() end,
    }
    local before = cltorch.getStats().compiles
    for _ = 1, 500 do
      for _, step in ipairs(steps) do
        if torch.uniform() < 0.5 then step() end
      end
      x:mean()
    end
    cltorch.synchronize()
    io.write(cltorch.getStats().compiles - before)
  ]]
  check.withFolder(function(folder)
    local output = check.script(code, 'CLTORCH_CACHE_DIR=' .. check.quote(folder))
    assert(tonumber(output) <= (counting.onCpu and 0 or 6), output)
  end)
end)

test('a script may end while a kernel compiles in the background', function()
  local code = [[
    local x = torch.ClTensor(100):fill(1)
    for _ = 1, 2 do x:mul(2):cos():add(1):sum() end
    io.write('done')
    os.exit(3)
  ]]
  check.withFolder(function(folder)
    local variables = 'CLTORCH_KERNELS=gpu CLTORCH_CACHE_DIR=' .. check.quote(folder)
    check.equal({ check.script(code, variables) }, { 'done', 3 })
  end)
end)
