-- The self-test is the user's proof, so it must reach every kernel and see each one's mistakes.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)
local kernels = loadfile(check.root .. '/tests/drivers/support/kernels.lua')(check)

for _, family in ipairs { 'cpu', 'gpu' } do
  test(
    ('the self-test names each kernel of the %s family when it is wrong'):format(family),
    function()
      local names = {}
      for name in pairs(kernels.of(family)) do
        table.insert(names, name)
      end
      table.sort(names)
      local words = 'quick ' .. table.concat(names, ' ')
      check.equal({ fake.script('CLTORCH_KERNELS=' .. family, 'plant.lua', words) }, { '', 0 })
    end
  )
end

test('a kernel that no case runs is noticed', function()
  check.equal(fake.script('', 'plant.lua', 'quick unused'), 'no case has a result from unused\n')
end)

test('a failure gives the case, the element and the kernel', function()
  local output = fake.succeeds(
    '',
    [[
      local ffi = require 'ffi'
      ffi.cdef 'void fake_plant(const char *name);'
      ffi.load(os.getenv('CLTORCH_OPENCL_LIBRARY')).fake_plant('histogram')
      assert(cltorch.test { quick = true, only = { '^reductions', '^products' } } == false)
    ]]
  )
  check.matches(output, '\nFAIL reductions: histograms: result 1: element %d+ is %d+, expected %d+')
  check.matches(output, '\nSuspect kernels: histogram\n%d+ passed, 1 failed\n$')
end)

test('bad options are refused', function()
  check.raises('`only` takes Lua patterns, not a number', cltorch.test, { only = 3 })
  check.raises('`only` matches no case', cltorch.test, { only = 'abacus' })
end)
