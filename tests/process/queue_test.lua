-- The host runs only so far ahead of the device, and nothing waits for what is left.

local test, check = ...

-- One launch that would take hours.
local ENDLESS = [[
  local x = torch.ClTensor(1):fill(1)
  local src = 'for (ulong i = 0; i < (1ul << 46); i++) x_data[0] = sin(x_data[0]) + 1;'
  local kernel = torch.ClKernel { output = { x = 'ClTensor' }, src = src }
  kernel:run({ x = x }, { numWorkgroups = 1, workgroupSize = 1 })
]]

local FFI = [[
  local ffi = require 'ffi'
  ffi.cdef 'int getpid(void); int fork(void); int waitpid(int, int *, int);'
  local function interruptSoon() os.execute('(sleep 0.3; kill -INT ' .. ffi.C.getpid() .. ') &') end
]]

-- The limit only turns a hang into a failure.
local function run(code)
  return check.script(FFI .. code, 'timeout -s KILL 120')
end

local function skipUnlessCpu()
  if cltorch.getDeviceProperties().deviceType ~= 'CPU' then
    check.skip('an endless kernel could freeze a display')
  end
end

test('a loop that only queues work pauses for the device, and never drains it', function()
  local a, c = torch.ClTensor(512, 512):zero(), torch.ClTensor()
  c:mm(a, a):sum()
  local before = cltorch.getStats()
  -- Five times the work that may be queued between two pauses.
  for _ = 1, 5 * 8 * cltorch.getDeviceProperties().maxComputeUnits do
    c:mm(a, a)
  end
  local after = cltorch.getStats()
  assert(after.pauses - before.pauses >= 3)
  check.equal(after.waits, before.waits)
end)

for name, wait in pairs { ['a read'] = 'x:sum()', synchronize = 'cltorch.synchronize()' } do
  test('Ctrl-C ends ' .. name .. ' behind a kernel that never finishes', function()
    skipUnlessCpu()
    local output, status =
      run('torch.ClTensor(1):fill(1):sum()' .. ENDLESS .. 'interruptSoon()' .. wait)
    check.matches(output, '^clth: [^\n]*interrupted!')
    check.equal(status, 1)
  end)
end

test('Ctrl-C ends a sleep', function()
  check.matches(run('interruptSoon() sys.sleep(1e4)'), 'interrupted!')
end)

test('an error, os.exit and the end of a script leave queued work behind', function()
  skipUnlessCpu()
  for ending, expected in pairs { ["error('stop')"] = 1, ['os.exit(7)'] = 7, [''] = 0 } do
    local sent = 'for _ = 1, 100 do torch.ClTensor(2):fill(1):sum(1) end io.write("said ")'
    local output, status =
      run('torch.ClTensor(2):fill(1):sum(1):float()' .. ENDLESS .. sent .. ending)
    check.matches(output, 'said')
    check.equal(status, expected)
  end
end)

test('files that were left open are completed all the same', function()
  skipUnlessCpu()
  check.withFolder(function(folder)
    local open = ("require('hdf5').open(%q, '%%s')"):format(folder .. '/left.h5')
    run(
      'file = '
        .. open:format('w')
        .. "file:write('/x', torch.ones(2))"
        .. (" text = torch.DiskFile(%q, 'w') text:writeString('all')"):format(folder .. '/left.txt')
        .. ENDLESS
        .. 'x:sum(1) os.exit(0)'
    )
    check.equal(run('print(' .. open:format('r') .. ":read('/x'):all():sum())"), '2\n')
    check.equal(check.readFile(folder .. '/left.txt'), 'all')
  end)
end)

test('a forked child exits, and is told that it has no device', function()
  local output = run([[
    local x = torch.ClTensor { 1, 2 }
    x:sum()
    local child = ffi.C.fork()
    if child == 0 then
      print((torch.ones(300, 300) * torch.ones(300, 300))[1][1])
      print(select(2, pcall(x.sum, x)))
      os.exit(3)
    end
    local status = ffi.new('int[1]')
    ffi.C.waitpid(child, status, 0)
    print(status[0] / 256, x:sum())]])
  check.matches(output, '^300\n[^\n]*this process was forked[^\n]*\n3\t3\n$')
end)
