-- Turns stored bytecode into a function, if this Lua can run it.

local bit = require 'bit'
local native = require('cltorch.load_native').file

local FLAG_BIG_ENDIAN, FLAG_GC64 = 1, 8
local PLATFORM_FLAGS = FLAG_BIG_ENDIAN + FLAG_GC64

local OWN_HEADER = string.dump(function() end):sub(1, 5)

local function dialect(dump)
  local version, flags = dump:byte(4, 5)
  if not flags then return nil end
  if dump:find('^\27Lua') then return ('Lua %d.%d'):format(flags / 16, flags % 16) end
  if not dump:find('^\27LJ') then return nil end
  flags = bit.band(flags, PLATFORM_FLAGS)
  return ('LuaJIT %s (%s%s)'):format(
    version == 1 and '2.0' or version == 2 and '2.1' or 'with format ' .. version,
    flags >= FLAG_GC64 and 'GC64' or 'not GC64',
    flags % 2 == FLAG_BIG_ENDIAN and ', big-endian' or ''
  )
end

local bytecode = {}

---@param dump string
---@return string? explanation if another Lua wrote the dump
function bytecode.foreign(dump)
  local theirs, ours = dialect(dump), dialect(OWN_HEADER)
  if not theirs or theirs == ours then return nil end
  return ('bytecode from another Lua, %s, which this %s cannot run'):format(theirs, ours)
end

---@param dump string bytecode of this LuaJIT
---@return function
function bytecode.load(dump)
  local fn = native.isSoundDump(dump) and loadstring(dump)
  return fn or error("a function's bytecode is damaged", 0)
end

return bytecode
