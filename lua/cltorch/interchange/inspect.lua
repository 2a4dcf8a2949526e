-- clth --inspect: prints what a file holds, as a tree. Nothing that the file stores is run.

local stored = require 'cltorch.interchange.stored'
local weights = require 'cltorch.interchange.weights'

-- Layers and tensors are what people look for, so a table shows more of them.
local MOST_ENTRIES, MOST_ARRAYS, DEEPEST, LONGEST = 40, 2000, 40, 100
local MOST_LINES = 20000

local function printable(text)
  text = #text > LONGEST and text:sub(1, LONGEST) .. '...' or text
  return (
    text:gsub('%c', function(byte)
      return byte == '\n' and '\\n' or '\\' .. byte:byte()
    end)
  )
end

local function counted(count, noun)
  local digits = ('%.0f'):format(count):reverse():gsub('(%d%d%d)', '%1,'):reverse():gsub('^,', '')
  return ('%s %s'):format(digits, count == 1 and noun or noun:gsub('y$', 'ie') .. 's')
end

local function countEntries(object)
  local count = 0
  for _ in pairs(object) do
    count = count + 1
  end
  return count
end

local function describeLayer(layer, class)
  local settings = not layer.storedClass and weights.title(layer):match('^[%w_.]+(.*)') or ''
  local count = stored.countParameters(layer)
  local text = printable(class .. settings) .. (layer.storedClass and ' (unknown class)' or '')
  return count > 0 and text .. ', ' .. counted(count, 'parameter') or text
end

local function describe(value, class)
  if weights.isLayer(value) then return describeLayer(value, class) end
  class = printable(class)
  if torch.isTensor(value) then
    return class
      .. ' '
      .. (value:dim() > 0 and table.concat(value:size():totable(), 'x') or 'empty')
  elseif torch.isStorage(value) then
    return class .. ' ' .. value:size()
  elseif torch.type(value) == 'hdf5.HDF5DataSet' then
    return 'dataset ' .. table.concat(value:dataspaceSize(), 'x')
  elseif torch.type(value) == 'table' or type(value) == 'table' and value.storedClass then
    return class .. ', ' .. counted(countEntries(value) - (value.storedClass and 1 or 0), 'entry')
  elseif type(value) == 'string' then
    return '"' .. printable(value) .. '"'
  end
  return (type(value) == 'number' or type(value) == 'boolean') and tostring(value) or class
end

-- A layer shows its weights and the layers in it, and one of an unknown class its plain fields too.
local function partsOfLayer(layer, add)
  for _, field in ipairs(weights.sortedKeys(layer)) do
    local kind = type(layer[field])
    local isPlain = layer.storedClass
      and field ~= 'storedClass'
      and kind ~= 'table'
      and kind ~= 'userdata'
    if isPlain or weights.roleOf(layer, field) then add(field, layer[field]) end
  end
  weights.eachChild(layer, function(_, child, access, annotation)
    add(access:sub(2), child, annotation)
  end)
end

local function partsOfTable(object, add)
  local keys, shown, arrays = weights.sortedKeys(object), 0, 0
  for key in pairs(object) do
    if type(key) ~= 'string' and type(key) ~= 'number' then table.insert(keys, key) end
  end
  for _, key in ipairs(keys) do
    local part = object[key]
    local isArray = type(key) == 'string' and (torch.isTensor(part) or weights.isLayer(part))
    if
      key ~= 'storedClass' and (isArray and arrays < MOST_ARRAYS or shown - arrays < MOST_ENTRIES)
    then
      shown, arrays = shown + 1, arrays + (isArray and 1 or 0)
      add(
        type(key) == 'string' and key
          or ('[%s]'):format(type(key) == 'number' and key or torch.type(key)),
        part
      )
    end
  end
  return #keys - shown - (object.storedClass and 1 or 0)
end

-- The entries of a table, or of a container that stands for one.
local function entriesOf(value)
  local class, entries = torch.type(value), {}
  if class == 'hdf5.HDF5Group' then return value._children end
  if class ~= 'tds.Hash' and class ~= 'tds.Vec' then
    return type(value) == 'table' and class ~= 'hdf5.HDF5DataSet' and value
  end
  for key, item in pairs(value) do
    entries[key] = item
  end
  return entries
end

local function load(path)
  if not (path:lower():find('%.h5$') or path:lower():find('%.hdf5$')) then
    return stored.load(path, 'skip')
  end
  return require('hdf5').open(path, 'r'):read('/')
end

---@param path string
---@return string text
return function(path)
  local root, metadata, classes = load(path)
  local lines, places = {}, {}
  local function show(name, value, depth, place)
    if #lines >= MOST_LINES then return end
    local head = ('  '):rep(depth) .. printable(name) .. ': '
    if places[value] then return table.insert(lines, head .. 'the same as ' .. places[value]) end
    table.insert(lines, head .. describe(value, (classes or {})[value] or torch.type(value)))
    local entries = depth < DEEPEST and entriesOf(value)
    if not entries then return end
    places[value] = printable(place or name)
    local partsOf = weights.isLayer(value) and partsOfLayer or partsOfTable
    local hidden = partsOf(entries, function(key, part, annotation)
      local inner = (place and place .. (key:find('^%[') and '' or '.') or '') .. key
      show(annotation and ("%s '%s'"):format(key, annotation) or key, part, depth + 1, inner)
    end)
    if (hidden or 0) > 0 then
      table.insert(lines, ('  '):rep(depth + 1) .. 'and ' .. counted(hidden, 'more entry'))
    end
  end
  show(path, root, 0)
  if metadata and next(metadata) then show('metadata', metadata, 0) end
  if #lines >= MOST_LINES then table.insert(lines, 'and more') end
  local networks = #stored.networks(root)
  if networks > 0 then
    local parameters = counted(stored.countParameters(root), 'parameter')
    table.insert(lines, ('in all: %s, %s'):format(counted(networks, 'network'), parameters))
  end
  return table.concat(lines, '\n')
end
