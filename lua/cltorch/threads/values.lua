-- Converts between the objects that scripts hold and the handles that the native module shares.
-- Our tensors and storages are their own handles.

local ffi = require 'ffi'
local native = require 'cltorch.load_native'

local describe = native.threads.describe

local values = {}

---The handle of each container, lock and queue of this Lua state.
---@type table<any, userdata>
values.handles = setmetatable({}, { __mode = 'k' })

local wrappers = {}
local PROVIDERS = {
  ['threads.Condition'] = 'cltorch.threads.locks',
  ['threads.Mutex'] = 'cltorch.threads.locks',
  ['threads.Queue'] = 'cltorch.threads.queue',
}

---@param class string
---@param wrap fun(handle: userdata, identity: number): any makes the object for a handle
function values.define(class, wrap)
  wrappers[class] = wrap
end

local function isOurs(value)
  return debug.getmetatable(value).__gc == native.finalize
end

---@param value any
---@return boolean isArray whether it is a tensor or storage that threads can share
function values.isArray(value)
  if type(value) ~= 'userdata' or not (torch.isTensor(value) or torch.isStorage(value)) then
    return false
  end
  return isOurs(value) or not torch.typename(value):find('Cuda')
end

local freeFunctions = setmetatable({}, {
  __index = function(known, class)
    local symbol = class:gsub('^torch%.', 'TH') .. '_free'
    ffi.cdef(('void %s(void *);'):format(symbol))
    known[class] = tonumber(ffi.cast('uintptr_t', ffi.C[symbol]))
    return known[class]
  end,
})

-- A real Torch7's tensors and storages count their own references.
local function adopt(array)
  local class = torch.typename(array)
  local free = freeFunctions[class]
  array:retain()
  return native.threads.adopt(class, torch.pointer(array), free)
end

---@param value any
---@return any item what the native module takes for it
function values.export(value)
  local kind = type(value)
  if kind == 'number' or kind == 'string' or kind == 'boolean' or kind == 'nil' then
    return value
  end
  if values.isArray(value) then return isOurs(value) and value or adopt(value) end
  return values.handles[value]
    or error(('unsupported key/value type <%s>'):format(torch.type(value)), 3)
end

---@param item any from the native module
---@return any value
function values.import(item)
  if type(item) ~= 'userdata' or isOurs(item) then return item end
  local class, identity = describe(item)
  if class:find('^torch%.') then
    local array = torch.pushudata(identity, class)
    array:retain()
    return array
  end
  if not wrappers[class] then require(PROVIDERS[class] or 'cltorch.tds') end
  return wrappers[class](item, identity)
end

---Makes the instances of a class tables that stand for a handle.
---@param name string such as 'threads.Mutex'
---@param class table
---@return fun(handle: userdata): table wrap
---@return fun(id: number): table find
function values.defineClass(name, class)
  local function wrap(handle)
    local object = setmetatable({ handle = handle }, class)
    values.handles[object] = handle
    return object
  end
  local function find(id)
    local handle = type(id) == 'number' and native.threads.find(id)
    if handle and describe(handle) == name then return wrap(handle) end
    error(('no live %s has the id %s'):format(name, tostring(id)), 3)
  end
  function class:__tostring()
    return ('%s <%x>'):format(name, select(2, describe(self.handle)))
  end
  values.define(name, wrap)
  return wrap, find
end

return values
