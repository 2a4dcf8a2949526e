-- The metamethods that every class starts with. Lua does not inherit metamethods, so each one
-- looks up an ordinary, inheritable method: `__add` calls `__add__`.

local identity = require 'cltorch.torch.identity'

local rawMetatable = debug.getmetatable

local BINARY = {
  add = 'addition',
  sub = 'subtraction',
  mul = 'multiplication',
  div = 'division',
  mod = 'modulo',
  pow = 'power',
  concat = 'concat',
  lt = 'less-than',
  le = 'less-equal',
}

local function method(value, name)
  local class = rawMetatable(value)
  return class and class[name]
end

local function lacking(description)
  return function(value)
    error(('%s has no %s operator'):format(identity.type(value), description), 2)
  end
end

local function length(value)
  -- Only a LuaJIT with Lua 5.2's extensions asks for a table's length, and it has rawlen.
  if type(value) == 'table' then return rawget(_G, 'rawlen')(value) end
  return lacking('length')(value)
end

local DEFAULTS = {
  call = lacking('call'),
  unm = lacking('negation'),
  len = length,
  eq = identity.isequal,
  tostring = identity.type,
}

local operators = {}

for event, description in pairs(BINARY) do
  local name = '__' .. event .. '__'
  operators['__' .. event] = function(a, b)
    local handler = method(a, name) or method(b, name)
    if handler then return handler(a, b) end
    local message = 'both %s and %s have no %s operator'
    error(message:format(identity.type(a), identity.type(b), description), 2)
  end
end

for event, default in pairs(DEFAULTS) do
  local name = '__' .. event .. '__'
  operators['__' .. event] = function(value, ...)
    return (method(value, name) or default)(value, ...)
  end
end

return operators
