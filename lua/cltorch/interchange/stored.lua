-- Loads a file to the host without the program that made it, and finds the networks in it.

local classes = require 'cltorch.t7.classes'
local interchange = require 'cltorch.interchange'
local weights = require 'cltorch.interchange.weights'

local stored = {}

local PLACEHOLDER = 'cltorch.UnknownObject'
torch.class(PLACEHOLDER, {})

local function placeholderFor(_, name)
  local function remember(object)
    object.storedClass = name
  end
  return { class = PLACEHOLDER, upgrade = remember }
end

---An object of an unknown class gets its fields, and the class's name as `storedClass`.
---@param path string
---@param functions? 'skip' as for `cltorch.load`
---@return any value
---@return table<string, string>? metadata
---@return table<any, string>? classes of the objects, as the file names them
function stored.load(path, functions)
  if path:lower():find('%.caffemodel$') then return require('loadcaffe').load('', path) end
  if interchange.formatOf(path) ~= 't7' then return interchange.load(path) end
  pcall(require, 'tds') -- its classes store themselves in their own way
  local instantiate, names = classes.instantiate, setmetatable({}, { __mode = 'k' })
  function classes.instantiate(name, ...)
    local object, upgrade = instantiate(name, ...)
    names[object] = name
    return object, upgrade
  end
  setmetatable(classes.aliases, { __index = placeholderFor })
  local done, value = pcall(interchange.load, path, { device = 'host', functions = functions })
  setmetatable(classes.aliases, nil)
  classes.instantiate = instantiate
  if not done then error(value, 0) end
  return value, nil, names
end

---@param value any
---@return {field: string, network: nn.Module}[] networks the outermost, nearest first
function stored.networks(value)
  local found, pending, seen = {}, { { part = value } }, {}
  local function fieldOf(entry)
    local keys = {}
    while entry.parent do
      table.insert(keys, 1, entry.key)
      entry = entry.parent
    end
    return table.concat(keys, '.')
  end
  for _, entry in ipairs(pending) do
    local part = entry.part
    if type(part) == 'table' and not seen[part] then
      seen[part] = true
      if not weights.isLayer(part) then
        for _, key in ipairs(weights.sortedKeys(part)) do
          table.insert(
            pending,
            type(part[key]) == 'table' and { part = part[key], key = key, parent = entry } or nil
          )
        end
      elseif
        not (torch.isTypeOf(part, 'nn.Criterion') or tostring(part.storedClass):find('Criterion'))
      then
        table.insert(found, { field = fieldOf(entry), network = part })
      end
    end
  end
  return found
end

---@param value any
---@param field string such as 'protos.rnn' or 'modules[2]'
---@param path string of the file
---@return any part
function stored.field(value, field, path)
  for _, entry in ipairs(stored.networks(value)) do
    if entry.field == field then return entry.network end
  end
  for key in field:gmatch('[^.%[%]]+') do
    local holder = type(value) == 'table' and value or {}
    value = rawget(holder, key) or rawget(holder, tonumber(key) or key)
    if value == nil then error(("<%s> has no field '%s'"):format(path, field), 0) end
  end
  return value
end

---@param value any
---@return number count of the parameters in it. Those that layers share count once.
function stored.countParameters(value)
  local count, pending, seen = 0, {}, {}
  local function visit(_, layer)
    table.insert(pending, not seen[layer] and layer or nil)
    seen[layer] = true
  end
  for _, entry in ipairs(stored.networks(value)) do
    visit(nil, entry.network)
  end
  for _, layer in ipairs(pending) do
    -- Other layers in its fields only help it, with weights that follow from its own.
    if layer.modules or not (layer.weight or layer.kernel) then weights.eachChild(layer, visit) end
    for field, tensor in pairs(layer) do
      local place = weights.roleOf(layer, field) == 'parameter' and weights.placeOf(tensor)
      if place and not seen[place] then
        count, seen[place] = count + tensor:nElement(), true
      end
    end
  end
  return count
end

return stored
