-- nn.hessian: the diagonal of the Gauss-Newton approximation to the Hessian, which passes
-- backwards through each layer as a gradient does, but with squared derivatives.

local hessian = {}

local GRADIENTS = { 'gradWeight', 'gradBias' }
local DIAGONALS = { 'diagHessianWeight', 'diagHessianBias' }

-- Calls a method while some of the module's fields have other values.
local function callWith(module, replacements, method, ...)
  local originals = {}
  for field, value in pairs(replacements) do
    originals[field], module[field] = module[field], value
  end
  local ok, result = pcall(module[method], module, ...)
  for field in pairs(replacements) do
    module[field] = originals[field]
  end
  if not ok then error(result, 0) end
  return result
end

local function squared(tensor)
  return tensor and torch.cmul(tensor, tensor)
end

-- The next four are for the authors of layers, who name the fields that take part.

---@param module nn.Module
---@param gradients string[] such as 'gradWeight'
---@param diagonals string[] such as 'diagHessianWeight', which are made where they are missing
function hessian.initDiagHessianParameters(module, gradients, diagonals)
  for i, gradient in ipairs(gradients) do
    module[diagonals[i]] = module[diagonals[i]]
      or module[gradient] and module[gradient]:clone():zero()
  end
end

---Sets `diagHessianInput` of a layer that is linear in its input.
---@param module nn.Module
---@param input torch.Tensor
---@param diagonal torch.Tensor that of the output
---@param weights string[] the fields that multiply the input
---@return torch.Tensor diagHessianInput
function hessian.updateDiagHessianInput(module, input, diagonal, weights)
  local replacements = { gradInput = input.new() }
  for _, field in ipairs(weights) do
    replacements[field] = squared(module[field])
  end
  module.diagHessianInput = callWith(module, replacements, 'updateGradInput', input, diagonal)
  return module.diagHessianInput
end

---The same for a layer that works on each element alone.
---@return torch.Tensor diagHessianInput
function hessian.updateDiagHessianInputPointWise(module, input, diagonal)
  local slopes = hessian.updateDiagHessianInput(module, input, diagonal:clone():fill(1), {})
  return slopes:cmul(slopes):cmul(diagonal)
end

---Adds to the diagonals of a layer that is linear in its parameters.
function hessian.accDiagHessianParameters(module, input, diagonal, gradients, diagonals)
  hessian.initDiagHessianParameters(module, gradients, diagonals)
  local replacements = {}
  for i, gradient in ipairs(gradients) do
    replacements[gradient] = module[diagonals[i]]
  end
  callWith(module, replacements, 'accGradParameters', squared(input), diagonal, 1)
end

local POINTWISE =
  { 'Abs', 'ELU', 'LeakyReLU', 'Sigmoid', 'SoftPlus', 'Sqrt', 'Square', 'Tanh', 'TanhShrink' }

-- These are right for any layer that is linear in its input and in its weight.
local function extendModule(Module)
  function Module:initDiagHessianParameters()
    hessian.initDiagHessianParameters(self, GRADIENTS, DIAGONALS)
    for _, module in ipairs(self.modules or {}) do
      module:initDiagHessianParameters()
    end
  end

  function Module:updateDiagHessianInput(input, diagonal)
    return hessian.updateDiagHessianInput(self, input, diagonal, { 'weight' })
  end

  function Module:accDiagHessianParameters(input, diagonal)
    if not (self.weight or self.bias) then return end
    hessian.accDiagHessianParameters(self, input, diagonal, GRADIENTS, DIAGONALS)
  end

  local getParameters = Module.getParameters
  -- Returns the diagonals as a third vector, if they have been made.
  function Module:getParameters()
    local diagonals = {}
    self:apply(function(module)
      for _, field in ipairs(DIAGONALS) do
        diagonals[#diagonals + 1] = module[field]
      end
    end)
    local parameters, gradients = getParameters(self)
    if #diagonals == 0 then return parameters, gradients end
    return parameters, gradients, Module.flatten(diagonals)
  end
end

local function extendSequential(Sequential)
  for _, method in ipairs({ 'updateDiagHessianInput', 'accDiagHessianParameters' }) do
    Sequential[method] = function(self, input, diagonal)
      for i = #self.modules, 1, -1 do
        local module = self.modules[i]
        module[method](module, i > 1 and self.modules[i - 1].output or input, diagonal)
        diagonal = module.diagHessianInput
      end
      self.diagHessianInput = diagonal
      return diagonal
    end
  end
end

---Adds `initDiagHessianParameters`, `updateDiagHessianInput` and `accDiagHessianParameters`.
function hessian.enable()
  if nn.Module.updateDiagHessianInput then return end
  extendModule(nn.Module)
  extendSequential(nn.Sequential)
  for _, name in ipairs(POINTWISE) do
    nn[name].updateDiagHessianInput = hessian.updateDiagHessianInputPointWise
  end
  function nn.L1Cost:updateDiagHessianInput(input)
    self.diagHessianInput = input.new():ne(input, 0)
    return self.diagHessianInput
  end
  function nn.MSECriterion:updateDiagHessianInput(input)
    self.diagHessianInput = input:clone():fill(self.sizeAverage and 2 / input:nElement() or 2)
    return self.diagHessianInput
  end
  nn.WeightedMSECriterion.updateDiagHessianInput = nn.MSECriterion.updateDiagHessianInput
end

return hessian
