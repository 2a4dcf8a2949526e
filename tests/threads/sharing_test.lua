-- What threads share: tensors, storages, locks and queues.

local test, check = ...

require 'nn'
local Queue = require 'threads.queue'
local shared = require 'threads.sharedserialize'
local threads = require 'threads'

threads.serialization('threads.sharedserialize')
local pool = threads.Threads(2, function()
  require 'nn'
end)

local function run(job, ...)
  local result
  pool:addjob(job, function(value)
    result = value
  end, ...)
  pool:synchronize()
  return result
end

local function collectEverywhere()
  pool:specific(true)
  for thread = 1, pool.N do
    pool:addjob(thread, function()
      collectgarbage()
      collectgarbage()
    end)
  end
  pool:specific(false)
  collectgarbage()
  collectgarbage()
end

-- The tests make their tensors in coroutines, so that no stale slot of this stack holds one.
local function isFreed(pointer, class)
  collectEverywhere()
  collectEverywhere()
  return not pcall(torch.pushudata, pointer, class)
end

for _, class in ipairs { 'torch.FloatTensor', 'torch.ClTensor' } do
  test('workers each run a network, and write into one ' .. class, function()
    local net, inputs = nn.Linear(5, 2):type(class), torch.randn(6, 5):type(class)
    local outputs = torch.zeros(6, 2):type(class)
    for row = 1, 6 do
      pool:addjob(function()
        outputs[row]:copy(net:clone():forward(inputs[row]))
      end)
    end
    pool:synchronize()
    check.close(outputs, net:forward(inputs))
  end)

  test('a shared ' .. class .. ' has one shape on all threads', function()
    local x = torch.Tensor():type(class)
    local same = run(function()
      return x:resize(2, 3):fill(4)
    end)
    check.equal(x:float(), torch.FloatTensor(2, 3):fill(4))
    check.equal(torch.pointer(same), torch.pointer(x))
    x:set(x:t())
    check.equal(same:size():totable(), { 3, 2 })
  end)
end

test('a tensor that a worker keeps follows later changes', function()
  local x = torch.ones(1)
  local keeper = threads.Threads(1, function()
    rawset(_G, 'kept', x)
  end)
  x:set(torch.range(1, 3))
  local sum
  keeper:addjob(function()
    return rawget(_G, 'kept'):sum()
  end, function(value)
    sum = value
  end)
  keeper:terminate()
  check.equal(sum, 6)
end)

test("a class's own write method shares its tensors too", function()
  local Box = torch.class('torch.Box')
  function Box:write(file)
    file:writeObject(self.content)
  end
  function Box:read(file)
    self.content = file:readObject()
  end
  local box = torch.Box()
  box.content = torch.zeros(2):storage()
  shared.load(shared.save(box)).content:fill(1)
  check.equal(box.content:totable(), { 1, 1 })
  torch.deserialize(torch.serialize(box)).content:fill(2)
  check.equal(box.content:totable(), { 1, 1 })
end)

test('a job that fails, cannot be sent or is never read leaks nothing', function()
  local uses = {
    shared.save,
    function(x)
      check.raises('cannot be sent', run, function() end, x, io.stdout)
    end,
    function(x)
      check.raises('failed', run, function()
        error('failed')
      end, x)
    end,
    function(x)
      Queue(1, 'threads.sharedserialize'):addjob(function() end, x)
    end,
  }
  for i, use in ipairs(uses) do
    local pointer = coroutine.wrap(function()
      local x = torch.ones(3)
      use(x)
      return torch.pointer(x:storage())
    end)()
    assert(isFreed(pointer, 'torch.DoubleStorage'), i)
  end
end)

test('an address carries a tensor, whichever end retains it', function()
  local retained = run(function()
    local x = torch.range(1, 3)
    x:retain()
    return torch.pointer(x)
  end)
  collectEverywhere()
  check.equal(torch.pushudata(retained, 'torch.DoubleTensor'), torch.range(1, 3))
  assert(isFreed(retained, 'torch.DoubleTensor'))

  local lent = coroutine.wrap(function()
    local x = torch.zeros(2)
    run(function(pointer)
      local mine = torch.pushudata(pointer, 'torch.DoubleTensor')
      mine:retain()
      mine:fill(5)
    end, torch.pointer(x))
    check.equal(x:totable(), { 5, 5 })
    check.raises(
      'no live torch.FloatTensor',
      torch.pushudata,
      torch.pointer(x),
      'torch.FloatTensor'
    )
    return torch.pointer(x)
  end)()
  assert(isFreed(lent, 'torch.DoubleTensor'))
end)

test('a safe function runs on one thread at a time, and unlocks after an error', function()
  local count = torch.zeros(1)
  local increment = threads.safe(function(fails)
    local before = count[1]
    require('sys').sleep(0.001)
    count[1] = before + 1
    assert(not fails, 'inside')
  end)
  check.raises('inside', increment, true)
  for _ = 1, 20 do
    pool:addjob(increment)
  end
  pool:synchronize()
  check.equal(count[1], 21)
  check.raises('mutex%] expected', threads.safe, print, {})
end)

test('a lock outlives its object once its id is taken, until it is freed', function()
  local id = threads.Mutex():id()
  collectgarbage()
  collectgarbage()
  local mutex = threads.Mutex(id)
  check.equal(mutex:id(), id)
  check.raises('not locked', mutex.unlock, mutex)
  check.raises('no live threads.Condition', threads.Condition, id)
  check.raises('no live threads.Mutex', threads.Mutex, 12345)
  mutex:free()
end)

test('a job that fails lets go of its mutexes', function()
  local mutex = threads.Mutex()
  check.raises('while locked', run, function()
    mutex:lock()
    error('while locked')
  end)
  mutex:lock()
  check.raises('deadlock', mutex.lock, mutex)
end)

test('a deadlock is an error in the main thread', function()
  local mutex = threads.Mutex()
  mutex:lock()
  check.raises('deadlock', run, function()
    mutex:lock()
  end)
  mutex:unlock()
  pool:synchronize()
end)

test('a Thread signals a condition, and takes calls from a queue', function()
  local mutex, condition = threads.Mutex(), threads.Condition()
  local queue, x = Queue(1, 'threads.sharedserialize'), torch.zeros(1)
  queue:addjob(function(value)
    x:fill(value)
  end, 3)
  check.equal({ queue.isfull, queue.isempty, queue.size }, { 1, 0, 1 })
  mutex:lock()
  local thread = threads.Thread(([[
    local threads = require 'threads'
    local mutex = threads.Mutex(%d)
    mutex:lock()
    require('threads.queue')(%d):dojob()
    threads.Condition(%d):signal()
    mutex:unlock()]]):format(mutex:id(), queue:id(), condition:id()))
  condition:wait(mutex)
  check.equal({ x[1], queue.isempty }, { 3, 1 })
  thread:free()
end)
