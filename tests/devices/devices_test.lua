local test, check = ...

local TWO_DEVICES = 'POCL_DEVICES="pthread pthread"'

local function succeeds(code, environment)
  local output, status = check.script(code, environment)
  assert(status == 0, output)
  return output
end

local function firstTensorError(environment)
  return succeeds('io.write(select(2, pcall(torch.ClTensor, 3)))', environment)
end

test('properties', function()
  local properties = cltorch.getDeviceProperties(cltorch.getDevice())
  for name in ('deviceType deviceName deviceVersion openClCVersion platformVendor'):gmatch('%S+') do
    check.matches(properties[name], '%w')
  end
  for name in
    ('maxComputeUnits maxWorkGroupSize maxMemAllocSizeMB globalMemSizeMB localMemSizeKB'):gmatch(
      '%S+'
    )
  do
    assert(properties[name] >= 1, name)
  end
  assert(properties.maxClockFrequency >= 0 and properties.globalMemCachelineSizeKB >= 0)
end)

test('wrong device numbers', function()
  local current = cltorch.getDevice()
  for _, fn in ipairs { cltorch.setDevice, cltorch.getDeviceProperties, cltorch.getMemoryUsage } do
    check.raises('device 0 out of range 1 to', fn, 0)
    check.raises('out of range', fn, cltorch.getDeviceCount() + 1)
    check.raises('whole number', fn, 0 / 0)
    check.raises('invalid arguments: string', fn, 'first')
  end
  check.equal(cltorch.getDevice(), current)
end)

test('a tensor prints as in Torch7', function()
  check.equal(tostring(torch.ClTensor { 7, 4, 5 }), ' 7\n 4\n 5\n[torch.ClTensor of size 3]\n')
end)

test('the first use names the device, once', function()
  local command = "CLTORCH_QUIET= %s -e 'torch.ClTensor(1) torch.ClTensor(1)'"
  check.matches(
    check.shell(command:format(check.clth)),
    "^cltorch: device %d+ is the %a+ '[^\n]+\n$"
  )
end)

test('without OpenCL, host tensors work and a ClTensor names the cause', function()
  local environment = 'CLTORCH_OPENCL_LIBRARY=/no/such/library.so'
  check.equal(
    succeeds('io.write(cltorch.getDeviceCount(), torch.ones(3):sum())', environment),
    '03'
  )
  check.matches(firstTensorError(environment), "CLTORCH_OPENCL_LIBRARY names '/no/such/library.so'")
  check.matches(succeeds('assert(cltorch.test() == false)', environment), '0 passed, 1 failed')
end)

test('a misspelt setting is an error', function()
  check.matches(
    firstTensorError('CLTORCH_FUSION=off'),
    "CLTORCH_FUSION is 'off', expected 0, 1 or always"
  )
  check.matches(firstTensorError('CLTORCH_KERNELS=fast'), 'expected cpu or gpu')
  check.matches(firstTensorError('CLTORCH_MEMORY_LIMIT_MB=-1'), 'expected a positive')
  check.matches(firstTensorError('CLTORCH_DEVICE=abacus'), 'matches none of the devices:\n  1: ')
end)

test('a second process compiles nothing, and survives a damaged cache', function()
  check.withFolder(function(folder)
    local function compiles()
      local code = 'assert(torch.ClTensor{1, 2}:sum() == 3) io.write(cltorch.getStats().compiles)'
      return succeeds(code, 'CLTORCH_CACHE_DIR=' .. check.quote(folder))
    end
    check.equal({ compiles(), compiles() }, { '1', '0' })
    check.shell(('for f in %s/*; do echo damage >>"$f"; done'):format(check.quote(folder)))
    check.equal({ compiles(), compiles() }, { '1', '0' })
  end)
end)

