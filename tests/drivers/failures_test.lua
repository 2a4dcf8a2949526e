-- A driver that fails at any moment gives a Lua error, never a crash, a hang or a wrong number.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

for _, scenario in ipairs { 'training', 'carryingOn', 'opening' } do
  test('each call fails in turn: ' .. scenario, function()
    local output, status = fake.script('', 'sweep.lua', scenario)
    check.matches(output, '^%d%d+ errors, %d+ right answers\n$')
    check.equal(status, 0)
  end)
end

local CONTROL = [[
  local ffi = require 'ffi'
  ffi.cdef 'void fake_fail(long number, int mode, int status); long fake_calls(void);'
  local driver = ffi.load(os.getenv('CLTORCH_OPENCL_LIBRARY'))
]]

test('each call of the search for devices fails in turn', function()
  local calls =
    fake.succeeds('', CONTROL .. 'cltorch.getDeviceCount() print(tonumber(driver.fake_calls()))')
  local code = [[
    local _, result = pcall(function() return torch.ClTensor { 1, 2 }:float():sum() end)
    assert(result == 3 or result:find('no OpenCL device: .*CL_OUT_OF_RESOURCES'), result)]]
  for number = 1, tonumber(calls) do
    check.equal(fake.succeeds('FAKE_FAIL=' .. number, code), '')
  end
end)

test('a command that finds no memory gets that of the pool, and a second try', function()
  local output = fake.succeeds('', CONTROL .. [[
    local x, values = torch.ClTensor(3), torch.FloatTensor { 1, 2, 3 }
    torch.ClTensor(1000)
    collectgarbage()
    assert(cltorch.getStats().bytesPooled > 0)
    driver.fake_fail(1, 0, -4)
    x:copy(values)
    cltorch.synchronize()
    print(cltorch.getStats().bytesPooled, x:sum())]])
  check.equal(output, '0\t6\n')
end)

test('lost values say so, and can be replaced', function()
  local output = fake.succeeds('', CONTROL .. [[
    local x, safe = torch.ClTensor { 1, 2, 3 }, torch.ClTensor { 4 }
    cltorch.synchronize()
    driver.fake_fail(1, 2, -5)
    x:mul(2)
    print(pcall(cltorch.synchronize))
    print(pcall(x.sum, x))
    print(safe:sum(), x:fill(1):sum())]])
  check.matches(output, 'clFinish failed with CL_OUT_OF_RESOURCES.*values were lost.*\n4\t3\n$')
end)
