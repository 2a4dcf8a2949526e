-- nn.Jacobian: compares a module's gradients with finite differences.
-- A Jacobian has a row for each element of the input or parameter, and a column for each output.

local nested = require('cltorch.nn.nested')

local Jacobian = {}

local function largestGap(a, b)
  return (a - b):abs():max()
end

local function randomise(low, high, ...)
  low, high = low or -2, high or 2
  for _, tensor in ipairs({ ... }) do
    tensor:copy(torch.rand(tensor:nElement()):mul(high - low):add(low))
  end
end

-- Fills each column from fn(gradOutput), for a gradOutput that is 1 at that output alone.
local function byOutput(module, input, rows, fn)
  local gradOutput = module:forward(input):clone()
  local elements = gradOutput:view(-1)
  local jacobian = torch.Tensor(rows, elements:nElement())
  for i = 1, elements:nElement() do
    elements:zero()[i] = 1
    jacobian:select(2, i):copy(fn(gradOutput))
  end
  return jacobian
end

---@param module nn.Module
---@param input torch.Tensor
---@param parameter? torch.Tensor the input unless given
---@param gradient? torch.Tensor that of the parameter
---@return torch.Tensor jacobian from the backward pass
function Jacobian.backward(module, input, parameter, gradient)
  return byOutput(module, input, (parameter or input):nElement(), function(gradOutput)
    module:zeroGradParameters()
    local gradInput = module:updateGradInput(input, gradOutput)
    module:accGradParameters(input, gradOutput)
    return parameter and gradient or gradInput
  end)
end

---@param module nn.Module
---@param input torch.Tensor
---@param parameter torch.Tensor
---@return torch.Tensor updated the parameter after a step of rate 1, for each output
function Jacobian.backwardUpdate(module, input, parameter)
  local parameters = module:parameters()
  local originals = nn.utils.recursiveCopy(nil, parameters)
  return byOutput(module, input, parameter:nElement(), function(gradOutput)
    module:updateGradInput(input, gradOutput)
    module:accUpdateGradParameters(input, gradOutput, 1)
    local updated = parameter:clone()
    nn.utils.recursiveCopy(parameters, originals)
    return updated
  end)
end

---@param module nn.Module
---@param input torch.Tensor
---@param parameter? torch.Tensor the input unless given
---@param step? number 1e-6 unless given
---@return torch.Tensor jacobian from central differences
function Jacobian.forward(module, input, parameter, step)
  parameter, step = parameter or input, step or 1e-6
  local original = parameter:clone()
  local nudged = original:clone():view(-1)
  local jacobian = torch.Tensor(nudged:nElement(), module:forward(input):nElement())
  local function outputAt(i, value)
    nudged[i] = value
    parameter:copy(nudged)
    return module:forward(input)
  end
  for i = 1, nudged:nElement() do
    local value = nudged[i]
    local below = jacobian[i]:copy(outputAt(i, value - step)):clone()
    jacobian[i]:copy(outputAt(i, value + step)):add(-1, below):div(2 * step)
    nudged[i] = value
  end
  parameter:copy(original)
  return jacobian
end

---What `backwardUpdate` should give, from central differences.
---@return torch.Tensor
function Jacobian.forwardUpdate(module, input, parameter, step)
  local jacobian = Jacobian.forward(module, input, parameter, step)
  local start = torch.Tensor(parameter:nElement(), 1):copy(parameter)
  return jacobian:mul(-1):add(start:expandAs(jacobian))
end

---Each of the tests fills its tensors from [low, high], which is [-2, 2] unless given.
---@return number error the largest difference between the two Jacobians of the input
function Jacobian.testJacobian(module, input, low, high, step)
  randomise(low, high, input)
  return largestGap(Jacobian.forward(module, input, input, step), Jacobian.backward(module, input))
end

---@return number error the same for a parameter
function Jacobian.testJacobianParameters(module, input, parameter, gradient, low, high, step)
  randomise(low, high, input, parameter)
  local exact = Jacobian.backward(module, input, parameter, gradient)
  return largestGap(Jacobian.forward(module, input, parameter, step), exact)
end

