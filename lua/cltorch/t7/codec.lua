-- Typed reads and writes on a stream, in one of the two encodings, and what happens on failure.

local ascii = require 'cltorch.t7.ascii'
local ffi = require 'ffi'
local kinds = require 'cltorch.t7.kinds'

local FIRST_PIECE = 65536

---@class cltorch.Codec
---@field stream cltorch.Stream
---@field encoding table ascii.lua or binary.lua
---@field spaced boolean whether ASCII numbers are separated
---@field swapped boolean whether binary numbers are in the other byte order
---@field longSize integer
---@field quiet boolean whether a failure only sets `failed`
---@field strict boolean set while an object is read or written: every failure raises
---@field failed boolean
---@field truncated boolean? whether a read failed for lack of bytes
---@field metLong boolean? whether the width of longs has mattered so far
---@field longsRead integer with `lastLong`, the evidence for that width
local Codec = {}
Codec.__index = Codec

---@param stream cltorch.Stream
---@return cltorch.Codec
function Codec.new(stream)
  return setmetatable({
    stream = stream,
    encoding = ascii,
    spaced = true,
    swapped = false,
    longSize = 8,
    quiet = false,
    strict = false,
    failed = false,
    longsRead = 0,
  }, Codec)
end

function Codec:fail(message, ...)
  self.failed = true
  if self.strict or not self.quiet then error(message:format(...), 0) end
end

function Codec:failRead(got, wanted)
  local byte = self.stream:getByte()
  self.stream:ungetByte(byte)
  self.truncated = byte < 0
  local cause = self.truncated and 'unexpected end of file' or 'not a number'
  self:fail('read error: read %.0f blocks instead of %.0f (%s)', got, wanted, cause)
end

function Codec:failWrite(written, wanted)
  local cause = self.stream.failure
  self:fail('write error: wrote %.0f blocks instead of %.0f (%s)', written, wanted, cause)
end

function Codec:finishRead(got, wanted)
  if wanted > 0 and not self.encoding.endLine(self) then got = math.min(got, wanted - 1) end
  if got < wanted then self:failRead(got, wanted) end
  return got
end

---Raises unless the rest of the file can hold `count` elements. Call it before allocating.
---@param kind cltorch.Kind
---@param count number
---@param what string what is being read
function Codec:expect(kind, count, what)
  if count < 0 then error(('%s has the negative length %.0f'):format(what, count), 0) end
  local needed = self.encoding.leastBytes(self, kind, count)
  local available = self.stream:available(needed)
  if available and available < needed then
    self.failed, self.truncated = true, true
    local message = 'unexpected end of file: %s of length %.0f needs %.0f bytes, and %.0f are left'
    error(message:format(what, count, needed, available), 0)
  end
end

---@return integer count how many elements were read
function Codec:read(kind, elements, count)
  if count == 0 then return 0 end
  return self:finishRead(self.encoding.read(self, kind, elements, count), count)
end

---@return integer count how many elements were written
function Codec:write(kind, elements, count)
  if count == 0 then return 0 end
  local written = self.encoding.write(self, kind, elements, count)
  if written < count then self:failWrite(written, count) end
  return written
end

---@return number value 0 after a quiet failure
function Codec:readNumber(kind)
  local cell = kind.cell
  if self:read(kind, cell, 1) == 0 then return 0 end
  local value = tonumber(kind.get(cell, 0))
  if kind == kinds.Long then
    self.longsRead, self.lastLong = self.longsRead + 1, value
  end
  return value
end

function Codec:writeNumber(kind, value)
  local cell = kind.cell
  cell[0] = value
  return self:write(kind, cell, 1)
end

---Reads a string that follows its length.
---@param what string
---@return string
function Codec:readString(what)
  local length = self:readNumber(kinds.Int)
  if length == 0 then return '' end
  self:expect(kinds.Char, length, what)
  local text = self.stream:readString(length)
  self:finishRead(#text, length)
  return text
end

function Codec:writeString(text)
  self:writeNumber(kinds.Int, #text)
  self:write(kinds.Char, text, #text)
end

local function elementsOf(kind, storage)
  return ffi.cast(kind.pointer, storage:data())
end

---Fills a host storage whose elements have the size of `kind`.
function Codec:readStorage(kind, storage)
  local got = self:read(kind, elementsOf(kind, storage), storage:size())
  return got, storage -- returning it keeps it alive during the read
end

function Codec:writeStorage(kind, storage)
  local count = storage:size()
  -- First, as the storage may be the memory file's own, which moves when it grows.
  self.stream:reserve(count * kind.size + 1)
  local written = self:write(kind, elementsOf(kind, storage), count)
  return written, storage
end

---Resizes a host storage to the elements read. It grows no faster than the file delivers them.
function Codec:readResizing(kind, storage, count)
  local needed = self.encoding.leastBytes(self, kind, count)
  local size = (self.stream:available(needed) or 0) >= needed and count or FIRST_PIECE
  local got = 0
  while got < count do
    size = math.min(size, count)
    storage:resize(size)
    got = got + self.encoding.read(self, kind, elementsOf(kind, storage) + got, size - got)
    if got < size then break end
    size = 2 * size
  end
  if storage:size() ~= got then storage:resize(got) end
  self:finishRead(got, count)
  return storage
end

return Codec
