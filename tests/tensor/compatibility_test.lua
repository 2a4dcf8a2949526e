-- Corners of Torch7 and cutorch that scripts rely on.

local test, check = ...

test('select on a vector ignores the dimension', function()
  check.equal(torch.Tensor({ 4, 5 }):select(2, 2), 5)
  check.raises('out of range', torch.Tensor.select, torch.Tensor { 4, 5 }, 2, 3)
  check.raises('out of range', torch.Tensor.select, torch.Tensor(2, 2), 3, 1)
end)

test('Tensor.type takes any value', function()
  check.equal(torch.Tensor.type(3), nil)
  check.equal(torch.Tensor.type(torch.LongStorage(1)), 'torch.LongStorage')
  check.equal(torch.Tensor.type(torch.ClTensor()), 'torch.ClTensor')
end)

test('a host product multiplies in order', function()
  local x = torch.Tensor({ 2 ^ 600, 2 ^ -600 }):repeatTensor(700)
  check.equal({ x:prod(), x:prod(1) }, { 1, { 1 } })
end)

test('copyAsync copies both ways, and the source may change at once', function()
  local host, device = torch.FloatTensor { 1, 2 }, torch.ClTensor(2)
  assert(rawequal(device:copyAsync(host), device))
  host:zero()
  check.equal(host:copyAsync(device:mul(3)), { 3, 6 })
end)

test('shared memory lasts as long as a tensor uses it', function()
  if jit.os ~= 'Linux' then return end
  check.withFolder(function(folder)
    local name = folder:gsub('/', '_')
    local holder = { torch.FloatTensor(torch.FloatStorage(name, true, 2, true)):fill(7) }
    collectgarbage()
    check.equal(torch.FloatStorage('/dev/shm/' .. name):totable(), { 7, 7 })
    table.remove(holder)
    collectgarbage()
    assert(not io.open('/dev/shm/' .. name))
  end)
end)
