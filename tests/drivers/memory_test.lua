-- A GPU's memory: running out of it, the pool, and the limit on one allocation.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

-- tests/drivers/vendors.lua has more such sweeps.
test('each command of training in turn finds no memory until garbage goes', function()
  local output, status = fake.script('FAKE_DEVICE=nvidia', 'sweep.lua', 'training shortage')
  check.matches(output, '^0 errors, %d%d+ right answers, %d%d+ refusals\n$')
  check.equal(status, 0)
end)

-- Other programs leave 40 MB, of which cltorch knows nothing.
for _, device in ipairs { 'nvidia', 'amd' } do
  test('garbage makes room, and a true lack of memory loses nothing: ' .. device, function()
    local output = fake.controls(
      'FAKE_FREE_MB=40 FAKE_DEVICE=' .. device,
      [[
        local total = torch.ClTensor(2 ^ 20):zero()
        driver.keepGarbage()
        for i = 1, 20 do
          local kept = torch.ClTensor(2 ^ 20 + i * 2 ^ 16):fill(1)
          total:add(kept:narrow(1, 1, 2 ^ 20))
        end
        assert(driver.count('refusals') > 1)
        total:add(1)
        print(pcall(function() total:add(torch.ClTensor(2 ^ 24):fill(1):narrow(1, 1, 2 ^ 20)) end))
        print(total:sum() / 2 ^ 20)]]
    )
    check.matches(output, '^false\t.*not enough memory.*CL_MEM_OBJECT_ALLOCATION_FAILURE.*\n21\n$')
  end)
end

test('a command that is refused for good loses only what it should have written', function()
  local output = fake.controls(
    'FAKE_DEVICE=nvidia',
    [[
      local earlier, x = torch.ClTensor { 1, 2 }, torch.ClTensor { 3 }
      earlier:add(1):sum(1)
      driver.fail(1, driver.SHORT, driver.NO_MEMORY)
      print(pcall(function() return x:add(1):float() end))
      driver.mend()
      print(pcall(x.sum, x))
      print(earlier:sum())]]
  )
  check.matches(output, '^false\t.*not enough memory.*\nfalse\t.*values were lost.*\n5\n$')
end)

test('a full pool gives back the blocks that have been idle for longest', function()
  fake.controls(
    'FAKE_DEVICE=nvidia FAKE_DRY=1 CLTORCH_MEMORY_LIMIT_MB=64',
    [[
      local function use(...)
        local sizes = { ... }
        return driver.counting(function()
          for _, megabytes in ipairs(sizes) do
            torch.ClTensor(megabytes * 2 ^ 18)
            collectgarbage()
          end
        end, 'clCreateBuffer')
      end
      local function pooled() return cltorch.getStats().bytesPooled / 2 ^ 20 end
      -- The pool holds a quarter of the limit.
      assert(use(2, 3, 4, 5, 2) == 4 and pooled() == 14)
      assert(use(6) == 1 and pooled() == 13)
      assert(use(5, 2, 6) == 0)
      -- A tensor that needs the pool's room takes no more than that.
      local large = torch.ClTensor(56 * 2 ^ 18)
      assert(pooled() == 8 and use(2, 6) == 0 and large)]]
  )
end)

test('a tensor above the limit of one allocation is refused without a wait', function()
  local output = fake.controls(
    'FAKE_DEVICE=narrow FAKE_DRY=1',
    [[
      local grown = torch.ClTensor(3 * 2 ^ 20)
      print(driver.counting(function()
        grown:resize(2 ^ 22)
        print(pcall(torch.ClTensor, 2 ^ 22 + 1))
      end, 'waits'))]]
  )
  check.matches(output, 'limits each tensor, however much memory is free.* 16777216 bytes\n0\n$')
end)
