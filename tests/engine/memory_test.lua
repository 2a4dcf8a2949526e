-- Storages that grow, and views that share memory in unusual ways.

local test, check = ...
local onBoth, same = loadfile(check.root .. '/tests/engine/support/places.lua')(test, check)

test('a tensor that grows a row at a time moves seldom', function()
  local rows, moves, address = torch.FloatTensor(1, 64), 0, nil
  for i = 1, 20000 do
    rows:resize(i, 64)[i]:fill(i)
    local now = tostring(rows:data())
    moves, address = moves + (now == address and 0 or 1), now
  end
  assert(moves < 32, moves)
  same(rows:select(2, 64), torch.range(1, 20000))
end)

test('so does one on the device', function()
  local rows = torch.ClTensor(1, 64)
  cltorch.synchronize()
  local before = cltorch.getStats().launches
  for i = 1, 2000 do
    rows:resize(i, 64)
    if i % 500 == 0 then rows[i]:fill(i) end
  end
  cltorch.synchronize()
  assert(cltorch.getStats().launches - before < 32)
  check.equal(rows:index(1, torch.LongTensor { 500, 1000, 2000 }):select(2, 1), { 500, 1000, 2000 })
end)

onBoth('a storage has the size that was asked for, whatever room it has', function(new)
  local storage = new(100):fill(1):storage()
  for _, size in ipairs { 101, 120, 80, 3, 500 } do
    check.equal({ storage:resize(size):size(), storage[3] }, { size, 1 })
    check.raises('out of range', function()
      return storage[size + 1]
    end)
  end
end)

test('overlap is found between two storages over one memory', function()
  local x = torch.range(1, 2000):double()
  local address = tonumber(require('ffi').cast('intptr_t', x:data()))
  local shifted = torch.DoubleTensor(torch.DoubleStorage(1999, address + 8))
  shifted:copy(x:narrow(1, 1, 1999))
  same(x:narrow(1, 2, 1999), torch.range(1, 1999))
end)

onBoth('gather and scatter take any number of strides', function(new)
  local function scrambled(x)
    return x:permute(8, 6, 4, 2, 7, 5, 3, 1)
  end
  local sizes = torch.LongStorage(8):fill(2)
  local x, indices =
    torch.rand(sizes):float(), scrambled(torch.LongTensor():resize(sizes):random(2))
  local own = scrambled(new(sizes):copy(x))
  same(own:gather(3, indices), scrambled(x):contiguous():gather(3, indices:contiguous()))
  local expected = scrambled(x):contiguous():scatter(3, indices:contiguous(), 7)
  same(own:scatter(3, indices, 7), expected)
end)

test('an integer divisor that turns zero midway is an error', function()
  for _, name in ipairs { 'cfmod', 'cremainder' } do
    local x = torch.LongTensor({ 5 }):expand(3)
    check.raises('integer division by zero', x[name], x, x)
  end
end)
