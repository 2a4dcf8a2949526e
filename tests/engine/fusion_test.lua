local test, check = ...
local counting = dofile(check.root .. '/tests/engine/support/counting.lua')

local counted, onCpu = counting.counted, counting.onCpu

local function chain(x, y, scale)
  x:mul(scale):add(y):tanh():cmul(y):add(1):sqrt():clamp(0, 9):neg()
end

test('a chain of 8 is one launch once warm, at any size and with any numbers', function()
  local function run(size, scale)
    local x, y = torch.ClTensor(size):fill(0.5), torch.ClTensor(size):fill(0.25)
    local launches = counted('launches', function()
      chain(x, y, scale)
    end)
    check.close(x[size], -math.sqrt(math.tanh(0.5 * scale + 0.25) * 0.25 + 1))
    return launches
  end
  -- Other tests have had the free compiles, so this one must be earned.
  for _ = 1, 80 do
    run(100, 1)
  end
  check.equal(
    counted('compiles', function()
      check.equal({ run(100, 2), run(7, -3), run(5001, 0.5) }, { 1, 1, 1 })
    end),
    0
  )
end)

local LAUNCHES_OF_THREE_RUNS = [[
  local x = torch.ClTensor { 1, 2, 3 }
  for _ = 1, 3 do
    local before = cltorch.getStats().launches
    x:add(1):mul(2):neg()
    cltorch.synchronize()
    io.write(cltorch.getStats().launches - before, ' ')
  end
]]

-- A GPU's second run starts the compile.
local EXPECTED = { ['0'] = '3 3 3 ', ['1'] = onCpu and '1 1 1 ' or '3 3 1 ', always = '1 1 1 ' }

for mode, launches in pairs(EXPECTED) do
  test('CLTORCH_FUSION=' .. mode, function()
    check.withFolder(function(folder)
      local variables = ('CLTORCH_FUSION=%s CLTORCH_CACHE_DIR=%s'):format(mode, check.quote(folder))
      check.equal({ check.script(LAUNCHES_OF_THREE_RUNS, variables) }, { launches, 0 })
    end)
  end)
end

-- Gives the launches with each choice of passes.
local function randomPrograms(mode, arguments)
  local program = check.quote(check.root .. '/tests/engine/support/random_programs.lua')
  local command = 'CLTORCH_QUIET=1 CLTORCH_FUSION=%s %s %s %s'
  local output, status = check.shell(command:format(mode, check.clth, program, arguments))
  assert(status == 0, output)
  local launches = {}
  for name, count in output:gmatch('(%a+)\t(%d+)') do
    launches[name] = tonumber(count)
  end
  return launches
end

-- Each program has groups of its own to compile, so `src/device/tape/tests.rs` tries the many.
test('random programs on aliasing views give the same bits unfused and fused', function()
  local launches = randomPrograms('always', '1 5 fuse')
  assert(launches.all < 0.8 * launches.none, 'the programs must really fuse')
end)

test('2,000 random programs give the same bits with and without the other passes', function()
  local launches = randomPrograms('1', '1 2000 mergeSums dropDeadStores chain gatherWrites')
  assert(launches.mergeSums < launches.none and launches.dropDeadStores < launches.none)
  assert(launches.all < launches.mergeSums)
end)

test('passes are known by name', function()
  check.equal(cltorch.getPasses(), {
    fuse = true,
    mergeSums = true,
    dropDeadStores = true,
    chain = true,
    pairProducts = true,
    gatherWrites = true,
    epilogues = true,
    followers = true,
    bundle = true,
  })
  check.raises("no pass 'fusion'; they are fuse, ", cltorch.setPass, 'fusion', false)
end)

test('operations do not wait', function()
  local x, w = torch.ClTensor(20, 20):fill(1), torch.ClTensor(20, 20):fill(0.1)
  local host, indices = torch.FloatTensor(20, 20):fill(2), torch.LongTensor { 1, 3 }
  cltorch.synchronize()
  local before = cltorch.getStats().waits
  x:copy(host):addmm(w, w):index(1, indices):sum(2)
  x[1][1] = 5
  check.equal(cltorch.getStats().waits, before)
  check.close({ x[1][1], x[2][2] }, { 5, 2.2 })
end)

test('what was just uploaded is read back without a wait, until it changes', function()
  local x = torch.ClTensor { { 1, 2 }, { 3, 4 } }
  cltorch.synchronize()
  local before = cltorch.getStats().waits
  check.equal(x:t()[2]:long(), { 2, 4 })
  check.equal(cltorch.getStats().waits, before)
  check.equal(x:t()[2]:mul(2):long(), { 4, 8 })
  check.equal(x:mm(x:clone(), x:clone()), { { 13, 36 }, { 27, 76 } })
end)

test('a pending operation keeps its collected operands', function()
  local x = torch.ClTensor(64):fill(1)
  x:add(torch.FloatTensor(64):fill(2):cl())
  collectgarbage()
  local other = torch.FloatTensor(64):fill(100):cl()
  check.equal({ x:sum(), other:sum() }, { 192, 6400 })
end)

test('products added to one matrix share a launch, and see the values of their time', function()
  local a, b = torch.ClTensor { { 1, 2 }, { 3, 4 } }, torch.ClTensor { { 1, 0 }, { 1, 1 } }
  local flat = torch.ClTensor(6):zero()
  local weights, bias = flat:narrow(1, 1, 4):view(2, 2), flat:narrow(1, 5, 2)
  local launches = counted('launches', function()
    for step = 1, 10 do
      weights:addmm(step, a, b)
      bias:addmv(a:t(), b[2])
    end
  end)
  check.equal({ launches, flat }, { onCpu and 1 or 2, { 165, 110, 385, 220, 40, 60 } })

  local changes = {
    function()
      a:mul(2)
    end,
    function()
      a:copy(a:float():mul(2))
    end,
    function()
      a:mm(a:clone(), torch.ClTensor { { 2, 0 }, { 0, 2 } })
    end,
    function()
      a:addmm(a:clone(), torch.ClTensor { { 1, 0 }, { 0, 1 } })
    end,
  }
  for _, double in ipairs(changes) do
    a:fill(1)
    weights:zero():addmm(a, b)
    double()
    check.equal(weights:addmm(a, b):sum(2), { { 9 }, { 9 } })
  end
end)
