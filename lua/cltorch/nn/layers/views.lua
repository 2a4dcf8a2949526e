-- Layers that change the shape of a tensor and keep its elements.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

local Module = torch.getmetatable('nn.Module')

local setNumInputDims = arguments.setter(arguments.integers, 'numInputDims?')

local function batchDims(self, input, sampleDims)
  local count = input:dim() - (sampleDims or input:dim())
  if count < 0 then
    local message = '%s: expected at least %d dimensions, got %d'
    error(message:format(torch.type(self), sampleDims, input:dim()), 3)
  end
  return count
end

local function describeSizes(self)
  return ('%s(%s)'):format(torch.type(self), table.concat(self.size:totable(), 'x'))
end

-- Declares a layer whose output is its input under the sizes that sizesFor(self, input) returns.
local function reshapingClass(name, sizesFor)
  local Class = class(name)
  function Class:updateOutput(input)
    if torch.type(self.output) ~= torch.type(input) then self.output = input.new() end
    return self.output:view(scratch.contiguous(self, 'input', input), sizesFor(self, input))
  end
  function Class:updateGradInput(input, gradOutput)
    if torch.type(self.gradInput) ~= torch.type(gradOutput) then
      self.gradInput = gradOutput.new()
    end
    return self.gradInput:view(scratch.contiguous(self, 'gradOutput', gradOutput), input:size())
  end
  Class.setNumInputDims = setNumInputDims
  return Class
end

local function mismatch(self, input)
  error(('%s does not fit an input of size %s'):format(tostring(self), shapes.describe(input)), 0)
end

---@class nn.Identity: nn.Module
local Identity = class('Identity')

function Identity:updateOutput(input)
  self.output = input
  return input
end

function Identity:updateGradInput(_, gradOutput)
  self.gradInput = gradOutput
  return gradOutput
end

---@class nn.Reshape: nn.Module
local Reshape = reshapingClass('Reshape', function(self, input)
  local count, batch = input:nElement(), input:size(1)
  if
    self.batchMode == false or (self.batchMode == nil and count == self.nelement and batch ~= 1)
  then
    return self.size
  end
  if self.nelement > 0 and count ~= batch * self.nelement then mismatch(self, input) end
  self.batchsize[1] = batch
  return self.batchsize
end)

