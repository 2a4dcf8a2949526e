-- `require 'nngraph.utils'`: telling nodes, lists and objects apart.

require('cltorch')

local utils = { tableMaxN = table.maxn }

---@param value any
---@return string|false|nil name of the value's class
function utils.istorchclass(value)
  return type(value) == 'table' and torch.typename(value)
end

---@param value any
---@return boolean plain whether it is a table of no class
function utils.istable(value)
  return torch.type(value) == 'table'
end

---@param value any what stands where a node should
---@param list string the name of the list that holds it
---@param index integer
---@return string message
function utils.expectingNodeErrorMessage(value, list, index)
  local hint = value == nil and ' (typo / bad index?)' or ''
  if torch.isTypeOf(value, 'nn.Module') then hint = ' (an nn.Module: did you forget a ()?)' end
  return ('%s[%d] is %s%s, expected an nngraph.Node'):format(list, index, torch.type(value), hint)
end

return utils
