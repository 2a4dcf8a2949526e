-- Weight normalisation: each row of the weights is a length `g` times the direction of `v`.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local kernels = require('clnn.kernels')
local scratch = require('cltorch.nn.scratch')

local Module = torch.getmetatable('nn.Module')

-- LinearWeightNorm adds its `eps` to each norm, and WeightNorm a constant to each square.
local function rowNorms(self)
  local norms = scratch.tensor(self, 'norms', self.v):norm(self.v, 2, 2)
  return self.eps and norms:add(self.eps) or norms:cmul(norms):add(1e-4):sqrt()
end

local function weightRows(self)
  local norms = rowNorms(self)
  return scratch
    .tensor(self, 'rows', self.v)
    :cmul(self.v, norms:cdiv(self.g, norms):view(-1, 1):expandAs(self.v))
end

-- Turns a gradient of the rows, which it overwrites, into those of `g` and `v`.
local function accumulate(self, gradRows)
  local v, norms = self.v, rowNorms(self)
  local direction = scratch.tensor(self, 'direction', v):cdiv(v, norms:expandAs(v))
  local along = scratch.tensor(self, 'terms', v):cmul(gradRows, direction):sum(2)
  self.gradG:add(along)
  gradRows:addcmul(-1, direction, along:expandAs(v))
  self.gradV:addcmul(gradRows, norms:cdiv(self.g, norms):view(-1, 1):expandAs(v))
end

local function parameters(self)
  return { self.v, self.g, self.bias }, { self.gradV, self.gradG, self.gradBias }
end

---@class nn.LinearWeightNorm: nn.Linear
local LinearWeightNorm, Linear = class('LinearWeightNorm', 'Linear')

---@param inputSize integer
---@param outputSize integer
---@param bias? boolean true unless given
---@param eps? number
function LinearWeightNorm:__init(inputSize, outputSize, bias, eps)
  arguments.integers(self, 'inputSize outputSize', inputSize, outputSize)
  arguments.numbers(self, 'eps=1e-16', eps)
  self.v, self.g = torch.Tensor(outputSize, inputSize), torch.Tensor(outputSize, 1)
  self.gradV, self.gradG = self.v:clone():zero(), self.g:clone():zero()
  -- Torch7 expects these two in a saved model.
  self.norm, self.scale = self.gradG:clone(), self.gradG:clone()
  Linear.__init(self, inputSize, outputSize, bias)
  self.gradWeight = nil
end

function LinearWeightNorm:reset(deviation)
  return Linear.reset(self, deviation):initFromWeight()
end

---@param weight? torch.Tensor the layer's own unless given
---@return self
function LinearWeightNorm:initFromWeight(weight)
  self.v:copy(weight or self.weight)
  self.g:copy(self.v:norm(2, 2):cmax(self.eps))
  return self
end

---@param linear nn.Linear
---@return nn.LinearWeightNorm
function LinearWeightNorm.fromLinear(linear)
  local weight = linear.weight
  local layer = nn.LinearWeightNorm(weight:size(2), weight:size(1), linear.bias ~= nil)
    :type(weight:type())
  if linear.bias then layer.bias:copy(linear.bias) end
  return layer:initFromWeight(layer.weight:copy(weight))
end

---@return nn.Linear
function LinearWeightNorm:toLinear()
  local linear = nn.Linear(self.inputSize, self.outputSize, self.bias ~= nil):type(self.v:type())
  linear.weight:copy(weightRows(self))
  if self.bias then linear.bias:copy(self.bias) end
  return linear
end

function LinearWeightNorm:updateWeightMatrix()
  self.weight:resizeAs(self.v):copy(weightRows(self))
end

function LinearWeightNorm:updateOutput(input)
  self:updateWeightMatrix()
  return Linear.updateOutput(self, input)
end

function LinearWeightNorm:accGradParameters(input, gradOutput, scale)
  local gradRows = scratch.tensor(self, 'gradRows', input):resizeAs(self.v):zero()
  kernels.Linear_accGradParameters(
    input,
    gradOutput,
    nil,
    nil,
    self.bias,
    gradRows,
    self.gradBias,
    scratch.tensor(self, 'ones', input),
    scale or 1
  )
  accumulate(self, gradRows)
