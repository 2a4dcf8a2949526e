-- Moving values between the type under test, host tensors, Lua tables and files.

local case, shared = ...
local operands = shared.operands
local shape, layouts, D = operands.shape, operands.layouts, operands.domains

-- Fractions that every host type can hold once truncated.
local function smallValues(t, sizes)
  return t.generate(sizes, function()
    return t.int(0, 400) / 4
  end)
end

for _, name in ipairs({ 'Byte', 'Char', 'Short', 'Int', 'Long', 'Float', 'Double' }) do
  local class = name .. 'Tensor'

  case('to ' .. class, function(t)
    local x = layouts.transposed(t, smallValues, shape(t, 3))
    local converted = x[name:lower()](x)
    return converted, converted:type(), x:type('torch.' .. class), x:typeAs(torch[class]())
  end)

  case('copy with a strided ' .. class, function(t)
    local m, n = unpack(shape(t, 2))
    local host = torch[class](n + 1, m):fill(1)
    local window = host:narrow(1, 2, n):t()
    window:copy((layouts.narrowed(t, smallValues, { m, n })))
    local x, base = layouts.narrowed(t, D.signed, { m, n })
    x:copy(window)
    return host, base, t.dev(window), window:typeAs(x)
  end)
end

case('negative values truncate towards zero', function(t)
  local x = D.quarters(t, shape(t, 2))
  return x:int(), x:long()
end)

case('conversion to the same type returns the tensor', function(t)
  local x = t.rand(t.int(2, 9))
  return rawequal(x:type(x:type()), x), rawequal(x:typeAs(t.rand(1)), x), rawequal(t.dev(x), x)
end)

case('round trip is exact', function(t)
  local host = t.host(unpack(shape(t))):mul(1234.567)
  return t.dev(host:clone()):float():equal(host), t.dev(host:double()):float():equal(host)
end)

case('host source changed after copy', function(t)
  local sizes = shape(t)
  local host = t.host(unpack(sizes))
  local x = t.rand(unpack(sizes)):copy(host)
  host:zero()
  return x
end)

case('source changed after copy to the host', function(t)
  local sizes = shape(t)
  local x = t.rand(unpack(sizes)):mul(2)
  local host = t.host(unpack(sizes)):copy(x)
  x:zero()
  return host
end)

case('empty tensor', function(t)
  local x = t.dev(torch.DoubleTensor())
  return x, x:double(), x:totable()
end)

case('totable', function(t)
  return t.rand(t.int(2, 5)):totable(), t.transposed(2, t.int(2, 4)):totable()
end)

case('tostring', function(t)
  local function text(x)
    return (tostring(x):gsub('torch%.%a+Tensor', 'Tensor'))
  end
  return text(D.whole(t, { t.int(2, 5) })),
    text(D.quarters(t, { 3, t.int(4, 6) }):t()),
    text(D.whole(t, { 2, 2, t.int(2, 4) }))
end)

for _, format in ipairs({ 'binary', 'ascii' }) do
  case('serialize ' .. format, function(t)
    local x = t.rand(unpack(shape(t, 2))):mul(2)
    local copy = torch.deserialize(torch.serialize({ x, x:t()[2] }, format), format)
    copy[2]:fill(5) -- still a view of copy[1]
    return copy, x, copy[1]:type() == x:type()
  end)
end
