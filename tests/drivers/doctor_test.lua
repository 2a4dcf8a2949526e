local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

local function finds(assignments, pattern)
  local output, status = fake.clth(assignments, '--doctor')
  check.matches(output, pattern)
  check.matches(output, '\nCure +%w.*problem%(s%) found%.\n$')
  check.equal(status, 1)
end

test('a healthy machine, whose broken platform is shown', function()
  local output, status = fake.clth('FAKE_PLATFORMS=broken', '--doctor')
  for _, pattern in ipairs {
    "^Lua +LuaJIT .*\nTorch +cltorch's own\nCache .* kernels",
    '\nLibrary +[^\n]*fake_opencl%.so\n',
    '\nPlatform +Broken platform: clGetDeviceIDs failed with CL_INVALID_PLATFORM',
    '\nPlatform +Empty platform: 0 device',
    '\nDevice 1 .*work%-groups of %d+.*a kernel, a product and a convolution give',
    '\nNo problem found%.\n$',
  } do
    check.matches(output, pattern)
  end
  check.equal(status, 0)
end)

test('a device that crashes is named', function()
  finds(
    'FAKE_DEVICE=laptop FAKE_CRASH=clCreateContext',
    'PROBLEM +device 1, Laptop GPU of 2012 [^\n]* does not work [^\n]*SIGSEGV'
  )
end)

test('a library that crashes while listing devices is named', function()
  finds('FAKE_CRASH=clGetDeviceIDs', 'PROBLEM +[^\n]*fake_opencl%.so fails while listing devices')
end)

test('a driver that hangs is given up on', function()
  local code = 'assert(cltorch.doctor { seconds = 0.5 } == false)'
  check.matches(fake.succeeds('FAKE_HANG=clGetPlatformIDs', code), 'no answer in 0%.5 seconds')
end)

test('other problems', function()
  finds('FAKE_PLATFORMS=none', 'PROBLEM +[^\n]*has no platform')
  finds('CLTORCH_OPENCL_LIBRARY=/no/such.so', 'Cure +correct or unset CLTORCH_OPENCL_LIBRARY')
  finds('CLTORCH_DEVICE=abacus', 'Cure +correct or unset CLTORCH_DEVICE')
  finds('CLTORCH_FUSION=off CLTORCH_CACHE_DIR=/dev/null/x', "cache /dev/null/x .*FUSION is 'off'")
end)

if jit.os == 'Linux' and not os.getenv('CLTORCH_OPENCL_LIBRARY') then
  test('among the installed drivers, the one that crashes is named', function()
    check.withFolder(function(folder)
      -- Without a real library the fake aborts as it loads.
      check.writeFile(folder .. '/bad.icd', fake.path .. '\n')
      check.writeFile(folder .. '/absent.icd', 'libabsent.so\n')
      local command = 'OCL_ICD_VENDORS=%s FAKE_LIBRARY=/absent %s --doctor'
      local output = check.shell(command:format(check.quote(folder), check.clth))
      check.matches(output, 'the driver [^\n]*fake_opencl%.so fails .*/bad%.icd away\n\n1 problem')
    end)
  end)
end

test('the doctor works where cltorch does not load', function()
  check.withFolder(function(folder)
    local command = 'cd %s && cp -R %s/bin . && mkdir lua && cp -R %s/lua/cltorch lua'
      .. ' && echo damage >lua/cltorch/native.so && bin/clth --doctor'
    local root = check.quote(check.root)
    local output, status = check.shell(command:format(check.quote(folder), root, root))
    check.matches(output, 'PROBLEM +cltorch does not load: .*native%.so.*make build')
    check.equal(status, 1)
  end)
end)

test('--devices', function()
  local output, status = fake.clth('FAKE_DEVICE=laptop', '--devices')
  check.matches(output, '^1: Laptop GPU of 2012 %(GPU, [^\n]+%), 16 compute units, 1024 MB\n')
  check.equal(status, 0)
  output, status = fake.clth('FAKE_PLATFORMS=none', '--devices')
  check.matches(output, '^no OpenCL device: .*Install')
  check.equal(status, 1)
end)
