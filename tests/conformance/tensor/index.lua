-- Reading and writing through index tensors and masks.

local case, shared = ...
local operands = shared.operands
local shape, layouts, D = operands.shape, operands.layouts, operands.domains

local function with(sizes, dim, size)
  local changed = { unpack(sizes) }
  changed[dim] = size
  return changed
end

-- A LongTensor of three dimensions whose slices along `dim` are drawn by pick(n, max).
local function indexGrid(sizes, dim, max, pick)
  local grid = torch.LongTensor(unpack(sizes))
  local slices = grid:transpose(dim, 3)
  for i = 1, slices:size(1) do
    for j = 1, slices:size(2) do
      slices[i][j]:copy(pick(sizes[dim], max))
    end
  end
  return grid
end

-- Each is function(t, x, dim, s) on a tensor x of three dimensions. s.source(n) makes a
-- tensor with n slices along dim; s.list and s.grid make indices for n slices.
local INDEXED = {
  {
    'index',
    function(t, x, dim, s)
      local indices, result = s.list(t.indices, t.int(1, 11)), x.new()
      result:index(x, dim, indices)
      return x:index(dim, indices), result
    end,
  },
  {
    'indexCopy',
    function(t, x, dim, s)
      local n = t.int(1, x:size(dim))
      x:indexCopy(dim, s.list(t.uniqueIndices, n), s.source(n))
    end,
  },
  {
    'indexAdd',
    function(t, x, dim, s)
      local n = x:size(dim) + t.int(1, 5) -- more indices than slices, so some repeat
      x:indexAdd(dim, s.list(t.indices, n), s.source(n))
    end,
  },
  {
    'indexFill',
    function(t, x, dim, s)
      x:indexFill(dim, s.list(t.indices, 2), 7)
    end,
  },
  {
    'gather',
    function(t, x, dim, s)
      local indices = s.grid(t.indices, t.int(1, 9))
      local result = t.transposed(unpack(operands.sizesOf(indices)))
      result:gather(x, dim, indices)
      return x:gather(dim, indices), torch.gather(x, dim, indices), result
    end,
  },
  {
    'scatter',
    function(t, x, dim, s)
      local n = t.int(1, x:size(dim))
      x:scatter(dim, s.grid(t.uniqueIndices, n), s.source(n))
    end,
  },
  {
    'scatter(value)',
    function(t, x, dim, s)
      x:scatter(dim, s.grid(t.indices, 2), -3)
    end,
  },
}

-- {name, layout of x, layout of the source, whether the indices are moved to the device}
local SETTINGS = {
  { 'host indices', 'contiguous', 'contiguous', false },
  { 'device indices', 'contiguous', 'contiguous', true },
  { 'strided', 'transposed', 'narrowed', true },
}

local function runIndexed(t, operation, setting, dim)
  local _, layout, sourceLayout, onDevice = unpack(setting)
  local sizes = shape(t, 3)
  local x, base = layouts[layout](t, D.signed, sizes)
  local function place(indices)
    return onDevice and operands.deviceIndices(t, indices) or indices
  end
  local s = {}
  function s.source(n)
    return (layouts[sourceLayout](t, D.signed, with(sizes, dim, n)))
  end
  function s.list(pick, n)
    return place(pick(n, sizes[dim]))
  end
  function s.grid(pick, n)
    return place(indexGrid(with(sizes, dim, n), dim, sizes[dim], pick))
  end
  local results = { operation(t, x, dim, s) }
  return #results > 0 and results or base
end

for _, entry in ipairs(INDEXED) do
  for _, setting in ipairs(SETTINGS) do
    case(entry[1] .. ' ' .. setting[1], function(t)
      local results = {}
      for dim = 1, 3 do
        results[dim] = runIndexed(t, entry[2], setting, dim)
      end
      return results
    end)
  end
end

case('vector', function(t)
  local n = t.int(13, 70)
  local x = t.rand(n)
  x:indexCopy(1, t.uniqueIndices(5, n), t.rand(5))
  x:indexAdd(1, t.indices(2 * n, n), t.rand(2 * n))
  x:indexFill(1, t.indices(3, n), 2)
  return x, x:index(1, t.indices(9, n))
end)

