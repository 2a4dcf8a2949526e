-- Copies of a model, so that an export changes nothing of the original, and the names of its parts.

local arrays = require 'cltorch.t7.arrays'
local shapes = require 'clnn.shapes'
local value = require 'cltorch.onnx.value'
local weights = require 'cltorch.interchange.weights'

local type = type

local model = {}

---Copies all tables but classes and packages. A long graph would overflow the stack, so they wait
---in a list.
---@param root any
---@param convert fun(item: any): any gives what stands for a userdata or a string
---@param copies? table some that are settled
---@return any
function model.copy(root, convert, copies)
  local pending = {}
  copies = copies or {}
  for _, loaded in pairs(package.loaded) do
    copies[loaded] = type(loaded) == 'table' and loaded or nil
  end
  local function copyOf(item)
    local kind = type(item)
    if kind == 'table' and not copies[item] then
      copies[item] = rawget(item, '__typename') and item or {}
      if not rawequal(copies[item], item) then table.insert(pending, item) end
    elseif kind == 'userdata' or kind == 'string' then
      copies[item] = copies[item] or convert(item)
    end
    return kind ~= 'number' and copies[item] or item
  end
  local result = copyOf(root)
  for _, original in ipairs(pending) do
    for key, item in next, original do
      copies[original][type(key) == 'string' and key or copyOf(key)] = copyOf(item)
    end
    debug.setmetatable(copies[original], debug.getmetatable(original))
  end
  return result
end

---@param root nn.Module
---@return table<nn.Module, {path: string, label: string}> places a path as in the names of weights,
---and a label for messages, which is how Lua reaches the layer
function model.places(root)
  local places = {}
  local function visit(layer, path, reach, annotation)
    if places[layer] then return end
    local class = rawget(layer, 'storedClass') or torch.type(layer)
    local label = (annotation and "%s (%s '%s')" or '%s (%s)'):format(reach, class, annotation)
    places[layer] = { path = path, label = label }
    weights.eachChild(layer, function(name, child, access, annotated)
      visit(child, path == '' and tostring(name) or path .. '.' .. name, reach .. access, annotated)
    end)
  end
  visit(root, '', 'model')
  return places
end

---@param root nn.Module
---@return table<string, string> names of the layers' tensors, by `weights.placeOf`
function model.weightNames(root)
  local names = {}
  for layer, place in pairs(model.places(root)) do
    for field, item in pairs(layer) do
      local key = weights.roleOf(layer, field) and weights.placeOf(item)
      local name = key and (place.path == '' and field or place.path .. '.' .. field)
      if key and not (names[key] and names[key] < name) then names[key] = name end
    end
  end
  return names
end

local function hostName(name)
  return value.hostWord(name) and (arrays[name].host:gsub('Half', 'Float'))
end

local function copyStorage(storage)
  return torch.getconstructortable(hostName(torch.type(storage)))(storage:size()):copy(storage)
end

---Shares whatever is already on the host in a type with arithmetic.
---@param root any a model or an input
---@param isKnown? fun(layer: nn.Module): boolean whether to drop what its last pass left
---@return any
function model.onHost(root, isKnown)
  local storages, copies = {}, {}
  for layer in pairs(isKnown and model.places(root) or {}) do
    for field in (isKnown(layer) and 'output gradInput finput fgradInput' or ''):gmatch('%a+') do
      local buffer = rawget(layer, field)
      if torch.isTensor(buffer) then
        copies[buffer] = torch.factory(hostName(torch.type(buffer)))()
      end
    end
  end
  return model.copy(root, function(item)
    local name = type(item) == 'string' and item or torch.type(item)
    if type(item) == 'string' then return hostName(name) or item end
    if (hostName(name) or name) == name then return item end
    return torch.isTensor(item) and shapes.copyWithStorage(item, hostName(name), storages)
      or copyStorage(item)
  end, copies)
end

---@param root any on the host
---@param shared? table<number, true> the storages to leave shared, by address
---@return any copy that a pass may change
function model.workingCopy(root, shared)
  local storages = {}
  return model.copy(root, function(item)
    if torch.isStorage(item) then return copyStorage(item) end
    if not torch.isTensor(item) then return item end
    local isShared = shared and item:dim() > 0 and shared[torch.pointer(item:storage())]
    return isShared and item.new():set(item)
      or shapes.copyWithStorage(item, torch.type(item), storages)
  end)
end

---Visits the tensors of an input or an output, lists in order and then other keys by name.
---@param activity any
---@param name string
---@param visit fun(leaf: any, name: string): any
---@return any activity of the same nesting, with what `visit` gave
function model.mapLeaves(activity, name, visit)
  if type(activity) ~= 'table' then return visit(activity, name) end
  local mapped = {}
  for _, key in ipairs(weights.sortedKeys(activity)) do
    mapped[key] = model.mapLeaves(activity[key], name .. '_' .. key, visit)
  end
  return mapped
end

return model
