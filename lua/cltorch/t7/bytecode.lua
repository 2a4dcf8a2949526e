-- Turns stored bytecode into a function. LuaJIT's loader trusts every length in a dump, so the
-- structure is checked first. The instructions are not: only running them could do harm.

local bit = require 'bit'

local FLAG_BIG_ENDIAN, FLAG_STRIPPED, FLAG_GC64 = 1, 2, 8
local PLATFORM_FLAGS = FLAG_BIG_ENDIAN + FLAG_GC64
local CHILD, TABLE, COMPLEX, FIRST_STRING = 0, 1, 4, 5
local TABLE_ITEM_WORDS = { [0] = 0, 0, 0, 1, 2 } -- nil, false, true, integer, number

local OWN_HEADER = string.dump(function() end):sub(1, 5)

local Scanner = {}
Scanner.__index = Scanner

local function check(condition)
  if not condition then error('damaged', 0) end
end

function Scanner:skip(count)
  self.position = self.position + count
  check(self.position <= self.limit)
end

function Scanner:byte()
  self:skip(1)
  return self.dump:byte(self.position)
end

function Scanner:number()
  local value = 0
  for shift = 0, 28, 7 do
    local byte = self:byte()
    value = value + byte % 128 * 2 ^ shift
    if byte < 128 then return value end
  end
  check(false)
end

function Scanner:word()
  local value = self:number()
  check(value < 2 ^ 32)
  return value
end

-- A double is two words. With a NaN's bits it could pose as one of LuaJIT's pointers.
function Scanner:highWord()
  check(self:word() <= 0xfff80000)
end

function Scanner:tableItem()
  local tag = self:word()
  if tag >= FIRST_STRING then return self:skip(tag - FIRST_STRING) end
  if TABLE_ITEM_WORDS[tag] > 0 then self:word() end
  if TABLE_ITEM_WORDS[tag] > 1 then self:highWord() end
end

function Scanner:constant()
  local tag = self:word()
  if tag >= FIRST_STRING then
    self:skip(tag - FIRST_STRING)
  elseif tag == CHILD then
    self.pending = self.pending - 1
    check(self.pending >= 0)
  elseif tag == TABLE then
    for _ = 1, self:word() + 2 * self:word() do
      self:tableItem()
    end
  else
    for _ = 1, tag == COMPLEX and 4 or 2 do
      self:word()
    end
  end
end

-- Line numbers, then the names of the upvalues, each ended by a NUL.
function Scanner:debugInformation(size, lines, instructions, upvalues)
  check(self.position + size == self.limit)
  self:skip(instructions * (lines < 256 and 1 or lines < 65536 and 2 or 4))
  for _ = 1, upvalues do
    repeat
    until self:byte() == 0
  end
  self.position = self.limit
end

function Scanner:prototype(stripped)
  self:skip(3) -- flags, parameter count and frame size
  local upvalues, constants, numbers, instructions =
    self:byte(), self:word(), self:word(), self:word()
  local debugSize, lines = stripped and 0 or self:word(), 0
  if debugSize > 0 then
    self:word()
    lines = self:word()
    check(lines < 2 ^ 31)
  end
  self:skip(4 * instructions + 2 * upvalues)
  for _ = 1, constants do
    self:constant()
  end
  for _ = 1, numbers do
    if self:number() % 2 == 1 then self:highWord() end
  end
  if debugSize > 0 then self:debugInformation(debugSize, lines, instructions, upvalues) end
  check(self.position == self.limit)
  self.pending = self.pending + 1
end

local function scan(dump)
  local scanner = setmetatable({ dump = dump, position = 4, limit = #dump, pending = 0 }, Scanner)
  local stripped = bit.band(scanner:word(), FLAG_STRIPPED) ~= 0
  if not stripped then scanner:skip(scanner:word()) end
  for size in scanner.word, scanner do
    if size == 0 then break end
    scanner.limit = scanner.position + size
    check(scanner.limit < #dump)
    scanner:prototype(stripped)
    scanner.limit = #dump
  end
  check(scanner.pending == 1 and scanner.position == #dump)
end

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
  local fn = dump:find('^\27LJ') and pcall(scan, dump) and loadstring(dump)
  return fn or error("a function's bytecode is damaged", 0)
end

return bytecode
