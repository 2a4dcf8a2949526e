-- Joins a real Torch7: its host types gain `cl()`, and their `copy` takes a ClTensor or ClStorage.

local native = require 'cltorch.load_native'

local function teachCopy(class, deviceClass, copyFromDevice)
  local copy = rawget(class, 'copy')
  rawset(class, 'copy', function(self, source)
    if getmetatable(source) == deviceClass then return copyFromDevice(self, source) end
    return copy(self, source)
  end)
end

local function adoptHostClasses(torch)
  local constructors = {}
  for _, word in ipairs(native.classWords()) do
    for kind, methods in pairs { Tensor = native.tensor, Storage = native.storage } do
      local name = ('torch.%s%s'):format(word, kind)
      local class = word ~= 'Cl' and torch.getmetatable(name)
      if class then
        constructors[native.adoptClass(name, class.new())] = function(...)
          if kind == 'Storage' then return class.new(...) end
          return class.new():resize(torch.LongStorage { ... })
        end
        teachCopy(class, torch.getmetatable('torch.Cl' .. kind), methods.copy)
        rawset(class, 'cl', methods.cl)
        rawset(class, 'copyAsync', rawget(class, 'copyAsync') or methods.copyAsync)
      end
    end
  end
  return constructors
end

---@param torch table a real Torch7 that already has our Cl classes
return function(torch)
  local constructors = adoptHostClasses(torch)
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

  -- Torch7 sends `torch.zeros(2)` here only when ClTensor is its default type.
  native.setDefaultType('torch.ClTensor')
  rawset(torch.getmetatable('torch.ClTensor'), 'real', function(self)
    return self:type(torch.getdefaulttensortype())
  end)
end
