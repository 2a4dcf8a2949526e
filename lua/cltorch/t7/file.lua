-- The methods of torch.File, over any stream. They need no class system, so that cltorch.load and
-- cltorch.save can use them beside real Torch7's own files.

local Codec = require 'cltorch.t7.codec'
local Reader = require 'cltorch.t7.reader'
local Writer = require 'cltorch.t7.writer'
local ascii = require 'cltorch.t7.ascii'
local binary = require 'cltorch.t7.binary'
local ffi = require 'ffi'
local kinds = require 'cltorch.t7.kinds'

local NEWLINE = ('\n'):byte()
local CHUNK = 65536

---@class torch.File
---@field codec cltorch.Codec
---@field name string? what errors call the file
local File = {}

local function openCodec(self)
  if self.closed then error('attempt to use a closed file', 0) end
  self.codec.stream:refresh()
  return self.codec
end

local function reading(self)
  local codec = openCodec(self)
  if not self.readable then error('attempt to read in a write-only file', 0) end
  return codec
end

local function writing(self)
  local codec = openCodec(self)
  if not self.writable then error('attempt to write in a read-only file', 0) end
  return codec
end

-- Settings --------------------------------------------------------------------------------------

local SETTERS = {
  ascii = { 'encoding', ascii },
  binary = { 'encoding', binary },
  autoSpacing = { 'spaced', true },
  noAutoSpacing = { 'spaced', false },
  quiet = { 'quiet', true },
  pedantic = { 'quiet', false },
  clearError = { 'failed', false },
  nativeEndianEncoding = { 'swapped', false },
  littleEndianEncoding = { 'swapped', ffi.abi('be') },
  bigEndianEncoding = { 'swapped', ffi.abi('le') },
}

local GETTERS = {
  isBinary = { 'encoding', binary },
  isAutoSpacing = { 'spaced', true },
  isQuiet = { 'quiet', true },
  hasError = { 'failed', true },
}

for method, setting in pairs(SETTERS) do
  File[method] = function(self)
    self.codec[setting[1]] = setting[2]
    return self
  end
end

for method, setting in pairs(GETTERS) do
  File[method] = function(self)
    return self.codec[setting[1]] == setting[2]
  end
end

function File:isReadable()
  return self.readable
end

function File:isWritable()
  return self.writable
end

---@param size 0|4|8 bytes in each long of a binary file; 0 means 8
function File:longSize(size)
  if size ~= 0 and size ~= 4 and size ~= 8 then error('the size of a long is 0, 4 or 8', 2) end
  openCodec(self).longSize = size == 4 and 4 or 8
  return self
end

---@param on boolean whether an object that occurs twice is stored once
function File:referenced(on)
  self.keepsReferences = on and true or false
  return self
end

function File:isReferenced()
  return self.keepsReferences
end

-- Position --------------------------------------------------------------------------------------

---@return number position of the next byte, from 1
function File:position()
  return openCodec(self).stream.offset + 1
end

---@param position number from 1
function File:seek(position)
  local codec = openCodec(self)
  if not (type(position) == 'number' and position >= 1) then
    error('position has to be greater than 0', 2)
  end
  if not (position < 2 ^ 53 and codec.stream:seek(math.floor(position) - 1)) then
    codec:fail('unable to seek to position %.0f', position)
  end
  return self
end

function File:seekEnd()
  local codec = openCodec(self)
  if not codec.stream:seek() then codec:fail('unable to seek to the end of the file') end
  return self
end

local function finishWriting(self, codec, done, reason)
  if not done then codec:fail('write error in <%s>: %s', self.name, reason) end
  return self
end

function File:synchronize()
  local codec = openCodec(self)
  return finishWriting(self, codec, codec.stream:flush())
end

function File:close()
  local codec = openCodec(self)
  self.closed = true
  return finishWriting(self, codec, codec.stream:close())
end

-- Numbers and text ------------------------------------------------------------------------------

