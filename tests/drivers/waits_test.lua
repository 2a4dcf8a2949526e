local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

test('training waits once for each number that the script reads', function()
  local output = fake.script('FAKE_DEVICE=nvidia FAKE_DRY=1', 'waits.lua')
  check.equal(output, 'resnet\t1\nlstm\t1\nunrolled\t7\n')
end)
