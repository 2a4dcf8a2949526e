-- Lets a real Torch7's threads.sharedserialize pass device tensors and storages by reference. It
-- knows only Torch7's and cutorch's classes, whose methods it replaces while it is at work.

local pointers = require 'cltorch.tensor.pointers'

local function shareLike(model, class)
  local ownFactory = model.__factory
  local function isSharing()
    return model.__factory ~= ownFactory
  end

  local factory, read, write = class.__factory, class.read, class.write
  rawset(class, '__factory', function(file)
    if not (file and isSharing()) then return factory() end
    return torch.pushudata(file:readLong(), class.__typename)
  end)
  rawset(class, 'read', function(...)
    if not isSharing() then read(...) end
  end)
  rawset(class, 'write', function(self, file)
    if not isSharing() then return write(self, file) end
    file:writeLong(torch.pointer(self))
    self:retain()
  end)
end

---@param torch table a real Torch7 that already has our Cl classes
return function(torch)
  for class in pairs(pointers.passByAddress(torch)) do
    shareLike(torch.getmetatable('torch.FloatTensor'), class)
  end
end
