-- Reads elements through the FFI, which loads any bits unchecked. LuaJIT keeps its own values in
-- negative NaNs, so each reader first tests the word that holds the exponent.

local ffi = require 'ffi'

local band, tobit = bit.band, bit.tobit
local Words = ffi.typeof('const int32_t *')
local HIGH_WORD = ffi.abi('le') and 1 or 0
local FLOAT_MINUS_INFINITY, DOUBLE_QUIET_NAN = tobit(0xff800000), tobit(0xfff80000)

local safeRead = {}

---@param floats ffi.cdata*
---@param i integer from 0
---@return number
function safeRead.float(floats, i)
  local word = ffi.cast(Words, floats)[i]
  if band(word, FLOAT_MINUS_INFINITY) ~= FLOAT_MINUS_INFINITY then return floats[i] end
  return word == FLOAT_MINUS_INFINITY and -math.huge or 0 / 0
end

---@param doubles ffi.cdata*
---@param i integer from 0
---@return number
function safeRead.double(doubles, i)
  local word = ffi.cast(Words, doubles)[2 * i + HIGH_WORD]
  return band(word, DOUBLE_QUIET_NAN) == DOUBLE_QUIET_NAN and 0 / 0 or doubles[i]
end

return safeRead
