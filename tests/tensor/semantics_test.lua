local test, check = ...

for _, typeName in ipairs { 'torch.FloatTensor', 'torch.ClTensor' } do
  local function new(values)
    return torch.Tensor(values):type(typeName)
  end
  local function case(name, body)
    test(typeName .. ': ' .. name, body)
  end

  case('a partly overlapping source is read first', function()
    local x = new { 1, 2, 3, 4, 5 }
    x:narrow(1, 2, 4):add(x:narrow(1, 1, 4))
    check.equal(x, { 1, 3, 5, 7, 9 })
    local square = new { { 1, 2 }, { 3, 4 } }
    check.equal(square:copy(square:t()), { { 1, 3 }, { 2, 4 } })
    check.equal(square:sum(square, 1), { { 3, 7 } })
  end)

  case('an expanded view sums additions, and keeps the last copy', function()
    local row, rows = new { { 1, 1 } }, new { { 1, 2 }, { 3, 4 }, { 5, 6 } }
    row:expand(3, 2):addcmul(rows, rows)
    check.equal(row, { { 36, 57 } })
    row:expand(3, 2):copy(rows:double())
    check.equal(row, { { 5, 6 } })
  end)

  case('overlapping windows can be filled', function()
    local x = new { 1, 2, 3, 4, 5, 6 }
    x:unfold(1, 3, 2):zero()
    check.equal(x, { 0, 0, 0, 0, 0, 6 })
  end)

  case('call forms', function()
    local a, b = new { 1, 2 }, new { 10, 20 }
    check.equal({ torch.add(a, 2, b), a.new():add(a, b), a }, { { 21, 42 }, { 11, 22 }, { 1, 2 } })
    check.equal(
      { 5 - a, -a, a / 2, a * b, b % 3 },
      { { 4, 3 }, { -1, -2 }, { 0.5, 1 }, 50, { 1, 2 } }
    )
    check.equal(torch.gt(torch.ByteTensor(), b, 15), { 0, 1 })
    check.equal({ torch.max(a.new(), torch.LongTensor(), b, 1) }, { { 20 }, { 2 } })
    check.equal(torch.zeros(2, typeName):type(), typeName)
  end)

  case('subscripts', function()
    local x = new { { 1, 2, 3 }, { 4, 5, 6 } }
    check.equal({ x[-1][1], x[{ {}, 2 }], x[{ 1, { 2, -1 } }] }, { 4, { 2, 5 }, { 2, 3 } })
    x[{ {}, 3 }], x[1][1] = new { 8, 9 }, 0
    check.equal(x, { { 0, 2, 8 }, { 4, 5, 9 } })
  end)

  case('a seed gives the same numbers as Torch7', function()
    torch.manualSeed(123)
    check.close(new({ 0, 0 }):uniform(), { 0.6964691873, 0.7129553217 }, 1e-7)
  end)

  case('a callback may resize its tensor', function()
    local x, seen = new { 1, 2, 3 }, {}
    pcall(x.apply, x, function(value)
      seen[#seen + 1] = value
      x:storage():resize(1000 * #seen)
      collectgarbage()
    end)
    check.equal(seen, { 1, 2, 3 })
  end)
end

test('a callback gets a NaN as a number, whatever its bits', function()
  local ffi = require 'ffi'
  for _, case in ipairs { { 'Float', 0 }, { 'Double', 1 } } do
    for _, word in ipairs { -1, -0x20000, -0x60000 } do
      local x = torch[case[1] .. 'Tensor'] { 1, -math.huge, 3 }
      ffi.cast('int32_t *', x:data())[case[2]] = word
      for _, operand in ipairs { x, x:cl() } do
        local found = operand:clone():zero():map(operand, function(_, value)
          return type(value) == 'number' and value ~= value and 7 or value
        end)
        check.equal(found:totable(), { 7, -math.huge, 3 })
      end
    end
  end
end)

test('a callback gets such a NaN from the end of a long tensor too', function()
  local x, seen = torch.FloatTensor(1003):zero(), nil
  require('ffi').cast('int32_t *', x:data())[1002] = -0x20000
  x:narrow(1, 2, 1002):apply(function(value)
    seen = value
  end)
  assert(type(seen) == 'number' and seen ~= seen)
end)

test('the logarithm of a negative number can be read through the FFI', function()
  local logs = torch.ClTensor({ -200, -3, -1e-3 }):log():double()
  for i = 0, 2 do
    local value = logs:data()[i]
    assert(value ~= value)
  end
end)

test('other writes to repeated cells are refused on a device', function()
  local x = torch.ClTensor({ 3 }):expand(2)
  check.raises('elements share memory', x.mul, x, 2)
  check.equal(torch.FloatTensor({ 3 }):expand(2):mul(2), { 12, 12 })
end)

test('a point tensor is an operand without a wait', function()
  local x, total = torch.ClTensor { 1, 3 }, torch.ClTensor()
  cltorch.synchronize()
  local before = cltorch.getStats().waits
  x:div(total:sum(x))
  total:add(1)
  check.equal(cltorch.getStats().waits, before)
  check.equal({ x, total:s(), total:dim() }, { { 0.25, 0.75 }, 5, 0 })
end)

test('data() points at the elements', function()
  local x = torch.IntTensor { { 1, 2 }, { 3, 4 } }
  x[2]:data()[1] = 9
  check.equal({ x, x:storage():data()[2] }, { { { 1, 2 }, { 3, 9 } }, 3 })
end)

test('a storage maps a file', function()
  check.withFolder(function(folder)
    local path = folder .. '/bytes'
    torch.ByteStorage(path, true, 3):fill(65)
    torch.ByteStorage(path):fill(66)
    check.equal(check.readFile(path), 'AAA')
    check.raises('holds 3 elements, not 9', torch.ByteStorage, path, false, 9)
  end)
end)
