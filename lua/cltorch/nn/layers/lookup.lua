-- Layers whose input is a tensor of indices.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local kernels = require('clnn.kernels')
local shapes = require('clnn.shapes')

local function zeroGradInput(self, input)
  if not self.gradInput:isSize(input:size()) then self.gradInput:resize(input:size()):zero() end
  return self.gradInput
end

---@class nn.LookupTable: nn.Module
local LookupTable, Module = class('LookupTable')

LookupTable.__version = 4

---@param rows integer
---@param width integer
---@param paddingValue? integer a row that gets no gradient
---@param maxNorm? number rows are scaled down to this norm as they are read
---@param normType? number 2 unless given
function LookupTable:__init(rows, width, paddingValue, maxNorm, normType)
  Module.__init(self)
  self.weight = torch.Tensor(
    arguments.integer(rows, 'the number of rows'),
    arguments.integer(width, 'the size of a row')
  )
  self.gradWeight = torch.zeros(self.weight:size())
  arguments.integers(self, 'paddingValue=0', paddingValue)
  arguments.numbers(self, 'maxNorm? normType?', maxNorm, normType)
  self:reset()
end

LookupTable.setPadding = arguments.setter(arguments.integers, 'paddingValue=0')
LookupTable.setMaxNorm = arguments.setter(arguments.numbers, 'maxNorm?')
LookupTable.setNormType = arguments.setter(arguments.numbers, 'normType?')

---Drops the gradient, for training by `accUpdateGradParameters` alone.
---@return self
function LookupTable:accUpdateOnly()
  self.gradWeight = nil
  return self
end

---Divides each row's gradient by the number of times that the input names the row.
---@return self
function LookupTable:scaleGradByFreq()
  self.shouldScaleGradByFreq = true
  return self
end

function LookupTable:reset(deviation)
  self.weight:normal(0, deviation or 1)
end

---Makes the buffers that Torch7's layer has, for subclasses.
function LookupTable:backCompatibility()
  self._count, self._input = self._count or torch.IntTensor(), self._input or torch.LongTensor()
  self.shouldScaleGradByFreq = self.shouldScaleGradByFreq or false
end

---@param input torch.Tensor
---@return torch.Tensor indices contiguous, and of a type that can index the weight
function LookupTable:makeInputContiguous(input)
  self._input, self.copiedInput = shapes.indices(input, self.weight):view(input:size()), true
  return self._input
end

---@param input torch.Tensor the rows to hold to `maxNorm`
function LookupTable:renorm(input)
  if not self.maxNorm then return end
  kernels.LookupTable_renorm(input, self.weight, self.maxNorm, self.normType or 2)
end

function LookupTable:updateOutput(input)
  if input:dim() ~= 1 and input:dim() ~= 2 then
    error(('LookupTable: input must be a vector or matrix, got %dD'):format(input:dim()), 2)
  end
  local weight, indices = self.weight, shapes.indices(input, self.weight)
  LookupTable.renorm(self, indices)
  self.output:index(weight, 1, indices)
  if input:dim() == 2 then self.output:resize(input:size(1), input:size(2), weight:size(2)) end
  return self.output
end

function LookupTable:updateGradInput(input)
  if torch.type(self.gradInput) ~= torch.type(input) then self.gradInput = input.new() end
  return zeroGradInput(self, input)
end

function LookupTable:accGradParameters(input, gradOutput, scale)
  kernels.LookupTable_accGradParameters(
    input,
    gradOutput,
    self.gradWeight,
    nil,
    nil,
    nil,
    self.shouldScaleGradByFreq,
    self.paddingValue or 0,
    scale or 1
  )
end

LookupTable.sharedAccUpdateGradParameters = Module.defaultAccUpdateGradParameters

function LookupTable:type(typeName, cache)
  -- A model from Torch7 holds integer buffers, which it makes again when they are missing.
  if typeName then
    self._count, self._input, self._sorted, self._indices = nil, nil, nil, nil
  end
  return Module.type(self, typeName, cache)
end

---@class nn.OneHot: nn.Module
local OneHot = class('OneHot')

---@param outputSize integer
function OneHot:__init(outputSize)
  Module.__init(self)
  arguments.integers(self, 'outputSize', outputSize)
end

function OneHot:updateOutput(input)
  local sizes = {}
  if type(input) == 'number' then
    input = torch.LongTensor({ input })
  else
    sizes = input:size():totable()
  end
  sizes[#sizes + 1] = self.outputSize
  local rows = self.output:resize(torch.LongStorage(sizes)):zero():view(-1, self.outputSize)
  rows:scatter(2, shapes.indices(input, rows):view(-1, 1), 1)
  return self.output
end

function OneHot:updateGradInput(input)
  return type(input) == 'number' and 0 or zeroGradInput(self, input)
end
