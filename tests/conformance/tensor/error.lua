-- Calls that must raise an error.

local case, shared = ...
local shape = shared.operands.shape

local function longs(...)
  return torch.LongTensor({ ... })
end

-- Each is function(t, x, m, n, e), where x is an m x n matrix. With e = 0 the call is valid,
-- which shows that the method exists; with e = 1 it must fail.
local CALLS = {
  {
    'add: counts differ',
    function(t, x, m, n, e)
      return x:add(t.rand(m, n + e))
    end,
  },
  {
    'cmul: counts differ',
    function(t, x, m, n, e)
      return torch.cmul(x, t.rand(m + e, n))
    end,
  },
  {
    'addcmul: counts differ',
    function(t, x, m, n, e)
      return x:addcmul(x, t.rand(m, n + e))
    end,
  },
  {
    'lt: counts differ',
    function(t, x, m, n, e)
      return x:lt(t.rand(m, n + e))
    end,
  },
  {
    'copy: counts differ',
    function(t, x, m, n, e)
      return x:copy(t.rand(m * n + e))
    end,
  },
  {
    'copy: host count differs',
    function(t, x, m, n, e)
      return x:copy(t.host(m * n - e))
    end,
  },
  {
    'dot: counts differ',
    function(t, x, m, n, e)
      return x:dot(t.rand(m * n + e))
    end,
  },
  {
    'dist: counts differ',
    function(t, x, m, n, e)
      return x:dist(t.rand(m, n + e))
    end,
  },
  {
    'map: counts differ',
    function(t, x, m, n, e)
      return x:map(t.rand(m, n + e), math.max)
    end,
  },
  {
    'operator: counts differ',
    function(t, x, m, n, e)
      return x + t.rand(m, n + e)
    end,
  },
  {
    'add: another tensor type',
    function(_, x, _, _, e)
      return x:add(e == 0 and x or x:int())
    end,
  },
  {
    'add: a table',
    function(_, x, _, _, e)
      return x:add(e == 0 and 1 or {})
    end,
  },
  {
    'mul: a tensor',
    function(_, x, _, _, e)
      return x:mul(e == 0 and 2 or x)
    end,
  },
  {
    'fill: no value',
    function(_, x, _, _, e)
      return x:fill(e == 0 and 1 or nil)
    end,
  },
  {
    'apply: a string result',
    function(_, x, _, _, e)
      return x:apply(function()
        return e == 0 and 1 or 'text'
      end)
    end,
  },
  {
    'apply: the callback fails',
    function(_, x, _, _, e)
      return x:apply(function()
        assert(e == 0)
      end)
    end,
  },

  {
    'sum: dimension too high',
    function(_, x, _, _, e)
      return x:sum(2 + e)
    end,
  },
  {
    'mean: dimension zero',
    function(_, x, _, _, e)
      return x:mean(1 - e)
    end,
  },
  {
    'max: dimension too high',
    function(_, x, _, _, e)
      return x:max(2 + e)
    end,
  },
  {
    'max: empty tensor',
    function(_, x, _, _, e)
      return (e == 0 and x or x.new()):max()
    end,
  },
  {
    'std: dimension too high',
    function(_, x, _, _, e)
      return x:std(2 + e)
    end,
  },
  {
    'cumsum: dimension too high',
    function(_, x, _, _, e)
      return x:cumsum(2 + e)
    end,
  },
  {
    'renorm: a vector',
    function(_, x, _, _, e)
      return (e == 0 and x or x[1]):renorm(2, 1, 1)
    end,
  },
  {
    'sort: dimension too high',
    function(_, x, _, _, e)
      return x:sort(2 + e)
    end,
  },
  {
    'topk: k too high',
    function(_, x, _, n, e)
      return x:topk(n + e, 2)
    end,
  },
  {
    'kthvalue: k too high',
    function(_, x, _, n, e)
      return x:kthvalue(n + e, 2)
    end,
  },

  {
    'mm: inner sizes differ',
    function(t, x, _, n, e)
      return torch.mm(x, t.rand(n + e, 2))
    end,
  },
  {
    'mm: a vector',
    function(_, x, _, _, e)
      return torch.mm(x, e == 0 and x:t() or x[1])
    end,
  },
  {
    'mv: sizes differ',
    function(t, x, _, n, e)
      return torch.mv(x, t.rand(n + e))
    end,
  },
  {
    'addmm: result size',
    function(t, x, m, n, e)
      return x:addmm(t.rand(m, 2), t.rand(2, n + e))
    end,
  },
  {
    'addmv: result size',
    function(t, x, m, n, e)
      return t.rand(m + e):addmv(x, t.rand(n))
    end,
  },
  {
    'addr: result size',
    function(t, x, m, n, e)
      return x:addr(t.rand(m), t.rand(n + e))
    end,
  },
  {
    'bmm: batches differ',
    function(t, _, m, n, e)
      return torch.bmm(t.rand(2, m, n), t.rand(2 + e, n, m))
    end,
  },
  {
    'baddbmm: inner sizes differ',
    function(t, _, m, n, e)
      return t.rand(2, m, m):baddbmm(t.rand(2, m, n), t.rand(2, n + e, m))
    end,
  },
  {
    'cross: no dimension of three',
    function(t, _, _, _, e)
      return torch.cross(t.rand(2, 3 + e), t.rand(2, 3 + e))
    end,
  },
  {
    'trace: a vector',
    function(_, x, _, _, e)
      return (e == 0 and x or x[1]):trace()
    end,
  },
  {
    'tril: a vector',
    function(_, x, _, _, e)
      return (e == 0 and x or x[1]):tril()
    end,
  },
  {
    'diag: three dimensions',
    function(_, x, m, n, e)
      return (e == 0 and x or x:view(m, n, 1)):diag()
    end,
  },
  {
    'cat: sizes differ',
    function(t, x, _, n, e)
      return torch.cat(x, t.rand(2, n + e), 1)
    end,
  },
  {
    'range: step of zero',
    function(_, x, m, _, e)
      return x:range(1, m, 1 - e)
    end,
  },

  {
    'size: dimension too high',
    function(_, x, _, _, e)
      return x:size(2 + e)
    end,
  },
  {
    'narrow: past the end',
    function(_, x, m, _, e)
      return x:narrow(1, 2, m - 1 + e)
    end,
  },
  {
    'narrow: start of zero',
    function(_, x, _, _, e)
      return x:narrow(2, 1 - e, 2)
    end,
  },
  {
    'select: past the end',
    function(_, x, _, n, e)
      return x:select(2, n + e)
    end,
  },
  {
    'sub: past the end',
    function(_, x, m, _, e)
      return x:sub(1, m + e)
    end,
  },
  {
    'transpose: dimension too high',
    function(_, x, _, _, e)
      return x:transpose(1, 2 + e)
    end,
  },
  {
    't: a vector',
    function(_, x, _, _, e)
      return (e == 0 and x or x[1]):t()
    end,
  },
  {
    'permute: repeated dimension',
    function(_, x, _, _, e)
      return x:permute(2, 1 + e)
    end,
  },
  {
    'unfold: window too long',
    function(_, x, m, _, e)
      return x:unfold(1, m + e, 1)
    end,
  },
  {
    'view: counts differ',
    function(_, x, m, n, e)
      return x:view(m * n + e)
    end,
  },
  {
    'view: not contiguous',
    function(_, x, _, _, e)
      return (e == 0 and x or x:t()):view(-1)
    end,
  },
  {
    'view: two inferred sizes',
    function(_, x, m, _, e)
      return x:view(e == 0 and m or -1, -1)
    end,
  },
  {
    'reshape: counts differ',
    function(_, x, m, n, e)
      return x:reshape(n + e, m)
    end,
  },
  {
    'expand: not a singleton',
    function(_, x, m, n, e)
      return x:expand(m, n + e)
    end,
  },
  {
    'repeatTensor: too few counts',
    function(_, x, _, _, e)
      return x:repeatTensor(unpack({ 2, 2 }, 1, 2 - e))
    end,
  },
  {
    'new: ragged table',
    function(_, x, _, _, e)
      return x.new({ { 1, 2 }, e == 0 and { 3, 4 } or { 3 } })
    end,
  },

  {
    'x[i]: past the end',
    function(_, x, m, _, e)
      return x[m + e]
    end,
  },
  {
    'x[i]: zero',
    function(_, x, _, _, e)
      return x[1][1 - e]
    end,
  },
  {
    'x[{i,j}]: past the end',
    function(_, x, m, n, e)
      return x[{ m, n + e }]
    end,
  },
  {
    'x[{...}]: too many indices',
    function(_, x, _, _, e)
      return x[e == 0 and { 1, 1 } or { 1, 1, 1 }]
    end,
  },
  {
    'x[range]: past the end',
    function(_, x, m, _, e)
      return x[{ { 2, m + e } }]
    end,
  },
  {
    'x[i][j] = value: past the end',
    function(_, x, m, n, e)
      x[m][n + e] = 1
    end,
  },
  {
    'x[i] = tensor: counts differ',
    function(t, x, _, n, e)
      x[1] = t.rand(n + e)
    end,
  },
  {
    'storage[i]: past the end',
    function(_, x, m, n, e)
      return x:storage()[m * n + e]
    end,
  },

  {
    'index: past the end',
    function(_, x, m, _, e)
      return x:index(1, longs(1, m + e))
    end,
  },
  {
    'index: zero',
    function(_, x, _, _, e)
      return x:index(2, longs(1 - e, 2))
    end,
  },
  {
    'indexFill: past the end',
    function(_, x, _, n, e)
      x:indexFill(2, longs(n + e), 0)
      return x
    end,
  },
  {
    'indexCopy: counts differ',
    function(t, x, _, n, e)
      x:indexCopy(1, longs(1, 2), t.rand(2 + e, n))
      return x
    end,
  },
  {
    'indexAdd: past the end',
    function(t, x, m, n, e)
      x:indexAdd(1, longs(m + e), t.rand(1, n))
      return x
    end,
  },
  {
    'gather: past the end',
    function(_, x, m, n, e)
      return x:gather(2, torch.LongTensor(m, 1):fill(n + e))
    end,
  },
  {
    'gather: sizes differ',
    function(_, x, m, _, e)
      return x:gather(2, torch.LongTensor(m + e, 1):fill(1))
    end,
  },
  {
    'scatter: past the end',
    function(_, x, m, n, e)
      return x:scatter(2, torch.LongTensor(m, 1):fill(n + e), 1)
    end,
  },
  {
    'maskedFill: counts differ',
    function(t, x, m, n, e)
      return x:maskedFill(t.rand(m, n + e):gt(0), 1)
    end,
  },
  {
    'maskedSelect: counts differ',
    function(t, x, m, n, e)
      return x:maskedSelect(t.rand(m + e, n):lt(2))
    end,
  },
  {
    'maskedCopy: source too short',
    function(t, x, m, n, e)
      return x:maskedCopy(x:lt(2), t.rand(m * n - e))
    end,
  },
  {
    'multinomial: too many samples',
    function(t, _, _, n, e)
      return torch.multinomial(t.positive(n), n + e)
    end,
  },
}

for _, entry in ipairs(CALLS) do
  local name, call = unpack(entry)
  case(name, function(t)
    local m, n = unpack(shape(t, 2))
    call(t, t.rand(m, n), m, n, 0)
    return t.raises(function()
      return call(t, t.rand(m, n), m, n, 1)
    end)
  end)
end

-- Bitwise methods exist on float tensors, but only integer tensors support them.
for _, method in ipairs({ 'cbitand', 'cbitor', 'cbitxor' }) do
  case(method .. ': not an integer type', function(t)
    local x = t.bits(t.int(2, 9))
    local fn = assert(x[method], 'missing method')
    return t.raises(function()
      return fn(x, x)
    end)
  end)
end

case('a failed call changes nothing', function(t)
  local x = t.rand(unpack(shape(t, 2))):mul(2)
  return t.raises(function()
    return x:add(t.rand(2))
  end), x:add(1)
end)
