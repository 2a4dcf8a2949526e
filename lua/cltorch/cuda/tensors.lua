-- Gives the device classes cutorch's names. Their own names still reach them.

local native = require 'cltorch.load_native'
local types = require 'cltorch.types'

-- Both hosts find a class's name, and the class of a name, here.
local registry = debug.getregistry()

native.useCutorchTypes()

for _, deviceType in ipairs(types.DEVICE) do
  for _, array in ipairs { 'Tensor', 'Storage' } do
    local own, theirs = 'Cl' .. deviceType.suffix .. array, 'Cuda' .. deviceType.suffix .. array
    local class, name = registry['torch.' .. own], 'torch.' .. theirs
    registry[name], registry[class] = class, name
    rawset(class, '__typename', name)
    torch[theirs] = torch[own]
  end
end

for _, word in ipairs(native.classWords()) do
  local class = torch.getmetatable('torch.' .. word .. 'Tensor')
  -- An early Torch7 has no HalfTensor.
  for _, deviceType in ipairs(class and types.DEVICE or {}) do
    rawset(class, 'cuda' .. deviceType.suffix, class['cl' .. deviceType.suffix])
  end
end

local isTypeOf, pushudata = torch.isTypeOf, torch.pushudata

function torch.isTypeOf(value, spec)
  return isTypeOf(value, types.canonical(spec))
end

function torch.pushudata(pointer, name)
  return pushudata(pointer, types.canonical(name))
end
