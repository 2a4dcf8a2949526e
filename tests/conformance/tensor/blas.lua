-- Matrix and vector products.

local case, shared = ...
local operands, forms = shared.operands, shared.forms
local shape, layouts, D = operands.shape, operands.layouts, operands.domains

-- Operand shapes are spelled with one letter per dimension; b is the batch.
local function sizesFor(spelling, dimensions)
  local sizes = {}
  for letter in spelling:gmatch('.') do
    sizes[#sizes + 1] = dimensions[letter]
  end
  return sizes
end

local function dimensions(t)
  local order = t.shuffled(20)
  return { m = order[1] + 1, n = order[2] + 1, k = order[3] + 1, b = t.int(2, 5) }
end

-- {name, accumulator, left, right}
local ACCUMULATING = {
  { 'addmv', 'm', 'mk', 'k' },
  { 'addmm', 'mn', 'mk', 'kn' },
  { 'addr', 'mn', 'm', 'n' },
  { 'addbmm', 'mn', 'bmk', 'bkn' },
  { 'baddbmm', 'bmn', 'bmk', 'bkn' },
}
local PLAIN =
  { { 'mv', 'mk', 'k' }, { 'mm', 'mk', 'kn' }, { 'ger', 'm', 'n' }, { 'bmm', 'bmk', 'bkn' } }

for _, product in ipairs(PLAIN) do
  local name, left, right = unpack(product)
  forms(case, name, function(t, make)
    local d = dimensions(t)
    return make(D.signed, sizesFor(left, d)), make(D.signed, sizesFor(right, d))
  end, { resultOnly = true, dense = true })
end

for _, product in ipairs(ACCUMULATING) do
  local name = product[1]
  local function tensors(t, make)
    local d, list = dimensions(t), {}
    for i = 1, 3 do
      list[i] = make(D.signed, sizesFor(product[i + 1], d))
    end
    return unpack(list)
  end
  local function inLayout(t, layout)
    return tensors(t, function(domain, sizes)
      return (layouts[layout](t, domain, sizes))
    end)
  end

  forms(case, name, tensors, { dense = true })
  forms(case, name .. '(alpha)', function(t, make)
    local c, a, b = tensors(t, make)
    return c, -0.6, a, b
  end, { dense = true })

  case(name .. '(beta,alpha) method', function(t)
    local c, a, b = inLayout(t, 'narrowed')
    return c[name](c, 0.5, 2, a, b)
  end)
  case(name .. '(beta,alpha) function', function(t)
    local c, a, b = inLayout(t, 'transposed')
    return torch[name](-1.5, c, 0.25, a, b), torch[name](c.new(), 0.3, c, a, b), c
  end)
  case(name .. '(beta,alpha) result', function(t)
    local c, a, b = inLayout(t, 'contiguous')
    local result = t.fill(c:clone())
    return result[name](result, 0.75, c, -2, a, b), c
  end)
  case(name .. ' with zero beta or alpha', function(t)
    local c, a, b = inLayout(t, 'contiguous')
    return torch[name](0, c, 1, a, b), torch[name](2, c, 0, a, b)
  end)
end

-- Row-major (N) or column-major (T) result, left and right operand.
local function matrix(t, order, rows, columns)
  return order == 'N' and t.rand(rows, columns) or t.rand(columns, rows):t()
end

local function batch(t, order, count, rows, columns)
  if order == 'N' then return t.rand(count, rows, columns) end
  return t.rand(count, columns, rows):transpose(2, 3)
end

for _, orders in ipairs({ 'NNN', 'NNT', 'NTN', 'NTT', 'TNN', 'TNT', 'TTN', 'TTT' }) do
  local c, a, b = orders:match('(.)(.)(.)')
  case('addmm ' .. orders, function(t)
    local m, n, k = t.int(30, 140), t.int(30, 140), t.int(30, 140)
    return matrix(t, c, m, n):addmm(0.5, 1.5, matrix(t, a, m, k), matrix(t, b, k, n))
  end)
  case('baddbmm ' .. orders, function(t)
    local count, m, n, k = t.int(2, 6), t.int(5, 40), t.int(5, 40), t.int(5, 40)
    return batch(t, c, count, m, n):baddbmm(
      0.5,
      1.5,
      batch(t, a, count, m, k),
      batch(t, b, count, k, n)
    )
  end)
end

-- {name, range of m, range of n, range of k}
local EXTREME_SHAPES = {
  { 'single row', { 1, 1 }, { 20, 90 }, { 20, 90 } },
  { 'single column', { 20, 90 }, { 1, 1 }, { 20, 90 } },
  { 'inner size one', { 20, 90 }, { 20, 90 }, { 1, 1 } },
  { 'single result', { 1, 1 }, { 1, 1 }, { 20, 90 } },
  { 'long inner size', { 2, 7 }, { 2, 7 }, { 2000, 3000 } },
  { 'tall', { 1000, 1500 }, { 2, 9 }, { 2, 9 } },
  { 'whole tiles', { 128, 128 }, { 64, 64 }, { 32, 32 } },
  { 'large', { 257, 300 }, { 257, 300 }, { 257, 300 } },
}

for _, entry in ipairs(EXTREME_SHAPES) do
  case('mm ' .. entry[1], function(t)
    local m, n, k = t.int(unpack(entry[2])), t.int(unpack(entry[3])), t.int(unpack(entry[4]))
    local a = D.skewed(t, { m, k })
    return torch.mm(a, D.skewed(t, { k, n })), torch.mm(a, D.skewed(t, { n, k }):t())
  end)
end

case('mv large', function(t)
  local m, n = t.int(300, 400), t.int(500, 700)
  local a = t.rand(m, n)
  return torch.mv(a, t.rand(n)), torch.mv(a:t(), t.transposed(m))
end)

case('mm with no unit stride', function(t)
  local m, n, k = unpack(shape(t, 3))
  local base = t.rand(m, n, 2)
  base:select(3, 2):mm(t.rand(m, k, 3):select(3, 2), t.rand(k, n, 2):select(3, 1))
  return base
end)

case('mm of a matrix and its transpose', function(t)
  local a = t.rand(unpack(shape(t, 2)))
  return torch.mm(a, a:t()), torch.mm(a:t(), a)
end)

case('addmm with an expanded bias', function(t)
  local m, n, k = unpack(shape(t, 3))
  return torch.addmm(t.rand(1, n):expand(m, n), t.rand(m, k), t.rand(k, n))
end)

case('bmm with an expanded batch', function(t)
  local count, m, n, k = unpack(shape(t, 4))
  return torch.bmm(t.rand(count, m, k), t.rand(1, k, n):expand(count, k, n))
end)

case('operator', function(t)
  local m, n, k = unpack(shape(t, 3))
  return t.rand(m, k) * t.rand(k, n), t.rand(m, k) * t.rand(k), t.positive(k) * t.positive(k)
end)

case('operator strided', function(t)
  local m, n, k = unpack(shape(t, 3))
  return t.transposed(m, k) * t.narrowed(k, n), t.narrowed(m, k) * t.transposed(k)
end)
