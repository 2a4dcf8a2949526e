-- The seven tensor and storage types, conversions between them, and the default type.

local case, shared = ...
local TYPES, elements, tensor = shared.TYPES, shared.elements, shared.tensor

local EXACT = 0

for _, name in ipairs(TYPES) do
  local function counts(t, ...)
    return tensor(name, { ... }, function()
      return t.int(1, 9)
    end)
  end

  case(name .. 'Tensor construction', function(t)
    local new, m, n = torch[name .. 'Tensor'], t.int(2, 4), t.int(2, 3)
    local x = new(m, n):fill(t.int(1, 100))
    return x,
      x:type(),
      torch.type(x:storage()),
      x:elementSize(),
      new():dim(),
      new(torch.LongStorage({ n, m })):zero(),
      new({ { 1, 2 }, { 3, t.int(4, 99) } }),
      new(x:storage(), 2, torch.LongStorage({ 3 })),
      torch.type(x.new())
  end)

  case(name .. 'Tensor conversions', function(t)
    local x = tensor(name, { 2, t.int(2, 3) }, function()
      return t.int(0, 500) / 4
    end):t()
    local results = {}
    for i, target in ipairs(TYPES) do
      local converted = x[target:lower()](x)
      results[i] = { converted:type(), elements(converted), rawequal(converted, x) }
    end
    return results
  end, EXACT)

  case(name .. 'Tensor arithmetic', function(t)
    local n = t.int(3, 6)
    local x, y = counts(t, n), counts(t, n)
    return x + y,
      x * 3,
      x / 2,
      torch.cmul(x, y),
      torch.cdiv(x, y),
      x % 4,
      x:dot(y),
      x:sum(),
      x:max(),
      x:cumsum(),
      torch.mm(x:view(n, 1), y:view(1, n)),
      (x + y):type()
  end)

  case(name .. 'Tensor masks and indices', function(t)
    local order = t.shuffled(t.int(4, 9))
    local x = torch[name .. 'Tensor'](order)
    local mask, sorted, indices = x:gt(2), x:sort(1, true)
    return mask,
      mask:type(),
      x[mask],
      sorted,
      indices,
      indices:type(),
      select(2, x:min(1)):type(),
      x:index(1, t.indices(3, #order))
  end)

  case(name .. 'Storage', function(t)
    local new, n = torch[name .. 'Storage'], t.int(3, 6)
    local storage = new(n):fill(t.int(1, 50))
    storage[2] = 99
    local window = new(storage, 2, 2)
    window[2] = 77
    local copy = new(n):copy(torch.DoubleStorage(t.shuffled(n)))
    return storage:totable(),
      window:totable(),
      #storage,
      storage:elementSize(),
      new():size(),
      copy:resize(n + 5):size(),
      copy[n],
      new({ 5, 6 }):totable(),
      torch.type(storage)
  end)
end

case('integer types wrap around', function(t)
  local source =
    torch.LongTensor({ -1, 128, 256 + t.int(1, 99), 32768, 65536 + 7, 2 ^ 31, 2 ^ 32 + 5 })
  return elements(source:byte()),
    elements(source:char()),
    elements(source:short()),
    elements(source:int()),
    torch.ByteTensor({ 250, 3 }):add(10),
    torch.ByteTensor({ 1, 2 }):csub(2)
end, EXACT)

case('assignment truncates towards zero', function(t)
  local x = torch.IntTensor(3)
  x[1], x[2], x[3] = t.int(1, 9) + 0.9, -t.int(1, 9) - 0.9, 0.5
  return x, torch.LongTensor({ 1.7, -1.7 }), torch.DoubleTensor({ 2.9, -2.9 }):short()
end)

case('integer division and remainders', function(t)
  local x = torch.IntTensor({ -7, 7, -t.int(8, 50), t.int(8, 50), 0 })
  return torch.div(x, 2), torch.fmod(x, 3), torch.remainder(x, 3), torch.remainder(x, -3), x:abs()
end)

case('bitwise operations', function(t)
  local x = tensor('Int', { 5 }, function()
    return t.int(0, 255)
  end)
  local y = tensor('Int', { 5 }, function()
    return t.int(0, 255)
  end)
  return torch.bitand(x, 60),
    torch.bitor(x, 3),
    torch.bitxor(x, 85),
    torch.cbitand(x, y),
    torch.cbitor(x, y),
    torch.cbitxor(x, y),
    torch.lshift(x, 2),
    torch.rshift(x, 3)
end)

case('byte sums do not wrap', function(t)
  return torch.ByteTensor(t.int(300, 900)):fill(255):sum()
end)

case('precision of each type', function(t)
  local value = 1 / t.int(3, 7) + 0.1
  return torch.FloatTensor({ value })[1],
    torch.DoubleTensor({ value })[1],
    torch.FloatTensor({ 2 ^ 24 + 1 })[1],
    torch.LongTensor({ 2 ^ 52 + 1 })[1]
end, EXACT)

case('double precision arithmetic', function(t)
  local x = t.positive(t.int(2, 4)):double():div(3)
  return elements(torch.exp(x)), elements(torch.log(x)), x:sum(), x:norm(), x:std(), x:dot(x)
end, 1e-13)

case('mixed types are refused', function(t)
  local x = torch.FloatTensor(3):fill(1)
  return x:add(x),
    t.raises(function()
      return x:add(x:double())
    end),
    t.raises(function()
      return x:index(1, torch.IntTensor({ 1 }))
    end),
    t.raises(function()
      return torch.FloatTensor(torch.DoubleStorage(3))
    end),
    t.raises(function()
      return x:type('torch.NoSuchTensor')
    end)
end)

case('storage bounds', function(t)
  local n = t.int(2, 9)
  local storage = torch.IntStorage(n):fill(3)
  return storage[n],
    t.raises(function()
      return storage[n + 1]
    end),
    t.raises(function()
      return storage[0]
    end),
    t.raises(function()
      return storage:copy(torch.IntStorage(n + 1))
    end)
end)

case('storage strings', function(t)
  local text = 'abc\0' .. t.int(1, 999)
  local storage = torch.CharStorage():string(text)
  return storage:totable(), storage:string(), torch.ByteStorage({ 72, 105 }):string()
end)

case('data pointer', function(t)
  local x = t.host(3, t.int(2, 4))
  local pointer = x[2]:data()
  pointer[1] = 8
  return pointer[0], torch.data(x)[0], x:storage():data()[1], x
end)

case('totable', function(t)
  local x = tensor('Int', { 2, t.int(1, 3), 2 }, function(i)
    return i
  end)
  return x:totable(), torch.totable(x:transpose(1, 3)), torch.totable(x:storage())
end)

case('default tensor type', function()
  return torch.getdefaulttensortype(), torch.Tensor():type(), torch.type(torch.Storage())
end)

for _, name in ipairs({ 'Float', 'Long' }) do
  case('setdefaulttensortype ' .. name, function(t)
    local ok, results = pcall(function()
      torch.setdefaulttensortype('torch.' .. name .. 'Tensor')
      return {
        torch.getdefaulttensortype(),
        torch.Tensor(2):type(),
        torch.type(torch.Storage(2)),
        torch.zeros(2):type(),
        torch.range(1, t.int(2, 5)):type(),
        torch.eye(2):type(),
        torch.add(torch.DoubleTensor({ 1 }), 1):type(),
      }
    end)
    torch.setdefaulttensortype('torch.DoubleTensor')
    return assert(ok, results) and results
  end)
end

case('setdefaulttensortype of an unknown type', function(t)
  return t.raises(function()
    torch.setdefaulttensortype('torch.NoSuchTensor')
  end),
    torch.getdefaulttensortype()
end)
