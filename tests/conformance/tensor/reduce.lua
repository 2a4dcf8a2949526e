-- Reductions over a whole tensor or along one dimension, norms and scans.

local case, shared = ...
local operands, forms = shared.operands, shared.forms
local shape, D = operands.shape, operands.domains

-- Stands for a dimension chosen by the seed.
local DIM = {}

-- {name, argument...}: a domain stands for a tensor; all tensors share one shape.
local WHOLE = {
  { 'sum', D.skewed },
  { 'mean', D.skewed },
  { 'prod', D.nearOne },
  { 'min', D.signed },
  { 'max', D.signed },
  { 'var', D.signed },
  { 'std', D.signed },
  { 'norm', D.signed },
  { 'norm(0)', D.whole, 0 },
  { 'norm(1)', D.signed, 1 },
  { 'norm(3)', D.signed, 3 },
  { 'dist', D.signed, D.signed },
  { 'dist(1)', D.signed, D.signed, 1 },
  { 'dist(2.5)', D.signed, D.signed, 2.5 },
  { 'dot', D.positive, D.skewed },
  { 'numel', D.signed },
}

local ALONG = {
  { 'sum(dim)', D.signed, DIM },
  { 'mean(dim)', D.signed, DIM },
  { 'prod(dim)', D.nearOne, DIM },
  { 'min(dim)', D.distinct, DIM, indexed = true },
  { 'max(dim)', D.distinct, DIM, indexed = true },
  { 'var(dim)', D.signed, DIM },
  { 'var(dim,biased)', D.signed, DIM, true },
  { 'std(dim)', D.distinct, DIM },
  { 'std(dim,biased)', D.distinct, DIM, true },
  { 'norm(0,dim)', D.whole, 0, DIM },
  { 'norm(1,dim)', D.signed, 1, DIM },
  { 'norm(2,dim)', D.signed, 2, DIM },
  { 'norm(1.5,dim)', D.signed, 1.5, DIM },
  { 'renorm(1)', D.signed, 1, DIM, 4 },
  { 'renorm(2)', D.signed, 2, DIM, 1.5 },
  { 'cumsum', D.signed },
  { 'cumsum(dim)', D.signed, DIM },
  { 'cumprod', D.nearOne },
  { 'cumprod(dim)', D.nearOne, DIM },
}

local function arguments(operation, _, make, sizes, dim)
  local list = {}
  for i = 2, #operation do
    local argument = operation[i]
    if argument == DIM then argument = dim end
    if type(argument) == 'function' then argument = make(argument, sizes) end
    list[i - 1] = argument
  end
  return unpack(list)
end

for _, operation in ipairs(WHOLE) do
  forms(case, operation[1], function(t, make)
    return arguments(operation, t, make, shape(t))
  end, { scalar = true })
end

for _, operation in ipairs(ALONG) do
  local name = operation[1]
  forms(case, name, function(t, make)
    local sizes = shape(t, t.int(2, 4))
    return arguments(operation, t, make, sizes, t.int(1, #sizes))
  end, { indexed = operation.indexed })

  if name:find('dim') then
    case(name .. ' every dimension', function(t)
      local function make(domain, sizes)
        return domain(t, sizes)
      end
      local sizes, results = shape(t, 3), {}
      for dim = 1, 3 do
        results[dim] = { torch[name:match('^%w+')](arguments(operation, t, make, sizes, dim)) }
      end
      return results
    end)
  end
end

-- Sizes that need more than one work-group.
for _, method in ipairs({ 'sum', 'mean', 'min', 'max', 'var', 'std', 'norm' }) do
  case(method .. ' large', function(t)
    return torch[method](D.skewed(t, { t.int(100000, 150000) }))
  end)
end

for _, method in ipairs({ 'sum', 'mean', 'min', 'max', 'var', 'cumsum' }) do
  case(method .. '(dim) long and short slices', function(t)
    local wide = t.distinct(t.int(3, 7), t.int(1030, 2500)):add(0.5)
    local tall, results = wide:t():contiguous(), {}
    for dim = 1, 2 do
      results[dim] = { { torch[method](wide, dim) }, { torch[method](tall, dim) } }
    end
    return results
  end)
end

case('dot large', function(t)
  local length = t.int(20000, 30000)
  return t.positive(length):dot(D.skewed(t, { length }))
end)

case('dot of different shapes', function(t)
  local m, n = unpack(shape(t, 2))
  return t.positive(m, n):dot(t.positive(n, m)), t.positive(m * n):dot(t.positive(n, m):t())
end)

case('vector along its dimension', function(t)
  local x = t.distinct(t.int(13, 70)):add(0.5)
  return x:sum(1), x:mean(1), x:std(1), { x:max(1) }, x:norm(2, 1), x:cumsum(1)
end)

case('dimension of size one', function(t)
  local m, n = unpack(shape(t, 2))
  local x = t.rand(m, 1, n)
  return x:sum(2), x:prod(2), { x:min(2) }, x:var(2, true), x:cumsum(2)
end)

case('single element', function(t)
  local x = t.rand(1)
  return x:sum(), x:prod(), x:mean(), x:min(), x:max(), x:norm()
end)

case('expanded input', function(t)
  local m, n = unpack(shape(t, 2))
  local x = t.positive(1, n):expand(m, n)
  return x:sum(), x:sum(1), x:sum(2), x:mean(1), x:max(), x:norm(), x:cumsum(1)
end)

case('extremes of one sign', function(t)
  local x = t.positive(unpack(shape(t, 2)))
  return x:min(), (-x):max(), (x:min(1)), ((-x):max(2))
end)

case('sum with infinity and NaN', function(t)
  local x = t.rand(3, t.int(5, 40))
  x[{ 1, 2 }], x[{ 2, 3 }], x[{ 2, 5 }] = math.huge, math.huge, -math.huge
  return x:sum(2), x:sum(), x:max(), x:min()
end)

case('centre and scale columns', function(t)
  local x = t.distinct(t.int(9, 20), t.int(3, 8))
  return x:csub(x:mean(1):expandAs(x)):cdiv(x:std(1):expandAs(x))
end)

case('all and any', function(t)
  local x = t.positive(unpack(shape(t, 2)))
  local before = { x:gt(0):all(), x:lt(0):any(), x:lt(0):all(), x:gt(0):any() }
  x[{ x:size(1), t.int(1, x:size(2)) }] = -1
  return before, x:gt(0):all(), x:lt(0):any(), torch.all(x:gt(0):t()), torch.any(x:lt(0):t())
end)

case('equal', function(t)
  local m, n = unpack(shape(t, 2))
  local x = t.transposed(m, n)
  local same, changed = x:clone(), x:clone()
  changed[{ t.int(1, m), t.int(1, n) }] = 5
  return x:equal(same), torch.equal(same, x), x:equal(changed), same:equal(same:view(n, m))
end)
