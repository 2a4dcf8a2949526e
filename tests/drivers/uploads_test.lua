-- Uploads to a GPU go through pinned memory, and never wait.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

-- Each batch replaces the one that the queued kernels still need, and its source changes at once.
local BATCHES = [[
  local COUNT = 2 ^ 20 + 2 ^ 19
  local source, batch = torch.%sTensor(COUNT), torch.ClTensor(COUNT)
  local total = torch.ClTensor(COUNT):zero():add(0)
  cltorch.synchronize()
  print(driver.counting(function()
    for i = 1, 10 do
      total:add(batch:copy(source:range(1, COUNT):mul(i %% 2 == 0 and 2 or -1)))
    end
    source:zero()
  end, 'waits', 'pageable bytes', 'pinned bytes', 'overlapping bytes'))
  assert(total:float():equal(torch.FloatTensor():range(1, COUNT):mul(5)))]]
local BYTES = 10 * 6 * 2 ^ 20

test("on a card they cross on a second queue, whatever the source's type", function()
  for _, type in ipairs { 'Float', 'Double' } do
    local output = fake.controls('FAKE_DEVICE=nvidia', BATCHES:format(type))
    check.equal(output, ('0\t0\t%d\t%d\n'):format(BYTES, BYTES))
  end
end)

test('an integrated GPU, which has no bus to cross, takes them directly', function()
  check.equal(
    fake.controls('FAKE_DEVICE=apple', BATCHES:format('Float')),
    ('0\t0\t%d\t0\n'):format(BYTES)
  )
end)

test('pinned memory is bounded, and used again', function()
  local code = BATCHES:format('Float') .. " assert(driver.count('clEnqueueMapBuffer') <= 2)"
  check.matches(fake.controls('FAKE_DEVICE=nvidia CLTORCH_MEMORY_LIMIT_MB=256', code), '^0\t0\t')
end)

test('without memory for a landing they still arrive', function()
  local output = fake.controls('FAKE_DEVICE=nvidia FAKE_FREE_MB=13', BATCHES:format('Float'))
  check.equal(output, ('0\t0\t%d\t0\n'):format(BYTES))
end)

test('small and strided uploads are pinned too, and more than 64 MB of them do not wait', function()
  local output = fake.controls(
    'FAKE_DEVICE=nvidia FAKE_DRY=1',
    [[
      local rows, source = torch.ClTensor(300, 2 ^ 16), torch.FloatTensor(2 ^ 8, 2 ^ 8):t()
      print(driver.counting(function()
        for i = 1, 300 do rows[i]:copy(source:fill(i)) end
      end, 'waits', 'pageable bytes'))
      local host = rows:float()
      for i = 1, 300 do assert(host[i]:eq(i):all()) end]]
  )
  check.equal(output, '0\t0\n')
end)

test('pinned memory is not reused when the driver cannot say whether it has been read', function()
  fake.controls(
    'FAKE_DEVICE=nvidia',
    [[
      local count, busy = 2 ^ 20, torch.ClTensor(1024, 1024):zero()
      local first, second = torch.ClTensor(count), torch.ClTensor(count)
      local ones, twos = torch.FloatTensor(count):fill(1), torch.FloatTensor(count):fill(2)
      local product = torch.mm(busy, busy)
      cltorch.synchronize()
      product:mm(busy, busy)
      first:copy(ones)
      driver.fail(1, driver.ONCE, driver.NO_RESOURCES)
      second:copy(twos)
      driver.mend()
      assert(first:float():equal(ones) and second:float():equal(twos))]]
  )
end)

test('each call fails in turn, on a card with uploads of its own', function()
  local output, status = fake.script('FAKE_DEVICE=nvidia', 'sweep.lua', 'transfers')
  check.matches(output, '^%d%d+ errors, %d+ right answers')
  check.equal(status, 0)
end)
