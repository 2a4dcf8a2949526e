-- Element-wise arithmetic, comparisons, operators and Lua callbacks.

local case, shared = ...
local operands, forms = shared.operands, shared.forms
local shape, layouts, D = operands.shape, operands.layouts, operands.domains

-- {name, argument...}: a domain stands for a tensor; all tensors share one shape.
local OPERATIONS = {
  { 'abs', D.wide },
  { 'neg', D.wide },
  { 'sign', D.quarters },
  { 'cinv', D.nonzero },
  { 'exp', D.wide },
  { 'log', D.positive },
  { 'log1p', D.positive },
  { 'sqrt', D.positive },
  { 'rsqrt', D.positive },
  { 'sigmoid', D.wide },
  { 'sin', D.wide },
  { 'cos', D.wide },
  { 'tan', D.signed },
  { 'asin', D.signed },
  { 'acos', D.signed },
  { 'atan', D.wide },
  { 'sinh', D.wide },
  { 'cosh', D.wide },
  { 'tanh', D.wide },
  { 'ceil', D.quarters },
  { 'floor', D.quarters },
  { 'round', D.quarters },
  { 'trunc', D.quarters },
  { 'frac', D.quarters },

  { 'add(value)', D.signed, 0.75 },
  { 'csub(value)', D.signed, 0.3 },
  { 'mul', D.signed, -2.5 },
  { 'div', D.signed, 1.7 },
  { 'pow(2)', D.wide, 2 },
  { 'pow(3)', D.wide, 3 },
  { 'pow(-1.5)', D.positive, -1.5 },
  { 'fmod', D.dividend, 0.75 },
  { 'remainder', D.dividend, -0.75 },
  { 'clamp', D.signed, -0.4, 0.6 },
  { 'cmax(value)', D.signed, 0.2 },
  { 'cmin(value)', D.signed, -0.1 },

  { 'add(tensor)', D.signed, D.signed },
  { 'add(value,tensor)', D.signed, -1.5, D.signed },
  { 'csub(tensor)', D.signed, D.signed },
  { 'csub(value,tensor)', D.signed, 0.4, D.signed },
  { 'cmul', D.signed, D.wide },
  { 'cdiv', D.signed, D.nonzero },
  { 'cpow', D.positive, D.signed },
  { 'cfmod', D.dividend, D.divisor },
  { 'cremainder', D.dividend, D.divisor },
  { 'clshift', D.signed, D.shifts },
  { 'crshift', D.wide, D.shifts },
  { 'cmax(tensor)', D.signed, D.signed },
  { 'cmin(tensor)', D.signed, D.signed },
  { 'atan2', D.nonzero, D.nonzero },
  { 'lerp', D.signed, D.signed, 0.3 },

  { 'addcmul', D.signed, D.signed, D.signed },
  { 'addcmul(value)', D.signed, -0.7, D.signed, D.signed },
  { 'addcdiv', D.signed, D.signed, D.nonzero },
  { 'addcdiv(value)', D.signed, 0.6, D.signed, D.nonzero },
}
for _, comparison in ipairs({ 'lt', 'le', 'gt', 'ge', 'eq', 'ne' }) do
  table.insert(OPERATIONS, { comparison .. '(value)', D.whole, 1 })
  table.insert(OPERATIONS, { comparison .. '(tensor)', D.whole, D.whole })
end

for _, operation in ipairs(OPERATIONS) do
  forms(case, operation[1], function(t, make)
    local sizes, list = shape(t), {}
    for i = 2, #operation do
      local argument = operation[i]
      list[i - 1] = type(argument) == 'function' and make(argument, sizes) or argument
    end
    return unpack(list)
  end)
end

-- {name, function(x, y)} on two matrices of one shape, run contiguous and strided.
local EXPRESSIONS = {
  {
    'x + y',
    function(x, y)
      return x + y
    end,
  },
  {
    'x - y',
    function(x, y)
      return x - y
    end,
  },
  {
    'x + value',
    function(x)
      return x + 2.5, 2.5 + x
    end,
  },
  {
    'x - value',
    function(x)
      return x - 2.5, 2.5 - x
    end,
  },
  {
    'x * value',
    function(x)
      return x * -3, 0.5 * x
    end,
  },
  {
    'x / value',
    function(x)
      return x / 3
    end,
  },
  {
    '-x',
    function(x)
      return -x
    end,
  },
  {
    'chained operators',
    function(x, y)
      return (x + y * 2 - 1) / 4 - -x
    end,
  },
  {
    'chained methods',
    function(x, y)
      return x:mul(2):add(y):tanh():cmul(y):add(1):sqrt()
    end,
  },
  {
    'fill',
    function(x)
      return x:fill(-1.25)
    end,
  },
  {
    'zero',
    function(x)
      return x:zero()
    end,
  },
  {
    'copy',
    function(x, y)
      return x:copy(y)
    end,
  },
  {
    'pow(value,tensor)',
    function(x, y)
      return torch.pow(2.5, y), x:pow(1.5, y)
    end,
  },
  {
    'pow special exponents',
    function(x)
      local base = torch.abs(x):add(0.5)
      return torch.pow(x, 0),
        torch.pow(x, 1),
        torch.pow(base, 0.5),
        torch.pow(base, -0.5),
        torch.pow(base, -1),
        torch.pow(base, -2)
    end,
  },
  {
    'receiver as every operand',
    function(x)
      return x:add(x, 0.5, x):cmul(x):addcmul(x, x)
    end,
  },
  {
    'receiver as last operand',
    function(x, y)
      return x:csub(y, x):add(y, 2, x)
    end,
  },
  {
    'mask as a factor',
    function(x, y)
      return x:cmul(y:gt(0):typeAs(x))
    end,
  },
  {
    'mask count',
    function(x, y)
      return x:gt(y):sum(), x:le(0):sum()
    end,
  },
  {
    'masks combined',
    function(x, y)
      return x:gt(0):cmul(y:lt(0)), x:gt(0):eq(0)
    end,
  },
  {
    'apply',
    function(x)
      return x:apply(function(v)
        return v * v - 1
      end)
    end,
  },
  {
    'apply keeps an element on nil',
    function(x)
      return x:apply(function(v)
        if v > 0 then return 0 end
      end)
    end,
  },
  {
    'map',
    function(x, y)
      return x:map(y, function(a, b)
        return a - 2 * b
      end)
    end,
  },
  {
    'map2',
    function(x, y)
      return x:map2(y, torch.abs(y), function(a, b, c)
        return a * b + c
      end)
    end,
  },
}

