-- Layers that take a part of a tensor, or pad it.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local shapes = require('clnn.shapes')

local Module = torch.getmetatable('nn.Module')

-- Declares a layer whose output is a copy of the view that partOf(self, tensor, dim) gives.
local function slicingClass(name, partOf)
  local Class = class(name)

  local function part(self, tensor)
    return partOf(self, tensor, arguments.dimension(tensor, self.dimension))
  end

  function Class:__init(dimension, index, length)
    Module.__init(self)
    arguments.integers(self, 'dimension index', dimension, index)
    if name == 'Narrow' then arguments.integers(self, 'length=1', length) end
  end

  function Class:updateOutput(input)
    local view = part(self, input)
    self.output = self.output:typeAs(input):resizeAs(view):copy(view)
    return self.output
  end

  function Class:updateGradInput(input, gradOutput)
    self.gradInput = self.gradInput:typeAs(input):resizeAs(input):zero()
    part(self, self.gradInput):copy(gradOutput)
    return self.gradInput
  end
end

slicingClass('Narrow', function(self, tensor, dim)
  local size, first = tensor:size(dim), self.index
  local length = self.length < 0 and size + self.length + 2 - first or self.length
  -- A negative offset drops that length from the end.
  if first < 0 then return tensor:narrow(dim, 1, size - length) end
  return tensor:narrow(dim, first, length)
end)

slicingClass('Select', function(self, tensor, dim)
  local index = self.index < 0 and tensor:size(dim) + self.index + 1 or self.index
  return tensor:dim() == 1 and tensor:narrow(1, index, 1) or tensor:select(dim, index)
end)

-- The gradient of {values, selector}, both zero.
local function zeroPair(self, input)
  local old, gradInput = type(self.gradInput) == 'table' and self.gradInput or {}, {}
  for i = 1, 2 do
    local buffer = torch.type(old[i]) == torch.type(input[i]) and old[i] or input[i].new()
    gradInput[i] = buffer:resizeAs(input[i]):zero()
  end
  self.gradInput = gradInput
  return gradInput
end

---Takes {values, indices}.
---@class nn.Index: nn.Module
local Index = class('Index')

---@param dimension integer
function Index:__init(dimension)
  Module.__init(self)
  arguments.integers(self, 'dimension', dimension)
  self.gradInput = { torch.Tensor(), torch.Tensor() }
end

function Index:updateOutput(input)
  self.output:index(input[1], self.dimension, shapes.indices(input[2], input[1]))
  return self.output
end

function Index:updateGradInput(input, gradOutput)
  zeroPair(self, input)[1]:indexAdd(self.dimension, shapes.indices(input[2], input[1]), gradOutput)
  return self.gradInput
end

---Takes {values, mask}. The size of its output depends on the mask, so on the device it waits.
---@class nn.MaskedSelect: nn.Module
local MaskedSelect = class('MaskedSelect')

function MaskedSelect:__init()
  Module.__init(self)
  -- Torch7 expects these in a saved model.
  self._maskIndices, self._maskIndexBuffer = torch.LongTensor(), torch.LongTensor()
  self._maskIndexBufferCPU, self._gradMask = torch.FloatTensor(), torch.ByteTensor()
  self._gradBuffer = torch.Tensor()
end

local function maskOf(input)
  return shapes.onDevice(input[2]) and input[2] or input[2]:byte()
end

function MaskedSelect:updateOutput(input)
  self.output:maskedSelect(input[1], maskOf(input))
  return self.output
end

function MaskedSelect:updateGradInput(input, gradOutput)
  zeroPair(self, input)[1]:maskedCopy(maskOf(input), gradOutput)
  return self.gradInput
end

function MaskedSelect:type(typeName, cache)
  if not typeName then return self._type end
  for _, field in ipairs({ 'output', 'gradInput', '_gradBuffer' }) do
    self[field] = nn.utils.recursiveType(self[field], typeName, cache)
  end
  self._type = typeName
  return self
end

---@class nn.Padding: nn.Module
local Padding = class('Padding')

---@param dim integer
---@param pad integer how much to add: before the input if negative, after it if positive
---@param sampleDims? integer
---@param value? number 0 unless given
---@param index? integer how far from that end the padding goes, 1 being the very end
function Padding:__init(dim, pad, sampleDims, value, index)
  Module.__init(self)
  arguments.integers(self, 'dim pad nInputDim? index=1', dim, pad, sampleDims, index)
  self.value, self.outputSize = value or 0, torch.LongStorage()
end

local function paddedDimension(self, input)
  return self.dim + (self.nInputDim and input:dim() ~= self.nInputDim and 1 or 0)
end

-- Calls fn(plain, padded) on the matching parts before the padding, and after it.
local function eachSide(self, plain, padded, fn)
  local dim, index = paddedDimension(self, plain), self.index or 1
  local size = plain:size(dim)
  local before = self.pad > 0 and size - index + 1 or index - 1
  if before > 0 then fn(plain:narrow(dim, 1, before), padded:narrow(dim, 1, before)) end
  if before == size then return end
  local after = size - before
  fn(
    plain:narrow(dim, before + 1, after),
    padded:narrow(dim, before + math.abs(self.pad) + 1, after)
  )
end

function Padding:updateOutput(input)
  local sizes, dim = input:size(), paddedDimension(self, input)
  sizes[dim] = input:size(dim) + math.abs(self.pad)
  eachSide(self, input, self.output:resize(sizes):fill(self.value), function(plain, padded)
    padded:copy(plain)
  end)
  return self.output
end

function Padding:updateGradInput(input, gradOutput)
  eachSide(self, self.gradInput:resizeAs(input), gradOutput, input.copy)
  return self.gradInput
end
