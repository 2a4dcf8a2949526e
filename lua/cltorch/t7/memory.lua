-- A stream of bytes in memory. disk.lua has the same methods.

local ffi = require 'ffi'

local Bytes = ffi.typeof('uint8_t *')

---@class cltorch.Stream
---@field offset number bytes before the next one to read or write
---@field failure string? why the last write was short
local Memory = {}
Memory.__index = Memory

local memory = {}

---A stream over a CharStorage, which grows as needed.
---@param storage any? holds the bytes and a final NUL; the caller may go on using it
---@return cltorch.Stream
function memory.open(storage)
  local stream = { storage = storage or torch.CharStorage(64), offset = 0 }
  stream.length = storage and storage:size() - 1 or 0
  stream.shared = storage ~= nil
  setmetatable(stream, Memory):locate()
  return stream
end

---A read-only stream over a string or a CharStorage, with no copy.
---@param bytes any
---@return cltorch.Stream
function memory.view(bytes)
  local isString = type(bytes) == 'string'
  return setmetatable({
    owner = bytes,
    data = ffi.cast(Bytes, isString and bytes or bytes:data()),
    length = isString and #bytes or bytes:size(),
    offset = 0,
  }, Memory)
end

function Memory:locate()
  self.data, self.capacity = ffi.cast(Bytes, self.storage:data()), self.storage:size()
  self.length = math.min(self.length, self.capacity)
  self.offset = math.min(self.offset, self.length)
end

---Must follow any foreign code, which may have resized a shared storage.
function Memory:refresh()
  if self.shared then self:locate() end
end

---@return any storage the CharStorage itself, cut to the contents and a final NUL
function Memory:share()
  self.storage:resize(self.length + 1)
  self.shared = true
  self:locate()
  self.data[self.length] = 0
  return self.storage
end

---@return number? bytes left to read, or nil where that cannot be known
function Memory:available()
  return self.length - self.offset
end

function Memory:read(target, count)
  local offset = self.offset
  count = math.min(count, self.length - offset)
  ffi.copy(target, self.data + offset, count)
  self.offset = offset + count
  return count
end

---Reads `count` bytes, which must be available.
function Memory:readString(count)
  local offset = self.offset
  self.offset = offset + count
  return ffi.string(self.data + offset, count)
end

---@return integer byte or -1 at the end
function Memory:getByte()
  local offset = self.offset
  if offset >= self.length then return -1 end
  self.offset = offset + 1
  return self.data[offset]
end

function Memory:ungetByte(byte)
  if byte >= 0 then self.offset = self.offset - 1 end
end

function Memory:reserve(count)
  local needed = self.offset + count + 1
  if needed <= self.capacity then return end
  self.storage:resize(math.max(needed + 256, 2 * self.capacity))
  self:locate()
end

function Memory:write(source, count)
  self:reserve(count)
  local finish = self.offset + count
  ffi.copy(self.data + self.offset, source, count)
  self.offset = finish
  if finish > self.length then
    self.length = finish
    self.data[finish] = 0
  end
  return count
end

---@param offset number? the end by default
---@return boolean
function Memory:seek(offset)
  offset = offset or self.length
  if offset > self.length then return false end
  self.offset = offset
  return true
end

function Memory.flush()
  return true
end

function Memory:close()
  self.storage, self.owner, self.data, self.shared = nil, nil, nil, false
  self.length, self.offset = 0, 0
  return true
end

return memory
