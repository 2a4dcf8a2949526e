-- Layers that build, take apart and rearrange tables of tensors.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local nested = require('cltorch.nn.nested')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')
local utils = require('cltorch.nn.utils')

local Module = torch.getmetatable('nn.Module')

local function checkTable(self, input)
  if type(input) == 'table' then return end
  error(('%s: expected a table, got %s'):format(torch.type(self), torch.type(input)), 3)
end

local function initDimension(self, dimension, sampleDims)
  Module.__init(self)
  arguments.integers(self, 'dimension nInputDims?', dimension, sampleDims)
end

local function dimensionOf(self, input)
  return arguments.dimension(input, self.dimension, self.nInputDims)
end

---@class nn.SplitTable: nn.Module
local SplitTable = class('SplitTable')

SplitTable.__init, SplitTable._getPositiveDimension = initDimension, dimensionOf

function SplitTable:updateOutput(input)
  local dim, slices = dimensionOf(self, input), {}
  for i = 1, input:size(dim) do
    slices[i] = input:select(dim, i)
  end
  self.output = slices
  return slices
end

function SplitTable:updateGradInput(input, gradOutput)
  if not self.gradInput then return nil end
  local dim = dimensionOf(self, input)
  local gradInput = self.gradInput:resizeAs(input)
  for i = 1, input:size(dim) do
    gradInput:select(dim, i):copy(gradOutput[i])
  end
  return gradInput
end

---@class nn.JoinTable: nn.Module
local JoinTable = class('JoinTable')

---@param dimension integer
---@param sampleDims? integer
function JoinTable:__init(dimension, sampleDims)
  initDimension(self, dimension, sampleDims)
  self.size, self.gradInput = torch.LongStorage(), {}
end

function JoinTable:_getPositiveDimension(input)
  return dimensionOf(self, input[1])
end

function JoinTable:updateOutput(input)
  checkTable(self, input)
  local dim = self:_getPositiveDimension(input)
  return shapes.join(self.output, input, dim)
end

