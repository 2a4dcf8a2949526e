-- clth --convert: rewrites a file in another format.

local classes = require 'cltorch.t7.classes'
local interchange = require 'cltorch.interchange'

local PLACEHOLDER = 'cltorch.UnknownObject'
torch.class(PLACEHOLDER, {})

local function placeholderFor(_, name)
  local function remember(object)
    object.storedClass = name
  end
  return { class = PLACEHOLDER, upgrade = remember }
end

-- Weights are worth having without the program that defined the layers, and none of its code runs.
local function loadWithoutProgram(path)
  setmetatable(classes.aliases, { __index = placeholderFor })
  local done, value = pcall(interchange.load, path, { device = 'host', functions = 'skip' })
  setmetatable(classes.aliases, nil)
  if not done then error(value, 0) end
  return value
end

local function onlyTensor(tensors, from)
  local name, tensor = next(tensors)
  if next(tensors, name) then
    error(('<%s> holds several tensors, and a .npy file holds one'):format(from), 0)
  end
  return tensor
end

---@param from string
---@param to string
---@return string summary
return function(from, to)
  local source, target = interchange.formatOf(from), interchange.formatOf(to)
  if target == 't7' and (source == 't7' or not to:lower():find('%.t7$')) then
    error(('cannot convert <%s> to <%s>: end it in .safetensors or .npy'):format(from, to), 0)
  end
  local value, metadata
  if source == 't7' then
    value = loadWithoutProgram(from)
  else
    value, metadata = interchange.load(from)
  end

  local tensors, layers = interchange.weights(value)
  if not next(tensors) then error(('<%s> holds no tensors'):format(from), 0) end
  if target == 'safetensors' then
    interchange.save(to, metadata and value or tensors, { metadata = metadata or layers })
  else
    interchange.save(to, target == 't7' and value or onlyTensor(tensors, from))
  end
  local count, elements = 0, 0
  for _, tensor in pairs(tensors) do
    count, elements = count + 1, elements + tensor:nElement()
  end
  return ('%s: %d tensor%s, %.0f numbers'):format(to, count, count == 1 and '' or 's', elements)
end