case('embedding rows', function(t)
  local rows, width, count = t.int(50, 90), t.int(30, 70), t.int(1000, 2000)
  local weights, indices = t.rand(rows, width), t.indices(count, rows)
  local selected = weights:index(1, indices)
  weights:indexAdd(1, indices, t.rand(count, width))
  return selected, weights
end)

case('strided indices', function(t)
  local m, n = unpack(shape(t, 2))
  local indices = t.indices(2 * n, m):view(n, 2)
  return t.rand(m, n):index(1, indices:select(2, 2)), t.rand(m, n):gather(1, indices:t())
end)

case('indices changed after the call', function(t)
  local m, n = unpack(shape(t, 2))
  local indices = t.indices(6, m)
  local selected = t.rand(m, n):index(1, indices)
  indices:fill(1)
  return selected
end)

case('one-hot rows from max', function(t)
  local x = t.distinct(unpack(shape(t, 2)))
  local _, indices = x:max(2)
  return x:gather(2, indices), x:clone():zero():scatter(2, indices, 1)
end)

-- Masks -----------------------------------------------------------------------------------

-- Each is function(t, x, mask, count), where the mask has `count` ones.
local MASKED = {
  {
    'maskedFill',
    function(_, x, mask)
      x:maskedFill(mask, 4.5)
    end,
  },
  {
    'maskedCopy',
    function(t, x, mask, count)
      x:maskedCopy(mask, t.transposed(count))
    end,
  },
  {
    'maskedCopy longer source',
    function(t, x, mask, count)
      x:maskedCopy(mask, t.rand(count, 2))
    end,
  },
  {
    'maskedSelect',
    function(_, x, mask)
      local result = x.new()
      result:maskedSelect(x, mask)
      return x:maskedSelect(mask), result
    end,
  },
  {
    'x[mask]',
    function(_, x, mask)
      return x[mask]
    end,
  },
  {
    'x[mask] = value',
    function(_, x, mask)
      x[mask] = -2
    end,
  },
  {
    'x[mask] = tensor',
    function(t, x, mask, count)
      x[mask] = t.rand(count)
    end,
  },
}

-- {name, layout of x, function(t, sizes) returning a mask that is about half ones}
local MASKS = {
  {
    'device mask',
    'contiguous',
    function(t, sizes)
      return t.distinct(unpack(sizes)):gt(0)
    end,
  },
  {
    'host mask',
    'contiguous',
    function(t, sizes)
      return t.distinct(unpack(sizes)):float():gt(0)
    end,
  },
  {
    'strided',
    'narrowed',
    function(t, sizes)
      return t.distinct(sizes[3], sizes[2], sizes[1]):gt(0):transpose(1, 3)
    end,
  },
}

for _, entry in ipairs(MASKED) do
  for _, setting in ipairs(MASKS) do
    case(entry[1] .. ' ' .. setting[1], function(t)
      local sizes = shape(t, 3)
      local x, base = layouts[setting[2]](t, D.signed, sizes)
      local mask = setting[3](t, sizes)
      return { entry[2](t, x, mask, mask:sum()) }, base
    end)
  end
end

case('mask of zeros or ones', function(t)
  local x = t.rand(unpack(shape(t, 2)))
  return x:maskedSelect(x:gt(5)):nElement(), x:maskedSelect(x:lt(5)), x:maskedFill(x:gt(5), 0)
end)

case('mask of another shape', function(t)
  local m, n = unpack(shape(t, 2))
  return t.rand(m, n):maskedFill(t.rand(m * n):gt(0), 3)
end)

case('mask large', function(t)
  local x = t.rand(t.int(200, 300), t.int(200, 300))
  local mask = x:gt(0.3)
  local selected = x:maskedSelect(mask)
  return selected, x:maskedCopy(mask, -selected)
end)

case('nonzero', function(t)
  return t.bits(t.int(30, 70)):nonzero(), torch.nonzero(t.bits(unpack(shape(t, 3))))
end)

case('nonzero strided', function(t)
  return layouts.transposed(t, D.whole, shape(t, 2)):nonzero()
end)
