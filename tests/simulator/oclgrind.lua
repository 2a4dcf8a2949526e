-- Every kernel of both families under Oclgrind, which reports races, stray accesses and misuse of
-- the API. `make check-kernels` runs it.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)
local kernels = loadfile(check.root .. '/tests/drivers/support/kernels.lua')(check)

local OCLGRIND = 'env -u CLTORCH_DEVICE oclgrind --data-races --check-api --max-errors 5 '

-- Oclgrind 21.10 widens a true comparison of vectors to 255 once the optimiser has rewritten it,
-- and cannot run what inlining leaves behind without the optimiser. One core would never
-- share a row's sort.
local OPTIONS = {
  cpu = '--compute-units 2 --local-mem-size 131072'
    .. " --build-options '-cl-opt-disable -Dalways_inline=noinline'",
  gpu = '',
}

-- The fake library lists the kernels on their way to the simulator, and can pose as a small device.
local function tour(family, assignments, pattern)
  local log
  check.withFolder(function(folder)
    local command = table.concat({
      'FAKE_LIBRARY=liboclgrind-rt.so',
      'FAKE_LOG=' .. check.quote(folder .. '/log'),
      'CLTORCH_CACHE_DIR=' .. check.quote(folder),
      'CLTORCH_KERNELS=' .. family,
      'CLTORCH_FUSION=always',
      assignments,
      OCLGRIND .. OPTIONS[family],
    }, ' ')
    check.equal({ fake.script(command, 'tour.lua', pattern) }, { '', 0 })
    log = '\n' .. check.readFile(folder .. '/log')
  end)
  return log
end

test('clth needs no set-up under the simulator, and a race is reported', function()
  local code = [[
    print(cltorch.getDeviceProperties(1).deviceName)
    local src = 'x_data[0] = get_global_id(0);'
    torch.ClKernel({ output = { x = 'ClTensor' }, src = src }):run { x = torch.ClTensor(8) }
    cltorch.synchronize()]]
  local output = check.script(code, 'CLTORCH_OPENCL_LIBRARY= ' .. OCLGRIND)
  check.matches(output, 'Oclgrind Simulator')
  check.matches(output, 'data race')
end)

for _, family in ipairs { 'cpu', 'gpu' } do
  test(('every kernel of the %s family'):format(family), function()
    local log = tour(family, '')
    for name, file in pairs(kernels.of(family)) do
      local ran = log:find('\n' .. name .. '\n')
      assert(ran, ('no quick case of the self-test runs %s of %s'):format(name, file))
    end
  end)

  test(('the unfused kernel of the %s family'):format(family), function()
    local log = tour(family, 'CLTORCH_FUSION=0', 'elementwise')
    check.matches(log, family == 'cpu' and 'chain' or 'elementwise')
  end)
end

test('chains of stages', function()
  check.matches(tour('cpu', 'CLTORCH_FUSION=1', 'chains'), 'chain')
  check.matches(tour('gpu', 'CLTORCH_FUSION=1', 'chains'), 'team_chain')
end)

test(
  'every kernel on a laptop GPU of 2012, whose kernels allow smaller groups than it does',
  function()
    tour('gpu', 'FAKE_DEVICE=laptop')
  end
)

test('every kernel with one work-item to a group, and 1 KB of local memory', function()
  tour('gpu', 'FAKE_DEVICE=tiny')
end)
