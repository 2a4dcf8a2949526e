-- Views, their geometry, and what does or does not share memory.

local case, shared = ...
local operands = shared.operands
local shape, sizesOf = operands.shape, operands.sizesOf

local function geometry(x)
  local strides = {}
  for d = 1, x:dim() do
    strides[d] = x:stride(d)
  end
  return { sizesOf(x), strides, x:storageOffset(), x:isContiguous() }
end

local function longs(...)
  return torch.LongStorage({ ... })
end

-- Each is function(x, a, b, c) on a contiguous a x b x c tensor of at least 4x4x4. The view
-- is read, then scaled unless its elements overlap; the change must reach x.
local VIEWS = {
  {
    'narrow',
    function(x, _, b)
      return x:narrow(2, 2, b - 2)
    end,
  },
  {
    'narrow first dimension',
    function(x)
      return x:narrow(1, 3, 2)
    end,
  },
  {
    'select',
    function(x, _, _, c)
      return x:select(3, c - 1)
    end,
  },
  {
    'select twice',
    function(x, a)
      return x:select(2, 2):select(1, a)
    end,
  },
  {
    'sub',
    function(x, a)
      return x:sub(2, a - 1)
    end,
  },
  {
    'sub with negative bounds',
    function(x)
      return x:sub(2, -1, -3, -2, 1, 3)
    end,
  },
  {
    'transpose',
    function(x)
      return x:transpose(1, 3)
    end,
  },
  {
    'transpose with itself',
    function(x)
      return x:transpose(2, 2)
    end,
  },
  {
    't',
    function(x)
      return x[2]:t()
    end,
  },
  {
    'permute',
    function(x)
      return x:permute(3, 1, 2)
    end,
  },
  {
    'permute function',
    function(x)
      return torch.permute(x, 2, 3, 1)
    end,
  },
  {
    'view',
    function(x, a, b, c)
      return x:view(a * b, c)
    end,
  },
  {
    'view with inferred size',
    function(x, _, b)
      return x:view(b, -1)
    end,
  },
  {
    'view with LongStorage',
    function(x, a, b, c)
      return x:view(longs(c, b, a))
    end,
  },
  {
    'view at an offset',
    function(x)
      return torch.view(x[3], -1)
    end,
  },
  {
    'view result',
    function(x, a)
      return x.new():view(x, a, -1)
    end,
  },
  {
    'viewAs',
    function(x, a, b, c)
      return x:viewAs(x.new(c, a * b))
    end,
  },
  {
    'squeeze',
    function(x)
      return x:narrow(2, 3, 1):squeeze()
    end,
  },
  {
    'squeeze(dim)',
    function(x)
      return torch.squeeze(x:sub(2, 2, 3, 3), 2)
    end,
  },
  {
    'squeeze(dim) of a longer dimension',
    function(x)
      return x:squeeze(2)
    end,
  },
  {
    'unfold',
    function(x)
      return x:unfold(2, 2, 2)
    end,
  },
  {
    'unfold with gaps',
    function(x)
      return x:view(-1):unfold(1, 3, 5)
    end,
  },
  {
    'unfold overlapping',
    function(x)
      return x:unfold(3, 3, 1):unfold(1, 2, 1)
    end,
    overlaps = true,
  },
  {
    'expand',
    function(x, a, _, c)
      return x:narrow(2, 2, 1):expand(a, 3, c)
    end,
    overlaps = true,
  },
  {
    'expand with LongStorage',
    function(x, a)
      return torch.expand(x:sub(1, a, 2, 2, 3, 3), longs(a, 2, 5))
    end,
    overlaps = true,
  },
  {
    'expandAs',
    function(x)
      return x:narrow(1, 2, 1):expandAs(x)
    end,
    overlaps = true,
  },
  {
    'expand result',
    function(x, _, b, c)
      return x.new():expand(x:narrow(1, 2, 1), 2, b, c)
    end,
    overlaps = true,
  },
  {
    'contiguous of a contiguous tensor',
    function(x)
      return x:narrow(1, 2, 2):contiguous()
    end,
  },
  {
    'set(tensor)',
    function(x)
      return x.new():set(x:select(2, 3))
    end,
  },
  {
    'set(storage)',
    function(x)
      return x.new():set(x:storage())
    end,
  },
  {
    'set(storage,offset,sizes)',
    function(x, a, b)
      return x.new():set(x:storage(), 4, longs(b, a))
    end,
  },
  {
    'set(storage,offset,sizes,strides)',
    function(x, a, b)
      return x.new():set(x:storage(), 2, longs(a, b), longs(2, 2 * a))
    end,
  },
  {
    'set(storage,offset,size,stride...)',
    function(x, a, b)
      return x.new():set(x:storage(), 3, a, 1, b, a + 1)
    end,
  },
  {
    'new(tensor)',
    function(x)
      return x.new(x:transpose(1, 2))
    end,
  },
  {
    'new(storage)',
    function(x)
      return x.new(x:storage())
    end,
  },
  {
    'new(storage,offset,sizes,strides)',
    function(x, a, b)
      return x.new(x:storage(), 5, longs(a, b), longs(3 * b, 2))
    end,
  },
  {
    'resize to fewer elements',
    function(x, a, b)
      return x.new(x):resize(b, a)
    end,
  },
  {
    'resize to the same sizes',
    function(x, a, b, c)
      return x:transpose(1, 3):resize(c, b, a)
    end,
  },
  {
    'resize of a strided view',
    function(x, a)
      return x:select(3, 2):resize(a, 2)
    end,
  },
  {
    'resizeAs',
    function(x)
      return x.new(x):resizeAs(x[1])
    end,
  },
}

