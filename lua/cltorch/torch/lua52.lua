-- Torch7's LuaJIT had Lua 5.2's extensions, and a stock one lacks them. This supplies what a
-- library can, and explains the rest: the syntax, and `#` on a table.

local lua52 = {}

---Whether this LuaJIT was built with the extensions.
lua52.native = loadstring(';;') ~= nil

lua52.CURE = "Run `clth --build-luajit` once, for a LuaJIT like Torch7's."

local rawMetatable = debug.getmetatable

local function pack(...)
  return { n = select('#', ...), ... }
end

-- Without the extensions, `#` never asks a table's metatable.
local function rawlen(value)
  if type(value) == 'table' or type(value) == 'string' then return #value end
  error(("bad argument #1 to 'rawlen' (table expected, got %s)"):format(type(value)), 2)
end

local function getuservalue(value)
  return type(value) == 'userdata' and debug.getfenv(value) or nil
end

---Adds the functions that are missing, and changes none that exists.
function lua52.addFunctions()
  for library, members in pairs({
    [_G] = { rawlen = rawlen },
    [debug] = { getuservalue = getuservalue, setuservalue = debug.setfenv },
    [package] = { searchers = package.loaders },
    [table] = { pack = pack, unpack = unpack },
  }) do
    for name, value in pairs(members) do
      if rawget(library, name) == nil then rawset(library, name, value) end
    end
  end
end

local ownFolder = debug.getinfo(1, 'S').source:match('^(.*)torch[/\\]lua52%.lua$')
local checked = setmetatable({}, { __mode = 'k' })

---Warns, once for each definition, of a table's length operator that this LuaJIT will not call.
---@param handler any the value of `__len` or `__len__`
function lua52.checkLength(handler)
  if lua52.native or type(handler) ~= 'function' or checked[handler] then return end
  local definition = debug.getinfo(handler, 'S')
  local source, line = definition.source, definition.linedefined
  local place = ('%s:%d'):format(definition.short_src, line)
  local isRepeated = checked[place]
  checked[handler], checked[place] = true, true
  -- These packages, and Penlight, are written for both kinds of LuaJIT.
  if isRepeated or source:find(ownFolder, 1, true) == 1 or source:find('/pl/') then return end
  local warning = '%s: warning: this LuaJIT ignores __len on tables, so # will give wrong answers.'
  io.stderr:write(warning:format(place), '\n', lua52.CURE, '\n')
end

local function withMetamethod(name, plain)
  return function(value)
    local metatable = rawMetatable(value)
    local handler = metatable and rawget(metatable, name)
    if not handler then return plain(value) end
    local step, state, first = handler(value)
    return step, state, first
  end
end

local function withLengthCheck(plain)
  return function(object, metatable)
    local handler = type(metatable) == 'table' and rawget(metatable, '__len')
    if handler then lua52.checkLength(handler) end
    return plain(object, metatable)
  end
end

local isReplaced = lua52.native

---Gives standard functions their Lua 5.2 behaviour. Only the owner of the process should call this.
function lua52.replaceFunctions()
  if isReplaced then return end
  isReplaced = true
  rawset(_G, 'pairs', withMetamethod('__pairs', pairs))
  rawset(_G, 'ipairs', withMetamethod('__ipairs', ipairs))
  rawset(_G, 'setmetatable', withLengthCheck(setmetatable))
end

-- Whether the parser stopped after a `break`, which Lua 5.1 wants last in its block.
local function followsBreak(message)
  local path, line = message:match("([^%s:'][^\n\t:']*):(%d+): '%S+' expected[^\n]* near ")
  local file = path and io.open(path)
  if not file then return false end
  local previous, current = '', ''
  for _ = 1, tonumber(line) do
    if current:find('%S') then previous = current end
    current = (file:read() or ''):gsub('%-%-.*', '')
  end
  file:close()
  return (previous:find('%f[%w_]break[%s;]*$') or current:find('%f[%w_]break%f[^%w_]')) ~= nil
end

---@param message string an error
---@return string? explanation if it is about syntax that Torch7's LuaJIT took
function lua52.explain(message)
  if lua52.native then return nil end
  local isExtension = message:find('ambiguous syntax (function call x new statement)', 1, true)
    or message:find("unexpected symbol near ';'", 1, true)
    or followsBreak(message)
  return isExtension and "This LuaJIT lacks Lua 5.2's syntax. " .. lua52.CURE or nil
end

return lua52
