-- The host's vector loops and threads, against plain Lua.

local test, check = ...

-- The elements in row-major order, read one by one.
local function elements(x, list)
  list = list or {}
  for i = 1, x:size(1) do
    if x:dim() == 1 then
      list[#list + 1] = x[i]
    else
      elements(x[i], list)
    end
  end
  return list
end

local function expectElements(x, element)
  for i, value in ipairs(elements(x)) do
    if value ~= element(i) then error(('element %d is %s, not %s'):format(i, value, element(i))) end
  end
end

-- Small whole numbers, in memory whose dimensions are shuffled, padded, strided or repeated.
local function scattered(typeName, sizes, mayRepeat)
  local order, strides, stride = torch.randperm(#sizes), {}, torch.random(4) == 1 and 2 or 1
  local isShuffled = torch.random(2) == 1
  for i = #sizes, 1, -1 do
    local dim = isShuffled and order[i] or i
    strides[dim] = mayRepeat and torch.random(6) == 1 and 0 or stride
    stride = stride * (sizes[dim] + (torch.random(3) == 1 and 3 or 0))
  end
  local whole = torch.Tensor(stride + 1):random(0, 9):type(typeName)
  return whole.new(whole:storage(), 2, torch.LongStorage(sizes), torch.LongStorage(strides))
end

local SHAPES = { { 1, 1 }, { 37, 1 }, { 70, 131 }, { 2500, 3 }, { 3, 2500 }, { 5, 66, 7, 17 } }
local TYPES = { 'torch.FloatTensor', 'torch.DoubleTensor', 'torch.ByteTensor', 'torch.LongTensor' }

local function eachCase(name, body)
  test(name, function()
    local threads = torch.getnumthreads()
    torch.setnumthreads(3)
    torch.manualSeed(1)
    for _, typeName in ipairs(TYPES) do
      for _, sizes in ipairs(SHAPES) do
        body(typeName, sizes)
      end
      body(typeName, { 2, 40001 })
    end
    torch.setnumthreads(threads)
  end)
end

eachCase('maps and copies follow any strides', function(typeName, sizes)
  local a, b = scattered(typeName, sizes, true), scattered(typeName, sizes, true)
  local x, y, out = elements(a), elements(b), scattered(typeName, sizes)
  expectElements(out:add(a, 2, b):add(out), function(i)
    return 2 * (x[i] + 2 * y[i])
  end)
  local other = scattered(TYPES[torch.random(#TYPES)], sizes)
  expectElements(other:transpose(1, 2):copy(a), function(i)
    return x[i]
  end)
  expectElements(other:copy(b), function(i)
    return y[i]
  end)
end)

eachCase('reductions and running sums follow any strides', function(typeName, sizes)
  if typeName == 'torch.ByteTensor' then return end
  local a, dim = scattered(typeName, sizes, true), torch.random(#sizes)
  local function last(x)
    return x:transpose(dim, #sizes)
  end
  local running, sums, places, total, best = {}, {}, {}, 0, nil
  for i, value in ipairs(elements(last(a))) do
    local line, place = math.ceil(i / sizes[dim]), (i - 1) % sizes[dim] + 1
    sums[line], total = (sums[line] or 0) + value, total + value
    running[i] = sums[line]
    if place == 1 or value > best then
      best, places[line] = value, place
    end
  end
  check.equal(a:sum(), total)
  check.equal(elements(last(a:sum(dim))), sums)
  check.equal(elements(last(select(2, a:max(dim)))), places)
  check.equal(elements(last(torch.cumsum(a, dim))), running)
end)

test('results do not depend on the threads, or on the vector instructions', function()
  local script = ('dofile(%q)'):format(check.root .. '/tests/host/support/digest.lua')
  local expected = check.script(script, 'OMP_NUM_THREADS=1')
  check.matches(expected, 'LongTensor%s+topk')
  for _, settings in ipairs { '2', '5', '2 CLTORCH_SIMD=avx2', '1 CLTORCH_SIMD=baseline' } do
    check.equal(check.script(script, 'OMP_NUM_THREADS=' .. settings), expected)
  end
end)

test('OMP_NUM_THREADS and setnumthreads set the number of threads', function()
  local code = 'io.write(torch.getnumthreads()) torch.setnumthreads(7) print(torch.getnumthreads())'
  check.equal(check.script(code, 'OMP_NUM_THREADS=3,1'), '37\n')
end)

test('a forked child gets threads of its own', function()
  local output = check.script(
    [[
    local ffi = require 'ffi'
    ffi.cdef 'int fork(); int wait(int *);'
    local x = torch.ones(2 ^ 20)
    if ffi.C.fork() == 0 then print(x:mul(2):sum()) os.exit() end
    ffi.C.wait(nil)
    print(x:sum())]],
    'OMP_NUM_THREADS=3'
  )
  check.equal(output, '2097152\n1048576\n')
end)

test('huge and special arguments of the vector functions', function()
  for _, Tensor in ipairs { torch.FloatTensor, torch.DoubleTensor } do
    local x = Tensor { 0, -0.5, 3, -2, 1e7, -1e30, 2e38 }
    for _, name in ipairs { 'sin', 'cos', 'tanh' } do
      check.close(torch[name](x), x:clone():apply(math[name]), 2e-7)
    end
    local bases, exponents = Tensor { -2, -2, 0, 0, 1, -1 / 0 }, Tensor { 3, 4, 0, -1, 1 / 0, 0.5 }
    check.equal(torch.cpow(bases, exponents), { -8, 16, 1, 1 / 0, 1, 1 / 0 })
    check.equal(Tensor(40):fill(-2 ^ 40):long():max(), -2 ^ 40)
  end
end)

test('a random fill is the stream of single draws', function()
  for _, Tensor in ipairs { torch.FloatTensor, torch.DoubleTensor } do
    for _, name in ipairs { 'normal', 'uniform', 'logNormal', 'cauchy' } do
      torch.manualSeed(5)
      local filled = Tensor(40003)
      for _, part in ipairs { filled:sub(1, 1), filled:sub(2, 40001), filled:sub(-2, -1) } do
        part[name](part, 1, 2)
      end
      local after = torch.random()
      torch.manualSeed(5)
      local drawn = Tensor(40003):apply(function()
        return torch[name](1, 2)
      end)
      check.equal({ filled:equal(drawn), torch.random() }, { true, after })
    end
  end
end)

test('the first few of a long line are those of the sorted line', function()
  for _, typeName in ipairs(TYPES) do
    local x = torch.Tensor(9, 700):random(0, 200):type(typeName)
    if not typeName:find('Byte') and not typeName:find('Long') then x[{ 1, { 1, 40 } }] = 0 / 0 end
    for _, descending in ipairs { false, true } do
      local order = select(2, x:sort(2, descending))
      check.equal(select(2, x:topk(11, 2, descending, true)), order:narrow(2, 1, 11))
    end
  end
end)

test('a new tensor is zero, even in memory that another has used', function()
  for _ = 1, 3 do
    check.equal(torch.FloatTensor(50000):add(1):sum(), 50000)
    collectgarbage()
  end
end)