for name, kind in pairs(kinds) do
  local storageName = name .. 'Storage'
  local storageClass = 'torch.' .. storageName

  -- With no argument one number, with a count a new storage, with a storage the count read.
  File['read' .. name] = function(self, target)
    local codec = reading(self)
    if target == nil then return codec:readNumber(kind) end
    if type(target) == 'number' and target >= 0 then
      return codec:readResizing(kind, torch[storageName](), math.floor(target))
    end
    if torch.typename(target) == storageClass then return (codec:readStorage(kind, target)) end
    error(('nothing, a count or a %s expected'):format(storageName), 2)
  end

  -- Takes a number or a storage, and returns the count written.
  File['write' .. name] = function(self, value)
    local codec, number = writing(self), tonumber(value)
    if number then return codec:writeNumber(kind, number) end
    if torch.typename(value) == storageClass then return (codec:writeStorage(kind, value)) end
    error(('a number or a %s expected'):format(storageName), 2)
  end
end

function File:readBool()
  return self:readInt() == 1
end

function File:writeBool(value)
  self:writeInt(value and 1 or 0)
end

-- Each returns nil at the end of the file.
local TEXT_READERS = {}

TEXT_READERS['*l'] = function(stream)
  local characters, byte = {}, stream:getByte()
  if byte < 0 then return nil end
  while byte >= 0 and byte ~= NEWLINE do
    characters[#characters + 1] = string.char(byte)
    byte = stream:getByte()
  end
  return table.concat(characters)
end

TEXT_READERS['*a'] = function(stream)
  local pieces, chunk = {}, ffi.new('char[?]', CHUNK)
  repeat
    local count = stream:read(chunk, CHUNK)
    pieces[#pieces + 1] = ffi.string(chunk, count)
  until count < CHUNK
  return pieces[1] ~= '' and table.concat(pieces) or nil
end

---@param format '*l'|'*a' the next line, or all that is left
---@return string
function File:readString(format)
  local codec = reading(self)
  local read = type(format) == 'string' and TEXT_READERS[format:sub(1, 2)]
  if not read then error("format must be '*a' or '*l'", 2) end
  local text = read(codec.stream)
  if not text then codec:failRead(0, 1) end
  return text or ''
end

---@param text string
---@return integer count
function File:writeString(text)
  local codec = writing(self)
  if type(text) ~= 'string' then error('a string expected, got ' .. type(text), 2) end
  local written = codec.stream:write(text, #text)
  if written < #text then codec:failWrite(written, #text) end
  return written
end

-- Objects ---------------------------------------------------------------------------------------

-- Runs the outermost read or write, during which no failure is quiet.
local function attempt(codec, walker, method, ...)
  codec.strict, codec.truncated = true, false
  local done, result = pcall(method, walker, ...)
  codec.strict, walker.depth = false, 0
  return done, result
end

---@return any value nil at the end of a quiet file
function File:readObject()
  local codec = reading(self)
  self.reader = self.reader or Reader.new(self)
  if codec.strict then return self.reader:read() end

  local done, result = attempt(codec, self.reader, self.reader.read)
  if done then return result end
  if codec.quiet and codec.truncated then return nil end
  local message = 'cannot read <%s> at offset %.0f: %s'
  error(message:format(self.name, codec.stream.offset, tostring(result)), 0)
end

---@param value any
---@param name string? what errors call the value
---@param hook (fun(value: any): any)? replaces each value before it is written
function File:writeObject(value, name, hook)
  local codec = writing(self)
  self.writer = self.writer or Writer.new(self)
  if codec.strict then return self.writer:write(value, name, hook) end

  local done, result = attempt(codec, self.writer, self.writer.write, value, name, hook)
  if done or (codec.quiet and codec.stream.failure) then return end
  error(('cannot write <%s>: %s'):format(self.name, tostring(result)), 0)
end

---@return integer? tag nil if `writeObject` would refuse the value itself
function File.isWritableObject(_, value)
  return Writer.tagOf(value)
end

local MODES = { r = true, w = true, rw = true }
local Classless = { __index = File }

local file = { methods = File }

---@param mode any
---@return boolean
function file.isMode(mode)
  return MODES[mode] == true
end

---@param stream cltorch.Stream
---@param name string
---@param mode 'r'|'w'|'rw'
---@param class table? a metatable that leads to the methods
---@return torch.File
function file.open(stream, name, mode, class)
  return setmetatable({
    codec = Codec.new(stream),
    name = name,
    readable = mode ~= 'w',
    writable = mode ~= 'r',
    closed = false,
    keepsReferences = true,
  }, class or Classless)
end

---Sets the options of the next `readObject`.
---@param source torch.File
---@param options cltorch.LoadOptions
function file.setOptions(source, options)
  source.reader = Reader.new(source)
  source.reader.options = options
end

return file
