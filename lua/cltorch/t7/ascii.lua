-- Numbers as text. `read` and `write` return how many elements they moved, like binary.lua's.

local ffi = require 'ffi'
local libc = require 'cltorch.t7.libc'

local LONGEST_NUMBER, BUFFER_SIZE = 512, 16384
local buffer = ffi.new('char[?]', BUFFER_SIZE + LONGEST_NUMBER)

local function byteSet(characters)
  local set = ffi.new('bool[257]') -- shifted by one, to cover the end of the file
  for i = 1, #characters do
    set[characters:byte(i) + 1] = true
  end
  return set
end

local SPACE, SIGN = byteSet(' \t\n\v\f\r'), byteSet('+-')
local DIGIT, DECIMAL, EXPONENT = byteSet('0123456789'), byteSet('0123456789.'), byteSet('eE')
local LETTER = byteSet('infatyINFATY') -- of inf, infinity and nan
local BLANK, NEWLINE = (' '):byte(), ('\n'):byte()

-- Moves up to `most` bytes of a set to the buffer. `byte` is the one read ahead.
local function take(stream, set, most, byte, length)
  local limit = math.min(length + most, LONGEST_NUMBER)
  while set[byte + 1] and length < limit do
    buffer[length] = byte
    byte, length = stream:getByte(), length + 1
  end
  return byte, length
end

local function nextToken(stream, real)
  local byte = stream:getByte()
  while SPACE[byte + 1] do
    byte = stream:getByte()
  end
  local length
  byte, length = take(stream, SIGN, 1, byte, 0)
  if real and LETTER[byte + 1] then
    byte, length = take(stream, LETTER, #'infinity', byte, length)
  else
    byte, length = take(stream, real and DECIMAL or DIGIT, LONGEST_NUMBER, byte, length)
    if real and EXPONENT[byte + 1] then
      byte, length = take(stream, EXPONENT, 1, byte, length)
      byte, length = take(stream, SIGN, 1, byte, length)
      byte, length = take(stream, DIGIT, LONGEST_NUMBER, byte, length)
    end
  end
  stream:ungetByte(byte)
  return length < LONGEST_NUMBER and ffi.string(buffer, length) or ''
end

-- A double would round the low digits away.
local function exactInteger(token)
  local value = ffi.new('int64_t')
  for digit in token:gmatch('%d') do
    value = value * 10 + tonumber(digit)
  end
  return token:find('^%-') and -value or value
end

local function readNumbers(stream, kind, elements, count)
  for i = 0, count - 1 do
    local token = nextToken(stream, kind.real)
    local value = tonumber(token)
    if not value then return i end
    elements[i] = (kind.real or #token < 16) and value or exactInteger(token)
  end
  return count
end

local function writeNumbers(stream, kind, elements, count, spaced)
  local length, flushed = 0, 0
  for i = 1, count do
    length = length + libc.sprintf(buffer + length, kind.pattern, kind.get(elements, i - 1))
    if spaced and i < count then
      buffer[length], length = BLANK, length + 1
    end
    if length >= BUFFER_SIZE or i == count then
      if stream:write(buffer, length) < length then return flushed end
      length, flushed = 0, i
    end
  end
  return count
end

local ascii = {}

---Skips the line end that follows each group of elements.
---@param codec cltorch.Codec
---@return boolean whole false if a strict file stops short of it, perhaps inside a number
function ascii.endLine(codec)
  if not codec.spaced then return true end
  local byte = codec.stream:getByte()
  if byte ~= NEWLINE then codec.stream:ungetByte(byte) end
  return byte >= 0 or not codec.strict
end

function ascii.read(codec, kind, elements, count)
  if kind.pattern then return readNumbers(codec.stream, kind, elements, count) end
  return codec.stream:read(elements, count)
end

function ascii.write(codec, kind, elements, count)
  local stream = codec.stream
  local written = kind.pattern and writeNumbers(stream, kind, elements, count, codec.spaced)
    or stream:write(elements, count)
  if codec.spaced and written == count and stream:write('\n', 1) < 1 then return written - 1 end
  return written
end

function ascii.leastBytes(_, kind, count)
  return kind.pattern and 2 * count - 1 or count
end

return ascii
