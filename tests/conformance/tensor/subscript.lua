-- Reading and writing with x[i] and x[{...}].

local case, shared = ...
local operands = shared.operands
local layouts, D = operands.layouts, operands.domains

-- Each is function(x, i, j, k, t) on a tensor of at least 4x4x4; the indices are neither
-- first nor last.
local READS = {
  {
    'x[i]',
    function(x, i)
      return x[i]
    end,
  },
  {
    'x[i][j][k]',
    function(x, i, j, k)
      return x[i][j], x[i][j][k]
    end,
  },
  {
    'x[-1]',
    function(x)
      return x[-1], x[-2][-1][-3]
    end,
  },
  {
    'x[{i,j,k}]',
    function(x, i, j, k)
      return x[{ i, j, k }], x[{ -1, -2, -1 }]
    end,
  },
  {
    'x[{i,j}]',
    function(x, i, j)
      return x[{ i }], x[{ i, j }]
    end,
  },
  {
    'x[{{},j}]',
    function(x, _, j, k)
      return x[{ {}, j }], x[{ {}, {}, k }], x[{ {} }]
    end,
  },
  {
    'x[{{i}}]',
    function(x, i, j, k)
      return x[{ { i } }], x[{ { i }, { j }, { k } }], x[{ i, j, { k } }]
    end,
  },
  {
    'x[ranges]',
    function(x, i, j, k)
      return x[{ { 1, i }, { j, j + 1 }, { 2, k } }]
    end,
  },
  {
    'x[negative ranges]',
    function(x, i)
      return x[{ { i, -1 }, { -3, -2 }, { -1 } }]
    end,
  },
  {
    'x[mixed]',
    function(x, i, j, k)
      return x[{ i, {}, { k, k + 1 } }], x[{ { 1, i }, j, k }]
    end,
  },
  {
    'x[LongStorage]',
    function(x, i, j, k)
      return x[torch.LongStorage({ i, j, k })]
    end,
  },
}

local WRITES = {
  {
    'x[i] = value',
    function(x, i)
      x[i] = 2
    end,
  },
  {
    'x[i] = tensor',
    function(x, i, _, _, t)
      x[i] = t.transposed(x:size(2), x:size(3))
    end,
  },
  {
    'x[i] = x[1]',
    function(x, i)
      x[i] = x[1]
    end,
  },
  {
    'x[i][j][k] = value',
    function(x, i, j, k)
      x[i][j][k] = 2
    end,
  },
  {
    'x[{i,j,k}] = value',
    function(x, i, j, k)
      x[{ i, j, k }], x[{ -1, -1, -2 }] = 2, 3
    end,
  },
  {
    'x[{{},j}] = value',
    function(x, _, j)
      x[{ {}, j }] = 2
    end,
  },
  {
    'x[ranges] = value',
    function(x, i, j)
      x[{ { 1, i }, { j, -1 }, { -2, -1 } }] = 2
    end,
  },
  {
    'x[ranges] = tensor',
    function(x, i, j, k, t)
      x[{ { 1, i }, j, { 1, k } }] = t.rand(i, k)
    end,
  },
  {
    'x[ranges] = flat tensor',
    function(x, i, j, k, t)
      x[{ { 1, i }, j, { 1, k } }] = t.rand(i * k)
    end,
  },
  {
    'x[ranges] = host tensor',
    function(x, i, j, k, t)
      x[{ { 1, i }, { 1, j }, k }] = t.host(i, j)
    end,
  },
  {
    'x[LongStorage] = value',
    function(x, i, j, k)
      x[torch.LongStorage({ i, j, k })] = 2
    end,
  },
  {
    'x[ranges]:mul',
    function(x, i, j)
      x[{ { i, -1 }, j }]:mul(-3)
    end,
  },
  {
    'x[i][j][k] accumulated',
    function(x, i, j, k)
      for step = 1, 4 do
        x:mul(0.5)
        x[i][j][k] = x[i][j][k] + step
      end
    end,
  },
}

local function add(entries, report)
  for _, entry in ipairs(entries) do
    for _, layout in ipairs({ 'contiguous', 'transposed' }) do
      case(entry[1] .. ' ' .. layout, function(t)
        local a, b, c = t.int(4, 7), t.int(4, 7), t.int(4, 7)
        local x, base = layouts[layout](t, D.signed, { a, b, c })
        return report(base, entry[2](x, t.int(2, a - 1), t.int(2, b - 1), t.int(2, c - 1), t))
      end)
    end
  end
end

add(READS, function(_, ...)
  return ...
end)
add(WRITES, function(base)
  return base
end)

case('vector', function(t)
  local x = t.transposed(t.int(6, 12))
  x[2], x[{ 3 }], x[{ { 4, 5 } }] = 2, 3, 4
  return x, x[1], x[-1], x[{ 2 }], x[{ { 2 } }], x[{ { 2, -2 } }]
end)
