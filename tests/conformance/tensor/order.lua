-- Sorting and selection. The data has no ties, so every index is determined.

local case, shared = ...
local operands, forms = shared.operands, shared.forms
local shape, D = operands.shape, operands.domains

-- {name, function(dim, k) returning the arguments after the tensor}
local OPERATIONS = {
  { 'sort', function() end },
  {
    'sort(descending)',
    function()
      return true
    end,
  },
  {
    'sort(dim)',
    function(dim)
      return dim
    end,
  },
  {
    'sort(dim,descending)',
    function(dim)
      return dim, true
    end,
  },
  { 'topk', function() end },
  {
    'topk(smallest)',
    function(dim, k)
      return k, dim, false, true
    end,
  },
  {
    'topk(largest)',
    function(dim, k)
      return k, dim, true, true
    end,
  },
  { 'median', function() end },
  {
    'median(dim)',
    function(dim)
      return dim
    end,
  },
  {
    'kthvalue',
    function()
      return 2
    end,
  },
  {
    'kthvalue(dim)',
    function(dim, k)
      return k, dim
    end,
  },
}

-- Results are contiguous: Torch7's sort corrupts memory if its two results differ in stride.
for _, operation in ipairs(OPERATIONS) do
  local name, arguments = unpack(operation)
  forms(case, name, function(t, make)
    local sizes = shape(t, t.int(1, 3))
    local dim = t.int(1, #sizes)
    return make(D.distinct, sizes), arguments(dim, t.int(1, sizes[dim]))
  end, { indexed = true, resultLayout = 'contiguous' })
end

case('sort every dimension', function(t)
  local x = t.distinct(unpack(shape(t, 3)))
  return { x:sort(1) }, { x:sort(2) }, { x:sort(3) }
end)

case('sort long vector', function(t)
  return t.distinct(t.int(5000, 9000)):sort()
end)

case('sort long rows', function(t)
  return t.distinct(3, t.int(1030, 2100)):sort(2, true)
end)

case('sort single element', function(t)
  return t.rand(t.int(2, 9), 1):sort(2)
end)

case('sort infinities', function(t)
  local x = t.distinct(t.int(5, 11))
  x[2], x[4] = math.huge, -math.huge
  return { x:sort() }, { x:sort(1, true) }
end)

case('sort indices gather the sorted values', function(t)
  local x = t.distinct(unpack(shape(t, 2)))
  local _, indices = x:sort(2)
  return x:gather(2, indices), indices:long()
end)

-- Unsorted topk promises a set, not an order.
case('topk unsorted', function(t)
  local values, indices = t.distinct(t.int(2, 6), t.int(20, 90)):topk(t.int(2, 9), 2, true)
  return (values:sort(2)), (indices:float():sort(2))
end)

case('topk long rows', function(t)
  return t.distinct(2, t.int(3000, 5000)):topk(t.int(5, 40), 2, true, true)
end)

case('median of odd and even lengths', function(t)
  local half = t.int(2, 20)
  return { t.distinct(2 * half):median() }, { t.distinct(2 * half + 1):median() }
end)

-- Each row repeats one value. Any of its positions is a valid index, so the indices are
-- checked by what they point at.
local function rowsWithMode(t)
  local rows, columns = t.int(3, 9), t.int(10, 30)
  local x = t.distinct(rows, columns):float()
  for row = 1, rows do
    local places = t.shuffled(columns)
    x[row][places[2]], x[row][places[3]] = x[row][places[1]], x[row][places[1]]
  end
  return t.dev(x)
end

case('mode method', function(t)
  local x = rowsWithMode(t)
  local values, indices = x:mode()
  return values, x:gather(2, indices)
end)

case('mode function', function(t)
  local x = rowsWithMode(t):t()
  local values, indices = torch.mode(x, 1)
  return values, x:gather(1, indices)
end)

case('mode result', function(t)
  local x = rowsWithMode(t)
  local values, indices = x.new(), select(2, x:max(1))
  torch.mode(values, indices, x, 2)
  return values, x:gather(2, indices)
end)
