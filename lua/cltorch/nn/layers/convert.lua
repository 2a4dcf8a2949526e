-- nn.Convert, which changes a tensor's layout with an inner layer that it builds at the first pass.

local class = require('cltorch.nn.class')
local container = require('cltorch.nn.container')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

---Converts between layouts such as 'bchw' and 'bf', and to the layer's own type. For a layout with
---other letters than the input's, the method of that name builds the inner layer.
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

local function refuse(self, layout)
  error(("Convert: cannot turn '%s' into '%s'"):format(self.inputShape, layout), 0)
end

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
  if not self.transposition and type(self[to]) ~= 'function' then refuse(self, to) end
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

---@return nn.Module layer that keeps the layout
function Convert.default()
  return nn.Identity()
end

---@param layout string the input's letters in another order
---@return nn.Module
function Convert:transpose(layout)
  local current, swaps = self.inputShape, {}
  for dim = 1, #layout do
    local wanted, present = layout:sub(dim, dim), current:sub(dim, dim)
    if wanted ~= present then
      swaps[#swaps + 1] = { self:findAxis(wanted, current), dim }
      current = current:gsub('.', { [wanted] = present, [present] = wanted })
    end
  end
  return #swaps > 0 and nn.Transpose(unpack(swaps)) or self:default()
end

---@param input torch.Tensor a batch
---@return nn.Module layer that makes a row of each sample
function Convert:bf(input)
  if input:dim() == 1 then return nn.Reshape(1, true) end
  local flatten, batchDim = nn.Collapse(input:dim() - 1), self:findAxis('b')
  return batchDim == 1 and flatten
    or nn.Sequential():add(nn.Transpose({ 1, batchDim })):add(flatten)
end

Convert.bt = Convert.bf

---@param input torch.Tensor a batch
---@return nn.Module layer that gives each sample's only feature, or its first target
function Convert:b(input)
  local targets = #self.inputShape == 2 and self:findAxis('t', nil, true)
  if targets then return nn.Select(targets, 1) end
  if input:nElement() ~= input:size(self:findAxis('b')) then
    error(("Convert: size %s has more than the axis 'b'"):format(shapes.describe(input)), 0)
  end
  return nn.Sequential():add(self:bf(input)):add(nn.Select(2, 1))
end

---Sets `converter`, the inner layer.
---@param input torch.Tensor a batch
function Convert:buildConverter(input)
  local layout = self.outputShape
  local converter = self.transposition and self:transpose(layout) or self[layout](self, input)
  self.converter = converter:type(torch.type(self.output))
  self.modules[1] = self.converter
  container.recount(self)
end

-- The input as a batch of the layer's type.
local function asBatch(self, input)
  if torch.type(input) ~= torch.type(self.output) then
    input = scratch.tensor(self, 'input', self.output):resize(input:size()):copy(input)
  end
  return input:dim() < self.nInputDim and shapes.repeated(input, self.inputBatchDim, 1) or input
end

function Convert:updateOutput(input)
  local batch = asBatch(self, input)
  if not self.converter then self:buildConverter(batch) end
  local result = self.converter:updateOutput(batch)
  local sizes = result:size():totable()
  if batch:dim() > input:dim() and #sizes > 1 then table.remove(sizes, self.outputBatchDim) end
  -- In a model from Torch7, the output is the inner layer's own.
  self.output = scratch.tensor(self, 'output', result):resize(unpack(sizes)):copy(result)
  return self.output
end

local function backward(self, method, input, gradOutput, scale)
  local converter = self.converter or error('Convert: backward needs a forward pass first', 0)
  gradOutput = gradOutput:contiguous():viewAs(converter.output)
  return converter[method](converter, asBatch(self, input), gradOutput, scale)
end

function Convert:updateGradInput(input, gradOutput)
  local result = backward(self, 'updateGradInput', input, gradOutput)
  self.gradInput = scratch.tensor(self, 'gradInput', result):resize(input:size()):copy(result)
  return self.gradInput
end

for _, method in ipairs({ 'accGradParameters', 'accUpdateGradParameters' }) do
  Convert[method] = function(self, ...)
    if self.converter and self.converter:parameters() then backward(self, method, ...) end
  end
end
