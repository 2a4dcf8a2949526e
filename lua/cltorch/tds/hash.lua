-- tds.Hash: a table whose keys and values are numbers, strings, booleans, tensors or containers.

local container = require 'cltorch.tds.container'
local native = require('cltorch.load_native').tds
local values = require 'cltorch.threads.values'

local export, handle, import = values.export, container.handle, values.import

local Hash = {}

function Hash:__index(key)
  if type(key) == 'nil' then error('hash index is nil', 2) end
  return import(native.lookUp(handle(self), export(key)))
end

function Hash:__newindex(key, value)
  if type(key) == 'nil' then error('hash index is nil', 2) end
  native.assign(handle(self), export(key), export(value))
end

function Hash:__len()
  return native.count(handle(self))
end

function Hash:__pairs()
  local cursor = 0
  return function()
    local after, key, value = native.next(handle(self), cursor)
    cursor = after or cursor
    return import(key), import(value)
  end
end

function Hash:__write(file)
  local count = #self
  file:writeLong(count)
  for key, value in pairs(self) do
    file:writeObject(key)
    file:writeObject(value)
    count = count - 1
  end
  if count ~= 0 then error('a tds.Hash changed while it was written', 0) end
end

function Hash:__read(file)
  for _ = 1, file:readLong() do
    local key = file:readObject()
    self[key] = file:readObject()
  end
end

function Hash:__tostring()
  local labels, items, width = {}, {}, 0
  for key, value in pairs(self) do
    local label = torch.typename(key) or tostring(key)
    table.insert(labels, label)
    table.insert(items, value)
    width = math.max(width, #label)
    if #labels == container.SHOWN then break end
  end
  for i, label in ipairs(labels) do
    labels[i] = label .. (' '):rep(width - #label)
  end
  return container.format(self, labels, items)
end

-- The class's name in the oldest files.
torch.metatype('tds_hash', {
  __read = Hash.__read,
  __factory = function()
    return Hash.__factory()
  end,
})

return container.define('Hash', 'tds_hash', Hash, function(self, ...)
  if select('#', ...) == 0 then return end
  if select('#', ...) > 1 or type(...) ~= 'table' then error('lua table or nothing expected', 3) end
  container.copy(self, ...)
end)
