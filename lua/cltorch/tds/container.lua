-- What the classes of `tds` have in common. An instance is FFI data, as in Torch7, since only that
-- gets `pairs` and `ipairs` from every LuaJIT. Its address is its identity, and is never read.

require 'cltorch'
local constructor = require 'cltorch.threads.class'
local ffi = require 'ffi'
local native = require 'cltorch.load_native'
local values = require 'cltorch.threads.values'

local handles = values.handles

local container = {}

---How many entries `tostring` shows.
container.SHOWN = 20

---@param self ffi.cdata*
---@return userdata handle
function container.handle(self)
  return handles[self] or error('a tds container expected, got ' .. torch.type(self), 3)
end

---@param name string such as 'Hash'
---@param cName string the name of its C type
---@param class table its metamethods
---@param fill fun(self: any, ...) gives a new instance the constructor's arguments
---@return table constructor
function container.define(name, cName, class, fill)
  ffi.cdef(('typedef struct %s_ %s;'):format(cName, cName))
  local Reference = ffi.typeof(cName .. '&')

  -- One instance for each container, which keeps sharing and cycles when they are saved.
  local instances = setmetatable({}, { __mode = 'v' })
  local function wrap(handle, identity)
    local self = instances[identity] or ffi.cast(Reference, identity)
    instances[identity], handles[self] = self, handle
    return self
  end
  values.define('tds.' .. name, wrap)

  function class.__factory()
    return values.import(native.tds[name]())
  end
  class.__version = 0

  local made = constructor(class, function(...)
    local self = class.__factory()
    fill(self, ...)
    return self
  end)
  ffi.metatype(cName, class)
  torch.metatype('tds.' .. name, class, cName .. '&')
  return made
end

---@param source table
---@return boolean
function container.isList(source)
  for key in pairs(source) do
    if type(key) ~= 'number' then return false end
  end
  return true
end

---Copies a Lua table into a container. A table inside it becomes a Vec if its keys are numbers, and
---otherwise a Hash.
---@param self ffi.cdata*
---@param source table
function container.copy(self, source)
  local copies, pending = { [source] = self }, { source }
  local function convert(value)
    if type(value) ~= 'table' or handles[value] then return value end
    if not copies[value] then
      copies[value] = require(container.isList(value) and 'cltorch.tds.vec' or 'cltorch.tds.hash')()
      table.insert(pending, value)
    end
    return copies[value]
  end
  while pending[1] do
    local original = table.remove(pending)
    for key, value in pairs(original) do
      copies[original][convert(key)] = convert(value)
    end
  end
end

local isBeingShown = {}

local function show(self, labels, items)
  local lines = { ('%s[%d]{'):format(torch.type(self), #self) }
  for i, label in ipairs(labels) do
    local indent = label .. ' : '
    lines[i + 1] = tostring(items[i]):gsub('[^\n]+', function(line)
      line, indent = indent .. line, (' '):rep(#indent)
      return line
    end)
  end
  if #labels == container.SHOWN then table.insert(lines, '...') end
  return table.concat(lines, '\n') .. '\n}'
end

---@param self ffi.cdata*
---@param labels string[] of the first entries
---@param items any[] their values
---@return string
function container.format(self, labels, items)
  if isBeingShown[self] then return ('%s[%d]{...}'):format(torch.type(self), #self) end
  isBeingShown[self] = true
  local ok, text = pcall(show, self, labels, items)
  isBeingShown[self] = nil
  return ok and text or error(text, 0)
end

return container
