-- The controls of the fake driver, for a program that runs on it.

local ffi = require 'ffi'

ffi.cdef [[
  void fake_fail(long number, int mode, int status);
  long fake_calls(void);
  long fake_live_objects(void);
  long fake_count(const char *name);
]]
local library = ffi.load(os.getenv('CLTORCH_OPENCL_LIBRARY'))

-- The modes of fake/failures.h, and two of OpenCL's statuses.
local driver = { ONCE = 0, FOREVER = 1, LATE = 2, QUIET = 3, SHORT = 4 }
driver.NO_MEMORY, driver.NO_RESOURCES = -4, -5

driver.fail = library.fake_fail

function driver.mend()
  driver.fail(0, driver.ONCE, 0)
end

function driver.calls()
  return tonumber(library.fake_calls())
end

function driver.liveObjects()
  return tonumber(library.fake_live_objects())
end

function driver.count(name)
  return tonumber(library.fake_count(name))
end

-- Returns how much each of the named counts grows while `work` runs.
function driver.counting(work, ...)
  local names, growth = { ... }, {}
  for i, name in ipairs(names) do
    growth[i] = -driver.count(name)
  end
  work()
  for i, name in ipairs(names) do
    growth[i] = growth[i] + driver.count(name)
  end
  return unpack(growth)
end

-- Keeps the collector from coming upon garbage by chance. Stopping it would stop cltorch's too.
function driver.keepGarbage()
  collectgarbage('setpause', 10000)
  collectgarbage()
end

-- A tensor whose release ends a SHORT failure.
function driver.newGarbage()
  return torch.ClTensor(3 * 2 ^ 18)
end

return driver
