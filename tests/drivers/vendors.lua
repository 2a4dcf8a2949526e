-- Whole suites on each vendor's profile. `make check-drivers` runs it.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

local function passes(assignments, words)
  local output, status = fake.clth(assignments, words)
  check.matches(output, ' passed, 0 failed')
  check.equal(status, 0)
end

for _, vendor in ipairs(fake.vendors) do
  local device, tests = 'FAKE_DEVICE=' .. vendor, check.quote(check.root .. '/tests')

  test(vendor .. ': the self-test', function()
    passes(device, "-e 'assert(cltorch.test())'")
  end)

  test(vendor .. ': the layers', function()
    passes(device, ("%s/run.lua --only 'on the device' %s/nn/layers_test.lua"):format(tests, tests))
  end)

  test(vendor .. ': quotients and roots', function()
    check.equal({ fake.script(device, 'quotients.lua') }, { '', 0 })
  end)
end

test('quotients and roots in vectors', function()
  check.equal({ fake.script('FAKE_DEVICE=mesa CLTORCH_KERNELS=cpu', 'quotients.lua') }, { '', 0 })
end)

test('every kernel in pieces', function()
  check.equal({ fake.script('FAKE_DEVICE=nvidia CLTORCH_LAUNCH_LIMIT=1', 'tour.lua') }, { '', 0 })
end)

-- The real device, if it is PoCL, adds maps and the CPU family's tables to the GPU's commands.
for _, case in ipairs { 'nvidia transfers', 'real transfers', 'real training' } do
  test('each command in turn finds no memory until garbage goes: ' .. case, function()
    local device, scenario = case:match('(%w+) (%w+)')
    local output, status =
      fake.script('FAKE_DEVICE=' .. device, 'sweep.lua', scenario .. ' shortage')
    check.matches(output, '^0 errors, %d%d+ right answers, %d%d+ refusals\n$')
    check.equal(status, 0)
  end)
end

for _, family in ipairs { 'cpu', 'gpu' } do
  test('layers that are cut to the largest allocation, in the family ' .. family, function()
    local assignments = 'FAKE_DEVICE=narrow CLTORCH_KERNELS=' .. family
    check.equal({ fake.script(assignments, 'pieces.lua') }, { '', 0 })
  end)
end
