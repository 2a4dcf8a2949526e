-- What travels between Lua states: the bytes of a `.t7` file, and its cargo, which is a list of the
-- objects that go by reference. The bytes refer to those as objects already read, numbered from -1
-- down.

require 'cltorch'
local Writer = require 'cltorch.t7.writer'
local file = require 'cltorch.t7.file'
local names = require 'cltorch.threads.names'
local native = require('cltorch.load_native').file
local values = require 'cltorch.threads.values'

local messages = {}

-- By the CharStorage of the bytes, so that a message that is never read leaks nothing.
local cargoes = setmetatable({}, { __mode = 'k' })

local STAND_IN = {}

-- A file on which the hook also sees what the `write` methods of classes write.
local Outgoing = setmetatable({}, { __index = file.methods })
Outgoing.__index = Outgoing

function Outgoing:writeObject(value, name, hook)
  return file.methods.writeObject(self, value, name, function(original)
    local replacement = self:stow(original)
    if hook and not rawequal(replacement, STAND_IN) then return hook(original) end
    return replacement
  end)
end

function Outgoing:referenced()
  return self
end

-- Adds the value to the cargo if it belongs there, and returns what the writer should see.
function Outgoing:stow(value)
  local kind, entry = type(value), value
  if kind == 'table' or kind == 'function' then
    entry = values.handles[value] and value or names.of(value)
  elseif not (self.sharesData and (values.handles[value] or values.isArray(value))) then
    return value
  end
  if not entry then return value end

  local indices, key = self.writer.indices, value
  if kind == 'userdata' then
    indices, key = self.writer.pointerIndices, torch.pointer(value)
  end
  if not indices[key] then
    table.insert(self.cargo, entry)
    indices[key] = -#self.cargo
  end
  return STAND_IN
end

local function save(value, sharesData)
  names.refresh()
  local target = file.open(native.openCopy(''), 'message', 'w', Outgoing):binary()
  target.writer, target.cargo, target.sharesData = Writer.new(target), {}, sharesData
  target:writeObject(value)
  local storage = native.storage(target.stream, true)
  target:close()
  cargoes[storage] = target.cargo[1] and target.cargo
  return storage
end

local function load(storage)
  if torch.typename(storage) ~= 'torch.CharStorage' then
    error('a CharStorage expected, got ' .. torch.type(storage), 2)
  end
  local source = file.open(native.openCopy(storage), 'message', 'r')
  file.setOptions(source, {})
  for i, entry in ipairs(cargoes[storage] or {}) do
    source.reader.objects[-i] = type(entry) == 'string' and names.resolve(entry) or entry
  end
  local value = source:readObject()
  source:close()
  return value
end

---@class threads.Serializer
---@field save fun(value: any): torch.CharStorage
---@field load fun(storage: torch.CharStorage): any

---@param sharesData boolean whether tensors, storages and tds containers go by reference
---@return threads.Serializer
function messages.serializer(sharesData)
  return {
    load = load,
    save = function(value)
      return save(value, sharesData)
    end,
  }
end

---@param serializer string the name of its module
---@param value any
---@return any[] items for a native queue
function messages.pack(serializer, value)
  local bytes = require(serializer).save(value)
  local items = { values.export(bytes) }
  for i, entry in ipairs(cargoes[bytes] or {}) do
    items[i + 1] = values.export(entry)
  end
  cargoes[bytes] = nil
  return items
end

---@param serializer string the name of its module
---@param items any[] from a native queue
---@return any value
function messages.unpack(serializer, items)
  local bytes, cargo = values.import(items[1]), {}
  for i = 2, #items do
    cargo[i - 1] = values.import(items[i])
  end
  cargoes[bytes] = cargo[1] and cargo
  local value = require(serializer).load(bytes)
  cargoes[bytes] = nil
  return value
end

---@param ... any
---@return table list with the count in `n`
function messages.list(...)
  return { n = select('#', ...), ... }
end

---Unpacks a list of a function and its arguments, and calls the function.
---@param serializer string
---@param items any[]
---@return any ...
function messages.call(serializer, items)
  local job = messages.unpack(serializer, items)
  return job[1](unpack(job, 2, job.n))
end

return messages
