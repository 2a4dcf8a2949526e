-- Containers whose modules lie side by side.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local container = require('cltorch.nn.container')
local nested = require('cltorch.nn.nested')
local shapes = require('clnn.shapes')
local utils = require('cltorch.nn.utils')

local Container = torch.getmetatable('nn.Container')

local function branchingClass(name, parent)
  local Class = class(name, parent or 'Container')
  Class.__tostring__ = container.describeBranches
  return Class
end

-- Runs each module on inputOf(self, input, i), and lists the outputs.
local function runAll(self, input, count, inputOf)
  if count > #self.modules then
    error(('%d modules are too few for %d slices'):format(#self.modules, count), 0)
  end
  local outputs = {}
  for i = 1, count do
    outputs[i] = self:rethrowErrors(self.modules[i], i, 'updateOutput', inputOf(self, input, i))
  end
  return outputs
end

local function whole(_, input)
  return input
end

local function entry(_, input, i)
  return input[i]
end

-- Makes the backward walk for modules that all take the same input, and whose gradients add up.
-- gradients(self, gradOutput) lists the gradient of each module's output.
local function summingWalk(gradients)
  return function(self, method, input, gradOutput, scale, collect)
    local parts, started = gradients(self, gradOutput), false
    for i, module in ipairs(self.modules) do
      local gradInput = self:rethrowErrors(module, i, method, input, parts[i], scale)
      if collect and gradInput then
        local combine = started and utils.recursiveAdd or nested.copy
        self.gradInput, started = combine(self.gradInput, gradInput), true
      end
    end
  end
end

-- Cuts a tensor along a dimension into one piece for each module's output.
local function pieces(self, tensor, dim, count)
  local parts, offset = {}, 1
  for i = 1, count or #self.modules do
    local length = self.modules[i].output:size(dim)
    parts[i], offset = tensor:narrow(dim, offset, length), offset + length
  end
  return parts
end

---@class nn.Concat: nn.Container
local Concat = branchingClass('Concat')

---@param dimension integer along which the outputs are joined
function Concat:__init(dimension)
  Container.__init(self)
  arguments.integers(self, 'dimension', dimension)
  self.outputSize = torch.LongStorage()
end

function Concat:updateOutput(input)
  return shapes.join(self.output, runAll(self, input, #self.modules, whole), self.dimension)
end

container.defineBackward(
  Concat,
  summingWalk(function(self, gradOutput)
    return pieces(self, gradOutput, self.dimension)
  end),
  true
)

---Like Concat, but centres outputs of unequal sizes among zeros.
---@class nn.DepthConcat: nn.Concat
local DepthConcat = branchingClass('DepthConcat', 'Concat')

---@param joined torch.Tensor
---@param part torch.Tensor one module's output
---@param offset integer where that starts along the joining dimension
---@return torch.Tensor view of the part's place
function DepthConcat:windowNarrow(joined, part, offset)
  for d, size in ipairs(part:size():totable()) do
    local first = d == self.dimension and offset or math.floor((joined:size(d) - size) / 2) + 1
    joined = joined:narrow(d, first, size)
  end
  return joined
end

local function windows(self, tensor)
  local parts, offset = {}, 1
  for i, module in ipairs(self.modules) do
    parts[i] = self:windowNarrow(tensor, module.output, offset)
    offset = offset + module.output:size(self.dimension)
  end
  return parts
end

function DepthConcat:updateOutput(input)
  local outputs, sizes = runAll(self, input, #self.modules, whole), {}
  for _, output in ipairs(outputs) do
    for d, size in ipairs(output:size():totable()) do
      sizes[d] = d == self.dimension and (sizes[d] or 0) + size or math.max(sizes[d] or 0, size)
    end
  end
  for i, window in ipairs(windows(self, self.output:resize(torch.LongStorage(sizes)):zero())) do
    window:copy(outputs[i])
  end
  return self.output
end

container.defineBackward(DepthConcat, summingWalk(windows), true)

---@class nn.Parallel: nn.Container
local Parallel = branchingClass('Parallel')

---@param inputDimension integer each module takes one slice along this
---@param outputDimension integer along which the outputs are joined
function Parallel:__init(inputDimension, outputDimension)
  Container.__init(self)
  arguments.integers(self, 'inputDimension outputDimension', inputDimension, outputDimension)
end

local function slice(self, input, i)
  return input:select(self.inputDimension, i)
end

function Parallel:updateOutput(input)
  local outputs = runAll(self, input, input:size(self.inputDimension), slice)
  return shapes.join(self.output, outputs, self.outputDimension)
end

container.defineBackward(Parallel, function(self, method, input, gradOutput, scale, collect)
  if collect then self.gradInput:resizeAs(input) end
  for i, part in
    ipairs(pieces(self, gradOutput, self.outputDimension, input:size(self.inputDimension)))
  do
    local gradient =
      self:rethrowErrors(self.modules[i], i, method, slice(self, input, i), part, scale)
    if collect then slice(self, self.gradInput, i):copy(gradient) end
  end
end)

---@class nn.ConcatTable: nn.Container
local ConcatTable = branchingClass('ConcatTable')

function ConcatTable:__init()
  Container.__init(self)
  self.output = {}
end

function ConcatTable:updateOutput(input)
  self.output = runAll(self, input, #self.modules, whole)
  return self.output
end

container.defineBackward(ConcatTable, summingWalk(whole), true)

local function walkEntries(self, count, method, input, gradOutput, scale, collect)
  local gradInput = {}
  for i = 1, count do
    gradInput[i] = self:rethrowErrors(self.modules[i], i, method, input[i], gradOutput[i], scale)
  end
  if collect then self.gradInput = gradInput end
end

---@class nn.ParallelTable: nn.Container
local ParallelTable = branchingClass('ParallelTable')

function ParallelTable:__init()
  Container.__init(self)
  self.output, self.gradInput = {}, {}
end

function ParallelTable:updateOutput(input)
  self.output = runAll(self, input, #self.modules, entry)
  return self.output
end

container.defineBackward(ParallelTable, function(self, ...)
  walkEntries(self, #self.modules, ...)
end)

---Applies clones of one module to the entries of a table.
---@class nn.MapTable: nn.Container
local MapTable = class('MapTable', 'Container')

---@param module? nn.Module
---@param shared? boolean whether the clones share their parameters, true unless given
function MapTable:__init(module, shared)
  ParallelTable.__init(self)
  self.shared, self.sharedparams = shared ~= false, { 'weight', 'bias', 'gradWeight', 'gradBias' }
  if module then self:add(module) end
end

function MapTable:add(module)
  if self.module then error('MapTable: it holds a single module', 2) end
  self.module = module
  return Container.add(self, module)
end

local function extend(self, count)
  if not self.module then error('MapTable: it has no module yet', 3) end
  self.modules[1] = self.module
  for i = #self.modules + 1, count do
    self.modules[i] = self.module:clone(unpack(self.shared and self.sharedparams or {}))
  end
  return container.recount(self)
end

MapTable._extend = extend

---@param count integer how many copies of the module to hold
function MapTable:resize(count)
  count = math.max(arguments.integer(count, 'the count'), 0)
  for i = #self.modules, count + 1, -1 do
    self.modules[i] = nil
  end
  extend(self, count)
end

function MapTable:updateOutput(input)
  self.output = runAll(extend(self, #input), input, #input, entry)
  return self.output
end

container.defineBackward(MapTable, function(self, method, input, ...)
  walkEntries(extend(self, #input), #input, method, input, ...)
end)

for _, method in ipairs({ 'zeroGradParameters', 'updateParameters' }) do
  MapTable[method] = function(self, rate)
    if not self.shared then return Container[method](self, rate) end
    if self.module then self.module[method](self.module, rate) end
  end
end

function MapTable:clearState()
  if self.module then self:resize(1) end
  return Container.clearState(self)
end

function MapTable:__tostring__()
  if not self.module then return torch.type(self) .. ' { }' end
  return ('%s {\n  %s\n}'):format(torch.type(self), (tostring(self.module):gsub('\n', '\n  ')))
end
