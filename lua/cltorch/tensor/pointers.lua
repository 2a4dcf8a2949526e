-- `data()`: FFI pointers to a tensor's or storage's first element.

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

return pointers