function JoinTable:updateGradInput(input, gradOutput)
  local dim, offset = self:_getPositiveDimension(input), 1
  self.gradInput = shapes.list(self.gradInput, #input, gradOutput)
  for i, part in ipairs(input) do
    self.gradInput[i]:resize(part:size()):copy(gradOutput:narrow(dim, offset, part:size(dim)))
    offset = offset + part:size(dim)
  end
  return self.gradInput
end

-- Zeros shaped like one entry of the input. They are refilled, as an in-place layer may write them.
local function zerosLike(self, key, value)
  if not (torch.isTensor(value) or torch.type(value) == 'table') then return nil end
  local state = scratch.of(self)
  state[key] = nested.zerosLike(state[key], value)
  return state[key]
end

---@class nn.SelectTable: nn.Module
local SelectTable = class('SelectTable')

---@param index integer|string counts from the end if negative
function SelectTable:__init(index)
  Module.__init(self)
  self.index = type(index) == 'number' and arguments.number(index, 'the index') or index
  self.gradInput = {}
end

local function selectedKey(self, input)
  checkTable(self, input)
  local key = self.index
  if type(key) == 'number' and key < 0 then key = #input + key + 1 end
  if input[key] == nil then
    error(('SelectTable: the input has no entry %s'):format(tostring(self.index)), 3)
  end
  return key
end

function SelectTable:updateOutput(input)
  self.output = input[selectedKey(self, input)]
  return self.output
end

function SelectTable:updateGradInput(input, gradOutput)
  local selected, gradInput = selectedKey(self, input), {}
  for key, value in pairs(input) do
    if key ~= selected then gradInput[key] = zerosLike(self, key, value) end
  end
  -- A copy, because an in-place layer before this one writes over it.
  local state = scratch.of(self)
  state[selected] = nested.copy(state[selected], gradOutput)
  gradInput[selected] = state[selected]
  self.gradInput = gradInput
  return gradInput
end

function SelectTable:__tostring__()
  return ('%s(%s)'):format(torch.type(self), tostring(self.index))
end

local function tableClass(name)
  local Class = class(name)
  function Class:__init()
    Module.__init(self)
    self.output, self.gradInput = {}, {}
  end
  return Class
end

---@class nn.NarrowTable: nn.Module
local NarrowTable = class('NarrowTable')

---@param offset integer
---@param length? integer 1 unless given; -1 runs to the last entry, -2 to the one before
function NarrowTable:__init(offset, length)
  Module.__init(self)
  arguments.integers(self, 'offset length=1', offset, length)
  self.output, self.gradInput = {}, {}
end

local function lastNarrowed(self, input)
  return self.length < 0 and #input + self.length + 1 or self.offset + self.length - 1
end

function NarrowTable:updateOutput(input)
  checkTable(self, input)
  self.output = { unpack(input, self.offset, lastNarrowed(self, input)) }
  return self.output
end

function NarrowTable:updateGradInput(input, gradOutput)
  local gradInput, last = {}, lastNarrowed(self, input)
  for i, value in ipairs(input) do
    local inside = i >= self.offset and i <= last
    gradInput[i] = inside and gradOutput[i - self.offset + 1] or zerosLike(self, i, value)
  end
  self.gradInput = gradInput
  return gradInput
end

---@class nn.FlattenTable: nn.Module
local FlattenTable = tableClass('FlattenTable')

-- Returns a value nested like the given one, with fn(leaf) in place of each leaf.
local function mapLeaves(value, fn)
  if type(value) ~= 'table' then return fn(value) end
  local mapped = {}
  for i, item in ipairs(value) do
    mapped[i] = mapLeaves(item, fn)
  end
  return mapped
end

function FlattenTable:updateOutput(input)
  checkTable(self, input)
  local leaves, changed = {}, false
  local positions = mapLeaves(input, function(leaf)
    leaves[#leaves + 1] = leaf
    changed = changed or not rawequal(self.output[#leaves], leaf)
    return #leaves
  end)
  if changed or #leaves ~= #self.output then
    self.output, self.input_map = leaves, positions
  end
  return self.output
end

function FlattenTable:updateGradInput(input, gradOutput)
  local count = 0
  self.gradInput = mapLeaves(input, function()
    count = count + 1
    return gradOutput[count]
  end)
  return self.gradInput
end

---@class nn.ZipTable: nn.Module
local ZipTable = tableClass('ZipTable')

local function zip(lists)
  local zipped = {}
  for i, list in ipairs(lists) do
    for j, item in ipairs(list) do
      zipped[j] = zipped[j] or {}
      zipped[j][i] = item
    end
  end
  return zipped
end

function ZipTable:updateOutput(input)
  self.output = zip(input)
  return self.output
end

function ZipTable:updateGradInput(_, gradOutput)
  self.gradInput = zip(gradOutput)
  return self.gradInput
end

---Takes {one, list}, and pairs the one with each of the list.
---@class nn.ZipTableOneToMany: nn.Module
local ZipTableOneToMany = tableClass('ZipTableOneToMany')

function ZipTableOneToMany:__init()
  ZipTable.__init(self)
  self.gradInputEl = torch.Tensor()
end

function ZipTableOneToMany:updateOutput(input)
  checkTable(self, input)
  self.output = {}
  for i, item in ipairs(input[2]) do
    self.output[i] = { input[1], item }
  end
  return self.output
end

function ZipTableOneToMany:updateGradInput(input, gradOutput)
  local total = nested.zerosLike(self.gradInputEl, input[1])
  local columns = zip(gradOutput)
  for _, gradient in ipairs(columns[1]) do
    utils.recursiveAdd(total, gradient)
  end
  self.gradInputEl, self.gradInput = total, { total, columns[2] }
  return self.gradInput
end
