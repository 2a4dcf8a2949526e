-- Builds `t`, the source of inputs handed to every case. All randomness comes from a
-- pure-Lua generator keyed by (seed, case name), so cases are independent of each other.

local MODULUS = 2147483647
local GRID = 2 ^ 23 -- values are multiples of 1/GRID, hence exact in float32

-- Returns a function that yields numbers in (0, 1).
local function generator(key)
  local state = 1
  for i = 1, #key do
    state = (state * 48271 + key:byte(i) * 7919) % MODULUS
  end
  state = math.max(state, 1)
  local function draw()
    state = state * 48271 % MODULUS
    return state / MODULUS
  end
  for _ = 1, 4 do
    draw()
  end
  return draw
end

local function product(sizes)
  local count = 1
  for _, size in ipairs(sizes) do
    count = count * size
  end
  return count
end

-- `device` is the method that converts to the type under test. `fit`, if given, changes each new
-- FloatTensor in place to values that the type holds.
return function(device, seed, name, fit)
  local draw = generator(seed .. ':' .. name)
  local t = {}

  -- A contiguous host FloatTensor whose i-th element is value(i).
  local function build(sizes, value)
    local tensor = torch.FloatTensor(unpack(sizes))
    local storage = tensor:storage()
    for i = 1, product(sizes) do
      storage[i] = value(i)
    end
    if fit then fit(tensor) end
    return tensor
  end

  -- Plain Lua values ----------------------------------------------------------------------

  -- A whole number in [lo, hi].
  function t.int(lo, hi)
    return lo + math.floor(draw() * (hi - lo + 1))
  end

  -- A number in [lo, hi], by default [-1, 1].
  function t.number(lo, hi)
    lo, hi = lo or -1, hi or 1
    return math.floor((lo + draw() * (hi - lo)) * GRID) / GRID
  end

  function t.pick(list)
    return list[t.int(1, #list)]
  end

  -- The numbers 1..n as an array in random order.
  function t.shuffled(n)
    local order = {}
    for i = 1, n do
      local j = t.int(1, i)
      order[i] = order[j]
      order[j] = i
    end
    return order
  end

  -- Host tensors --------------------------------------------------------------------------

  -- A FloatTensor with values in [-1, 1].
  function t.host(...)
    return build({ ... }, function()
      return t.number()
    end)
  end

  -- A LongTensor of n indices in [1, max]; repeats are possible.
  function t.indices(n, max)
    local list = {}
    for i = 1, n do
      list[i] = t.int(1, max)
    end
    return torch.LongTensor(list)
  end

  -- A LongTensor of n different indices in [1, max].
  function t.uniqueIndices(n, max)
    local order, list = t.shuffled(max), {}
    for i = 1, n do
      list[i] = order[i]
    end
    return torch.LongTensor(list)
  end

  -- Device tensors ------------------------------------------------------------------------

  -- Converts a host tensor or an nn module to the type under test. The result may or may
  -- not share memory with x, so a case must not write to one and then read the other.
  function t.dev(x)
    return x[device](x)
  end

  -- A tensor whose i-th element, in row-major order, is value(i).
  function t.generate(sizes, value)
    return t.dev(build(sizes, value))
  end

  -- Values in [-1, 1].
  function t.rand(...)
    return t.dev(t.host(...))
  end

  -- Values in [0.25, 2].
  function t.positive(...)
    return t.generate({ ... }, function()
      return t.number(0.25, 2)
    end)
  end

  -- Evenly spaced values in (-1, 1), shuffled: no ties and no near-ties.
  function t.distinct(...)
    local count = product({ ... })
    local order = t.shuffled(count)
    return t.generate({ ... }, function(i)
      return (2 * order[i] - 1.25) / count - 1
    end)
  end

  -- Zeros and ones.
  function t.bits(...)
    return t.generate({ ... }, function()
      return t.int(0, 1)
    end)
  end

  -- Overwrites a tensor with values in [-1, 1] and returns it.
  function t.fill(tensor)
    if tensor:dim() == 0 then return tensor end
    local sizes = {}
    for d = 1, tensor:dim() do
      sizes[d] = tensor:size(d)
    end
    tensor:copy(t.host(unpack(sizes)))
    return tensor
  end

  -- Strided device tensors: the requested sizes, with values in [-1, 1] --------------------

  -- The first and last dimensions are swapped in memory; a vector gets a stride of 3.
  function t.transposed(...)
    local sizes = { ... }
    local last = #sizes
    if last == 1 then return t.rand(sizes[1], 3):select(2, 2) end
    sizes[1], sizes[last] = sizes[last], sizes[1]
    return t.rand(unpack(sizes)):transpose(1, last)
  end

  -- A window inside a larger tensor, offset along every dimension.
  function t.narrowed(...)
    local sizes, padded = { ... }, {}
    for d, size in ipairs(sizes) do
      padded[d] = size + 3
    end
    local view = t.rand(unpack(padded))
    for d, size in ipairs(sizes) do
      view = view:narrow(d, t.int(2, 3), size)
    end
    return view
  end

  -- One dimension has stride 0. For reading only.
  function t.expanded(...)
    local sizes = { ... }
    sizes[t.int(1, #sizes)] = 1
    return t.rand(unpack(sizes)):expand(...)
  end

  -- Errors --------------------------------------------------------------------------------

  -- Returns 'error' if fn raises one. A tensor returned by fn is read back first, so a
  -- device may report a bad index as late as the next read.
  function t.raises(fn)
    local ok, result = pcall(fn)
    local isTensor = ok and pcall(function()
      assert(result:dim() > 0)
    end)
    if isTensor then ok = pcall(function()
      return result:float()
    end) end
    return ok and 'no error' or 'error'
  end

  return t
end
