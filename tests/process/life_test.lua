-- Threads, coroutines, signals and other processes.

local test, check = ...

local STATES = ('local states = dofile(%q) '):format(
  check.root .. '/tests/process/support/states.lua'
)

local function succeeds(code, environment)
  local output, status = check.script(code, environment)
  assert(status == 0, output)
  return output
end

local function clth(code)
  return ('CLTORCH_QUIET=1 %s -e %s'):format(check.clth, check.quote(code))
end

test('coroutines share tensors, errors and the collector', function()
  local total, workers = torch.ClTensor(3):zero(), {}
  for i = 1, 3 do
    workers[i] = coroutine.wrap(function()
      for _ = 1, 40 do
        total:add(i)
        check.raises('inconsistent tensor size', total.add, total, torch.ClTensor(2 ^ 21))
        coroutine.yield()
      end
      total:narrow(1, 4, 1)
    end)
  end
  for _ = 1, 40 do
    for _, worker in ipairs(workers) do
      worker()
    end
    assert(cltorch.getStats().bytesInUse < 2 ^ 29)
  end
  check.raises('narrow', workers[1])
  check.equal(total, { 240, 240, 240 })
end)

test('Lua states on threads start together, and keep apart', function()
  local output = succeeds(STATES .. [=[
    local WORK = [[
      local x, peak = torch.ClTensor(20, 20):zero(), 0
      for _ = 1, 100 do
        x:add(%d)
        torch.ClTensor(2 ^ 21)
        peak = math.max(peak, cltorch.getStats().bytesInUse)
      end
      assert(peak < 2 ^ 29, 'garbage piled up')
      local sum = x:sum()
      for _ = 1, 20 do x:mul(2) torch.sum(x, 1) end
      return sum]]
    for _ = 1, 2 do
      local opened, waits = {}, {}
      for i = 1, 4 do opened[i] = states.open() end
      for i = 1, 4 do waits[i] = states.spawn(opened[i], WORK:format(i)) end
      for i = 1, 4 do io.write(waits[i](), ' ') states.close(opened[i]) end
    end]=])
  check.equal(output, ('40000 80000 120000 160000 '):rep(2))
end)

test('a finalizer can use the device while its state closes', function()
  local code = [[
    keep = newproxy(true)
    getmetatable(keep).__gc = function() print(torch.ClTensor { 1, 2 }:sum()) end
    torch.ClTensor(3):fill(1)]]
  check.equal(succeeds(code), '3\n')
end)

test(
  'Ctrl-C during training is an error that can be caught, and ends the process if not',
  function()
    local code = [[
    require 'clnn'
    local ffi = require 'ffi'
    ffi.cdef 'int getpid(void);'
    local net, x = nn.Linear(30, 30):cl(), torch.ClTensor(30, 30):fill(0.01)
    local function train()
      for step = 1, 1e6 do
        net:updateParameters(0)
        net:backward(x, net:forward(x))
        if step == 3 then os.execute('(sleep 0.1; kill -INT ' .. ffi.C.getpid() .. ') &') end
      end
    end
    net:zeroGradParameters()
  ]]
    local caught = succeeds(code .. 'print(select(2, pcall(train))) print(x:fill(2):sum())')
    check.matches(caught, 'interrupted!\n1800\n$')
    local output, status = check.script(code .. 'train()')
    check.matches(output, '^clth: [^\n]*interrupted!')
    check.equal(status, 1)
  end
)

test('several processes fill one cache', function()
  check.withFolder(function(folder)
    local cache = 'CLTORCH_CACHE_DIR=' .. check.quote(folder .. '/new/cache')
    local code = 'local x = torch.ClTensor { 1, 2 } assert(x:sum() + x:max() == 5)'
    local command = ('%s %s || echo failed & '):format(cache, clth(code))
    check.equal(check.shell(command:rep(6) .. 'wait'), '')
    check.equal(succeeds(code .. 'print(cltorch.getStats().compiles)', cache), '0\n')
    -- Two kernels, '.' and '..', and no file half written.
    check.equal(#paths.dir(folder .. '/new/cache'), 4)
  end)
end)

test('a checkpoint loads after each of 50 kills during saves', function()
  check.withFolder(function(folder)
    local path = folder .. '/model.t7'
    -- The first save is whole. Then it prints its process number, and saves for ever.
    local code = ([[
      local ffi = require 'ffi'
      ffi.cdef 'int getpid(void);'
      local weights = torch.FloatTensor(2 ^ 18)
      for step = 1, math.huge do
        torch.save(%q, { step = step, weights = weights:fill(step) })
        if step == 1 then print(ffi.C.getpid()) io.stdout:flush() end
      end]]):format(path)
    local ffi = require 'ffi'
    ffi.cdef 'int life_kill(int, int) asm("kill");'
    for round = 1, 50 do
      local saver = io.popen('exec env ' .. clth(code))
      local process = assert(saver:read('*n'))
      sys.sleep(round * 0.0003)
      assert(ffi.C.life_kill(process, 9) == 0)
      saver:close()
      local saved = torch.load(path)
      assert(saved.weights:size(1) == 2 ^ 18 and saved.weights:eq(saved.step):all())
    end
  end)
end)

test('kernels build with no variables set, and without a usable home', function()
  check.withFolder(function(folder)
    -- New code, which no cache can hold.
    local code = ("print(torch.ClTensor { 1 }:apply_on_gpu('x += 1 + 0 * sizeof(%q)')[1])"):format(
      folder
    )
    for _, home in ipairs { '', 'HOME=/dev/null/home', 'HOME="$PWD" PATH=/nonexistent' } do
      local command = 'cd %s && env -i TMPDIR="$PWD" CLTORCH_CACHE_DIR=/dev/null/cache %s %s'
      check.equal(check.shell(command:format(check.quote(folder), home, clth(code))), '2\n')
    end
  end)
end)

test('runs are bit-identical, and nothing is chosen by timing unless asked', function()
  check.equal({ cltorch.getDeterministic(), cltorch.getBenchmark() }, { false, false })
  local code = [[
    require 'clnn'
    cltorch.setDeterministic(true)
    cltorch.setBenchmark(1)
    assert(cltorch.getDeterministic() and cltorch.getBenchmark())
    torch.manualSeed(3)
    local net = nn.Sequential():add(nn.LookupTable(5, 64)):add(nn.Dropout()):add(nn.Linear(64, 64))
    local weights, gradients = net:cl():getParameters()
    local words = torch.LongTensor(3000):random(5)
    for _ = 1, 3 do
      gradients:zero()
      net:backward(words, net:forward(words))
      weights:add(-1e-5, gradients)
    end
    print(('%a %a'):format(weights:float():sum(), gradients:sum()))]]
  local first = succeeds(code)
  check.matches(first, '^%-?0x')
  check.equal(succeeds(code), first)
end)