test('freed memory is pooled and used again', function()
  cltorch.emptyCache()
  local before = cltorch.getStats().bytesInUse
  local holder = { torch.ClTensor(2 ^ 18) }
  check.equal(cltorch.getStats().bytesInUse, before + 2 ^ 20)
  holder[1] = nil
  collectgarbage()
  check.equal({ cltorch.getStats().bytesInUse, cltorch.getStats().bytesPooled }, { before, 2 ^ 20 })
  holder[1] = torch.ClTensor(2 ^ 18 - 5)
  check.equal({ #holder, cltorch.getStats().bytesPooled }, { 1, 0 })
end)

test('dropped tensors are collected without being asked for', function()
  local peak = 0
  for _ = 1, 300 do
    torch.ClTensor(2 ^ 21)
    peak = math.max(peak, cltorch.getStats().bytesInUse)
  end
  assert(peak < 2 ^ 29, peak)
end)

test('running out of memory is an error that loses nothing', function()
  local output = succeeds(
    [[
      local x = torch.ClTensor(2 ^ 20):fill(2)
      for _ = 1, 20 do torch.ClTensor(2 ^ 20):fill(1) end
      print(select(2, pcall(x.resize, x, 2 ^ 23)))
      assert(x:size(1) == 2 ^ 20 and x:sum() == 2 ^ 21)
    ]],
    'CLTORCH_MEMORY_LIMIT_MB=16'
  )
  check.matches(output, 'not enough memory on .* for 33554432 bytes')
end)

test('the process ends cleanly with work queued', function()
  local work = 'local x = torch.ClTensor(300, 300):fill(0) for _ = 1, 50 do x:mm(x, x) end '
  check.equal({ check.script(work) }, { '', 0 })
  check.equal({ check.script(work .. 'os.exit(3)') }, { '', 3 })
end)

-- Only PoCL can be asked for a second device.
if cltorch.getDeviceProperties(1).platformName == 'Portable Computing Language' then
  test('nn.GPU runs a module on another device', function()
    succeeds(
      [[
        require 'clnn'
        local linear, x, gradient = nn.Linear(3, 2), torch.rand(4, 3), torch.rand(4, 2)
        local net = nn.GPU(linear:clone(), 2, 1):cl()
        net = torch.deserialize(torch.serialize(net)):clone()
        local output, gradInput = net:forward(x:cl()), net:backward(x:cl(), gradient:cl())
        assert(net:get(1).weight:getDevice() == 2)
        assert(output:getDevice() == 1 and gradInput:getDevice() == 1)
        assert(output:double():dist(linear:forward(x)) < 1e-5)
        assert(gradInput:double():dist(linear:backward(x, gradient)) < 1e-5)
      ]],
      TWO_DEVICES
    )
  end)

  test('a module keeps its device when it is flattened or cleared under another', function()
    local output = succeeds(
      [[
        require 'clnn'
        local layer, x = cltorch.withDevice(2, function()
          return nn.Linear(3, 2):cl(), torch.ones(3):cl()
        end)
        assert(layer:getParameters():fill(1):getDevice() == 2)
        assert(layer:clearState():forward(x):sum() == 8)
        local mixed = nn.Sequential():add(layer):add(nn.Linear(2, 2):cl())
        print(pcall(mixed.getParameters, mixed))
      ]],
      TWO_DEVICES
    )
    check.matches(output, 'cannot flatten parameters that are on devices 2 and 1')
  end)

  test('a tensor stays on its device, and copy crosses', function()
    local output = succeeds(
      [[
        local a = torch.ClTensor { 1, 2 }
        local b = cltorch.withDevice(2, function() return torch.ClTensor(2) end)
        assert(cltorch.getDevice() == 1 and b:copy(a):mul(3):sum() == 9)
        assert((b + 1):getDevice() == 2)
        print(pcall(a.add, a, b))
      ]],
      TWO_DEVICES
    )
    check.matches(output, 'on devices 1 and 2; move one with copy')
    check.equal(
      succeeds('io.write(torch.ClTensor():getDevice())', TWO_DEVICES .. ' CLTORCH_DEVICE=2'),
      '2'
    )
  end)
end
