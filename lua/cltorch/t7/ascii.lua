-- Numbers as text. `read` and `write` return how many elements they moved, like binary.lua's.

local ffi = require 'ffi'
local libc = require 'cltorch.libc'

local LONGEST_NUMBER, BUFFER_SIZE = 512, 16384
local buffer = ffi.new('char[?]', BUFFER_SIZE + LONGEST_NUMBER)

local BLANK, NEWLINE = (' '):byte(), ('\n'):byte()

-- Where a number ends, as a state machine: each row says which bytes lead to which state.
local STOP, INTEGER, REAL, DIGITS, MANTISSA, EXPONENT, WORD, SIGNED_REAL = 0, 1, 2, 3, 4, 5, 6, 7
local LETTER = '[infatyINFATY]' -- of inf, infinity and nan
local GRAMMAR = {
  [INTEGER] = { ['%s'] = INTEGER, ['[-+%d]'] = DIGITS },
  [REAL] = { ['%s'] = REAL, ['[-+]'] = SIGNED_REAL, ['[%d.]'] = MANTISSA, [LETTER] = WORD },
  [SIGNED_REAL] = { ['[%d.]'] = MANTISSA, [LETTER] = WORD },
  [MANTISSA] = { ['[%d.]'] = MANTISSA, ['[eE]'] = EXPONENT },
  [EXPONENT] = { ['[-+%d]'] = DIGITS },
  [DIGITS] = { ['%d'] = DIGITS },
  [WORD] = { [LETTER] = WORD },
}

local TRANSITIONS = ffi.new('uint8_t[8][257]') -- by byte + 1, to cover the end of the file
local CHARACTERS = '\t\n\v\f\r +-.0123456789eEinfatyINFATY'
for state, rules in pairs(GRAMMAR) do
  for pattern, following in pairs(rules) do
    for character in CHARACTERS:gmatch(pattern) do
      TRANSITIONS[state][character:byte() + 1] = following
    end
  end
end

-- Moves the next number's text to the buffer, and returns its length.
local function nextToken(stream, state)
  local length = 0
  while length < LONGEST_NUMBER do
    local byte = stream:getByte()
    state = TRANSITIONS[state][byte + 1]
    if state == STOP then
      stream:ungetByte(byte)
      return length
    end
    buffer[length] = byte
    if state > REAL then length = length + 1 end
  end
  return 0
end

local parsedTo = ffi.new('char *[1]')

local function readNumbers(stream, kind, elements, count)
  for i = 0, count - 1 do
    local length = nextToken(stream, kind.real and REAL or INTEGER)
    buffer[length] = 0
    local value = kind.real and libc.strtod(buffer, parsedTo) or libc.strtoll(buffer, parsedTo, 10)
    if length == 0 or parsedTo[0] - buffer ~= length then return i end
    elements[i] = value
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