---@return number error the same for `accUpdateGradParameters`
function Jacobian.testJacobianUpdateParameters(module, input, parameter, low, high, step)
  randomise(low, high, input, parameter)
  local exact = Jacobian.backwardUpdate(module, input, parameter)
  return largestGap(Jacobian.forwardUpdate(module, input, parameter, step), exact)
end

---@return number outputError how far a saved and loaded module's output is from the original's
---@return number gradInputError
function Jacobian.testIO(module, input, low, high)
  if low ~= 0 or high ~= 0 then randomise(low, high, input) end
  local function passes(layer, gradOutput)
    local output = layer:forward(input):clone()
    gradOutput = gradOutput or output:clone():copy(torch.rand(output:nElement()))
    layer:zeroGradParameters()
    local gradInput = nested.tensors(layer:backward(input, gradOutput))[1] or output.new()
    return output, gradInput:clone(), gradOutput
  end
  local output, gradInput, gradOutput = passes(module)
  local outputAgain, gradInputAgain =
    passes(torch.deserialize(torch.serialize(module:clearState())), gradOutput)
  return largestGap(output, outputAgain),
    gradInput:dim() > 0 and largestGap(gradInput, gradInputAgain) or 0
end

---@param field string such as 'diagHessianWeight'
---@return torch.Tensor diagonal from nn.hessian, for half the squared output
function Jacobian.backwardDiagHessian(module, input, field)
  local ones = module:forward(input):clone():fill(1)
  module.diagHessianWeight, module.diagHessianBias = nil, nil
  module:initDiagHessianParameters()
  module:updateDiagHessianInput(input, ones)
  module:accDiagHessianParameters(input, ones)
  return module[field]
end

---@param field string such as 'gradWeight'
---@return torch.Tensor diagonal the same, as the Jacobian's sums of squares
function Jacobian.linearModuleDiagHessian(module, input, field)
  local gradient = field ~= 'gradInput' and module[field] or nil
  return Jacobian.backward(module, input, gradient, gradient):pow(2):sum(2):view(-1)
end

---@return number error the largest difference between the two
function Jacobian.testDiagHessian(module, input, gradientField, diagonalField, low, high)
  randomise(low, high, input)
  local expected = Jacobian.linearModuleDiagHessian(module, input, gradientField)
  return largestGap(expected, Jacobian.backwardDiagHessian(module, input, diagonalField))
end

for _, name in ipairs({ 'Input', 'Weight', 'Bias' }) do
  Jacobian['testDiagHessian' .. name] = function(module, input, ...)
    return Jacobian.testDiagHessian(module, input, 'grad' .. name, 'diagHessian' .. name, ...)
  end
end

-- Ways to take a step of gradient descent, which must all agree.
local UPDATES = {
  accGradParameters = function(module, input, gradOutput, rate)
    module:zeroGradParameters()
    module:updateGradInput(input, gradOutput)
    module:accGradParameters(input, gradOutput)
    module:updateParameters(rate)
  end,
  accUpdateGradParameters = function(module, ...)
    module:backwardUpdate(...)
  end,
}

---Checks each way of updating a parameter, alone and shared between two modules.
---@param module nn.Module
---@param input torch.Tensor
---@param field string such as 'weight'
---@param gradientField string such as 'gradWeight'
---@return table<string, number> errors by the name of the way
function Jacobian.testAllUpdate(module, input, field, gradientField)
  local rate, errors = torch.uniform(0.1, 1), {}
  local reference = module:clone()
  local gradOutput = reference:forward(input):clone()
  gradOutput:copy(torch.rand(gradOutput:nElement()))

  for name, update in pairs(UPDATES) do
    for count, suffix in ipairs({ '', ' [shared]' }) do
      local copies = { module:clone() }
      if count == 2 then copies[2] = copies[1]:clone(field) end
      local expected = module[field]:clone()
      for _, copy in ipairs(copies) do
        -- The gradient may depend on the parameter, which the first copy has moved.
        reference[field]:copy(expected)
        reference:forward(input)
        reference:zeroGradParameters()
        reference:backward(input, gradOutput)
        expected:add(-rate, reference[gradientField])
        copy:forward(input)
        update(copy, input, gradOutput, rate)
      end
      errors[name .. suffix] = (copies[1][field] - expected):norm()
    end
  end
  return errors
end

return Jacobian