---@param ... integer|torch.LongStorage|boolean sizes, then optionally whether inputs are batches
function Reshape:__init(...)
  Module.__init(self)
  local sizes = { ... }
  if type(sizes[#sizes]) == 'boolean' then self.batchMode = table.remove(sizes) end
  self.size = arguments.sizes(unpack(sizes))
  self.batchsize = torch.LongStorage({ 0, unpack(self.size:totable()) })
  self.nelement = shapes.product(self.size:totable())
end

Reshape.__tostring__ = describeSizes

---@class nn.View: nn.Module
local View = reshapingClass('View', function(self, input)
  local sizes = input:size():totable()
  local leading = math.max(0, #sizes - (self.numInputDims or #sizes))
  local batch, perSample = shapes.product(sizes, 1, leading), shapes.product(sizes, leading + 1)
  if perSample % self.numElements ~= 0 then mismatch(self, input) end
  local wanted = self.size:totable()
  if shapes.product(wanted) > 0 then batch = batch * perSample / self.numElements end
  if batch > 1 or leading > 0 then table.insert(wanted, 1, batch) end
  return torch.LongStorage(wanted)
end)

---@param ... integer|torch.LongStorage sizes, of which one may be -1
function View:__init(...)
  Module.__init(self)
  self:resetSize(...)
end

---@param ... integer|torch.LongStorage
---@return self
function View:resetSize(...)
  local size, inferred = arguments.sizes(...), 0
  for _, length in ipairs(size:totable()) do
    if length < 0 then inferred = inferred - length end
  end
  if inferred > 1 then error('View: sizes must be positive, apart from at most one -1', 2) end
  self.size, self.numElements = size, math.abs(shapes.product(size:totable()))
  return self
end

function View:__tostring__()
  return ('%s(%s)'):format(torch.type(self), table.concat(self.size:totable(), ', '))
end

---@class nn.Collapse: nn.Module
local Collapse = reshapingClass('Collapse', function(self, input)
  return torch.LongStorage(input:dim() > self.nInputDim and { input:size(1), -1 } or { -1 })
end)

---@param sampleDims integer
function Collapse:__init(sampleDims)
  Module.__init(self)
  arguments.integers(self, 'nInputDim', sampleDims)
end

reshapingClass('Contiguous', function(_, input)
  return input:size()
end)

---@class nn.Squeeze: nn.Module
local Squeeze = reshapingClass('Squeeze', function(self, input)
  local batched = self.numInputDims and input:dim() == self.numInputDims + 1
  local only = self.dim and arguments.dimension(input, self.dim, self.numInputDims)
  local kept = {}
  for d, size in ipairs(input:size():totable()) do
    if size ~= 1 or (batched and d == 1) or (only and d ~= only) then kept[#kept + 1] = size end
  end
  return torch.LongStorage(#kept > 0 and kept or { 1 })
end)

---@param dim? integer all dimensions of size 1 unless given
---@param sampleDims? integer
function Squeeze:__init(dim, sampleDims)
  Module.__init(self)
  arguments.integers(self, 'dim? numInputDims?', dim, sampleDims)
end

local function newPosition(self, input)
  local position = self.pos + batchDims(self, input, self.numInputDims)
  if not (self.pos >= 1 and position <= input:dim() + 1) then mismatch(self, input) end
  return position
end

---@class nn.Unsqueeze: nn.Module
local Unsqueeze = reshapingClass('Unsqueeze', function(self, input)
  local sizes = input:size():totable()
  table.insert(sizes, newPosition(self, input), 1)
  return torch.LongStorage(sizes)
end)

Unsqueeze._getActualPosition = newPosition

---@param position integer
---@param sampleDims? integer
function Unsqueeze:__init(position, sampleDims)
  Module.__init(self)
  arguments.integers(self, 'pos numInputDims?', position, sampleDims)
end

function Unsqueeze:__tostring__()
  return ('%s(dim %s)'):format(torch.type(self), self.pos)
end

---@class nn.Transpose: nn.Module
local Transpose = class('Transpose')

---@param ... integer[] pairs of dimensions to swap, in order
function Transpose:__init(...)
  Module.__init(self)
  self.permutations = { ... }
end

Transpose.setNumInputDims = setNumInputDims

local function swapInto(self, result, tensor, first, last, step)
  local offset = batchDims(self, tensor, self.numInputDims)
  for i = first, last, step do
    local pair = self.permutations[i]
    tensor = tensor:transpose(pair[1] + offset, pair[2] + offset)
  end
  return result:resizeAs(tensor):copy(tensor)
end

function Transpose:updateOutput(input)
  return swapInto(self, self.output, input, 1, #self.permutations, 1)
end

function Transpose:updateGradInput(_, gradOutput)
  return swapInto(self, self.gradInput, gradOutput, #self.permutations, 1, -1)
end

---@class nn.Replicate: nn.Module
local Replicate = class('Replicate')

---@param count integer
---@param dim? integer 1 unless given
---@param sampleDims? integer
function Replicate:__init(count, dim, sampleDims)
  Module.__init(self)
  arguments.integers(self, 'nfeatures dim=1 ndim?', count, dim, sampleDims)
  if self.dim < 1 then error('Replicate: the dimension must be positive', 2) end
end

local function newDimension(self, input)
  return (self.dim or 1) + (self.ndim and input:dim() > self.ndim and 1 or 0)
end

function Replicate:updateOutput(input)
  self.output = shapes.repeated(input, newDimension(self, input), self.nfeatures)
  return self.output
end

function Replicate:updateGradInput(input, gradOutput)
  return self.gradInput:sum(gradOutput, newDimension(self, input)):resize(input:size())
end