end

function LinearWeightNorm:evaluate()
  self:updateWeightMatrix()
  Linear.evaluate(self)
end

LinearWeightNorm.parameters = parameters
LinearWeightNorm.accUpdateGradParameters = Module.sharedAccUpdateGradParameters

---@class nn.WeightNorm: nn.Decorator
local WeightNorm, Decorator = class('WeightNorm', 'Decorator')

local function outputsFirst(self, weight)
  for d = self.outputDim, 2, -1 do
    weight = weight:transpose(d, d - 1)
  end
  return weight
end

WeightNorm.permuteIn = outputsFirst

---Undoes `permuteIn`, which brings the dimension that counts outputs to the front.
---@param weight torch.Tensor
---@return torch.Tensor
function WeightNorm:permuteOut(weight)
  for d = 2, self.outputDim do
    weight = weight:transpose(d - 1, d)
  end
  return weight
end

local function adoptParameters(self)
  local module = self.modules[1]
  self.weight, self.gradWeight = module.weight, module.gradWeight
  self.bias, self.gradBias = module.bias, module.gradBias
end

---@param module nn.Module one with a `weight`
---@param outputDim? integer the dimension of the weight that counts outputs, 1 unless given
function WeightNorm:__init(module, outputDim)
  Decorator.__init(self, module)
  if not module.weight then error('WeightNorm: the module has no weight', 2) end
  adoptParameters(self)
  self.outputDim = arguments.dimension(self.weight, arguments.integer(outputDim, 'outputDim', 1))
  local ordered = outputsFirst(self, self.weight)
  self.v = ordered:clone():view(ordered:size(1), -1)
  self.g = self.v.new(self.v:size(1), 1)
  self:resetInit()
  self.gradV, self.gradG = self.v:clone():zero(), self.g:clone():zero()
  -- Torch7 expects these in a saved model.
  self.viewIn, self.viewOut, self.weightSize = self.v:size(), ordered:size(), self.weight:size()
  self.otherDims, self._norm, self._scale = self.v:size(2), self.g:clone(), self.g:clone()
end

---Draws new directions, as suits a layer before a rectifier.
function WeightNorm:resetInit()
  self.g:copy(self.v:normal(0, math.sqrt(2 / self.v:size(2))):norm(2, 2))
  if self.bias then self.bias:zero() end
end

function WeightNorm:updateWeight()
  outputsFirst(self, self.modules[1].weight):copy(weightRows(self))
end

function WeightNorm:updateOutput(input)
  self:updateWeight()
  return Decorator.updateOutput(self, input)
end

function WeightNorm:accGradParameters(input, gradOutput, scale)
  local module = self.modules[1]
  module.gradWeight:zero()
  module:accGradParameters(input, gradOutput, scale or 1)
  local gradRows = scratch.tensor(self, 'gradRows', self.v):resizeAs(self.v)
  accumulate(self, gradRows:copy(outputsFirst(self, module.gradWeight)))
end

function WeightNorm:evaluate()
  self:updateWeight()
  Decorator.evaluate(self)
end

WeightNorm.parameters = parameters
WeightNorm.accUpdateGradParameters = Module.sharedAccUpdateGradParameters
WeightNorm.zeroGradParameters = Module.zeroGradParameters
WeightNorm.updateParameters = Module.updateParameters

function WeightNorm:share(other, ...)
  Module.share(self, other, ...)
  for _, field in ipairs({ ... }) do
    if field == 'weight' then Module.share(self, other, 'v', 'g') end
    if field == 'gradWeight' then Module.share(self, other, 'gradV', 'gradG') end
  end
  return Decorator.share(self, other, ...)
end

-- Torch7 saves only `v` and `g`.
function WeightNorm:read(file)
  Decorator.read(self, file)
  local module = self.modules[1]
  if module.weight then return end
  module.weight, module.gradWeight = self.v.new(self.weightSize), self.v.new(self.weightSize):zero()
  adoptParameters(self)
  self:updateWeight()
end
