-- Checks backward passes against central differences, in double precision.

local check = ...

local gradients = {}

local STEP = 1e-6

local function inner(a, b)
  if torch.isTensor(a) then return a:dot(b) end
  local total = 0
  for i, item in ipairs(a) do
    total = total + inner(item, b[i])
  end
  return total
end

-- Compares a gradient with the slopes of loss(), for each double in a nested value.
function gradients.compare(loss, value, gradient)
  if type(value) == 'table' then
    for i, item in ipairs(value) do
      gradients.compare(loss, item, gradient[i])
    end
  elseif torch.type(value) == 'torch.DoubleTensor' then
    local elements, slopes = value:view(-1), value:clone()
    for i = 1, elements:size(1) do
      local original = elements[i]
      elements[i] = original + STEP
      local above = loss()
      elements[i] = original - STEP
      slopes:view(-1)[i] = (above - loss()) / (2 * STEP)
      elements[i] = original
    end
    check.close(gradient, slopes)
  end
end

local function randomLike(value)
  if torch.isTensor(value) then return value:clone():uniform(-1, 1) end
  local list = {}
  for i, item in ipairs(value) do
    list[i] = randomLike(item)
  end
  return list
end

-- Two backward passes at half scale must add up to the gradient of the parameters.
function gradients.checkModule(module, input, inputIsIndices)
  local direction = randomLike(module:forward(input))
  local function loss()
    return inner(module:forward(input), direction)
  end
  module:zeroGradParameters()
  module:backward(input, direction, 0.5)
  local gradInput = nn.utils.recursiveCopy(nil, module:backward(input, direction, 0.5))
  local parameters, gradParameters = module:parameters()
  if not inputIsIndices then gradients.compare(loss, input, gradInput) end
  gradients.compare(loss, parameters, gradParameters)
end

return gradients
