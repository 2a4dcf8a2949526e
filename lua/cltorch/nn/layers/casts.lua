-- nn.Copy, which changes a tensor's type.

local class = require('cltorch.nn.class')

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
