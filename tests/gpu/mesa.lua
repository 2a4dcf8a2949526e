-- The self-test on Mesa's Rusticl and llvmpipe, whose compiler is the one that Mesa's GPUs use.
-- `make check-mesa` unpacks the system's version, and runs this.

local test, check = ...

-- Mesa 22 has a variable of its own for llvmpipe. A kept binary would hide a compiler's fault.
local ENVIRONMENT = [[cd %s && unset CLTORCH_DEVICE CLTORCH_OPENCL_LIBRARY &&
  LD_LIBRARY_PATH=$(echo "$PWD"/build/gpu/mesa/usr/lib/*-linux-*) LP_CL=1 RUSTICL_ENABLE=llvmpipe \
  OCL_ICD_VENDORS=$PWD/build/gpu/mesa/etc/OpenCL/vendors/rusticl.icd CLTORCH_KERNELS=gpu \
  CLTORCH_CACHE_DIR=%s bin/clth -e %s]]

local function run(code)
  local output, status
  check.withFolder(function(folder)
    local root, cache = check.quote(check.root), check.quote(folder)
    output, status = check.shell(ENVIRONMENT:format(root, cache, check.quote(code)))
  end)
  return output, status
end

test("the self-test passes on Mesa's Rusticl", function()
  if not run('print(cltorch.getDeviceProperties(1).deviceName)'):find('^llvmpipe') then
    check.skip('build/gpu/mesa has no driver that runs here')
  end
  local output, status = run('os.exit(cltorch.test() and 0 or 1)')
  assert(status == 0, output)
  check.matches(output, '\n%d%d%d passed, 0 failed\n')
end)
