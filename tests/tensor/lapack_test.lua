local test, check = ...

local function close(actual, expected)
  check.close(actual, expected, 1e-10)
end

local function expectOrthonormal(q)
  close(q:t() * q, torch.eye(q:size(2)))
end

local function positiveDefinite(n)
  local a = torch.randn(n, n)
  return a * a:t() + torch.eye(n)
end

-- Square matrices on which plain QR iterations stall or divide by zero, and ordinary ones.
local function awkward(n)
  local eye, random = torch.eye(n), torch.randn(n, n)
  local cycle = eye:index(1, torch.range(0, n - 1):add(1):remainder(n):add(1):long())
  local column = torch.randn(n)
  return {
    random,
    random - random:t(),
    torch.zeros(n, n),
    torch.ones(n, n),
    torch.ger(column, column),
    eye,
    cycle,
    cycle:triu(1),
    cycle:triu(1):t() + eye,
    random * 1e-9 + eye,
    torch.qr(random) * torch.logspace(0, -30, n + 1):sub(1, n):diag() * torch.qr(random:t()),
  }
end

local function forAwkward(body)
  torch.manualSeed(1)
  for _, n in ipairs { 1, 2, 3, 4, 7, 12, 40 } do
    for _, a in ipairs(awkward(n)) do
      body(a)
    end
  end
end

test('gesv pivots, packs L and U, and gives column-major results', function()
  local x, lu = torch.gesv(torch.Tensor { 5, 6 }, torch.Tensor { { 1, 2 }, { 4, 4 } })
  close({ x, lu }, { { { -2 }, { 3.5 } }, { { 4, 4 }, { 0.25, 1 } } })
  check.equal(lu:stride():totable(), { 1, 2 })

  local a, b = positiveDefinite(5), torch.randn(5, 3)
  local expected = torch.inverse(a) * b
  close(a * expected, b)
  assert(rawequal(torch.gesv(b, a, b, a), b))
  close(b, expected)
  check.equal(b:stride():totable(), { 1, 5 })
end)

test('a result that is a strided view keeps to its own cells', function()
  local whole = torch.zeros(2, 4)
  torch.inverse(whole:narrow(2, 2, 2), torch.Tensor { { 1, 2 }, { 0, 1 } })
  check.equal(whole, { { 0, 1, -2, 0 }, { 0, 0, 1, 0 } })
end)

test('trtrs reads one triangle, with every option', function()
  local a, b = positiveDefinite(4):add(torch.rand(4, 4)), torch.randn(4, 2)
  for side, part in pairs { U = torch.triu, L = torch.tril } do
    local unit = part(a, side == 'U' and 1 or -1) + torch.eye(4)
    close(part(a) * torch.trtrs(b, a, side), b)
    close(part(a):t() * torch.trtrs(b, a, side, 'T'), b)
    close(unit * torch.trtrs(b, a, side, 'N', 'U'), b)
  end
end)

test('gels gives least squares and least norms', function()
  local a, b = torch.randn(7, 3), torch.randn(7, 2)
  local x, packed = torch.gels(b, a)
  close(x, torch.inverse(a:t() * a) * a:t() * b)
  close(packed, (torch.geqrf(a)))
  check.equal(x:stride():totable(), { 1, 7 })
  close(torch.gels(x, a:t()), a * torch.inverse(a:t() * a) * x)
end)

test('the Cholesky family works from either triangle', function()
  local a, b = positiveDefinite(5), torch.randn(5, 2)
  local upper = torch.potrf(a:triu() + torch.Tensor(5, 5):fill(0 / 0):tril(-1))
  close(upper:t() * upper, a)
  close(torch.potrf(a:tril(), 'L'), upper:t())
  for side, factor in pairs { U = upper, L = upper:t() } do
    close(a * torch.potrs(b, factor, side), b)
    close(torch.potri(factor, side), torch.inverse(a))
  end
  local lower, pivots = torch.pstrf(torch.Tensor(), torch.IntTensor(), a, 'L')
  close(lower * lower:t(), a:index(1, pivots:long()):index(2, pivots:long()))
  local factor, order = torch.pstrf(torch.diag(torch.Tensor { 4, 1, 9 }))
  check.equal(
    { factor:diag(), order, order:type() },
    { { 3, 2, 1 }, { 3, 1, 2 }, 'torch.IntTensor' }
  )
end)

test("QR has LAPACK's signs and packing", function()
  local packed, tau = torch.geqrf(torch.Tensor { { 3, 1 }, { 4, 2 } })
  close({ packed, tau }, { { { -5, -2.2 }, { 0.5, 0.4 } }, { 1.6, 0 } })
  for _, a in ipairs {
    torch.randn(20, 3),
    torch.randn(18, 40),
    torch.randn(37, 35),
    torch.zeros(3, 3),
  } do
    local q, r = torch.qr(a)
    expectOrthonormal(q)
    close({ q * r, r }, { a, r:triu() })
    packed, tau = torch.geqrf(a)
    close(torch.orgqr(packed, tau):narrow(2, 1, q:size(2)), q)
    local whole = torch.ormqr(packed, tau, torch.eye(a:size(1)))
    local c = torch.randn(2, a:size(1))
    close(whole:narrow(2, 1, q:size(2)), q)
    close(torch.ormqr(packed, tau, c:t(), 'L', 'T'), whole:t() * c:t())
    close(torch.ormqr(packed, tau, c, 'R'), c * whole)
    close(torch.ormqr(packed, tau, c, 'R', 'T'), c * whole:t())
  end
end)

