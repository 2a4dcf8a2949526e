-- Has the fake driver spoil each of these kernels in turn, under the self-test:
--
--   clth plant.lua quick|full KERNEL...
--
-- It prints only what goes unnoticed.

local ffi = require 'ffi'
local selftest = require 'cltorch.selftest'

ffi.cdef 'void fake_plant(const char *name); long fake_count(const char *name);'
local fake = ffi.load(os.getenv('CLTORCH_OPENCL_LIBRARY'))
local isQuick = arg[1] == 'quick'

local function runs(outcome, name)
  for _, kernel in ipairs(outcome.kernels) do
    if kernel.name == name then return true end
  end
end

local sound = selftest.check { quick = isQuick }
for _, failure in ipairs(selftest.failures(sound)) do
  print(failure)
end

-- A case that never runs the kernel would end as it did before. With an old seed, a kernel could
-- find its results already in a reused buffer, and so change nothing.
local function outcomesWith(name, seed)
  local outcomes = {}
  for i, outcome in ipairs(sound) do
    outcomes[i] = outcome
    if runs(outcome, name) then
      local only = '^' .. outcome.name:gsub('%p', '%%%0') .. '$'
      outcomes[i] = selftest.check({ quick = isQuick, only = only, seed = seed })[1]
    end
  end
  return outcomes
end

for i, name in ipairs { unpack(arg, 2) } do
  local before = fake.fake_count('planted')
  fake.fake_plant(name)
  local outcomes = outcomesWith(name, 1 + i)
  fake.fake_plant(nil)
  local named = selftest.suspects(outcomes)
  if fake.fake_count('planted') == before then
    print('no case has a result from ' .. name)
  elseif #selftest.failures(outcomes) == 0 then
    print(('a wrong result from %s goes unnoticed'):format(name))
  elseif not (' ' .. table.concat(named, ' ') .. ' '):find(' ' .. name .. ' ', 1, true) then
    print(('a wrong result from %s is blamed on %s'):format(name, table.concat(named, ', ')))
  end
end
