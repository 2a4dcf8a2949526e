-- cunn: clnn, and layers that take CUDA's type names.

require 'cutorch'
require 'clnn'

local standIn = require('cltorch.cuda.tensors').standIn

cunn = {}

-- With the one name, a layer that is already on the device keeps its tensors.
for _, name in ipairs { 'nn.Module', 'nn.Criterion' } do
  local class = torch.getmetatable(name)
  local convert = class.type
  class.cuda = class.cl
  function class:type(typeName, cache)
    return convert(self, standIn(typeName), cache)
  end
end

local recursiveType = nn.utils.recursiveType
function nn.utils.recursiveType(value, typeName, cache)
  return recursiveType(value, standIn(typeName), cache)
end

---Runs the whole batch through the first copy of the model, on the current device.
---@class nn.DataParallelTable: nn.Sequential
local DataParallel, Sequential = torch.class('nn.DataParallelTable', 'nn.Sequential')

function DataParallel:add(module)
  return self.modules[1] and self or Sequential.add(self, module)
end

function DataParallel:threads()
  return self
end

function DataParallel.syncParameters() end

function DataParallel:read(file)
  Sequential.read(self, file)
  require 'clnn.cudnn_models'
  require('cltorch.t7.classes').aliases['nn.DataParallelTable'].upgrade(self)
end

return cunn