test('symeig gives rising eigenvalues and their vectors', function()
  forAwkward(function(a)
    a = a + a:t()
    local e, v = torch.symeig(a:tril(), 'V', 'L')
    expectOrthonormal(v)
    close({ v * e:diag() * v:t(), torch.symeig(a), (e:sort()) }, { a, e, e })
  end)
end)

test('svd gives falling values, and thin or whole sides', function()
  forAwkward(function(square)
    for _, a in ipairs { square, square:cat(square, 1), square:cat(square * 0, 2) } do
      local u, s, v = torch.svd(a)
      close({ u * s:diag() * v:t(), (s:clone():abs():sort(1, true)) }, { a, s })
      local wholeU, _, wholeV = torch.svd(a, 'A')
      check.equal({ wholeU:size(2), wholeV:size(2) }, a:size():totable())
      close(wholeU:narrow(2, 1, s:size(1)), u)
      expectOrthonormal(wholeU)
      expectOrthonormal(wholeV)
    end
  end)
end)

test('eig packs conjugate pairs as LAPACK does', function()
  forAwkward(function(a)
    local e, v = torch.eig(a, 'V')
    local blocks, i = e:select(2, 1):diag(), 1
    while i <= a:size(1) do
      local width = e[i][2] == 0 and 1 or 2
      if width == 2 then
        assert(e[i][2] > 0 and v:select(2, i + 1):eq(0):any())
        blocks[i][i + 1], blocks[i + 1][i] = e[i][2], e[i + 1][2]
      end
      close(v:narrow(2, i, width):norm(), 1)
      i = i + width
    end
    close({ a * v, e:select(2, 1):sum(), (torch.eig(a)) }, { v * blocks, a:trace(), e })
  end)
end)

test('eig balances a badly scaled matrix', function()
  local a, scales = positiveDefinite(6), torch.logspace(0, 40, 6)
  local values = torch.eig(scales:diag() * a * torch.pow(scales, -1):diag())
  close((values:select(2, 1):sort()), (torch.symeig(a)))
end)

test('QR keeps a column for each dependent one', function()
  local q, r = torch.qr(torch.Tensor { { 0, 3, 6 }, { 0, 4, 8 }, { 0, 0, 0 } })
  close({ q, r }, { torch.eye(3), { { 0, 3, 6 }, { 0, 4, 8 }, { 0, 0, 0 } } })
end)

test('extreme scales neither overflow nor vanish', function()
  local a = torch.Tensor { { 2, 1 }, { 1, 2 } }
  for _, scale in ipairs { 1e-300, 1e300 } do
    close(torch.symeig(a * scale) / scale, { 1, 3 })
    close(select(2, torch.svd(a * scale)) / scale, { 3, 1 })
    close(torch.eig(a * scale):sum() / scale, 4)
    close(select(2, torch.qr(a * scale)) / scale, select(2, torch.qr(a)))
  end
end)

test('float and device tensors give results of their own type', function()
  local a = positiveDefinite(4)
  for _, typed in ipairs { a:float(), a:cl() } do
    local result = torch.inverse(typed)
    check.equal({ result:type(), result:stride(2) }, { typed:type(), 4 })
    check.close(result, torch.inverse(a), 1e-4)
    check.close(typed:symeig(), torch.symeig(a), 1e-4)
  end
end)

test('bad input is an error that leaves the results alone', function()
  local singular, b, result = torch.range(1, 9):view(3, 3), torch.ones(3, 1), torch.ones(2)
  check.raises('singular', torch.inverse, result, singular)
  check.raises('singular', torch.gesv, b, torch.zeros(3, 3))
  check.raises('element 1 is zero', torch.trtrs, b, singular - 1)
  check.raises('full rank', torch.gels, b, torch.ones(3, 2))
  check.raises('not positive definite', torch.potrf, result, singular)
  check.raises('rank deficient', torch.pstrf, torch.ones(3, 3))
  check.raises('overflows', torch.inverse, result, torch.eye(2) * 1e-320)
  check.raises('must be square', torch.eig, b)
  check.raises('size mismatch', torch.gesv, torch.ones(2), singular)
  check.raises('size mismatch', torch.orgqr, b, torch.ones(2))
  check.raises('floating%-point', torch.inverse, singular:long())
  check.raises("expected 'S' or 'A'", torch.svd, singular, 'N')
  for _, name in ipairs { 'inverse', 'potrf', 'potri', 'pstrf', 'symeig', 'eig', 'svd', 'qr' } do
    check.raises('NaN or infinity', torch[name], singular / 0)
  end
  check.equal(result, { 1, 1 })
end)