for _, expression in ipairs(EXPRESSIONS) do
  local name, evaluate = unpack(expression)
  case(name, function(t)
    local sizes = shape(t, 2)
    local x = D.signed(t, sizes)
    return { evaluate(x, D.signed(t, sizes)) }, x
  end)
  case(name .. ' strided', function(t)
    local sizes = shape(t, 2)
    local x, base = layouts.transposed(t, D.signed, sizes)
    return { evaluate(x, (layouts.expanded(t, D.signed, sizes))) }, base
  end)
end

case('apply visits a contiguous tensor in order', function(t)
  local count = 0
  return t.rand(unpack(shape(t, 3))):apply(function()
    count = count + 1
    return count
  end)
end)

case('operands of equal count but different shape', function(t)
  local m, n = unpack(shape(t, 2))
  return t.rand(m, n):add(t.rand(n, m)),
    torch.cmul(t.rand(m * n), t.transposed(m, n)),
    t.narrowed(m, n):copy(t.rand(m * n))
end)

case('result of another shape is resized', function(t)
  local x = t.rand(unpack(shape(t, 3)))
  return t.rand(2):add(x, 1), t.rand(40, 40):cmul(x, x), t.rand(3, 2):exp(x)
end)

case('expanded input', function(t)
  local x = t.expanded(unpack(shape(t, 3)))
  return torch.exp(x), x * 2, x:gt(0)
end)

case('single element', function(t)
  return t.rand(1):add(t.rand(1)):tanh(), t.rand(1, 1, 1):neg()
end)

case('five permuted dimensions', function(t)
  local a, b, c, d, e = unpack(shape(t, 5))
  return t.rand(c, a, e, b, d):permute(2, 4, 1, 5, 3):add(t.narrowed(a, b, c, d, e))
end)

case('lengths around vector widths', function(t)
  local results = {}
  for i, length in ipairs({ 2, 3, 4, 5, 15, 16, 17, 63, 65, 255, 256, 257 }) do
    local base = t.rand(length + 6)
    base:narrow(1, t.int(1, 4), length):mul(3):add(t.rand(length))
    results[i] = base
  end
  return results
end)

case('large', function(t)
  local m, n = t.int(250, 350), t.int(351, 450)
  return t.rand(m, n):addcmul(0.5, t.transposed(m, n), t.expanded(m, n)):tanh()
end)

-- IEEE special values ---------------------------------------------------------------------

local NAN, INF = 0 / 0, math.huge

local function vector(t, values)
  return t.dev(torch.FloatTensor(values))
end

local SPECIAL_VALUES = {
  log = { 0, -1, 1, INF, NAN },
  sqrt = { 0, -1, 4, INF, NAN },
  exp = { -INF, -200, 0, 200, INF, NAN },
  tanh = { -INF, -100, 0, 100, INF, NAN },
  sigmoid = { -INF, -200, 0, 200, INF, NAN },
  cinv = { 0, INF, -INF, -2, NAN },
  abs = { -INF, INF, -2, NAN },
  floor = { -INF, INF, -0.5, NAN },
}
for _, method in ipairs({ 'log', 'sqrt', 'exp', 'tanh', 'sigmoid', 'cinv', 'abs', 'floor' }) do
  case(method .. ' of special values', function(t)
    return torch[method](vector(t, SPECIAL_VALUES[method]))
  end)
end

case('arithmetic on special values', function(t)
  local x, y = vector(t, { 1, -1, 0, INF, INF, NAN }), vector(t, { 0, 0, 0, INF, 0, 1 })
  return torch.cdiv(x, y), torch.cmul(x, y), x - y, x * 0
end)

case('comparisons with NaN', function(t)
  local x = vector(t, { NAN, -INF, 0, INF })
  return x:eq(x), x:ne(x), x:lt(0), x:ge(0), x:eq(INF)
end)

case('fill and zero overwrite NaN', function(t)
  local x = t.rand(unpack(shape(t))):fill(NAN)
  return x:clone(), x:zero()
end)
