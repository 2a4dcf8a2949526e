-- What whole networks ask of a GPU at their real sizes. The fake driver counts, and runs no kernel.

local test, check = ...

local fake = assert(loadfile(check.root .. '/tests/drivers/support/fake.lua'))(check)

local function dry(device)
  return 'CLTORCH_DEVICE= CLTORCH_KERNELS= FAKE_DRY=1 FAKE_DEVICE=' .. device
end

for _, device in ipairs({ 'nvidia', 'apple' }) do
  test(('ResNet-18 takes 45 launches at most, and 250 to train, on %s'):format(device), function()
    local script = check.quote(check.root .. '/tests/nn/support/launches.lua')
    local output, status = fake.clth(dry(device), script .. ' 1 8 32')
    assert(status == 0, output)
    local rows = 0
    for inference, training in output:gmatch('%d+ (%d+) (%d+)\n') do
      assert(tonumber(inference) <= 45 and tonumber(training) <= 250, output)
      rows = rows + 1
    end
    check.equal(rows, 3)
  end)
end
