-- tds.Vec: a list of numbers, strings, booleans, tensors, containers or nils.

local container = require 'cltorch.tds.container'
local native = require('cltorch.load_native').tds
local values = require 'cltorch.threads.values'

local export, handle, import = values.export, container.handle, values.import

local Vec, methods = {}, {}

local function position(key)
  return type(key) == 'number' and key or error('positive number expected as key', 3)
end

---`insert([position,] value)`, by default at the end.
function methods:insert(...)
  local count, first, second = select('#', ...), ...
  if count == 1 then
    native.append(handle(self), export(first))
  elseif count == 2 then
    native.insert(handle(self), position(first), export(second))
  else
    error('[key] value expected', 2)
  end
end

---@param key integer? by default, the last
function methods:remove(key)
  native.remove(handle(self), key and position(key))
end

---@param size integer new entries are nil
function methods:resize(size)
  native.resize(handle(self), size)
end

---Joins the `tostring` of each entry.
---@param separator string?
---@param first integer?
---@param last integer?
---@return string
function methods:concat(separator, first, last)
  local parts = {}
  for i = first or 1, last or #self do
    parts[#parts + 1] = tostring(self[i])
  end
  return table.concat(parts, separator)
end

---@return torch.CharStorage text what `concat` gives
function methods:concatstorage(...)
  return torch.CharStorage():string(self:concat(...))
end

-- Unlike table.sort, it takes nils and any comparison, and orders ties as the C library does.
local function mergeSort(items, spare, first, count, precedes)
  if count < 2 then return end
  local half = math.floor(count / 2)
  mergeSort(items, spare, first, half, precedes)
  mergeSort(items, spare, first + half, count - half, precedes)
  for i = 1, half do
    spare[i] = items[first + i - 1]
  end
  local left, right, target = 1, first + half, first
  while left <= half do
    if right == first + count or precedes(spare[left], items[right]) then
      items[target], left = spare[left], left + 1
    else
      items[target], right = items[right], right + 1
    end
    target = target + 1
  end
end

---@param precedes fun(a: any, b: any): boolean
function methods:sort(precedes)
  if type(precedes) ~= 'function' then error('a Lua function that compares expected', 2) end
  local items, count = {}, #self
  for i = 1, count do
    items[i] = self[i]
  end
  mergeSort(items, {}, 1, count, precedes)
  for i = 1, count do
    self[i] = items[i]
  end
end

function Vec:__index(key)
  if type(key) == 'number' then return import(native.get(handle(self), key)) end
  return methods[key] or error('invalid key (number) or method name', 2)
end

function Vec:__newindex(key, value)
  native.set(handle(self), position(key), export(value))
end

function Vec:__len()
  return native.length(handle(self))
end

function Vec:__ipairs()
  local i = 0
  return function()
    i = i + 1
    if i <= #self then return i, self[i] end
  end
end
Vec.__pairs = Vec.__ipairs

function Vec:__write(file)
  local count = #self
  file:writeLong(count)
  for i = 1, count do
    file:writeObject(self[i])
  end
end

function Vec:__read(file)
  for i = 1, file:readLong() do
    self[i] = file:readObject()
  end
end

function Vec:__tostring()
  local labels, items = {}, {}
  for i = 1, math.min(#self, container.SHOWN) do
    labels[i], items[i] = ('%5d'):format(i), self[i]
  end
  return container.format(self, labels, items)
end

return container.define('Vec', 'tds_vec', Vec, function(self, ...)
  local source = select('#', ...) == 1 and type(...) == 'table' and ... or { ... }
  if not container.isList(source) then error('lua table with number keys expected', 3) end
  container.copy(self, source)
end)
