-- Pools: jobs, their results and their errors.

local test, check = ...

local threads = require 'threads'

local function withPool(fn, ...)
  threads.serialization('threads.serialize')
  local pool, results = threads.Threads(...)
  fn(pool, results)
  pool:terminate()
end

local function run(pool, job, ...)
  local results
  pool:addjob(job, function(...)
    results = { n = select('#', ...), ... }
  end, ...)
  pool:synchronize()
  return unpack(results, 1, results.n)
end

test('each worker runs the init functions in turn, and the last gives the results', function()
  withPool(
    function(_, results)
      check.equal(results, { { 10, 1 }, { 20, 2 }, { 30, 3 } })
    end,
    3,
    function(number)
      rawset(_G, 'tens', 10 * number)
    end,
    function()
      return rawget(_G, 'tens'), rawget(_G, '__threadid')
    end
  )
  assert(rawget(_G, 'tens') == nil)
end)

test('arguments, upvalues and results arrive with their nils', function()
  withPool(function(pool)
    local offset = 5
    local count, sum, gap, last = run(pool, function(...)
      return select('#', ...), offset + ..., nil, 'last'
    end, 2, nil, nil)
    check.equal({ count, sum, gap, last }, { 3, 7, nil, 'last' })
  end, 1)
end)

test('tensors are copied by default', function()
  withPool(function(pool)
    local x = torch.zeros(2)
    local sum = run(pool, function()
      return x:add(1)
    end)
    check.equal({ sum, x }, { torch.ones(2), torch.zeros(2) })
  end, 1)
end)

test('workers have their own classes, default type and random stream', function()
  torch.manualSeed(1)
  withPool(
    function(_, results)
      assert(results[1][1] ~= results[2][1])
      check.equal({ results[1][2], results[2][2] }, { torch.random(), results[1][2] })
      assert(torch.getmetatable('torch.OfWorker') == nil)
      check.equal(torch.getdefaulttensortype(), 'torch.DoubleTensor')
    end,
    2,
    function()
      torch.class('torch.OfWorker')
      torch.setdefaulttensortype('torch.FloatTensor')
      local unseeded = torch.random()
      torch.manualSeed(1)
      return unseeded, torch.random()
    end
  )
end)

test('in specific mode a job runs on the thread that it names', function()
  withPool(function(pool)
    pool:specific(true)
    local order = {}
    for _, thread in ipairs { 3, 1, 2, 3 } do
      pool:addjob(thread, function()
        return rawget(_G, '__threadid')
      end, function(number)
        table.insert(order, number - thread)
      end)
    end
    check.raises('thread index expected', pool.addjob, pool, 4, print)
    check.raises('thread index expected', pool.acceptsjob, pool)
    pool:specific(false)
    check.equal({ order, pool:specific() }, { { 0, 0, 0, 0 }, false })
  end, 3)
end)

test('a pool takes only so many jobs ahead of their end callbacks', function()
  withPool(function(pool)
    local added = 0
    for _ = 1, 20 do
      while pool:acceptsjob() do
        pool:addjob(function() end)
        added = added + 1
      end
      sys.sleep(0.002)
    end
    assert(added >= 2 and added <= 6, added)
    for _ = 1, added do
      assert(pool:hasjob() and not pool:haserror())
      pool:dojob()
    end
    assert(not pool:hasjob())
    check.raises('no job', pool.dojob, pool)
  end, 2)
end)

test('an end callback may yield', function()
  withPool(function(pool)
    local next = coroutine.wrap(function()
      pool:addjob(function()
        return 7
      end, coroutine.yield)
      pool:synchronize()
    end)
    check.equal(next(), 7)
  end, 1)
end)

test("a job may hold cltorch's packages and their functions", function()
  withPool(function(pool)
    local load, optim = require('image').load, require 'optim'
    local isSame = run(pool, function()
      return load == require('image').load and optim == require 'optim' and threads.Mutex ~= nil
    end)
    check.equal(isSame, true)
  end, 1)
end)

test('every kind of failure is an error in the caller, and the pool goes on', function()
  withPool(function(pool)
    local Local = torch.class('torch.OnlyInMain')
    local stranger, stream = setmetatable({}, Local), io.stdout
    local function recurse()
      return 1 + recurse()
    end
    -- stylua: ignore
    local failures = {
      ['%[thread 1 callback%].*concatenate.*traceback.*findSample'] = function()
        local function findSample() return 'sample ' .. nil end
        findSample()
      end,
      ['callback%] table: '] = function() error({}) end,
      ['callback%] nil'] = function() error() end,
      ['stack overflow'] = recurse,
      ['the job cannot be sent.*stream'] = function() return stream end,
      ['the results cannot be sent'] = function() return coroutine.create(print) end,
      ['callback.*unknown Torch class <torch.OnlyInMain>'] = function() return stranger end,
      ['endcallback.*unknown Torch class <torch.OnlyThere>'] = function()
        torch.class('torch.OnlyThere')
        return torch.OnlyThere()
      end,
    }
    for pattern, job in pairs(failures) do
      check.raises(pattern, run, pool, job)
      assert(not pool:hasjob())
    end
    pool:addjob(function() end, function()
      error('late')
    end)
    check.raises('%[thread 1 endcallback%].*late', pool.synchronize, pool)
    check.raises('function callback expected', pool.addjob, pool, 'job')
    check.raises('endcallback expected', pool.addjob, pool, print, 1)
    check.equal(
      run(pool, function(x)
        return -x
      end, 3),
      -3
    )
  end, 1)
end)

test('an error in an init function is raised by the constructor', function()
  check.raises('no data', threads.Threads, 2, function()
    error('no data')
  end)
  check.raises('a number of threads', threads.Threads, -1)
  check.raises('function callback expected', threads.Threads, 1, 'init')
end)

test('a worker that dies is an error in the caller', function()
  withPool(function(pool)
    check.raises('a worker died', run, pool, function()
      rawset(_G, 'ipairs', nil)
    end)
    assert(not pool:isrunning())
  end, 2)
end)

test('terminate finishes the jobs, and raises the first error among them', function()
  local pool, finished = threads.Threads(2), 0
  pool:addjob(function()
    error('first')
  end)
  pool:addjob(function() end, function()
    finished = finished + 1
  end)
  check.raises('first', pool.terminate, pool)
  check.equal({ finished, pool:isrunning() }, { 1, false })
  check.raises('not running', pool.addjob, pool, print)
  pool:synchronize()
  pool:terminate()
end)

test('a worker may have a pool of its own', function()
  withPool(
    function(_, results)
      check.equal(results, { { 2 } })
    end,
    1,
    function()
      local _, inner = threads.Threads(2, function(number)
        return number
      end)
      return inner[2][1]
    end
  )
end)
