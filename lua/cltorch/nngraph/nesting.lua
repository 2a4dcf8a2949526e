-- `require 'nngraph.nesting'`: operations in place on a tensor, or on nested tables of tensors.

local nested = require('cltorch.nn.nested')

local nesting = {}

local function eachPair(method, target, source)
  if torch.isTensor(target) then return target[method](target, source) end
  for key, item in pairs(source) do
    if target[key] == nil then error(('missing key %s in the output'):format(tostring(key)), 0) end
    eachPair(method, target[key], item)
  end
  for key in pairs(method == 'copy' and target or {}) do
    if source[key] == nil then error(('missing key %s in the input'):format(tostring(key)), 0) end
  end
end

---@param value nn.Activity
---@return nn.Activity copy
function nesting.cloneNested(value)
  return nested.mirror(nil, value, function(_, tensor)
    return tensor:clone()
  end)
end

---@param value nn.Activity
---@param number number
function nesting.fillNested(value, number)
  nested.mirror(value, value, function(tensor)
    return tensor:fill(number)
  end)
end

---Drops the entries that the input lacks, and clones those that the output lacks.
---@param output nn.Activity
---@param input nn.Activity
function nesting.resizeNestedAs(output, input)
  nested.mirror(output, input, function(target, source)
    return torch.isTensor(target) and target:resizeAs(source) or source:clone()
  end)
end

---@param output nn.Activity nested as the input is
---@param input nn.Activity
function nesting.copyNested(output, input)
  eachPair('copy', output, input)
end

---@param output nn.Activity may have more entries than the input
---@param input nn.Activity
function nesting.addNestedTo(output, input)
  eachPair('add', output, input)
end

return nesting
