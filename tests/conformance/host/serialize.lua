-- The serialised form of values, byte for byte, and what survives a round trip.

local case, shared = ...
local TYPES, tensor = shared.TYPES, shared.tensor

local function roundTrip(value, format)
  return torch.deserialize(torch.serialize(value, format), format)
end

-- {name, function(t) returning the value}
local VALUES = {
  {
    'number',
    function(t)
      return t.number() / 3
    end,
  },
  {
    'string',
    function(t)
      return 'two\nlines \0 ' .. t.int(1, 999)
    end,
  },
  {
    'boolean',
    function()
      return false
    end,
  },
  {
    'nil',
    function()
      return nil
    end,
  },
  {
    'nested table',
    function(t)
      return { t.int(1, 9), { 'inner', true }, {} }
    end,
  },
  {
    'empty tensor',
    function()
      return torch.FloatTensor()
    end,
  },
  {
    'strided view',
    function(t)
      return t.host(3, t.int(2, 3)):narrow(1, 2, 2):t()
    end,
  },
  {
    'repeated reference',
    function(t)
      local x = t.host(2)
      return { x, x, x:narrow(1, 2, 1) }
    end,
  },
}

for _, format in ipairs({ 'binary', 'ascii' }) do
  for _, entry in ipairs(VALUES) do
    case(entry[1] .. ' ' .. format, function(t)
      local value = entry[2](t)
      return torch.serialize(value, format), roundTrip(value, format)
    end)
  end
end

for _, name in ipairs(TYPES) do
  case(name .. 'Tensor', function(t)
    local x = tensor(name, { t.int(2, 3) }, function()
      return t.int(33, 120)
    end)
    return torch.serialize(x),
      torch.serialize(x, 'ascii'),
      roundTrip(x),
      roundTrip(x):type(),
      roundTrip(x:storage(), 'ascii'):totable()
  end)
end

-- One key only: the order in which several are written is not defined.
case('keyed table', function(t)
  local value = { key = t.int(1, 9) }
  return torch.serialize(value), torch.serialize(value, 'ascii'), roundTrip(value).key
end)

case('views stay shared', function(t)
  local x = t.host(3, t.int(2, 4))
  local copy = roundTrip({ whole = x, row = x[2], same = x })
  copy.row:fill(7)
  return copy.whole, x, rawequal(copy.whole, copy.same), copy.row:storageOffset()
end)

case('cycles', function()
  local node = { name = 'loop' }
  node.next = { back = node }
  local copy = roundTrip(node)
  return rawequal(copy.next.back, copy), rawequal(copy, node), copy.next.back.name
end)

case('special numbers', function()
  return roundTrip({ math.huge, -math.huge, 0 / 0, 2 ^ 53, 1e-300 })
end, 0)

case('function with upvalues', function(t)
  local offset, weights = t.int(1, 99), t.host(3)
  local copy = roundTrip(function(i)
    return weights[i] + offset
  end)
  weights:zero()
  return copy(1), copy(3)
end)

case('class instance', function(t)
  local class = torch.class('ConformancePoint')
  function class:__init(x)
    self.x = x
  end
  function class:doubled()
    return 2 * self.x
  end
  local point = class.new(t.int(1, 99))
  return torch.serialize(point, 'ascii'), torch.type(roundTrip(point)), roundTrip(point):doubled()
end)

case('class with read and write', function(t)
  local class = torch.class('ConformancePacked')
  class.__version = 2
  function class:write(file)
    file:writeInt(self.value)
  end
  function class:read(file, version)
    self.value, self.version = file:readInt(), version
  end
  local packed = class.new()
  packed.value, packed.scratch = t.int(1, 99), 'not written'
  local copy = roundTrip(packed)
  return torch.serialize(packed, 'ascii'), copy.value, copy.version, copy.scratch == nil
end)

case('referenced(false) writes every occurrence', function(t)
  local file, list = torch.MemoryFile():binary(), { t.int(1, 9) }
  file:referenced(false)
  file:writeObject(list)
  list[1] = 10
  file:writeObject(list)
  file:seek(1)
  return file:readObject(), file:readObject()
end)

case('through a storage', function(t)
  local storage = torch.serializeToStorage({ t.host(2, 2) })
  return torch.type(storage), torch.deserializeFromStorage(storage)
end)

case('bad input', function(t)
  local bytes = torch.serialize(t.host(4))
  return t.raises(function()
    return torch.deserialize(bytes:sub(1, #bytes - 6))
  end),
    t.raises(function()
      return torch.deserialize((bytes:gsub('FloatTensor', 'OtherTensor')))
    end),
    t.raises(function()
      return torch.serialize(coroutine.create(function() end))
    end)
end)
