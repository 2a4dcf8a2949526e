-- Drawing many categories from one set of weights, in constant time each.

local native = require 'cltorch.load_native'

local alias = {}

---@param weights torch.Tensor a vector
---@param state? torch.Tensor[] an earlier result, whose tensors are used again
---@return torch.Tensor[] state each category's alias, and its chance of being kept
function alias.setup(weights, state)
  if type(state) ~= 'table' then state = {} end
  state[1], state[2] = native.torch.multinomialAliasSetup_(weights, state[1], state[2])
  return state
end

---@param output torch.Tensor filled with indices, drawn with replacement
---@param state torch.Tensor[] from `torch.multinomialAliasSetup`
---@return torch.Tensor output
function alias.draw(output, state)
  if type(state) ~= 'table' then
    error('expected the table that multinomialAliasSetup returns, got ' .. type(state), 2)
  end
  return native.torch.multinomialAlias_(output, state[1], state[2])
end

return alias
