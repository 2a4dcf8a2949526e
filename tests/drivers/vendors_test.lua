-- What differs between the vendors' drivers. tests/drivers/vendors.lua runs whole suites on each.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

local function names(devices)
  local code = [[
    for i = 1, cltorch.getDeviceCount() do print(cltorch.getDeviceProperties(i).platformName) end
    assert(cltorch.getDevice() == 1)]]
  return fake.succeeds('CLTORCH_DEVICE= FAKE_DEVICE=' .. devices, code)
end

test('a card comes before an integrated GPU, and its own driver before Mesa', function()
  check.equal(names('intel,nvidia'), 'NVIDIA CUDA\nIntel(R) OpenCL Graphics\n')
  check.equal(names('intel,mesa'), 'rusticl\nIntel(R) OpenCL Graphics\n')
  check.matches(names('mesa,nvidia,amd'), '^AMD Accelerated[^\n]*\nNVIDIA CUDA\nrusticl\n$')
end)

test('a device with only OpenCL C 1.1 is passed over, with the reason', function()
  check.equal(names('clover,intel'), 'Intel(R) OpenCL Graphics\n')
  local output = fake.clth('FAKE_DEVICE=clover', '--devices')
  check.matches(output, 'Clover: AMD Radeon[^\n]* has only OpenCL C 1%.1, and cltorch needs 1%.2')
end)

test('correct rounding is asked for just where the driver has it', function()
  for _, vendor in ipairs(fake.vendors) do
    check.withFolder(function(folder)
      local settings = ('FAKE_DRY=1 FAKE_DEVICE=%s FAKE_SOURCES=%s'):format(
        vendor,
        check.quote(folder)
      )
      fake.succeeds(settings, 'torch.ClTensor(9):sum()')
      local options = check.shell(('cat %s/*.options'):format(check.quote(folder)))
      local lacks = vendor == 'intel' or vendor == 'mesa'
      check.matches(options, lacks and '^%-w %-D INEXACT' or '%-cl%-fp32%-correctly%-rounded')
    end)
  end
end)

test("only NVIDIA's largest tile gets a limit on its registers", function()
  for _, case in ipairs { { 'nvidia', 2048, true }, { 'nvidia', 64 }, { 'amd', 2048 } } do
    check.withFolder(function(folder)
      local settings = 'FAKE_DRY=1 FAKE_DEVICE='
        .. case[1]
        .. ' FAKE_SOURCES='
        .. check.quote(folder)
      local code = 'local a = torch.ClTensor(%d, 512) torch.mm(a, a:t()):sum()'
      fake.succeeds(settings, code:format(case[2]))
      local options = check.shell(('cat %s/*.options'):format(check.quote(folder)))
      check.equal(options:find('-cl-nv-maxrregcount=128', 1, true) ~= nil, case[3] == true)
    end)
  end
end)

test('where a bare division errs, quotients and roots are still those of the host', function()
  local bare = "print(torch.ClTensor { 41 }:map_on_gpu(torch.ClTensor { 41 }, 'x /= y')[1] < 1)"
  check.equal(fake.succeeds('FAKE_DEVICE=intel', bare), 'true\n')
  check.equal({ fake.script('FAKE_DEVICE=intel', 'quotients.lua') }, { '', 0 })
end)
