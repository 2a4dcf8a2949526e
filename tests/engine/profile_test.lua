local test, check = ...

local function run(code)
  local output, status = check.script([[
    local x = torch.ClTensor(100):fill(1)
    local function step() x:mul(2):add(1):tanh() cltorch.synchronize() end
    cltorch.synchronize()
    ]] .. code, 'CLTORCH_FUSION=always')
  assert(status == 0, output)
  return output
end

test('the profile counts kernels while it is on, and starts anew after a dump', function()
  local output = run [[
    step() cltorch.setProfiling(1) step() step() step() cltorch.setProfiling(0) step()
    cltorch.dumpProfiling() cltorch.dumpProfiling()]]
  check.matches(output, 'kernel\n +[%d.]+ +3 +[%d.]+  mul%+add%+tanh\nnothing was recorded')
end)

test('timings count calls, and in detail launches', function()
  local output = run [[
    cltorch.setEnableTiming(true) step() cltorch.setDetailedTimings(1) step()
    cltorch.dumpTimings()]]
  check.matches(output, ' 2 +[%d.]+  tanh\n')
  check.matches(output, ' 2 +[%d.]+  %(waiting for the device%)\n')
  check.matches(output, ' 1 +[%d.]+  %(launching mul%+add%+tanh%)\n')
end)

test('the trace shows allocations and copies in order with print', function()
  local output = run [[
    cltorch.setTrace(1) print('a')
    torch.FloatTensor(5):cl() x:float() print('b')
    cltorch.setTrace(0) torch.ClTensor(7)]]
  local lines =
    { 'allocating 20 bytes', 'copying 20 bytes to the device', 'copying 400 bytes to the host' }
  check.equal(output, 'a\ncltorch: ' .. table.concat(lines, '\ncltorch: ') .. '\nb\n')
end)

test('dumpTrace writes ordered events, and keeps them if it cannot', function()
  check.withFolder(function(folder)
    local x = torch.ClTensor(100):zero()
    cltorch.setProfiling(1)
    for _ = 1, 5000 do
      x:apply_on_gpu('x += 1')
    end
    x:float()
    cltorch.setProfiling(0)
    check.raises('cannot write', cltorch.dumpTrace, folder .. '/missing/trace.json')
    cltorch.dumpTrace(folder .. '/trace.json')
    local text, count, previous = check.readFile(folder .. '/trace.json'), 0, 0
    for start in text:gmatch '{"dur":[%d.]+,"name":"x %+= 1","ph":"X",[^\n]-"ts":([%d.]+)}' do
      assert(tonumber(start) >= previous)
      count, previous = count + 1, tonumber(start)
    end
    check.equal(count, 5000)
    check.matches(text, '^{.*"%(copy to host%)".*}\n%]}\n$')
    cltorch.dumpTrace(folder .. '/trace.json')
    assert(not check.readFile(folder .. '/trace.json'):find('"X"'))
  end)
end)

test('setAddFinish waits after each launch', function()
  local x = torch.ClTensor(4):zero()
  cltorch.setAddFinish(1)
  local state, before = cltorch.getState(), cltorch.getStats().waits
  x:apply_on_gpu('x += 1'):apply_on_gpu('x += 1')
  local waits = cltorch.getStats().waits - before
  cltorch.setAddFinish(0)
  check.equal({ waits, state.addFinish, cltorch.getState().addFinish }, { 2, true, false })
end)

test('about names the version and the devices', function()
  local output = check.script 'cltorch.about()'
  check.matches(output, '^cltorch %d+%.%d+%.%d+: .*\ndevice 1: ')
end)
