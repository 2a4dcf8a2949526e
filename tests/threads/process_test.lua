-- Pools and the process: its exit, its memory, Ctrl-C and clth's options.

local test, check = ...

local POOL = [[
  local threads = require 'threads'
  threads.serialization('threads.sharedserialize')
  local pool = threads.Threads(2)
]]

local function script(code, options)
  local command = 'CLTORCH_QUIET=1 %s %s -e %s </dev/null'
  return check.shell(command:format(check.clth, options or '', check.quote(POOL .. code)))
end

local SPIN = 'pool:addjob(function() while true do end end) '
local ON_DEVICE = [[
  local started = torch.zeros(1)
  pool:addjob(function()
    local x = torch.ClTensor(64, 64):fill(1)
    while true do started[1] = (x * x):sum() end
  end)
  while started[1] == 0 do sys.sleep(0.01) end
]]

test('a script that ends first finishes its jobs', function()
  local code = [[
    local function job() require('sys').sleep(0.1) return 'done' end
    pool:addjob(job, io.write)]]
  check.equal({ script(code) }, { 'done', 0 })
end)

test('os.exit and errors do not wait for workers', function()
  check.equal({ script("io.write('idle') os.exit(3)") }, { 'idle', 3 })
  check.equal({ script(SPIN .. "io.write('busy') os.exit(0)") }, { 'busy', 0 })
  check.equal({ script(ON_DEVICE .. 'os.exit(4)') }, { '', 4 })
  check.equal({ script('pool:addjob(function() os.exit(5) end) pool:synchronize()') }, { '', 5 })
  local output, status = script(ON_DEVICE .. "error('in main')")
  check.matches(output, 'in main')
  check.equal(status, 1)
end)

test('a worker that waits for a script that has ended is left behind', function()
  local output, status = script [[
    local mutex = threads.Mutex()
    mutex:lock()
    pool:addjob(function() mutex:lock() end)]]
  check.matches(output, 'left running.*deadlock')
  check.equal(status, 0)
end)

test('the error of a Thread is printed, and raised by free', function()
  local output = script [[
    local thread = threads.Thread('error("alone")')
    print(pcall(thread.free, thread))]]
  check.matches(output, 'a thread failed: thread:1: alone.*false.*alone')
end)

test('Ctrl-C ends a wait for a job', function()
  local output, status = script [[
    pool:addjob(function()
      require('sys').sleep(0.2)
      require('cltorch.libc').raise(2)
      while true do end
    end)
    pool:synchronize()]]
  check.matches(output, 'interrupted!')
  check.equal(status, 1)
end)

test("workers have the script's paths, and CUDA's names under --cuda-as-cl", function()
  local code = [[
    package.path = 'mine/?.lua;' .. package.path
    require 'cutorch'
    local x = torch.CudaTensor(2):zero()
    local _, results = threads.Threads(1, function()
      require 'cutorch'
      return package.path, torch.type(x:add(torch.ones(2):cuda()))
    end)
    assert(results[1][1] == package.path and results[1][2] == torch.type(x))
    -- Sharing must not change how tensors are saved afterwards.
    torch.deserialize(torch.serialize(x)):zero()
    io.write(x:sum())]]
  check.equal({ script(code, '--cuda-as-cl') }, { '2', 0 })
end)

test("the main thread's garbage does not pile up memory that workers allocated", function()
  if jit.os ~= 'Linux' then check.skip('needs /proc') end
  local output = script [[
    ballast = ('x'):rep(2 ^ 23) -- so that Lua's own collections are rare
    for _ = 1, 150 do
      local x = torch.ByteTensor()
      pool:addjob(function() x:resize(2 ^ 11, 2 ^ 12):select(2, 1):fill(1) end)
    end
    pool:synchronize()
    io.write(io.open('/proc/self/status'):read('*a'):match('VmHWM:%s*(%d+)') / 1024)]]
  assert((tonumber(output) or math.huge) < 500, output .. ' MB, of 1,200 allocated')
end)
