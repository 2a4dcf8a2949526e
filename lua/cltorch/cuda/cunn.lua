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

-- These scripts name the GPUs of the machines that they were written on.
require('clnn.parallel').underCuda = true

return cunn
