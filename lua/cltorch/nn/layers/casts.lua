-- Layers that change a tensor's type or the order of its axes.

local class = require('cltorch.nn.class')
local shapes = require('clnn.shapes')

---@class nn.Copy: nn.Module
local Copy, Module = class('Copy')

local function newTensor(typeName)
  local constructor = torch.getconstructortable(typeName)
  return constructor and constructor() or error(("'%s' is not a tensor type"):format(typeName), 3)
end

---@param inputType? string the default tensor type unless given
---@param outputType? string the same
---@param forceCopy? boolean copy even between equal types
---@param dontCast? boolean keep these types when the network is converted
function Copy:__init(inputType, outputType, forceCopy, dontCast)
  Module.__init(self)
  self.gradInput, self.output =
    newTensor(inputType or self._type), newTensor(outputType or self._type)
  self.dontCast = dontCast
  self.passThrough = not forceCopy and torch.type(self.gradInput) == torch.type(self.output) or nil
end

local function transfer(self, field, tensor)
  self[field] = self.passThrough and tensor or self[field]:resize(tensor:size()):copy(tensor)
  return self[field]
end

function Copy:updateOutput(input)
  return transfer(self, 'output', input)
end

function Copy:updateGradInput(_, gradOutput)
  return transfer(self, 'gradInput', gradOutput)
end

function Copy:type(typeName, cache)
  if typeName and self.dontCast then return self end
  return Module.type(self, typeName, cache)
end

---Converts between layouts such as 'bchw' and 'bf', and to the layer's own type.
---@class nn.Convert: nn.Container
local Convert, Container = class('Convert', 'Container')

local function withBatchAxis(layout)
  return layout:find('b') and layout or 'b' .. layout
end

local function sortedAxes(layout)
  local bytes = { layout:byte(1, -1) }
  table.sort(bytes)
  return string.char(unpack(bytes))
end

local FLAT_LAYOUTS = { b = true, bf = true, bt = true }

---@param from? string a letter for each axis, where 'b' is the batch
---@param to? string the same letters in another order, or 'bf' for flat samples
function Convert:__init(from, to)
  Container.__init(self)
  from = withBatchAxis(from or 'b*')
  to = withBatchAxis(to or from)
  self.inputShape, self.outputShape = from, to
  self.inputBatchDim, self.outputBatchDim = from:find('b'), (to:find('b'))
  self.nInputDim, self.nOutputDim = from == 'b*' and -1 or #from, to == 'b*' and -1 or #to
  self.transposition = sortedAxes(from) == sortedAxes(to)
  if not self.transposition and not FLAT_LAYOUTS[to] then
    error(("Convert: cannot turn '%s' into '%s'"):format(from, to), 2)
  end
end

---@param axis string a letter
---@param layout? string the input's unless given
---@param silent? boolean whether a missing axis gives nil, and no error
---@return integer? dimension
function Convert:findAxis(axis, layout, silent)
  layout = layout or self.inputShape
  local dim = layout:find(axis, 1, true)
  if not (dim or silent) then error(("'%s' has no axis '%s'"):format(layout, axis), 2) end
  return dim
end

-- A view of a tensor laid out as the input, with its elements in the order of the output.
local function reordered(self, tensor)
  local from, to = self.inputShape, self.outputShape
  if from == to then return tensor end
  if tensor:dim() < #from then
    from, to = from:gsub('b', ''), to:gsub('b', '')
  end
  -- Of several targets for each sample, the first counts.
  if self.outputShape == 'b' and (from == 'bt' or from == 'tb') then
    return tensor:select(self:findAxis('t'), 1)
  end
  if not self.transposition then
    return from:find('b') and tensor:transpose(1, (from:find('b'))) or tensor
  end
  local order = {}
  for d = 1, #to do
    order[d] = from:find(to:sub(d, d), 1, true)
  end
  return tensor:permute(unpack(order))
end

function Convert:updateOutput(input)
  local view = reordered(self, input)
  local output = self.output:resize(view:size()):copy(view)
  if self.transposition then return output end
  if input:dim() < #self.inputShape then return output:resize(output:nElement()) end
  local batch = view:size(1)
  if self.outputShape ~= 'b' then return output:resize(batch, output:nElement() / batch) end
  if output:nElement() == batch then return output:resize(batch) end
  error(("Convert: size %s has more than the axis 'b'"):format(shapes.describe(input)), 2)
end

function Convert:updateGradInput(input, gradOutput)
  reordered(self, self.gradInput:resize(input:size()):zero()):copy(gradOutput)
  return self.gradInput
end
