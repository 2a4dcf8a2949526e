-- Addresses: of a tensor's or storage's first element, and of the object itself.

local native = require 'cltorch.load_native'

local pointers = {}

local C_TYPES = {
  Byte = 'unsigned char *',
  Char = 'signed char *',
  Short = 'short *',
  Int = 'int *',
  Long = 'int64_t *',
  Half = 'unsigned short *',
  Float = 'float *',
  Double = 'double *',
  -- Device memory cannot be reached from the host, so this only tells storages and offsets apart.
  Cl = 'void *',
}

local function pointerTo(word, storage, offset)
  local ffi = require 'ffi'
  local start = word == 'Cl' and torch.pointer(storage) or native.address(storage)
  return ffi.cast(C_TYPES[word], ffi.cast('uintptr_t', start + offset * storage:elementSize()))
end

---@param word string such as 'Float'
---@return fun(storage: torch.Storage): ffi.cdata*
function pointers.ofStorage(word)
  return function(storage)
    return pointerTo(word, storage, 0)
  end
end

---@param word string such as 'Float'
---@return fun(tensor: torch.Tensor): ffi.cdata*?
function pointers.ofTensor(word)
  return function(tensor)
    local storage = tensor:storage()
    return storage and pointerTo(word, storage, tensor:storageOffset() - 1)
  end
end

-- Torch7 passes an object to another thread as its address, with `retain` at one end and
-- `torch.pushudata` at the other. The object that `pushudata` makes takes over that reference. If
-- there was none, the `retain` that must follow is for the object itself.
local isUnretained = setmetatable({}, { __mode = 'k' })

local function retain(self)
  if not isUnretained[self] then native.threads.retain(self) end
  isUnretained[self] = nil
end

local function free(self)
  native.threads.release(torch.pointer(self))
end

local isOurs = {}

---Lets `torch.pointer`, `retain`, `free` and `torch.pushudata` carry our tensors and storages
---between threads. Programs with one thread have no use for the bookkeeping.
---@param torch table ours, or a real Torch7's
---@return table<table, true> classes those of our tensors and storages
function pointers.passByAddress(torch)
  if next(isOurs) then return isOurs end
  for _, class in pairs(debug.getregistry()) do
    if type(class) == 'table' and rawget(class, '__gc') == native.finalize and class.resize then
      isOurs[class] = true
      rawset(class, 'retain', retain)
      rawset(class, 'free', free)
    end
  end

  local pointer, pushudata = torch.pointer, torch.pushudata
  function torch.pointer(value)
    if isOurs[debug.getmetatable(value)] then native.threads.publish(value) end
    return pointer(value)
  end

  function torch.pushudata(address, name)
    local class = type(name) == 'string' and torch.getmetatable(name)
    if not isOurs[class] then return pushudata(address, name) end
    local number = type(address) == 'number' and address or pointer(address)
    local object = native.threads.find(number)
    if debug.getmetatable(object) ~= class then
      error(('no live %s has the pointer %.0f'):format(name, number), 2)
    end
    isUnretained[object] = not native.threads.release(number) or nil
    return object
  end
  return isOurs
end

return pointers
