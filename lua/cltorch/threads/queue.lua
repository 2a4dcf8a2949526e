-- threads.queue: a bounded queue of calls, for use between any threads.

local constructor = require 'cltorch.threads.class'
local messages = require 'cltorch.threads.messages'
local native = require('cltorch.load_native').threads
local values = require 'cltorch.threads.values'

local Queue = {}

-- As in Torch7, the two flags are 1 or 0.
local FIELDS = {
  size = native.capacity,
  serialize = native.serializer,
  isempty = function(handle)
    return native.length(handle, 0) == 0 and 1 or 0
  end,
  isfull = function(handle)
    return native.length(handle, 0) >= native.capacity(handle) and 1 or 0
  end,
}

function Queue:__index(key)
  return FIELDS[key] and FIELDS[key](self.handle) or Queue[key]
end

local wrap, find = values.defineClass('threads.Queue', Queue)

---@return integer id from which any thread can make an object for this queue, while it lives
function Queue:id()
  return native.publish(self.handle)
end

---Keeps the queue alive until `free`, even if no object stands for it.
function Queue:retain()
  native.retain(self.handle)
end

function Queue:free()
  native.release(self:id())
end

---Adds a call, and waits for room if the queue is full.
---@param callback function
---@param ... any
function Queue:addjob(callback, ...)
  if type(callback) ~= 'function' then error('function callback expected', 2) end
  native.put(self.handle, 0, messages.pack(self.serialize, messages.list(callback, ...)))
end

---Waits for a call, and makes it.
---@return any ... its results
function Queue:dojob()
  local items = native.take(self.handle, 0) or error('the queue is closed', 2)
  return messages.call(self.serialize, items)
end

-- Takes a size and the name of a serializer, or an id alone.
return constructor(Queue, function(size, serializer)
  if serializer == nil then return find(size) end
  return wrap(native.Queue(size, serializer))
end)
