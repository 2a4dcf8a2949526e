-- threads.Mutex and threads.Condition.

local constructor = require 'cltorch.threads.class'
local native = require('cltorch.load_native').threads
local values = require 'cltorch.threads.values'

-- The collector owns a lock until its id is taken. From then on it lives until each object that was
-- asked for the id, or was made from it, has been freed.
local function lockClass(name)
  local class = {}
  class.__index = class
  local wrap, find = values.defineClass('threads.' .. name, class)

  ---@return integer id from which any thread can make an object for the same lock
  function class:id()
    if not self.retained then native.retain(self.handle) end
    self.retained = true
    return native.publish(self.handle)
  end

  function class:free()
    if self.retained then native.release(self:id()) end
    self.retained = false
  end

  local function new(id)
    if id == nil then return wrap(native[name]()) end
    local lock = find(id)
    lock:id()
    return lock
  end
  return class, constructor(class, new)
end

local locks = {}

local Mutex, Condition
Mutex, locks.Mutex = lockClass('Mutex')
Condition, locks.Condition = lockClass('Condition')

---@param value any
---@return boolean
function locks.isMutex(value)
  return getmetatable(value) == Mutex
end

function Mutex:lock()
  native.lock(self.handle)
end

function Mutex:unlock()
  native.unlock(self.handle)
end

---Wakes the thread that has waited longest, if any waits.
function Condition:signal()
  native.signal(self.handle)
end

---Unlocks the mutex, waits for a signal, and locks it again.
---@param mutex table
function Condition:wait(mutex)
  if not locks.isMutex(mutex) then error('a Mutex expected, got ' .. torch.type(mutex), 2) end
  native.wait(self.handle, mutex.handle)
end

return locks
