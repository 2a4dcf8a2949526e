-- threads.Threads: a pool of workers. `worker.lua` is the other end.

local Queue = require 'cltorch.threads.queue'
local Thread = require 'cltorch.threads.thread'
local constructor = require 'cltorch.threads.class'
local messages = require 'cltorch.threads.messages'
local native = require('cltorch.load_native').threads

local WORKER = "require('cltorch.threads.worker')(%d, %.0f, %.0f)"

---@class threads.Threads
---@field N integer the number of workers
---@field errors boolean whether the last operation raised a job's error
local Threads = { __serialize = 'threads.serialize' }
Threads.__index = Threads

---Sets or gets the module that encodes the jobs of pools made from now on.
---@param name string?
---@return string?
function Threads.serialization(name)
  if name == nil then return Threads.__serialize end
  if type(name) ~= 'string' then error('the name of a module expected, got ' .. type(name), 2) end
  Threads.__serialize = name
end

local function nothing() end

local function expectRunning(self)
  if not self.__running then error('thread system is not running', 3) end
end

-- Drops the jobs that wait. Each worker ends once it has finished the one that it is doing.
local function close(self)
  self.__running = false
  self.endcallbacks = { n = 0 }
  native.close(self.threadqueue.handle)
  native.close(self.mainqueue.handle)
end

-- Answers ---------------------------------------------------------------------------------------

local function awaitAnswer(self)
  local answer = native.take(self.mainqueue.handle, 0)
  if #answer > 1 then return answer end
  close(self)
  error('a worker died, which stops its pool: ' .. answer[1], 0)
end

-- Runs the job's end callback. Returns the message of the job's error, or of the callback's.
local function conclude(self, answer)
  local ok, thread = table.remove(answer), table.remove(answer)
  local ticket, pending = table.remove(answer), self.endcallbacks
  local endcallback = pending[ticket]
  pending[ticket], pending.n = nil, pending.n - 1
  if not ok then return ('[thread %d callback] %s'):format(thread, answer[1]) end

  local done, problem = xpcall(function()
    local results = messages.unpack(self.serializer, answer)
    endcallback(unpack(results, 1, results.n))
  end, debug.traceback)
  if not done then return ('[thread %d endcallback] %s'):format(thread, tostring(problem)) end
end

---Waits for one job to finish, and runs its end callback or raises its error.
function Threads:dojob()
  expectRunning(self)
  if not self:hasjob() then error('no job is waiting to be finished', 2) end
  local problem = conclude(self, awaitAnswer(self))
  self.errors = problem ~= nil
  if problem then error(problem, 0) end
end

---Finishes all jobs, or those up to the first that failed.
function Threads:synchronize()
  self.errors = false
  while self.endcallbacks.n > 0 do
    self:dojob()
  end
end

-- Jobs ------------------------------------------------------------------------------------------

local function laneOf(self, thread)
  if not self.__specific then return 0 end
  if type(thread) == 'number' and self.threads[thread] then return thread end
  error('thread index expected', 3)
end

local function hasRoom(self, lane)
  return native.length(self.threadqueue.handle, lane) < self.N
end

local function add(self, lane, callback, endcallback, ...)
  if type(callback) ~= 'function' then error('function callback expected', 2) end
  if endcallback ~= nil and type(endcallback) ~= 'function' then
    error('function (or nil) endcallback expected', 2)
  end
  if self.N == 0 then error('the pool has no threads', 2) end
  self.errors = false
  while not hasRoom(self, lane) do
    self:dojob()
  end

  local ok, job = pcall(messages.pack, self.serializer, messages.list(callback, ...))
  if not ok then error('the job cannot be sent: ' .. tostring(job), 2) end
  expectRunning(self) -- an end callback may have stopped it
  local pending = self.endcallbacks
  local ticket = #pending + 1
  table.insert(job, ticket)
  native.put(self.threadqueue.handle, lane, job)
  pending[ticket], pending.n = endcallback or nothing, pending.n + 1
