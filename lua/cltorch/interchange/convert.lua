-- clth --convert: rewrites a file in another format.

local interchange = require 'cltorch.interchange'
local stored = require 'cltorch.interchange.stored'

local function onlyTensor(tensors, from)
  local name, tensor = next(tensors)
  if next(tensors, name) then
    error(('<%s> holds several tensors, and a .npy file holds one'):format(from), 0)
  end
  return tensor
end

---@param from string
---@param to string
---@param settings table<string, string[]> the values of --input and the like
---@return string summary
return function(from, to, settings)
  if to:lower():find('%.onnx$') then return require('cltorch.onnx.command')(from, to, settings) end
  local source, target = interchange.formatOf(from), interchange.formatOf(to)
  if target == 't7' and (source == 't7' or not to:lower():find('%.t7$')) then
    local message = 'cannot convert <%s> to <%s>: end it in .onnx, .safetensors, .npz or .npy'
    error(message:format(from, to), 0)
  elseif settings.input or settings.fixed then
    error('--input and --fixed are only for .onnx', 0)
  end
  -- Weights are worth having without the program that made them, and none of its code runs.
  local value, metadata = stored.load(from, 'skip')
  if settings.field then value = stored.field(value, settings.field[1], from) end

  local tensors, layers = interchange.weights(value)
  if not next(tensors) then error(('<%s> holds no tensors'):format(from), 0) end
  if target == 'safetensors' or target == 'npz' then
    local isNamed = source ~= 't7' and type(value) == 'table'
    interchange.save(
      to,
      isNamed and value or tensors,
      { metadata = target ~= 'npz' and (metadata or layers) or nil }
    )
  else
    interchange.save(to, target == 't7' and value or onlyTensor(tensors, from))
  end
  local count, elements = 0, 0
  for _, tensor in pairs(tensors) do
    count, elements = count + 1, elements + tensor:nElement()
  end
  return ('%s: %d tensor%s, %.0f numbers'):format(to, count, count == 1 and '' or 's', elements)
end
