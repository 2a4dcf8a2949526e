-- Torch7's optim package.

require('cltorch')
require('xlua')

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
  local function lossAt()
    local loss = objective(x)
    return torch.isTensor(loss) and loss:sum() or loss
  end
  local gradient = select(2, objective(x)):clone():resize(x:size())
  local estimate = torch.DoubleTensor(x:nElement())
  local elements = x:dim() == 1 and x or x:view(-1)
  for i = 1, x:nElement() do
    local value = elements[i]
    elements[i] = value + step
    local above = lossAt()
    elements[i] = value - step
    estimate[i] = (above - lossAt()) / (2 * step)
    elements[i] = value
  end
  estimate = gradient:clone():copy(estimate)
  return (gradient - estimate):norm() / (gradient + estimate):norm(), gradient, estimate
end

-- Torch7 has a file for each of these, which a script may require.
for name in pairs(optim) do
  package.loaded['optim.' .. (name == 'FistaLS' and 'fista' or name)] = true
end

return optim
