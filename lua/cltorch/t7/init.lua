-- Loading and saving whole .t7 files, in both hosts.

local file = require 'cltorch.t7.file'
local native = require('cltorch.load_native').file

---@class cltorch.LoadOptions
---@field format 'binary'|'ascii'|'b32'|'b64'|nil recognised by default
---@field referenced boolean? false for a file saved without references
---@field device 'host'|'cl'|nil where float tensors go; by default, where they were
---@field functions boolean|'skip'|'compatible'|nil what to do with embedded bytecode

---@class cltorch.SaveOptions
---@field format 'binary'|'ascii'|nil
---@field referenced boolean? false writes every occurrence of an object in full

local LOAD_OPTIONS = {
  format = { 'binary', 'ascii', 'b32', 'b64' },
  referenced = { true, false },
  device = { 'host', 'cl' },
  functions = { true, false, 'skip', 'compatible' },
}
local SAVE_OPTIONS = { format = { 'binary', 'ascii' }, referenced = { true, false } }

local function checkOption(name, value, choices)
  if not choices then error(("unknown option '%s'"):format(tostring(name)), 0) end
  local words = {}
  for i, choice in ipairs(choices) do
    if value == choice then return end
    words[i] = tostring(choice)
  end
  local message = "the option '%s' is one of %s, not %s"
  error(message:format(name, table.concat(words, ', '), tostring(value)), 0)
end

-- Accepts an options table, or Torch7's positional format and `referenced`.
local function parseOptions(allowed, options, referenced)
  if type(options) ~= 'table' then
    options = { format = options or nil, referenced = referenced }
  end
  for name, value in pairs(options) do
    checkOption(name, value, allowed[name])
  end
  return options
end

local function checkPath(path)
  if type(path) == 'number' then return tostring(path) end
  if type(path) ~= 'string' then error('a file name expected, got ' .. torch.type(path), 3) end
  if path == '' or path:find('%z') then error(('%q is not a file name'):format(path), 3) end
  return path
end

-- Reading ---------------------------------------------------------------------------------------

-- A binary file starts with a tag below 9, and an ASCII file with a line that holds that digit.
local function looksLikeText(stream)
  return (native.beginning(stream, 2) or ''):find('^[0-8][\r\n]') ~= nil
end

local function tryReading(stream, name, options, format)
  local source = file.open(stream, name, 'r'):referenced(options.referenced ~= false)
  source:seek(1):longSize(format == 'b32' and 4 or 8)
  native.setFlag(stream, 'binary', format ~= 'ascii')
  file.setOptions(source, options)
  local done, result = pcall(source.readObject, source)
  return {
    done = done,
    result = result,
    whole = done and native.atEnd(stream),
    truncated = native.flag(stream, 'exhausted'),
    offset = native.offset(stream),
    longs = native.takeLongs(stream),
  }
end

-- A file cut four bytes short, whose only long is near its end, also parses with 4-byte longs.
local function mayBeTruncated(wide, narrow)
  local last = narrow.longs.last
  return wide.truncated and narrow.longs.count == 1 and (wide.longs.last or last) == last
end

-- Nothing in a file states the width of its longs, but the wrong width does not parse to its end.
local function tryBothWidths(stream, name, options)
  local wide = tryReading(stream, name, options, 'b64')
  if wide.whole or not wide.longs.met then return wide end
  local narrow = tryReading(stream, name, options, 'b32')
  if narrow.done then
    return narrow.whole and not mayBeTruncated(wide, narrow) and narrow or wide
  end
  -- The reading that got further has the error worth reporting.
  return not wide.done and narrow.offset > wide.offset and narrow or wide
end

local function readAnyFormat(stream, name, options)
  local seekable, problem = pcall(native.makeSeekable, stream)
  if not seekable then error(('cannot read <%s>: %s'):format(name, file.cause(problem)), 0) end
  local format = options.format or (looksLikeText(stream) and 'ascii' or 'binary')
  local outcome = format == 'binary' and tryBothWidths(stream, name, options)
    or tryReading(stream, name, options, format)
  if not outcome.done then error(outcome.result, 0) end
  return outcome.result
end

local function readAndClose(stream, name, options)
  local done, result = pcall(readAnyFormat, stream, name, options)
  native.close(stream)
  if not done then error(result, 0) end
  return result
end

local t7 = {}

---Loads the object in a .t7 file.
---@param path string
---@param options cltorch.LoadOptions|string|nil or only the format
---@param referenced boolean? after a format
---@return any
function t7.load(path, options, referenced)
  path, options = checkPath(path), parseOptions(LOAD_OPTIONS, options, referenced)
  local stream, reason = native.openDisk(path, 'r')
  if not stream then error(('cannot open <%s> in mode r: %s'):format(path, reason), 2) end
  return readAndClose(stream, path, options)
end

---Loads the object in serialised bytes.
---@param bytes any a string or a CharStorage
---@param options cltorch.LoadOptions|string|nil or only the format
---@return any
function t7.deserialize(bytes, options)
  if torch.typename(bytes) == 'torch.CharTensor' then bytes = bytes:clone():storage() or '' end
  if type(bytes) ~= 'string' and torch.typename(bytes) ~= 'torch.CharStorage' then
    error('a string or a CharStorage expected, got ' .. torch.type(bytes), 2)
  end
  return readAndClose(native.openCopy(bytes), 'memory', parseOptions(LOAD_OPTIONS, options))
end

-- Writing ---------------------------------------------------------------------------------------

local function write(target, value, options)
  if options.format ~= 'ascii' then target:binary() end
  target:referenced(options.referenced ~= false):writeObject(value)
  return target
end

---Saves an object. Whatever goes wrong, a previous file of that name stays as it was.
---@param path string
---@param value any
---@param options cltorch.SaveOptions|string|nil or only the format
---@param referenced boolean? after a format
function t7.save(path, value, options, referenced)
  path, options = checkPath(path), parseOptions(SAVE_OPTIONS, options, referenced)
  local function open(draft)
    local stream, reason = native.openDisk(draft, 'w')
    return stream and file.open(stream, path, 'w'), reason
  end
  require('cltorch.t7.replace')(path, function(target)
    write(target, value, options)
  end, open)
end

---@param value any
---@param options cltorch.SaveOptions|string|nil or only the format
---@return any storage a CharStorage of the bytes that `save` would write
function t7.serializeToStorage(value, options)
  local target = file.open(native.openCopy(''), 'memory', 'w')
  return native.storage(write(target, value, parseOptions(SAVE_OPTIONS, options)).stream, false)
end

---@param value any
---@param options cltorch.SaveOptions|string|nil or only the format
---@return string bytes what `save` would write
function t7.serialize(value, options)
  return t7.serializeToStorage(value, options):string()
end

return t7
