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

-- The options of every kernel that the code builds on a vendor's profile.
local function buildOptions(vendor, code)
  local options
  check.withFolder(function(folder)
    local settings = ('FAKE_DRY=1 FAKE_DEVICE=%s FAKE_SOURCES=%s'):format(
      vendor,
      check.quote(folder)
    )
    fake.succeeds(settings, code)
    options = check.shell(('cat %s/*.options'):format(check.quote(folder)))
  end)
  return options
end

test('correct rounding is asked for just where the driver has it', function()
  for _, vendor in ipairs(fake.vendors) do
    local options = buildOptions(vendor, 'torch.ClTensor(9):sum()')
    local lacks = vendor == 'intel' or vendor == 'mesa'
    check.matches(options, lacks and '^%-w %-D INEXACT' or '%-cl%-fp32%-correctly%-rounded')
  end
end)

test("only NVIDIA's largest tile gets a limit on its registers", function()
  local code = 'local a = torch.ClTensor(%d, 512) torch.mm(a, a:t()):sum()'
  for _, case in ipairs { { 'nvidia', 2048, true }, { 'nvidia', 64 }, { 'amd', 2048 } } do
    local options = buildOptions(case[1], code:format(case[2]))
    check.equal(options:find('-cl-nv-maxrregcount=128', 1, true) ~= nil, case[3] == true)
  end
end)

test('where a bare division errs, quotients and roots are still those of the host', function()
  local bare = "print(torch.ClTensor { 41 }:map_on_gpu(torch.ClTensor { 41 }, 'x /= y')[1] < 1)"
  check.equal(fake.succeeds('FAKE_DEVICE=intel', bare), 'true\n')
  check.equal({ fake.script('FAKE_DEVICE=intel', 'quotients.lua') }, { '', 0 })
end)
