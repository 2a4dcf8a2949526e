-- tds.AtomicCounter: a 64-bit integer that threads can count on together.

local container = require 'cltorch.tds.container'
local native = require('cltorch.load_native').tds

local handle = container.handle

local Counter, methods = {}, {}

---Adds one.
---@return integer previous
function methods:inc()
  return native.increment(handle(self))
end

---@return integer
function methods:get()
  return native.load(handle(self))
end

---@param value integer
function methods:set(value)
  native.store(handle(self), value)
end

function Counter.__index(_, key)
  return methods[key] or error('no such method', 2)
end

function Counter:__write(file)
  file:writeLong(self:get())
end

function Counter:__read(file)
  self:set(file:readLong())
end

function Counter:__tostring()
  return 'tds.AtomicCounter=' .. self:get()
end

return container.define('AtomicCounter', 'tds_atomic_counter', Counter, function() end)
