-- Joins a real Torch7: its host types gain `cl()` and its kin, and their `copy` takes a device's.

local native = require 'cltorch.load_native'
local types = require 'cltorch.types'

local function teachCopy(class, isOnDevice, copyFromDevice)
  local copy = rawget(class, 'copy')
  rawset(class, 'copy', function(self, source)
    if isOnDevice(source) then return copyFromDevice(self, source) end
    return copy(self, source)
  end)
end

local function adoptHostClasses(torch)
  local constructors = {}
  for _, word in ipairs(native.classWords()) do
    for kind, methods in pairs { Tensor = native.tensor, Storage = native.storage } do
      local name = ('torch.%s%s'):format(word, kind)
      local class = not word:find('^Cl') and torch.getmetatable(name)
      if class then
        constructors[native.adoptClass(name, class.new())] = function(...)
          if kind == 'Storage' then return class.new(...) end
          return class.new():resize(torch.LongStorage { ... })
        end
        teachCopy(class, kind == 'Tensor' and types.onDevice or types.isDeviceStorage, methods.copy)
        for _, deviceType in ipairs(types.DEVICE) do
          rawset(class, 'cl' .. deviceType.suffix, methods['cl' .. deviceType.suffix])
        end
        rawset(class, 'copyAsync', rawget(class, 'copyAsync') or methods.copyAsync)
      end
    end
  end
  return constructors
end

-- Torch7 sends `torch.zeros(2)` to us only when its default type is one of ours.
local function followDefaultType(torch)
  local setDefaultType = torch.setdefaulttensortype
  function torch.setdefaulttensortype(name)
    setDefaultType(name)
    if types.isDeviceType(name) then native.setDefaultType(name) end
  end

  local function real(self)
    return self:type(torch.getdefaulttensortype())
  end
  for _, deviceType in ipairs(types.DEVICE) do
    rawset(torch.getmetatable('torch.Cl' .. deviceType.suffix .. 'Tensor'), 'real', real)
  end
end

---@param torch table a real Torch7 that already has our Cl classes
return function(torch)
  local constructors = adoptHostClasses(torch)
  require('cltorch.tensor.real_threads')(torch)
  native.adoptClass('torch.Generator', torch._gen)

  local function create(kind, ...)
    return constructors[kind](...)
  end
  local function resize(tensor, ...)
    tensor:resize(torch.LongStorage { ... })
  end
  local function generator()
    return torch._gen
  end
  native.adoptTorch(torch.FloatTensor(3, 5):narrow(2, 2, 4):t():fill(7), create, resize, generator)

  followDefaultType(torch)
end
