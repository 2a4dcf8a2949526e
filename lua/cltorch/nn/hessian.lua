-- nn.hessian: the diagonal of the Gauss-Newton approximation to the Hessian, which passes
-- backwards through each layer as a gradient does, but with squared derivatives.

local hessian = {}

local FIELDS = {
  { gradient = 'gradWeight', diagonal = 'diagHessianWeight' },
  { gradient = 'gradBias', diagonal = 'diagHessianBias' },
}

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

local function through(module, input, gradOutput, weight)
  return callWith(
    module,
    { gradInput = input.new(), weight = weight },
    'updateGradInput',
    input,
    gradOutput
  )
end

local POINTWISE =
  { 'Abs', 'ELU', 'LeakyReLU', 'Sigmoid', 'SoftPlus', 'Sqrt', 'Square', 'Tanh', 'TanhShrink' }

-- These are right for any layer that is linear in its input and in its weight.
local function extendModule(Module)
  function Module:initDiagHessianParameters()
    for _, field in ipairs(FIELDS) do
      local gradient = self[field.gradient]
      self[field.diagonal] = self[field.diagonal] or gradient and gradient:clone():zero()
    end
    for _, module in ipairs(self.modules or {}) do
      module:initDiagHessianParameters()
    end
  end

  function Module:updateDiagHessianInput(input, diagonal)
    self.diagHessianInput = through(self, input, diagonal, squared(self.weight))
    return self.diagHessianInput
  end

  function Module:accDiagHessianParameters(input, diagonal)
    if not (self.weight or self.bias) then return end
    local replacements = { gradWeight = self.diagHessianWeight, gradBias = self.diagHessianBias }
    callWith(self, replacements, 'accGradParameters', squared(input), diagonal, 1)
  end

  local getParameters = Module.getParameters
  -- Returns the diagonals as a third vector, if they have been made.
  function Module:getParameters()
    local diagonals = {}
    self:apply(function(module)
      for _, field in ipairs(FIELDS) do
        diagonals[#diagonals + 1] = module[field.diagonal]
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
    nn[name].updateDiagHessianInput = function(self, input, diagonal)
      self.diagHessianInput = through(self, input, through(self, input, diagonal:clone()))
      return self.diagHessianInput
    end
  end
  function nn.L1Cost:updateDiagHessianInput(input)
    self.diagHessianInput = input.new():ne(input, 0)
    return self.diagHessianInput
  end
  function nn.MSECriterion:updateDiagHessianInput(input)
    self.diagHessianInput = input:clone():fill(self.sizeAverage and 2 / input:nElement() or 2)
    return self.diagHessianInput
  end
end

return hessian
