-- cunn: clnn, and layers that know a type by either of its names.

require 'cutorch'
require 'clnn'

local canonical = require('cltorch.tensor.types').canonical

cunn = {}

-- With the one name, a layer that is already on the device keeps its tensors.
for _, name in ipairs { 'nn.Module', 'nn.Criterion' } do
  local class = torch.getmetatable(name)
  local convert = class.type
  for _, suffix in ipairs { '', 'Half', 'Double' } do
    class['cuda' .. suffix] = class['cl' .. suffix]
  end
  function class:type(typeName, cache)
    return convert(self, canonical(typeName), cache)
  end
end

local recursiveType = nn.utils.recursiveType
function nn.utils.recursiveType(value, typeName, cache)
  return recursiveType(value, canonical(typeName), cache)
end

-- These scripts name the GPUs of the machines that they were written on.
require('clnn.parallel').underCuda = true

return cunn
