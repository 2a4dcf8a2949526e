-- Layers that add or multiply by learnt values, element by element.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

local Module = torch.getmetatable('nn.Module')

-- Returns the parameter as a view with as many elements as the input: repeated along its
-- dimensions of size 1, or for each sample of a batch.
local function spread(self, parameter, input)
  local count, total = parameter:nElement(), input:nElement()
  if count == total then return parameter end
  if count == 1 then return parameter:view(1):expand(total) end
  if parameter:dim() == input:dim() then return parameter:expandAs(input) end
  if total == count * input:size(1) then return shapes.repeated(parameter, 1, input:size(1)) end
  local message = '%s: parameters of size %s do not fit an input of size %s'
  error(message:format(torch.type(self), shapes.describe(parameter), shapes.describe(input)), 0)
end

-- Adds each term to the element of the gradient that `spread` puts in its place.
local function gather(self, gradient, scale, terms)
  local view = spread(self, gradient, terms)
  terms = scratch.contiguous(self, 'gradOutput', terms):view(view:size())
  for d = 1, view:dim() do
    if view:stride(d) == 0 and view:size(d) > 1 then
      terms = scratch.tensor(self, d, terms):sum(terms, d)
    end
  end
  gradient:add(scale or 1, terms)
end

local function learningClass(name, field, gradientField)
  local Class = class(name)

  function Class:reset(deviation)
    local bound = arguments.bound(deviation, self[field]:nElement())
    self[field]:uniform(-bound, bound)
  end

  function Class:__init(...)
    Module.__init(self)
    self.size = arguments.sizes(...)
    self[field], self[gradientField] = torch.Tensor(self.size), torch.Tensor(self.size):zero()
    self:reset()
  end

  return Class
end

local function addingClass(name)
  local Class = learningClass(name, 'bias', 'gradBias')
  function Class:updateOutput(input)
    return self.output:add(input, spread(self, self.bias, input))
  end
  function Class:updateGradInput(_, gradOutput)
    return self.gradInput and self.gradInput:resizeAs(gradOutput):copy(gradOutput)
  end
  function Class:accGradParameters(_, gradOutput, scale)
    gather(self, self.gradBias, scale, gradOutput)
  end
  return Class
end

local function scalingClass(name)
  local Class = learningClass(name, 'weight', 'gradWeight')
  function Class:updateOutput(input)
    return self.output:cmul(input, spread(self, self.weight, input))
  end
  function Class:updateGradInput(input, gradOutput)
    return self.gradInput and self.gradInput:cmul(gradOutput, spread(self, self.weight, input))
  end
  function Class:accGradParameters(input, gradOutput, scale)
    gather(
      self,
      self.gradWeight,
      scale,
      scratch.tensor(self, 'terms', input):cmul(input, gradOutput)
    )
  end
  return Class
end

local CAdd, CMul = addingClass('CAdd'), scalingClass('CMul')

---@class nn.Add: nn.Module
local Add = addingClass('Add')

---@param size integer|torch.LongStorage
---@param scalar? boolean learn one value for all elements
function Add:__init(size, scalar)
  CAdd.__init(self, scalar and 1 or size)
  -- Torch7 expects `_ones` in a saved model.
  self.scalar, self._ones = scalar, torch.ones(1)
end

---@class nn.Mul: nn.Module
local Mul = scalingClass('Mul')

function Mul:__init()
  CMul.__init(self, 1)
end

---@class nn.LayerNormalization: nn.Sequential
local LayerNormalization, Sequential = class('LayerNormalization', 'Sequential')

---@param size integer
---@param bias? number the first value of the learnt offsets
---@param eps? number
---@param affine? boolean whether to learn gains and offsets, true unless given
function LayerNormalization:__init(size, bias, eps, affine)
  Sequential.__init(self)
  bias = arguments.number(bias, 'the bias', 0)
  local mean = nn.Sequential():add(nn.Mean(1, 1)):add(nn.Replicate(size, 2))
  self:add(nn.ConcatTable():add(nn.Identity()):add(mean)):add(nn.CSubTable())
  self:add(nn.Normalize(2, eps)):add(nn.MulConstant(math.sqrt(size)))
  if affine == false then return end
  local offset, gain = nn.Add(size, false), nn.CMul(size)
  offset.bias:fill(bias)
  gain.weight:fill(1)
  self:add(gain):add(offset)
end
