-- What a value is: its class, its version and its address.

local ffi = require 'ffi'

local registry = debug.getregistry()
local rawMetatable = debug.getmetatable
local Words = ffi.typeof('uintptr_t *')

local identity = {}

local ctypeNames = {}

local function ctypeId(value)
  return tonumber(ffi.typeof(value))
end

---Makes values of an FFI type count as instances of the named class.
---@param ctype ffi.ctype*
---@param name string
function identity.nameCType(ctype, name)
  ctypeNames[ctypeId(ctype)] = name
end

---@param value any
---@return string? name the name of its class, if it has one
local function typename(value)
  local class = rawMetatable(value)
  if not class then return nil end
  return registry[class] or (type(value) == 'cdata' and ctypeNames[ctypeId(value)]) or nil
end
identity.typename = typename

---@param value any
---@return string name the name of its class, or else its Lua type
function identity.type(value)
  return typename(value) or type(value)
end

-- Remembers each answer: layers ask on every call, and pattern matching is slow.
local function nameTest(pattern)
  local answers = {}
  return function(value)
    local name = typename(value)
    if not name then return false end
    if answers[name] == nil then answers[name] = name:find(pattern) ~= nil end
    return answers[name]
  end
end

---@type fun(value: any): boolean
identity.isTensor = nameTest('torch.*Tensor')

---@type fun(value: any): boolean
identity.isStorage = nameTest('torch.*Storage')

-- A spec that only occurs literally inside a longer name does not match: nn.Linear is no prefix.
local function nameMatches(name, spec)
  if name == spec then return true end
  local found = name:match(spec)
  return found ~= nil and found ~= spec
end

---Tells whether the value's class, or an ancestor of it, is the given one.
---@param value any
---@param spec string|table a class name, a pattern or a constructor table
---@return boolean
function identity.isTypeOf(value, spec)
  if type(spec) ~= 'string' then
    local class = getmetatable(spec)
    spec = type(class) == 'table' and class.__typename
    if type(spec) ~= 'string' then error('a class name, pattern or constructor expected', 2) end
  end
  local class = getmetatable(value)
  while type(class) == 'table' do
    local name = class.__typename
    if name and nameMatches(name, spec) then return true end
    class = getmetatable(class)
  end
  return false
end

---@param value any
---@return number? version the `__version` of its class
function identity.version(value)
  local name = typename(value)
  local class = name and registry[name] or rawMetatable(value)
  return class and rawget(class, '__version')
end

local function firstWord(userdata)
  return tonumber(ffi.cast(Words, userdata)[0])
end

local byPointer = setmetatable({}, { __mode = 'v' })

---An address that identifies the value. All handles on one storage give the same.
---@param value userdata|table|function|thread|string|ffi.cdata*
---@return number
function identity.pointer(value)
  local kind = type(value)
  if kind == 'userdata' and typename(value) then
    local pointer = firstWord(value)
    byPointer[pointer] = value
    return pointer
  elseif kind == 'cdata' or kind == 'string' then
    return tonumber(ffi.cast('uintptr_t', ffi.cast('const void *', value)))
  elseif kind == 'table' or kind == 'function' or kind == 'thread' then
    return tonumber(('%p'):format(value))
  end
  error('Torch object, table, thread, cdata or function expected, got ' .. kind, 2)
end

---Undoes `torch.pointer`, for an object that is still alive in this Lua state.
---@param pointer number|userdata
---@param name string the object's class
---@return userdata
function identity.pushudata(pointer, name)
  local object = byPointer[type(pointer) == 'number' and pointer or identity.pointer(pointer)]
  if object and typename(object) == name then return object end
  error(('no live %s has the pointer %s'):format(tostring(name), tostring(pointer)), 2)
end

---@return boolean same whether both are one table, or handles on one Torch object
function identity.isequal(a, b)
  if type(a) == 'table' then return rawequal(a, b) end
  if type(a) ~= 'userdata' or type(b) ~= 'userdata' then return false end
  if not (typename(a) and typename(b)) then error('Torch object expected', 2) end
  return firstWord(a) == firstWord(b)
end

return identity
