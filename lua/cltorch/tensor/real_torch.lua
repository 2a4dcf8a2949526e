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

-- Torch7 passes an object as its address: `retain` at one end, and `torch.pushudata` at the other.
-- Its own `pushudata` would wrap the address of a device object as one of its C structs.
local function passByAddress(torch)
  local retained, isOurs = {}, {}
  local function release(pointer)
    local holders = retained[pointer] or {}
    local object = table.remove(holders)
    retained[pointer] = holders[1] and holders or nil
    return object
  end

  for _, word in ipairs(native.classWords()) do
    for _, kind in ipairs(word:find('^Cl') and { 'Tensor', 'Storage' } or {}) do
      local class = torch.getmetatable('torch.' .. word .. kind)
      isOurs[class] = true
      rawset(class, 'retain', function(self)
        local pointer = torch.pointer(self)
        retained[pointer] = retained[pointer] or {}
        table.insert(retained[pointer], self)
      end)
      rawset(class, 'free', function(self)
        release(torch.pointer(self))
      end)
    end
  end

  local pushudata = torch.pushudata
  function torch.pushudata(pointer, name)
    if not isOurs[debug.getregistry()[name]] then return pushudata(pointer, name) end
    local message = 'no %s of this Lua state has that address; send a host tensor to other threads'
    return release(pointer) or error(message:format(name), 2)
  end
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
  passByAddress(torch)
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
