-- nn.SparseJacobian: nn.Jacobian for an input whose rows hold a feature and its value. Only the
-- values are drawn and nudged.

local Jacobian = require('cltorch.nn.jacobian')

local SparseJacobian = { testAllUpdate = Jacobian.testAllUpdate }

-- The module as a function of the values, which are a view of the input.
local function overValues(module, input)
  local adapter = {}
  for _, method in ipairs({ 'parameters', 'zeroGradParameters' }) do
    adapter[method] = function()
      return module[method](module)
    end
  end
  for _, method in ipairs({ 'forward', 'accGradParameters', 'accUpdateGradParameters' }) do
    adapter[method] = function(_, _, ...)
      return module[method](module, input, ...)
    end
  end
  function adapter.updateGradInput(_, _, gradOutput)
    local gradInput = module:updateGradInput(input, gradOutput)
    if torch.isTensor(gradInput) then return gradInput:select(2, 2) end
    -- SparseLinear gives a row for every feature.
    return gradInput[1] and gradInput[1]:select(2, 2):index(1, input:select(2, 1):long())
  end
  return adapter, input:select(2, 2)
end

for name in
  ([[
  backward backwardUpdate forward forwardUpdate
  testJacobian testJacobianParameters testJacobianUpdateParameters
]]):gmatch('%S+')
do
  SparseJacobian[name] = function(module, input, ...)
    local adapter, values = overValues(module, input)
    return Jacobian[name](adapter, values, ...)
  end
end

---@param module nn.Module
---@param input torch.Tensor stays as it is
---@return number outputError
---@return number gradInputError
function SparseJacobian.testIO(module, input)
  return Jacobian.testIO(module, input, 0, 0)
end

return SparseJacobian
