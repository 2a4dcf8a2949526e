-- How launches reach a GPU: in pieces where they must, and without lying unflushed.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

test('a product of seconds goes in flushed pieces, and one of doubles in more', function()
  local output = fake.controls(
    'FAKE_DEVICE=nvidia FAKE_DRY=1',
    [[
      for _, case in ipairs { { 'Cl', 4096 }, { 'Cl', 16384 }, { 'ClDouble', 8192 } } do
        local new, size = torch[case[1] .. 'Tensor'], case[2]
        local a, c = new(size, size), new(size, size)
        c:mm(a, a) -- A new kernel has a trial launch.
        cltorch.emptyCache()
        local launches, flushes = driver.counting(function()
          c:mm(a, a)
          cltorch.synchronize()
        end, 'clEnqueueNDRangeKernel', 'clFlush')
        assert(flushes >= launches)
        print(launches)
      end]]
  )
  local whole, floats, doubles = output:match('^(%d+)\n(%d+)\n(%d+)\n$')
  check.equal(whole, '1')
  -- 2^42 multiply-adds on 34 cores make 16 pieces, or fewer once each is a whole number of waves.
  assert(tonumber(floats) >= 14 and tonumber(doubles) >= 28, output)
end)

test('more than 2^32 work-items go in pieces', function()
  local output = fake.controls(
    'FAKE_DEVICE=amd FAKE_DRY=1 CLTORCH_LAUNCH_LIMIT=1e30',
    [[
      require 'clnn'
      local softmax, x = nn.SoftMax():cl(), torch.ClTensor(2 ^ 26 + 1, 2)
      print(driver.counting(function()
        softmax:forward(x)
        cltorch.synchronize()
      end, 'work-items') > 2 ^ 32)]]
  )
  check.equal(output, 'true\n')
end)

test('kernels give the same results in pieces', function()
  local code = [[
    require('cltorch.selftest').compare(function(new)
      local a, b = new.dense(300, 30), new.dense(30, 200)
      return torch.mm(a, b):tanh():sum(2)
    end)
    print(cltorch.getStats().launches)]]
  local whole = fake.succeeds('FAKE_DEVICE=nvidia', code)
  local cut = fake.succeeds('FAKE_DEVICE=nvidia CLTORCH_LAUNCH_LIMIT=1e4', code)
  assert(tonumber(cut) > 10 * tonumber(whole), cut .. whole)
end)

test("the user's statements see the whole launch, and a kernel of theirs is never cut", function()
  fake.succeeds(
    'FAKE_DEVICE=nvidia CLTORCH_LAUNCH_LIMIT=1',
    [[
      local x, count = torch.ClTensor(1024), torch.FloatTensor():range(0, 1023)
      assert(count:cl():apply_on_gpu('x += 1024'):float():equal(count + 1024))
      local src = 'x_data[get_global_id(0)] = '
        .. 'get_global_size(0) + get_group_id(0) * 64 + get_local_id(0);'
      torch.ClKernel({ output = { x = 'ClTensor' }, src = src }):run { x = x }
      assert(x:float():equal(count + 1024))]]
  )
end)

test('a launch limit that is no number is an error', function()
  local output = check.script('torch.ClTensor(1)', 'CLTORCH_LAUNCH_LIMIT=long')
  check.matches(output, "CLTORCH_LAUNCH_LIMIT is 'long', expected a number")
end)

test('real work is flushed at once, and tiny launches share a flush', function()
  fake.controls(
    'FAKE_DEVICE=nvidia FAKE_DRY=1 CLTORCH_FUSION=0',
    [[
      local a, c, x = torch.ClTensor(1024, 1024), torch.ClTensor(1024, 1024), torch.ClTensor(9)
      c:mm(a, a)
      assert(driver.count('unflushed') == 0)
      assert(driver.counting(function()
        for _ = 1, 64 do x:add(1) end
      end, 'clFlush') == 4)]]
  )
end)

test('no GPU holds unflushed commands while the script waits for another', function()
  local output = fake.controls(
    'FAKE_DEVICE=nvidia,nvidia FAKE_DRY=1',
    [[
      local xs = {}
      for i = 1, 2 do
        cltorch.setDevice(i)
        xs[i] = torch.ClTensor(9, 9):zero()
      end
      -- What the tape holds back goes when the script turns to another device.
      xs[2]:add(1)
      cltorch.setDevice(1)
      assert(cltorch.getStats().launches == 2 or cltorch.getStats().launches == 3)
      assert(driver.count('unflushed') == 0)
      for _, wait in ipairs { function() xs[1]:sum() end, cltorch.synchronize } do
        xs[2]:cumsum(xs[2]:clone(), 1)
        xs[1]:add(1)
        assert(driver.count('unflushed') > 0)
        wait()
      end
      print(driver.count('starving waits'))]]
  )
  check.equal(output, '0\n')
end)

test('profiles are in true time, also where the driver counts ticks', function()
  for _, device in ipairs { 'apple', 'nvidia' } do
    local output = fake.succeeds(
      'FAKE_DRY=1 FAKE_DURATION=5000000 FAKE_DEVICE=' .. device,
      'cltorch.setProfiling(1) torch.ClTensor(9):exp() cltorch.dumpProfiling()'
    )
    check.matches(output, '\n +5%.000 +1 +5000%.0 +exp')
  end
end)

test('a GPU keeps the tables of chains that recur, and only so many', function()
  local code = [[
    local x, weights = torch.ClTensor(8, 8):fill(1), torch.ClTensor(8, 8):fill(0.125)
    local y = x:clone()
    local function step(number)
      y:mm(x, weights):add(number)
      assert(y[1][1] == number + 1)
    end
    step(1)
    step(1)
    print(driver.counting(function() step(1) end, 'clCreateBuffer'))
    for number = 2, 2500 do step(number) end
    print(driver.counting(function() step(1) end, 'clCreateBuffer'))]]
  check.equal(fake.controls('FAKE_DEVICE=nvidia', code), '0\n1\n')
end)
