-- A driver that fails at any moment gives a Lua error, never a crash, a hang or a wrong number.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

for _, scenario in ipairs { 'training', 'carryingOn', 'opening' } do
  test('each call fails in turn: ' .. scenario, function()
    local output, status = fake.script('', 'sweep.lua', scenario)
    check.matches(output, '^%d%d+ errors, %d+ right answers')
    check.equal(status, 0)
  end)
end

test('each call of the search for devices fails in turn', function()
  local calls = fake.controls('', 'cltorch.getDeviceCount() print(driver.calls())')
  local code = [[
    local _, result = pcall(function() return torch.ClTensor { 1, 2 }:float():sum() end)
    assert(result == 3 or result:find('no OpenCL device: .*CL_OUT_OF_RESOURCES'), result)]]
  for number = 1, tonumber(calls) do
    check.equal(fake.succeeds('FAKE_FAIL=' .. number, code), '')
  end
end)

local LOSS = [[
  local x, safe = torch.ClTensor { 1, 2, 3 }, torch.ClTensor { 4 }
  cltorch.synchronize()
  driver.fail(1, driver.LATE, driver.NO_RESOURCES)
  x:mul(2)
  print(pcall(%s))
  print(pcall(x.sum, x))
  print(safe:sum(), x:fill(1):sum())]]

test('lost values say so, and can be replaced', function()
  local output = fake.controls('', LOSS:format('cltorch.synchronize'))
  check.matches(output, 'clFinish failed with CL_OUT_OF_RESOURCES.*values were lost.*\n4\t3\n$')
end)

test('a kernel whose failure shows only in its event gives no stale numbers', function()
  local output = fake.controls('FAKE_DEVICE=amd', LOSS:format('x.sum, x'))
  check.matches(output, '^false.*a queued command failed with CL_OUT_OF_RES.*were lost.*\n4\t3\n$')
end)

test('such a failure is found at a pause too', function()
  local output = fake.controls(
    'FAKE_DEVICE=amd FAKE_DRY=1 CLTORCH_FUSION=0',
    [[
      local x = torch.ClTensor(3):zero()
      cltorch.synchronize()
      driver.fail(1, driver.QUIET, driver.NO_RESOURCES)
      print(pcall(function() for _ = 1, 20000 do x:add(1) end end))
      print(cltorch.getStats().waits, pcall(x.sum, x))]]
  )
  check.matches(output, '^false.*a queued command failed.*\n1\tfalse.*values were lost')
end)