-- The same, but the result owns its memory and x must not change.
local COPIES = {
  {
    'clone',
    function(x)
      return x:clone()
    end,
  },
  {
    'clone strided',
    function(x)
      return x:transpose(1, 3):narrow(2, 2, 3):clone()
    end,
  },
  {
    'clone expanded',
    function(x)
      return x:narrow(2, 2, 1):expandAs(x):clone()
    end,
  },
  {
    'contiguous',
    function(x)
      return x:permute(2, 3, 1):contiguous()
    end,
  },
  {
    'reshape',
    function(x, a, b, c)
      return x:reshape(c, a * b)
    end,
  },
  {
    'reshape strided',
    function(x, a, b, c)
      return torch.reshape(x:transpose(1, 2), longs(a * c, b))
    end,
  },
  {
    'reshape result',
    function(x, a, b, c)
      return torch.reshape(x.new(), x, b, c, a)
    end,
  },
  {
    'repeatTensor',
    function(x)
      return x:repeatTensor(2, 1, 3)
    end,
  },
  {
    'repeatTensor adding dimensions',
    function(x)
      return torch.repeatTensor(x[2][3], 3, 2, 2)
    end,
  },
  {
    'repeatTensor strided',
    function(x)
      return x[2]:t():repeatTensor(longs(2, 3))
    end,
  },
  {
    'repeatTensor result',
    function(x)
      return x.new():repeatTensor(x[1], 1, 2)
    end,
  },
}

for _, entries in ipairs({ VIEWS, COPIES }) do
  for _, entry in ipairs(entries) do
    case(entry[1], function(t)
      local order = t.shuffled(5)
      local a, b, c = order[1] + 3, order[2] + 3, order[3] + 3
      local x = t.rand(a, b, c)
      local view = entry[2](x, a, b, c)
      local before = view:clone()
      if entry.overlaps then
        x:mul(-2)
        return geometry(view), before, view
      end
      view:mul(-2)
      return geometry(view), before, x
    end)
  end
end

for _, method in ipairs({ 'split', 'chunk' }) do
  case(method, function(t)
    local x = t.rand(t.int(7, 14), t.int(7, 14))
    return x[method](x, 3), torch[method](x:t(), 4, 2), x[method](x[1], 20)
  end)
  case(method .. ' shares memory', function(t)
    local x, pieces = t.rand(t.int(3, 6), t.int(7, 14)), {}
    torch[method](pieces, x, 3, 2)
    for i, piece in ipairs(pieces) do
      piece:add(i)
    end
    return #pieces, x
  end)
