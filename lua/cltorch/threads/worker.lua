-- The loop of a pool's thread.
--
-- A job is a packed call, then its ticket. An answer is the packed results or an error message,
-- then the ticket, the thread's number and whether the job succeeded.

local Queue = require 'cltorch.threads.queue'
local messages = require 'cltorch.threads.messages'
local native = require('cltorch.load_native').threads

local function perform(serializer, job)
  local results = messages.list(messages.call(serializer, job))
  local ok, items = pcall(messages.pack, serializer, results)
  return ok and items or error('the results cannot be sent: ' .. tostring(items), 0)
end

local function traceback(problem)
  return (debug.traceback(tostring(problem), 2))
end

-- Returns false once the pool has closed.
local function serve(number, jobs, answers)
  local job = native.take(jobs.handle, number)
  if not job then return false end
  local ticket = table.remove(job)
  local ok, answer = xpcall(perform, traceback, jobs.serialize, job)
  if not ok then
    native.unlockAll()
    answer = { tostring(answer) }
  end
  for _, item in ipairs { ticket, number, ok } do
    table.insert(answer, item)
  end
  native.put(answers.handle, 0, answer)
  return true
end

---@param number integer of this thread, from 1
---@param jobsId integer
---@param answersId integer
return function(number, jobsId, answersId)
  rawset(_G, '__threadid', number)
  local jobs, answers = Queue(jobsId), Queue(answersId)
  repeat
    local isOpen = serve(number, jobs, answers)
  until not isOpen
end
