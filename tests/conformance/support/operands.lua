-- Shapes, value ranges and memory layouts for the operands of the tensor suite.

local operands = {}

-- Shapes ----------------------------------------------------------------------------------

local SIZE_RANGE = { { 13, 70 }, { 3, 14 }, { 2, 8 }, { 2, 6 }, { 2, 6 } }

-- Sizes that all differ, so that swapped dimensions show. The default rank is 1 to 4.
function operands.shape(t, rank)
  rank = rank or t.int(1, 4)
  local lo, hi = unpack(SIZE_RANGE[rank])
  local order, shape = t.shuffled(hi - lo + 1), {}
  for d = 1, rank do
    shape[d] = lo - 1 + order[d]
  end
  return shape
end

function operands.sizesOf(x)
  local sizes = {}
  for d = 1, x:dim() do
    sizes[d] = x:size(d)
  end
  return sizes
end

-- Domains: function(t, sizes) returning a contiguous tensor --------------------------------

local function domain(draw)
  return function(t, sizes)
    return t.generate(sizes, function()
      return draw(t)
    end)
  end
end

local function sign(t)
  return t.pick({ -1, 1 })
end

operands.domains = {
  signed = domain(function(t)
    return t.number()
  end),
  wide = domain(function(t)
    return t.number(-4, 4)
  end),
  positive = domain(function(t)
    return t.number(0.25, 2)
  end),
  nonzero = domain(function(t)
    return sign(t) * t.number(0.25, 2)
  end),
  -- Long sums of these do not cancel.
  skewed = domain(function(t)
    return t.number(-0.5, 1)
  end),
  -- Long products of these stay in range.
  nearOne = domain(function(t)
    return sign(t) * t.number(0.9, 1.11)
  end),
  -- Exact values with many ties, zeros and halves.
  quarters = domain(function(t)
    return t.int(-12, 12) / 4
  end),
  whole = domain(function(t)
    return t.int(-3, 3)
  end),
  shifts = domain(function(t)
    return t.int(0, 4)
  end),
  -- A dividend is never close to a multiple of a divisor.
  dividend = domain(function(t)
    return (2 * t.int(-32, 31) + 1) / 16
  end),
  divisor = domain(function(t)
    return sign(t) * t.int(1, 6) / 4
  end),
  distinct = function(t, sizes)
    return t.distinct(unpack(sizes))
  end,
}

-- Layouts: function(t, domain, sizes) returning a view and the tensor behind it ------------

local layouts = {}
operands.layouts = layouts

function layouts.contiguous(t, values, sizes)
  local x = values(t, sizes)
  return x, x
end

-- A window with a margin on every side.
function layouts.narrowed(t, values, sizes)
  local padded = {}
  for d, size in ipairs(sizes) do
    padded[d] = size + 3
  end
  local base = values(t, padded)
  local view = base
  for d, size in ipairs(sizes) do
    view = view:narrow(d, t.int(2, 3), size)
  end
  return view, base
end

-- A window with its first and last dimensions swapped; a vector is a column of a matrix.
function layouts.transposed(t, values, sizes)
  local last, swapped = #sizes, { unpack(sizes) }
  if last == 1 then
    local base = values(t, { sizes[1], 3 })
    return base:select(2, 2), base
  end
  swapped[1], swapped[last] = sizes[last], sizes[1]
  local view, base = layouts.narrowed(t, values, swapped)
  return view:transpose(1, last), base
end

-- One dimension has stride 0. For reading only.
function layouts.expanded(t, values, sizes)
  local reduced = { unpack(sizes) }
  reduced[t.int(1, #sizes)] = 1
  local base = values(t, reduced)
  return base:expand(unpack(sizes)), base
end

-- Indices ---------------------------------------------------------------------------------

-- A host LongTensor as the class in which the type under test returns indices.
function operands.deviceIndices(t, indices)
  return t.rand(1):type() == 'torch.ClTensor' and t.dev(indices) or indices
end

return operands
