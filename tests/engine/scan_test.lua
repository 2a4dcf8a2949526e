local test, check = ...

local onBoth, same = assert(loadfile(check.root .. '/tests/engine/support/places.lua'))(...)

local NAN, INF = 0 / 0, math.huge

-- Allows one unit in the last place of a float.
local function expectRounded(actual, exact)
  local worst = (actual:double() - exact):cdiv(exact):abs():max()
  assert(worst <= 2 ^ -23, 'the relative error is ' .. worst)
end

onBoth('small scans', function(Tensor)
  local x = Tensor { { 1, 2, 3 }, { 4, 5, 6 } }
  check.equal(x:cumsum(), { { 1, 2, 3 }, { 5, 7, 9 } })
  check.equal(torch.cumsum(x, 2), { { 1, 3, 6 }, { 4, 9, 15 } })
  check.equal(x:t():cumprod(1), { { 1, 4 }, { 2, 20 }, { 6, 120 } })
  check.raises('dimension 3 out of range', x.cumsum, x, 3)
  check.raises('empty', x.cumprod, Tensor())
end)

onBoth('long lines are as accurate as doubles', function(_, typeName)
  local shapes = { { 1, 100003, 1 }, { 2, 5000, 3 }, { 1, 3001, 9 }, { 3, 300, 37 }, { 90, 7, 1 } }
  for _, shape in ipairs(shapes) do
    local terms = torch.FloatTensor(unpack(shape)):uniform(0.1, 1)
    expectRounded(terms:type(typeName):cumsum(2), terms:double():cumsum(2))
    local factors = terms:uniform(0.999, 1.0011)
    expectRounded(factors:type(typeName):cumprod(2), factors:double():cumprod(2))
  end
end)

onBoth('a product may leave the range of floats and return', function(Tensor)
  local factors = Tensor { 2 ^ 100, 2 ^ 100, 2 ^ -120, 2 ^ -120, 2 ^ -120, 2 ^ 127 }
  check.equal(factors:cumprod(), { 2 ^ 100, INF, 2 ^ 80, 2 ^ -40, 0, 2 ^ -33 })
  local afterZero = Tensor(100000):fill(2)
  afterZero[1] = 0
  same(afterZero:cumprod(), torch.zeros(100000))
end)

onBoth('infinities and NaN spread forwards only', function(Tensor)
  check.equal(Tensor({ 1, INF, 1, -INF, 1 }):cumsum(), { 1, INF, INF, NAN, NAN })
  check.equal(Tensor({ -2, INF, 3, 0, 1 }):cumprod(), { -2, -INF, -INF, NAN, NAN })
  local x = Tensor(100000):fill(1)
  x[500], x[90000] = INF, NAN
  local sums = x:cumsum()
  check.equal({ sums[499], sums[89999], sums[100000] }, { 499, INF, NAN })
end)

onBoth('the result may overlap the input', function(Tensor)
  local x = Tensor { { 1, 2 }, { 3, 4 } }
  check.equal(x:cumsum(x, 2), { { 1, 3 }, { 3, 7 } })
  torch.cumsum(x:t(), x, 2)
  check.equal(x, { { 1, 3 }, { 4, 10 } })
end)

test('integers are exact, and wrap around', function()
  local sums = torch.LongTensor({ 2 ^ 60, 1, 1 }):cumsum()
  check.equal(sums:add(-2 ^ 60), { 0, 1, 2 })
  check.equal(torch.ByteTensor({ 200, 100, 1 }):cumsum(), { 200, 44, 45 })
  check.equal(torch.IntTensor({ -3, 4, 5 }):cumprod(), { -3, -12, -60 })
end)