end

case('squeeze to a number', function(t)
  return t.rand(1, 1, 1):squeeze(), t.rand(1):squeeze()
end)

case('size queries', function(t)
  local x = t.transposed(unpack(shape(t, 3)))
  return x:dim(),
    x:nDimension(),
    x:nElement(),
    x:elementSize(),
    x:size():totable(),
    x:stride():totable(),
    (#x):totable(),
    x:storage():size()
end)

case('size predicates', function(t)
  local m, n = unpack(shape(t, 2))
  local x = t.rand(m, n)
  return x:isSize(longs(m, n)),
    x:isSize(longs(n, m)),
    x:isSize(longs(m, n, 1)),
    x:isSameSizeAs(t.transposed(m, n)),
    x:isSameSizeAs(x:t()),
    x:isSameSizeAs(x:view(-1))
end)

case('isContiguous ignores dimensions of size one', function(t)
  local n = t.int(2, 9)
  return t.rand(n, 1):t():isContiguous(),
    t.rand(3, n):narrow(1, 2, 1):t():isContiguous(),
    t.rand(n, 3):narrow(2, 2, 1):isContiguous()
end)

case('isSetTo', function(t)
  local x = t.rand(unpack(shape(t, 2)))
  return x.new(x):isSetTo(x),
    x:clone():isSetTo(x),
    x:t():isSetTo(x),
    x[1]:isSetTo(x[2]),
    x.new():isSetTo(x.new())
end)

case('empty tensor', function(t)
  local x = t.rand(1).new()
  return x, x:dim(), x:nElement(), x:size():size(), x:clone(), x:fill(1), t.rand(3):set()
end)

case('resize keeps the elements while growing', function(t)
  local n = t.int(5, 40)
  local x = t.rand(n):mul(2)
  local alias = x:narrow(1, 2, 3)
  x:resize(50, n)
  alias:add(10)
  return geometry(x), x[1], x:storage():size()
end)

case('resize keeps the storage while shrinking', function(t)
  local m, n = unpack(shape(t, 2))
  local x = t.rand(m, n)
  return x:resize(2):storage():size(), x:resize(longs(n, m))
end)

case('set leaves earlier results alone', function(t)
  local sizes = shape(t, 2)
  local x, y = t.rand(unpack(sizes)), t.rand(unpack(sizes))
  local doubled, alias = x * 2, x.new(x)
  x:add(1):set(y):neg()
  return doubled, alias, y
end)

case('view outlives its parent', function(t)
  local row = t.rand(unpack(shape(t, 2))):mul(3)[2]
  collectgarbage()
  t.rand(200):zero()
  return row
end)

case('retain and free', function(t)
  local x = t.rand(t.int(2, 12))
  x:retain()
  x:free()
  return x
end)

case('storage elements', function(t)
  local x = t.rand(2, t.int(3, 6)):mul(2)
  local storage = x:storage()
  local second = storage[2]
  storage[3] = 9
  return second, storage:size(), #storage, x:add(1), storage[3]
end)

case('storage fill, copy and resize', function(t)
  local n = t.int(3, 12)
  local x, y, z = t.rand(n), t.rand(n), t.rand(n)
  y:storage():copy(x:storage())
  x:storage():fill(4)
  z:storage():copy(t.host(n):storage())
  y:storage():resize(n + 30)
  return x, y, z, y:storage():size()
end)

case('parameters flattened into one storage', function(t)
  local m, n = unpack(shape(t, 2))
  local weight, bias, flat = t.rand(m, n), t.rand(m), t.rand(m * n + m)
  flat:narrow(1, 1, m * n):copy(weight)
  flat:narrow(1, m * n + 1, m):copy(bias)
  weight:set(flat:storage(), 1, weight:size())
  bias:set(flat:storage(), m * n + 1, bias:size())
  flat:add(-0.5, t.rand(m * n + m))
  return weight, bias
end)
