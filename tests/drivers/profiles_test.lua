-- Devices and platforms that this machine does not have.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

local WORK = [[
  require('cltorch.selftest').compare(function(new)
    local a, b = new.dense(40, 30), new.dense(30, 50)
    return torch.mm(a, b):tanh():sum(2)
  end)]]

test('the self-test passes on a laptop GPU of 2012', function()
  local output = fake.succeeds('FAKE_DEVICE=laptop', fake.tensorTest)
  check.matches(output, 'the GPU Laptop GPU of 2012\n.* passed, 0 failed\n$')
end)

test('the laptop refuses what it lacks, and the errors say why', function()
  local output = fake.succeeds(
    'FAKE_DEVICE=laptop',
    [[
      print(pcall(torch.ClTensor, 2 ^ 26 + 1))
      local x = torch.ClTensor(2 ^ 26)[{ { 1, 3 } }]:fill(1)
      print(pcall(x.apply_on_gpu, x, 'x = (double)x'))
      assert(x:sum() == 3)
    ]]
  )
  check.matches(output, 'for 268435460 bytes: the driver limits each tensor.* 268435456 bytes\n')
  check.matches(output, 'does not build on Laptop GPU of 2012: .*CL_BUILD_PROGRAM_FAILURE %(%-11%)')
end)

test('long chains fit a small parameter space', function()
  fake.succeeds(
    'FAKE_DEVICE=cramped CLTORCH_FUSION=always',
    [[
      local total = torch.ClTensor(4, 3):zero()
      local terms = {}
      for i = 1, 40 do terms[i] = torch.FloatTensor(3, 4):fill(i):cl():t() end
      for _, term in ipairs(terms) do total:add(2, term) end
      assert(total:float():sum() == 12 * 40 * 41)
    ]]
  )
end)

test('zero, absurd and missing properties get safe values', function()
  for _, profile in ipairs { 'zeros', 'absurd', 'mute' } do
    local show = [[
      local p = cltorch.getDeviceProperties(1)
      print(p.deviceName, p.maxComputeUnits, p.maxWorkGroupSize, p.globalMemSizeMB)]]
    local output = fake.succeeds('CLTORCH_DEVICE=1 FAKE_DEVICE=' .. profile, WORK .. show)
    check.equal(output, 'unknown\t1\t1\t1024\n')
  end
end)

test('a broken and an empty platform do not hide the others', function()
  local count = 'cltorch.setAllowNonGpus(1) print(cltorch.getDeviceCount())'
  check.equal(fake.succeeds('FAKE_PLATFORMS=broken', WORK .. count), (check.script(count)))
end)

test('with a library but no platform, host tensors work and a ClTensor names the cure', function()
  local code = 'print(cltorch.getDeviceCount(), torch.ones(3):sum(), pcall(torch.ClTensor, 1))'
  check.matches(
    fake.succeeds('FAKE_PLATFORMS=none', code),
    '^0\t3\tfalse\t.*loaded, but it has no platform: .*CL_PLATFORM_NOT_FOUND_KHR.*%. Install '
  )
end)

test('a library that cannot be used never falls back to another', function()
  local code = 'print(cltorch.getDeviceCount(), pcall(torch.ClTensor, 1))'
  local module = check.root .. '/lua/cltorch/native.so'
  for path, reason in pairs { [module] = 'not an OpenCL library', ['a;b'] = "without ';'" } do
    local output = check.script(code, 'CLTORCH_OPENCL_LIBRARY=' .. check.quote(path))
    check.matches(output, '^0\tfalse\t.*CLTORCH_OPENCL_LIBRARY names .*' .. reason)
  end
end)

test("another program's choice of library is ignored, and left as it was", function()
  local code = "print(cltorch.getDeviceProperties(1).deviceName, os.getenv('OPENCL_DYLIB_PATH'))"
  check.equal(
    fake.succeeds('FAKE_DEVICE=tiny OPENCL_DYLIB_PATH=libOpenCL.so.1', code),
    'Tiny GPU\tlibOpenCL.so.1\n'
  )
end)
