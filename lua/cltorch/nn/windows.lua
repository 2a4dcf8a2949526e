-- Declaring, setting up and describing the layers that slide windows.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local sliding = require('clnn.passes.sliding')

local windows = {}

---Declares a class whose methods are a set of passes.
---@param name string
---@param passes clnn.Passes
---@param parent? string
---@return table class
---@return table parent
function windows.class(name, passes, parent)
  local Class, Parent = class(name, parent)
  for method, pass in pairs(passes) do
    Class[method] = pass
  end
  return Class, Parent
end

---For a constructor that needs all its settings at once.
---@param layer nn.Module
function windows.expectSettings(layer)
  local missing = arguments.missing(layer)
  if missing then sliding.fail(layer, '%s must be a number, got nil', missing) end
end

---As `arguments.numbers`, where none may be left out.
---@param layer nn.Module
---@param fields string
---@param ... number?
function windows.configure(layer, fields, ...)
  arguments.numbers(layer, fields, ...)
  windows.expectSettings(layer)
end

---Lists one setting for each dimension, in the order of the constructor.
---@param layer nn.Module
---@param prefix string such as 'pad'
---@param usual? number
---@return string text
---@return boolean unusual whether any of them differs from `usual`
function windows.describe(layer, prefix, usual)
  local values, unusual = {}, false
  local kind = layer.kT and 'Volumetric' or layer.kH and 'Spatial' or 'Temporal'
  for i, axis in ipairs(sliding.ARGUMENT_AXES[kind]) do
    values[i] = prefix == 'pad' and layer.padding or layer[prefix .. axis] or usual
    unusual = unusual or values[i] ~= usual
  end
  return table.concat(values, prefix == 'k' and 'x' or ','), unusual
end

---Describes the padding, the adjustment and the dilation, where the layer has them.
---@param layer nn.Module
---@return string
function windows.describeExtras(layer)
  local text = ''
  for _, prefix in ipairs({ 'pad', 'adj' }) do
    local values, unusual = windows.describe(layer, prefix, 0)
    if unusual then text = text .. ', ' .. values end
  end
  return layer.dilationW and text .. ', ' .. windows.describe(layer, 'dilation', 1) or text
end

return windows
