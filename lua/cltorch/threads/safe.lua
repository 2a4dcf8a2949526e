-- threads.safe.

local locks = require 'cltorch.threads.locks'

local function unlock(mutex, ok, ...)
  mutex:unlock()
  if not ok then error((...), 0) end
  return ...
end

---@param fn function
---@param mutex table? by default, a new one
---@return function safe calls `fn` with the mutex locked, on whichever thread it is sent to
return function(fn, mutex)
  if type(fn) ~= 'function' or not (mutex == nil or locks.isMutex(mutex)) then
    error('function, [mutex] expected', 2)
  end
  mutex = mutex or locks.Mutex()
  return function(...)
    mutex:lock()
    return unlock(mutex, xpcall(fn, debug.traceback, ...))
  end
end
