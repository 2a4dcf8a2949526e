local test, check = ...

local compare = require('cltorch.selftest').compare
local primitives = require('cltorch.load_native').nn

test('cltorch.test() passes, and leaves the random stream alone', function()
  local output, status = check.script [[
    torch.manualSeed(3)
    local expected = torch.random()
    torch.manualSeed(3)
    assert(cltorch.test { quick = true } == true)
    assert(torch.random() == expected)
  ]]
  assert(status == 0, output)
  check.matches(output, '\n%d%d+ passed, 0 failed\n$')
end)

test('the self-test notices a wrong result', function()
  check.raises('element 2 is', compare, function(new)
    local x = new.dense(3)
    if x:type() == 'torch.ClTensor' then x[2] = x[2] + 0.01 end
    return x
  end)
end)

test('products of every small size', function()
  for m = 1, 14 do
    compare(function(new)
      local results = {}
      for _, n in ipairs { 1, 2, 7, 8, 9, 16, 17, 33, 64, 65 } do
        local k = (m * n) % 19 + 1
        local out, base = new.window(m, n)
        out:addmm(new.transposed(m, k), n % 2 == 0 and new.dense(k, n) or new.transposed(k, n))
        results[#results + 1] = base
      end
      return unpack(results)
    end, m)
  end
end)

test('products across blocks, and without a unit stride', function()
  compare(function(new)
    local out = new.dense(30, 20, 2)
    out:select(3, 1):mm(new.dense(30, 9, 3):select(3, 2), new.dense(9, 20, 2):select(3, 2))
    return out, torch.mm(new.dense(263, 530), new.transposed(530, 521))
  end)
end)

test('batches of products across blocks, with each factor either way round', function()
  for turns = 0, 3 do
    compare(function(new)
      local function factor(rows, columns, turned)
        return turned and new.dense(2, columns, rows):transpose(2, 3) or new.dense(2, rows, columns)
      end
      local m, n, k = 29 + turns, 401 - 65 * turns, 267
      return new
        .dense(2, m, n)
        :baddbmm(0.5, 2, factor(m, k, turns % 2 == 1), factor(k, n, turns > 1))
    end, turns)
  end
end)

test('a zero factor hides NaN, and a product may overwrite its factor', function()
  local x, nan = torch.ClTensor { { 1, 2 }, { 3, 4 } }, torch.ClTensor(2, 2):fill(0 / 0)
  check.equal(nan:clone():addmm(0, 1, x, x), { { 7, 10 }, { 15, 22 } })
  check.equal(nan[1]:clone():addmv(0, 1, x, x[1]), { 5, 11 })
  check.equal(x:clone():addmm(2, 0, nan, nan), { { 2, 4 }, { 6, 8 } })
  check.equal(x:mm(x, x), { { 7, 10 }, { 15, 22 } })
end)

test('long sums stay accurate, and counts stay exact', function()
  local count = 2 ^ 24 + 3
  check.equal(torch.ClTensor(1):fill(1):expand(count):sum(), count)
  local tenth = torch.ClTensor(1, 16):fill(0.1):expand(1e6, 16)
  check.close(tenth:sum(1)[1][7], 1e5, 2e-5)
  check.close(torch.ClTensor(5000):range(1e6, 1e6 + 4999):var(), 5000 * 5001 / 12)
end)

test('a range is as exact as on the host', function()
  check.equal(torch.ClTensor():range(0, 1000, 0.1), torch.FloatTensor():range(0, 1000, 0.1))
end)

test('softmax and its gradient, along each dimension', function()
  for _, logarithm in ipairs { false, true } do
    for dim = 1, 2 do
      compare(function(new)
        local x = new.window(6, 67):mul(90)
        local output, gradient = x.new(), x.new()
        primitives.softmax(output, x, dim, logarithm)
        primitives.softmaxGrad(gradient, new.transposed(6, 67), output, dim, logarithm)
        return output, gradient
      end)
    end
  end
  local output = torch.ClTensor()
  primitives.softmax(output, torch.ClTensor { 1000, 1000 + math.log(3), -math.huge }, 1, false)
  check.close(output, { 0.25, 0.75, 0 }, 1e-4)
end)

test('class likelihood, with weights and an ignored class', function()
  for _, typeName in ipairs { 'torch.DoubleTensor', 'torch.ClTensor' } do
    local input = torch.Tensor({ { -1, -2, -3 }, { -4, -5, -6 }, { -7, -8, -9 } }):type(typeName)
    local weights, targets = input.new { 1, 2, 3 }, input.new { 3, 2, 1 }
    local loss, total, gradient = input.new(), input.new(), input.new()
    primitives.classNll(loss, total, input, targets, weights, true, 2)
    primitives.classNllGrad(gradient, total, input, targets:long(), weights, true, 2)
    check.close({ loss, total }, { { 4 }, { 4 } })
    check.close(gradient, { { 0, 0, -0.75 }, { 0, 0, 0 }, { -0.25, 0, 0 } })
  end
end)

test('a bad index on the device touches nothing, and fails at the next read', function()
  local base = torch.ClTensor(3, 4):zero()
  for _, bad in ipairs { 0, 5, -1, 1e30, 0 / 0 } do
    base[2]:indexFill(1, torch.ClTensor { bad }, 7)
    check.raises('earlier indexFill on the device was given an index out of range', base.sum, base)
    check.equal(base:sum(), 0)
  end
  base:index(1, torch.ClTensor { 4 })
  check.raises('earlier index on the device', cltorch.synchronize)
  cltorch.synchronize()
end)

test('bernoulli runs on the device, keyed from the random stream', function()
  local function draw()
    torch.manualSeed(5)
    return torch.ClTensor(20000):bernoulli(0.3)
  end
  local x = draw()
  check.close(x:mean(), 0.3, 0.02)
  check.close(x:narrow(1, 1, 19999):dot(x:narrow(1, 2, 19999)) / 19999, 0.09, 0.015)
  check.equal({ x:equal(draw()), x:equal(x:clone():bernoulli(0.3)) }, { true, false })
end)

test('a deep product with a small result is split along its depth', function()
  compare(function(new)
    local out, base = new.window(7, 5)
    out:t():addmm(0.5, 2, new.dense(5, 3001), new.transposed(3001, 7))
    return base, torch.baddbmm(new.dense(1, 4, 4), new.dense(1, 4, 900), new.dense(1, 900, 4))
  end)
end)

test('large transposing copies', function()
  compare(function(new)
    local out, base = new.window(3, 141, 163)
    out:copy(new.window(3, 163, 141):transpose(2, 3))
    return base, new.dense(20, 70, 50):permute(3, 1, 2):contiguous()
  end)
end)
