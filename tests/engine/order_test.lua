local test, check = ...

local onBoth, same = assert(loadfile(check.root .. '/tests/engine/support/places.lua'))(...)

local NAN, INF = 0 / 0, math.huge
local HOST_TYPES = { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Float', 'Double' }

-- Signed, of many magnitudes, and with many ties.
local function sample(rows, length)
  local pool = torch.FloatTensor(math.ceil(length / 2)):normal():mul(8):sinh()
  return pool:index(1, torch.LongTensor(rows * length):random(pool:size(1))):view(rows, length)
end

-- Only the stable sort has these properties.
local function expectStableSort(x, values, indices, descending)
  local length = x:size(2)
  values, indices = values:float(), indices:long()
  same(x:gather(2, indices), values)
  if length == 1 then return end
  local a, b = values:narrow(2, 1, length - 1), values:narrow(2, 2, length - 1)
  local later = indices:narrow(2, 1, length - 1):lt(indices:narrow(2, 2, length - 1))
  assert((descending and a:gt(b) or a:lt(b)):add(a:eq(b):cmul(later)):all(), 'out of order')
end

onBoth('sort is stable at every length', function(_, typeName)
  local shapes = { { 9, 1 }, { 700, 3 }, { 40, 17 }, { 5, 256 }, { 3, 513 }, { 2, 2049 } }
  for _, shape in ipairs { { 1, 70001 }, unpack(shapes) } do
    local x = sample(unpack(shape))
    for _, descending in ipairs { false, true } do
      local values, indices = x:type(typeName):sort(2, descending)
      expectStableSort(x, values, indices, descending)
    end
  end
end)

onBoth('NaN is greatest, and zeros tie but keep their signs', function(Tensor)
  for _, padding in ipairs { 0, 3000 } do
    local x = Tensor(7 + padding):fill(5)
    x:narrow(1, 1, 7):copy(Tensor { NAN, 0, INF, -1 / INF, -INF, -NAN, -2 })
    local values, indices = x:sort()
    check.equal(indices:sub(1, 4), { 5, 7, 2, 4 })
    check.equal(indices:sub(-3, -1), { 3, 1, 6 })
    check.equal({ 1 / values[3], 1 / values[4], values[7 + padding] }, { INF, -INF, NAN })
    check.equal({ x:topk(3, 1, true) }, { { NAN, NAN, INF }, { 1, 6, 3 } })
  end
end)

onBoth('selections are slices of the sort', function(_, typeName)
  for _, shape in ipairs { { 6, 30 }, { 3, 3000 }, { 1, 70001 } } do
    local x, length = sample(unpack(shape)):type(typeName), shape[2]
    local function expect(descending, first, count, values, indices)
      local sorted, order = x:sort(2, descending)
      same(values, sorted:narrow(2, first, count))
      same(indices, order:narrow(2, first, count))
    end
    for _, k in ipairs { 1, 7, math.floor(length / 3), length } do
      expect(false, 1, k, x:topk(k))
      expect(true, 1, k, x:topk(k, 2, true, true))
      expect(false, k, 1, x:kthvalue(k))
    end
    expect(false, math.ceil(length / 2), 1, x:median())
  end
end)

onBoth('equal elements are selected in order', function(Tensor)
  local x = Tensor(2, 70000):fill(3)
  check.equal({ x:topk(2, 2, true) }, { { { 3, 3 }, { 3, 3 } }, { { 1, 2 }, { 1, 2 } } })
  check.equal({ x:median() }, { { { 3 }, { 3 } }, { { 35000 }, { 35000 } } })
end)

onBoth('any dimension of a strided view', function(_, typeName)
  local base = torch.randperm(360):view(4, 9, 10)
  local function viewOf(x)
    return x:narrow(2, 3, 5):transpose(1, 3)
  end
  for dim = 1, 3 do
    local values, indices = viewOf(base:type(typeName)):sort(dim)
    same(viewOf(base):gather(dim, indices:long()), values)
    same(values:select(dim, 1), viewOf(base):min(dim):select(dim, 1))
    assert(values:narrow(dim, 1, 3):lt(values:narrow(dim, 2, 3)):all())
  end
end)

onBoth('results may be the input, strided, or a LongTensor', function(Tensor)
  local x, indices = Tensor { { 3, 1, 2 }, { 0, 9, 4 } }, torch.LongTensor(3, 2):t()
  local values, returned = torch.sort(x, indices, x, 2, true)
  assert(rawequal(values, x) and rawequal(returned, indices))
  check.equal({ x, indices }, { { { 3, 2, 1 }, { 9, 4, 0 } }, { { 1, 3, 2 }, { 2, 3, 1 } } })
  x:topk(indices, x, 2)
  check.equal({ x, indices }, { { { 1, 2 }, { 0, 4 } }, { { 3, 2 }, { 3, 2 } } })
end)

onBoth('mode is the least of the most frequent', function(Tensor)
  local x = Tensor { { 3, 3, 1, 2, 1, 2 }, { 6, 5, 4, 9, 8, 7 }, { NAN, NAN, NAN, 2, 7, 7 } }
  check.equal({ x:mode() }, { { { 1 }, { 4 }, { 7 } }, { { 5 }, { 3 }, { 6 } } })
  check.equal({ torch.mode(x:t(), 1) }, { { { 1, 4, 7 } }, { { 5, 3, 6 } } })
  local long = Tensor(3001):fill(2)
  long:narrow(1, 1500, 1501):fill(4)
  check.equal({ long:mode() }, { { 4 }, { 3000 } })
end)

onBoth('bad arguments are named', function(Tensor)
  local x = Tensor(2, 3):zero()
  check.raises('k is 4, out of range 1 to 3', x.topk, x, 4)
  check.raises('k is 0, out of range 1 to 2', x.kthvalue, x, 0, 1)
  check.raises('dimension 3 out of range', x.sort, x, 3)
  check.raises('empty', x.median, Tensor())
end)

test('every host type sorts', function()
  for _, word in ipairs(HOST_TYPES) do
    local x = torch[word .. 'Tensor'] { 5, 100, 0, 5 }
    check.equal({ x:sort() }, { { 0, 5, 5, 100 }, { 3, 1, 4, 2 } })
    check.equal({ x:mode() }, { { 5 }, { 4 } })
  end
  check.equal(torch.CharTensor({ 1, -128, -1 }):sort(), { -128, -1, 1 })
  local beyondDoubles = torch.LongTensor({ 1, 0, 2 }):add(2 ^ 60)
  check.equal(select(2, beyondDoubles:sort()), { 2, 1, 3 })
end)

test('sorting does not wait for the device', function()
  local x = torch.ClTensor(2, 5000):fill(1)
  local waits = cltorch.getStats().waits
  x:sort()
  x:median()
  x:mode()
  check.equal(cltorch.getStats().waits, waits)
end)

test('a ClTensor refuses indices that it cannot hold', function()
  local x = torch.ClTensor(1):expand(2 ^ 24 + 1)
  check.raises('pass a torch.LongTensor', x.sort, x)
end)

test('a long list of indices is applied in its own order', function()
  torch.manualSeed(1)
  local target, source = torch.FloatTensor(3, 50):normal(), torch.FloatTensor(2500, 3):normal():t()
  local grid = torch.LongTensor(3, 2500):random(45)
  for method, indices in pairs { indexAdd = grid[2], indexCopy = grid[2], scatter = grid } do
    local expected = target[method](target:clone(), 2, indices, source)
    for _, placed in ipairs { indices, indices:cl():add(torch.rand(#indices):mul(0.9):cl()) } do
      local x = target:cl()
      same(x[method](x, 2, placed, source:t():cl():t()), expected)
    end
  end
  for _, bad in ipairs { 0, 51, -3, NAN, 1e30 } do
    local x, indices = torch.ClTensor(50):zero(), torch.ClTensor(2500):fill(1)
    indices[700] = bad
    check.raises('index out of range', function()
      return x:indexAdd(1, indices, indices):sum()
    end)
  end
end)
