-- Torch7's optim package.

require('cltorch')

optim = {}

local FILES = { 'adaptive', 'cg', 'descent', 'evolution', 'fista', 'lbfgs', 'line_search' }

for _, file in ipairs(FILES) do
  for name, method in pairs(require('cltorch.optim.' .. file)) do
    optim[name] = method
  end
end

require('cltorch.optim.confusion')
require('cltorch.optim.logger')

---Compares an objective's gradient with central differences.
---@param objective optim.Objective
---@param x torch.Tensor
---@param step? number 1e-7 unless given, which suits doubles alone
---@return number error the relative difference of the two
---@return torch.Tensor gradient
---@return torch.Tensor estimate
function optim.checkgrad(objective, x, step)
  step = step or 1e-7
  local gradient = select(2, objective(x)):clone()
  local estimate, elements = gradient:double():clone():view(-1), x:view(-1)
  for i = 1, x:nElement() do
    local value = elements[i]
    elements[i] = value + step
    local above = objective(x)
    elements[i] = value - step
    estimate[i] = (above - objective(x)) / (2 * step)
    elements[i] = value
  end
  estimate = gradient:clone():copy(estimate)
  return (gradient - estimate):norm() / (gradient + estimate):norm(), gradient, estimate
end

return optim
