-- Runs nn on OpenCL: our own nn, or that of a real Torch7.

require('cltorch')
require('nn')

clnn = {}

local types = require('cltorch.types')

local function support(suffix)
  local tensorClass = torch.getmetatable('torch.Cl' .. suffix .. 'Tensor')
  tensorClass.THNN = require('clnn.kernels')

  ---Moves a module or criterion to the current device: `cl`, `clHalf` and `clDouble`.
  ---@generic T
  ---@param self T
  ---@param cache? table shared between calls, to keep tensors shared between modules
  ---@return T
  local function convert(self, cache)
    self:type(tensorClass.__typename, cache)
    return self
  end

  torch.getmetatable('nn.Module')['cl' .. suffix] = convert
  torch.getmetatable('nn.Criterion')['cl' .. suffix] = convert
end

for _, deviceType in ipairs(types.DEVICE) do
  if deviceType.isReal then support(deviceType.suffix) end
end

-- Where a type has two names, a layer that already has it must keep its tensors under either.
local function withOneName(convert)
  return function(value, typeName, ...)
    return convert(value, types.canonical(typeName), ...)
  end
end

for _, name in ipairs({ 'nn.Module', 'nn.Criterion' }) do
  local class = torch.getmetatable(name)
  class.type = withOneName(class.type)
end
nn.utils.recursiveType = withOneName(nn.utils.recursiveType)

if not package.loaded['cltorch.nn'] then require('clnn.patches') end
require('clnn.halves').keepIndices(
  torch.getmetatable('nn.PartialLinear'),
  { 'allcolumns', 'partition' }
)
require('clnn.parallel')
require('clnn.recurrent.layers')
require('clnn.recurrent.stack')

return clnn
