-- The element types that a file can hold.

local ffi = require 'ffi'

---@class cltorch.Kind
---@field name string as in `readFloat` and `torch.FloatStorage`
---@field size integer bytes in memory
---@field pattern string? printf's pattern in ASCII files; bytes have none and are stored raw
---@field real boolean? whether its text may have a fraction
---@field pointer ffi.ctype*
---@field cell ffi.cdata* scratch room for one element
---@field get fun(elements: ffi.cdata*, i: integer): any the safe way to take an element

local function get(elements, i)
  return elements[i]
end

local function kind(name, ctype, pattern, real)
  return {
    name = name,
    size = ffi.sizeof(ctype),
    pattern = pattern,
    real = real,
    get = get,
    pointer = ffi.typeof(ctype .. ' *'),
    cell = ffi.new(ctype .. '[1]'),
  }
end

---@type table<string, cltorch.Kind>
local kinds = {
  Byte = kind('Byte', 'uint8_t'),
  Char = kind('Char', 'int8_t'),
  Short = kind('Short', 'int16_t', '%.0f'),
  Int = kind('Int', 'int32_t', '%.0f'),
  Long = kind('Long', 'int64_t', '%lld'),
  Float = kind('Float', 'float', '%.9g', true),
  Double = kind('Double', 'double', '%.17g', true),
}

-- LuaJIT keeps its own pointers inside negative NaNs, and the FFI loads any bits unchecked. So
-- these test the word that holds the exponent before an element becomes a Lua value.
local Words = ffi.typeof('uint32_t *')
local HIGH_WORD = ffi.abi('le') and 1 or 0

function kinds.Float.get(elements, i)
  return ffi.cast(Words, elements)[i] > 0xff800000 and 0 / 0 or elements[i]
end

function kinds.Double.get(elements, i)
  return ffi.cast(Words, elements)[2 * i + HIGH_WORD] > 0xfff00000 and 0 / 0 or elements[i]
end

return kinds
