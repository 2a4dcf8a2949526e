-- Layers that reduce a tensor along one dimension.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

local Module = torch.getmetatable('nn.Module')

local function initReduction(self, dimension, sampleDims)
  Module.__init(self)
  arguments.integers(self, 'dimension=1 nInputDims?', dimension, sampleDims)
end

local function dimensionOf(self, input)
  return arguments.dimension(input, self.dimension, self.nInputDims)
end

local function dropDimension(tensor, dim)
  local sizes = tensor:size():totable()
  if #sizes > 1 then table.remove(sizes, dim) end
  return tensor:resize(torch.LongStorage(sizes))
end

-- The gradient of the output, with the reduced dimension put back at size 1.
local function restored(self, input, gradOutput, dim)
  local sizes = input:size()
  sizes[dim] = 1
  return scratch.contiguous(self, 'gradOutput', gradOutput):view(sizes)
end

---@class nn.Sum: nn.Module
local Sum = class('Sum')

---@param dimension? integer 1 unless given
---@param sampleDims? integer
---@param average? boolean
---@param squeeze? boolean whether the dimension goes away, true unless given
function Sum:__init(dimension, sampleDims, average, squeeze)
  initReduction(self, dimension, sampleDims)
  self.sizeAverage, self.squeeze = average or false, arguments.default(squeeze, true)
end

Sum._getPositiveDimension = dimensionOf

function Sum:updateOutput(input)
  local dim = dimensionOf(self, input)
  self.output:sum(input, dim)
  if self.sizeAverage then self.output:div(input:size(dim)) end
  return self.squeeze == false and self.output or dropDimension(self.output, dim)
end

function Sum:updateGradInput(input, gradOutput)
  local dim = dimensionOf(self, input)
  local spread = restored(self, input, gradOutput, dim):expandAs(input)
  return self.gradInput:div(spread, self.sizeAverage and input:size(dim) or 1)
end

---@class nn.Mean: nn.Sum
local Mean = class('Mean', 'Sum')

---@param dimension? integer 1 unless given
---@param sampleDims? integer
function Mean:__init(dimension, sampleDims)
  Sum.__init(self, dimension, sampleDims, true)
end

-- Early versions of nn saved a Mean without `sizeAverage`.
function Mean:read(file)
  Module.read(self, file)
  self.sizeAverage = arguments.default(self.sizeAverage, true)
end

for name, method in pairs({ Max = 'max', Min = 'min' }) do
  local Class = class(name)

  Class.__init, Class._getPositiveDimension = initReduction, dimensionOf

  ---Makes the buffers that Torch7's layer has, for subclasses.
  function Class:_lazyInit()
    self._output = self._output or self.output.new()
    scratch.indices(self, '_indices', self.output)
  end

  function Class:updateOutput(input)
    local dim = dimensionOf(self, input)
    torch[method](self.output, scratch.indices(self, '_indices', input), input, dim)
    return dropDimension(self.output, dim)
  end

  function Class:updateGradInput(input, gradOutput)
    local dim = dimensionOf(self, input)
    self.gradInput:resizeAs(input):zero()
    return self.gradInput:scatter(dim, self._indices, restored(self, input, gradOutput, dim))
  end

  function Class:type(typeName, cache)
    if typeName then self._indices = nil end
    return Module.type(self, typeName, cache)
  end

  function Class:clearState()
    self._indices, self._output = nil, nil
    return Module.clearState(self)
  end
end

---Scales each sample to a norm of 1.
---@class nn.Normalize: nn.Module
local Normalize = class('Normalize')

---@param p number which norm, up to `math.huge`
---@param eps? number
function Normalize:__init(p, eps)
  Module.__init(self)
  self.p, self.eps = arguments.number(p, 'the norm'), arguments.number(eps, 'eps', 1e-10)
  if self.p <= 0 then error(('Normalize: the %g-norm is not supported'):format(p), 2) end
end

local function raise(tensor, power)
  if power == 1 then return tensor end
  if power == 2 then return tensor:cmul(tensor) end
  return power == 0.5 and tensor:sqrt() or tensor:pow(power)
end

function Normalize:updateOutput(input)
  local rows = shapes.rows(input)
  local sizes, norms =
    scratch.tensor(self, 'sizes', input):abs(rows), scratch.tensor(self, 'norms', input)
  if self.p == math.huge then
    torch.max(norms, scratch.indices(scratch.of(self), 'largest', input), sizes, 2)
    norms:add(self.eps)
  else
    raise(norms:sum(raise(sizes, self.p), 2):add(self.eps), 1 / self.p)
  end
  return self.output:cdiv(input, norms:expandAs(rows))
end

function Normalize:updateGradInput(input, gradOutput)
  local state, unit = scratch.of(self), shapes.rows(self.output)
  local along = scratch.tensor(self, 'along', input):sum(state.sizes:cmul(unit, gradOutput), 2)
  -- The gradient of the norm, times the part of gradOutput that lies along the output.
  local radial = state.sizes
  if self.p == math.huge then
    radial:zero():scatter(2, state.largest, along)
  elseif self.p < 2 then
    -- The slope is steep near zero, where `eps` tempers it as in Torch7.
    local tempered = radial:abs(input):add(self.eps):cdiv(state.norms:expandAs(unit))
    tempered:pow(self.p - 2):cmul(unit):abs():cmul(along:expandAs(unit))
  else
    raise(radial:abs(unit), self.p - 1):cmul(along:expandAs(unit))
  end
  self.gradInput:sign(input):cmul(radial):mul(-1):add(gradOutput)
  return self.gradInput:cdiv(state.norms:expandAs(unit))
end

function Normalize:__tostring__()
  return (self.p % 1 == 0 and '%s(%d)' or '%s(%f)'):format(torch.type(self), self.p)
end
