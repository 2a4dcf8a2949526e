-- Operations that assemble a tensor: constructors, ranges, joins and matrix parts.

local case, shared = ...
local operands, forms = shared.operands, shared.forms
local shape, D = operands.shape, operands.domains

local function empty(t)
  return t.rand(1).new()
end

for _, method in ipairs({ 'tril', 'triu', 'diag' }) do
  forms(case, method, function(t, make)
    return make(D.signed, shape(t, 2))
  end)
  forms(case, method .. '(offset)', function(t, make)
    return make(D.signed, shape(t, 2)), t.pick({ -2, -1, 1, 2 })
  end)
  case(method .. ' above and below', function(t)
    local x = t.rand(unpack(shape(t, 2)))
    return torch[method](x, 2), torch[method](x, -2), torch[method](x:t(), 1)
  end)
end

forms(case, 'diag(vector)', function(t, make)
  return make(D.signed, { t.int(2, 9) }), t.int(-2, 2)
end)
forms(case, 'trace', function(t, make)
  return make(D.skewed, shape(t, 2))
end, { scalar = true })

forms(case, 'cross', function(t, make)
  local sizes = { t.int(4, 9), 3 }
  return make(D.signed, sizes), make(D.signed, sizes)
end, { dense = true })

forms(case, 'cross(dim)', function(t, make)
  local sizes = { 3, t.int(2, 9), 3 }
  return make(D.signed, sizes), make(D.signed, sizes), 3
end, { dense = true })

forms(case, 'cat', function(t, make)
  local a, b, c, other = unpack(shape(t, 4))
  return make(D.signed, { a, b, c }), make(D.signed, { a, b, other })
end)

for dim = 1, 3 do
  forms(case, 'cat(' .. dim .. ')', function(t, make)
    local sizes = shape(t, 3)
    local first = make(D.signed, sizes)
    sizes[dim] = t.int(1, 5)
    return first, make(D.signed, sizes), dim
  end)
end

case('cat list', function(t)
  local n = t.int(3, 9)
  local pieces = { t.rand(2, n), t.transposed(t.int(1, 5), n), t.narrowed(3, n), t.expanded(2, n) }
  return torch.cat(pieces, 1), empty(t):cat(pieces, 1), torch.cat({ pieces[1], pieces[4] })
end)

case('cat along a new dimension', function(t)
  local n = t.int(3, 20)
  return torch.cat(t.rand(n), t.rand(n), 2)
end)

case('cat skips empty tensors', function(t)
  local x = t.rand(unpack(shape(t, 2)))
  return torch.cat(empty(t), x, 1), torch.cat({ x, empty(t), x }, 2)
end)

-- {name, function(t) returning the arguments}
local GENERATORS = {
  {
    'zeros',
    function(t)
      return unpack(shape(t))
    end,
  },
  {
    'ones',
    function(t)
      return unpack(shape(t))
    end,
  },
  {
    'ones(LongStorage)',
    function(t)
      return torch.LongStorage(shape(t))
    end,
  },
  {
    'range',
    function(t)
      return t.int(-5, 5), t.int(6, 60)
    end,
  },
  {
    'range(step)',
    function(t)
      return t.int(-5, 5), t.int(6, 20) + 0.125, 0.25
    end,
  },
  {
    'range(negative step)',
    function(t)
      return t.int(10, 40), 0.5, -3
    end,
  },
  {
    'linspace',
    function(t)
      return t.number(), t.number(2, 5)
    end,
  },
  {
    'linspace(count)',
    function(t)
      return t.number(2, 5), t.number(), t.int(2, 30)
    end,
  },
  {
    'logspace',
    function(t)
      return t.number(), t.number(1, 2), t.int(2, 30)
    end,
  },
}

for _, generator in ipairs(GENERATORS) do
  local name, arguments = unpack(generator)
  local method = name:match('^%w+')
  case(name, function(t)
    local result = t.rand(2, 3)
    return result[method](result, arguments(t)), torch[method](empty(t), arguments(t))
  end)
end

case('new with sizes', function(t)
  local new, sizes = t.rand(1).new, shape(t)
  return new(unpack(sizes)):fill(1), new(torch.LongStorage(sizes)):fill(2)
end)

case('new from a table', function(t)
  local new = t.rand(1).new
  return new({ t.number(), t.number() }),
    new({ { 1, 2, t.number() }, { 4, t.number(), 6 } }),
    new({})
end)