end

---Queues a job: `addjob([thread,] callback, [endcallback, ...])`. A worker calls `callback(...)`,
---and `dojob` passes the results to `endcallback`. A full queue finishes other jobs first.
function Threads:addjob(...)
  expectRunning(self)
  return add(self, laneOf(self, (...)), select(self.__specific and 2 or 1, ...))
end

---@param thread integer? in specific mode
---@return boolean accepts whether `addjob` would not have to wait
function Threads:acceptsjob(thread)
  expectRunning(self)
  return hasRoom(self, laneOf(self, thread))
end

---@return boolean
function Threads:hasjob()
  expectRunning(self)
  return self.endcallbacks.n > 0
end

---@return false since errors are raised as they arrive
function Threads.haserror()
  return false
end

---Sets or gets whether each job names its thread. Setting it finishes all jobs first.
---@param flag boolean?
---@return boolean?
function Threads:specific(flag)
  expectRunning(self)
  if flag == nil then return self.__specific end
  if type(flag) ~= 'boolean' then error('boolean expected', 2) end
  self:synchronize()
  self.__specific = flag
end

-- Start and end ---------------------------------------------------------------------------------

---@return boolean
function Threads:isrunning()
  return self.__running
end

-- Returns the first error of a job.
local function drain(self)
  local first
  while self.endcallbacks.n > 0 do
    local problem = conclude(self, awaitAnswer(self))
    first = first or problem
  end
  return first
end

---Finishes all jobs and ends the workers. Then raises the first error among those jobs, unless the
---pool's last operation has already raised one.
function Threads:terminate()
  if not self.__running then return end
  local isReported = self.errors
  local drained, problem = pcall(drain, self)
  close(self)
  if not drained then error(problem, 0) end
  for _, thread in ipairs(self.threads) do
    thread:free()
  end
  if problem and not isReported then error(problem, 0) end
end

-- A script that exits with a failure should not wait for its jobs.
local isFailing, exit = false, os.exit
rawset(os, 'exit', function(status, ...)
  isFailing = status == false or (tonumber(status) or 0) ~= 0
  return exit(status, ...)
end)

local function finalize(self)
  if not self.__running then return end
  if isFailing or self.errors then return close(self) end
  local ok, problem = pcall(self.terminate, self)
  if not ok then io.stderr:write('threads: in a pool that was left running: ', problem, '\n') end
end

local function start(self, initializers)
  for i = 1, self.N do
    local code = WORKER:format(i, self.threadqueue:id(), self.mainqueue:id())
    self.threads[i] = Thread(code, self.mainqueue)
  end
  local results = {}
  for _, initializer in ipairs(initializers) do
    for i = 1, self.N do
      self:addjob(i, initializer, function(...)
        results[i] = { ... }
      end, i)
    end
  end
  self:specific(false)
  return results
end

---@param count integer of workers
---@param ... function each worker calls these in turn, with its number
---@return threads.Threads
---@return any[][] results what the last function returned on each worker
local function new(count, ...)
  count = tonumber(count)
  if not (count and count >= 0 and count % 1 == 0) then error('a number of threads expected', 2) end
  local serializer = Threads.__serialize
  require(serializer)
  local self = setmetatable({
    N = count,
    serializer = serializer,
    threadqueue = Queue(count, serializer),
    mainqueue = Queue(count, serializer),
    threads = {},
    endcallbacks = { n = 0 },
    errors = false,
    __specific = true,
    __running = true,
  }, Threads)

  local ok, results = pcall(start, self, ... and { ... } or { nothing })
  if not ok then
    close(self)
    error(results, 0)
  end
  -- Made last, so that it is finalized before the handles that it needs.
  self.finalizer = newproxy(true)
  getmetatable(self.finalizer).__gc = function()
    finalize(self)
  end
  return self, results
end

return constructor(Threads, new)
