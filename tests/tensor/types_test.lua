-- The device's element types. tests/conformance/types.lua checks their arithmetic.

local test, check = ...

local ELEMENTS = { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Half', 'Float', 'Double' }

local function deviceName(element, array)
  return 'torch.Cl' .. (element == 'Float' and '' or element) .. (array or 'Tensor')
end

local function each(name, body)
  for _, element in ipairs(ELEMENTS) do
    test(name .. ': ' .. element, function()
      if element == 'Double' and not cltorch.getDeviceProperties().hasDouble then
        check.skip('the device has no doubles')
      end
      body(torch.getconstructortable(deviceName(element)), element)
    end)
  end
end

each('copies to and from every host type', function(Tensor)
  for _, element in ipairs(ELEMENTS) do
    local host = torch.FloatTensor({ 1, 100 }):type('torch.' .. element .. 'Tensor')
    local back = host.new(2):copy(host:type(Tensor.__typename))
    check.equal(back:float():totable(), { 1, 100 })
  end
end)

each('prints as its host twin does', function(Tensor, element)
  local x = Tensor { { 1, 2 }, { 3, 40 } }
  check.equal(tostring(x), '  1   2\n  3  40\n[' .. deviceName(element) .. ' of size 2x2]\n')
  check.matches(tostring(x:storage()), ' 40\n%[' .. deviceName(element, 'Storage') .. ' of size 4')
end)

each('survives every file format', function(Tensor, element)
  local x = Tensor { { 1, 2 }, { 3, 40 } }
  local copy = torch.deserialize(torch.serialize({ x, x[2] }))
  copy[2][1] = 7
  check.equal({ copy[1]:type(), copy[1]:totable() }, { x:type(), { { 1, 2 }, { 7, 40 } } })
  check.withFolder(function(folder)
    cltorch.save(folder .. '/x.npy', x)
    cltorch.save(folder .. '/x.safetensors', { x = x })
    for _, host in ipairs {
      cltorch.load(folder .. '/x.npy'),
      cltorch.load(folder .. '/x.safetensors').x,
    } do
      check.equal(host:type(), 'torch.' .. element .. 'Tensor')
      check.equal(host:float():totable(), x:totable())
    end
  end)
end)

each('can be the default type', function(Tensor)
  local previous = torch.getdefaulttensortype()
  torch.setdefaulttensortype(Tensor.__typename)
  local made = { torch.Tensor(2):type(), torch.Tensor(torch.Storage(1)):type() }
  torch.setdefaulttensortype(previous)
  check.equal(made, { Tensor.__typename, Tensor.__typename })
end)

test('apply keeps the precision of the type', function()
  local function increment(x)
    return x + 1
  end
  check.equal(torch.ClIntTensor({ 2 ^ 30 }):apply(increment)[1], 2 ^ 30 + 1)
  check.equal(torch.ClHalfTensor({ 0.5 }):apply(increment)[1], 1.5)
end)

test('only a ClTensor has masks and indices of floats', function()
  for Tensor, expected in pairs {
    [torch.ClTensor] = { 'torch.ClTensor', 'torch.ClTensor' },
    [torch.ClLongTensor] = { 'torch.ClByteTensor', 'torch.ClLongTensor' },
  } do
    local x = Tensor { 1, 5, 3 }
    check.equal({ x:gt(2):type(), select(2, x:max(1)):type() }, expected)
  end
end)

test('longs above 2^53 survive copies, arithmetic, sorting and files', function()
  local base = torch.LongTensor(3):fill(2 ^ 60)
  local function offsets(x)
    return (x:long() - base):totable()
  end
  local x = (base + torch.LongTensor { 3, 1, 2 }):clLong()
  check.equal(offsets(x:clone()), { 3, 1, 2 })
  check.equal(offsets((x * 3 + 3) / 3), { 4, 2, 3 })
  check.equal(offsets((x:sort())), { 1, 2, 3 })
  check.equal(offsets(x:max(1):expand(3)), { 3, 3, 3 })
  check.equal(offsets(x:sum(1):div(3):expand(3)), { 2, 2, 2 })
  check.equal(offsets(torch.deserialize(torch.serialize(x))), { 3, 1, 2 })
end)
