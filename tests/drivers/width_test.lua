local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

-- The CPU family has kernels for two vector widths, and a machine would run only its own.
for _, width in ipairs { 8, 16 } do
  test(('the self-test passes with vectors of %d floats'):format(width), function()
    fake.succeeds('CLTORCH_KERNELS=cpu FAKE_WIDTH=' .. width, fake.tensorTest)
  end)
end
