-- The methods of torch.File, over any stream. They need no class system, so that cltorch.load and
-- cltorch.save can use them beside real Torch7's own files.

local Reader = require 'cltorch.t7.reader'
local Writer = require 'cltorch.t7.writer'
local ffi = require 'ffi'
local native = require('cltorch.load_native').file

---@class torch.File
---@field stream userdata the native file, which holds the encoding and the position
---@field name string? what errors call the file
local File = {}

local function opened(self)
  if self.closed then error('attempt to use a closed file', 0) end
  return self.stream
end

local function reading(self)
  if opened(self) and self.readable then return self.stream end
  error('attempt to read in a write-only file', 0)
end

local function writing(self)
  if opened(self) and self.writable then return self.stream end
  error('attempt to write in a read-only file', 0)
end

-- Settings --------------------------------------------------------------------------------------

local SETTERS = {
  ascii = { 'binary', false },
  binary = { 'binary', true },
  autoSpacing = { 'spaced', true },
  noAutoSpacing = { 'spaced', false },
  quiet = { 'quiet', true },
  pedantic = { 'quiet', false },
  clearError = { 'failed', false },
  nativeEndianEncoding = { 'swapped', false },
  littleEndianEncoding = { 'swapped', ffi.abi('be') },
  bigEndianEncoding = { 'swapped', ffi.abi('le') },
}

local GETTERS =
  { isBinary = 'binary', isAutoSpacing = 'spaced', isQuiet = 'quiet', hasError = 'failed' }

for method, setting in pairs(SETTERS) do
  File[method] = function(self)
    native.setFlag(self.stream, setting[1], setting[2])
    return self
  end
end

for method, flag in pairs(GETTERS) do
  File[method] = function(self)
    return native.flag(self.stream, flag)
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
  size = tonumber(size)
  if size ~= 0 and size ~= 4 and size ~= 8 then error('the size of a long is 0, 4 or 8', 2) end
  native.setFlag(opened(self), 'narrow', size == 4)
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
  return native.offset(opened(self)) + 1
end

---@param position number from 1
function File:seek(position)
  local stream, number = opened(self), tonumber(position)
  if not (number and number >= 1) then error('position has to be greater than 0', 2) end
  native.seek(stream, math.floor(number) - 1)
  return self
end

function File:seekEnd()
  native.seek(opened(self))
  return self
end

-- Native functions put their place and their own name first, which mean nothing to the caller.
local function cause(problem)
  local message = tostring(problem)
  local name, rest = message:gsub('^[^\n]-:%d+: ', '', 1):match('^(%a+): (.*)$')
  return native[name] and rest or message
end

local function finishWriting(self, finish, stream)
  local done, problem = pcall(finish, stream)
  if not done then error(('cannot write <%s>: %s'):format(self.name, cause(problem)), 0) end
  return self
end

function File:synchronize()
  return finishWriting(self, native.flush, opened(self))
end

function File:close()
  local stream = opened(self)
  self.closed = true
  return finishWriting(self, native.close, stream)
end

-- Numbers and text ------------------------------------------------------------------------------

for _, element in ipairs { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Float', 'Double' } do
  local storageName = element .. 'Storage'
  local storageClass = 'torch.' .. storageName

  -- With no argument one number, with a count a new storage, with a storage the count read.
  File['read' .. element] = function(self, target)
    local stream = reading(self)
    if target == nil then return native.read(stream, element) end
    if torch.typename(target) == storageClass then return native.read(stream, target) end
    local count = tonumber(target)
    if count and count >= 0 then return native.read(stream, element, count) end
    error(('nothing, a count or a %s expected'):format(storageName), 2)
  end

  -- Takes a number or a storage, and returns the count written.
  File['write' .. element] = function(self, value)
    local stream, number = writing(self), tonumber(value)
    if number then return native.write(stream, element, number) end
    if torch.typename(value) == storageClass then return native.write(stream, value) end
    error(('a number or a %s expected'):format(storageName), 2)
  end
end

function File:readBool()
  return self:readInt() == 1
end

function File:writeBool(value)
  self:writeInt(value and 1 or 0)
end

---@param format '*l'|'*a' the next line, or all that is left
---@return string
function File:readString(format)
  local stream, letter = reading(self), type(format) == 'string' and format:match('^%*([al])')
  if not letter then error("format must be '*a' or '*l'", 2) end
  return native.readText(stream, letter == 'l')
end

---@param text string|number
---@return integer count
function File:writeString(text)
  local stream = writing(self)
  if type(text) == 'number' then text = tostring(text) end
  if type(text) ~= 'string' then error('a string expected, got ' .. type(text), 2) end
  return native.writeText(stream, text) and #text or 0
end

-- Objects ---------------------------------------------------------------------------------------

-- Runs the outermost read or write, during which no failure is quiet. Returns whether the caller
-- goes on, and the result or the cause.
local function attempt(self, walker, method, ...)
  local stream = self.stream
  self.inObject = true
  native.setFlag(stream, 'strict', true)
  native.setFlag(stream, 'exhausted', false)
  local done, result = pcall(method, walker, ...)
  self.inObject, walker.depth = false, 0
  if self.closed then error('the file was closed inside an object', 0) end
  native.setFlag(stream, 'strict', false)
  if done then return true, result end
  if self:isQuiet() and native.flag(stream, 'exhausted') then return true, nil end
  return false, cause(result)
end

---@return any value nil at the end of a quiet file
function File:readObject()
  local stream = reading(self)
  self.reader = self.reader or Reader.new(self)
  if self.inObject then return self.reader:read() end

  local start = native.offset(stream)
  local done, result = attempt(self, self.reader, self.reader.read)
  if done then return result end
  if start == 0 then
    local strangers = require 'cltorch.t7.strangers'
    local stranger = strangers.describe(native.beginning(stream, strangers.BYTES) or '?')
    if stranger then result = result .. '; ' .. stranger end
  end
  error(('cannot read <%s> at offset %.0f: %s'):format(self.name, native.offset(stream), result), 0)
end

---@param value any
---@param name string? what errors call the value
---@param hook (fun(value: any): any)? replaces each value before it is written
function File:writeObject(value, name, hook)
  writing(self)
  self.writer = self.writer or Writer.new(self)
  if self.inObject then return self.writer:write(value, name, hook) end

  local done, problem = attempt(self, self.writer, self.writer.write, value, name, hook)
  if not done then error(('cannot write <%s>: %s'):format(self.name, problem), 0) end
end

---@return integer? tag nil if `writeObject` would refuse the value itself
function File.isWritableObject(_, value)
  return Writer.tagOf(value)
end

local MODES = { r = true, w = true, rw = true }
local Classless = { __index = File }

local file = { methods = File, cause = cause }

---@param mode any
---@return boolean
function file.isMode(mode)
  return MODES[mode] == true
end

---@param stream userdata from one of the native functions that open a file
---@param name string
---@param mode 'r'|'w'|'rw'
---@param class table? a metatable that leads to the methods
---@return torch.File
function file.open(stream, name, mode, class)
  return setmetatable({
    stream = stream,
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
