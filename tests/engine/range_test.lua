-- Extreme values: no element depends on its neighbours, and a result that fits is right.

local test, check = ...
local native = require 'cltorch.load_native'

local LANES = 16
local EXTREMES = { 1e7, -3e38, 1e30, 200, -1e4, 1e-40, 0, math.huge, -math.huge, 0 / 0 }

local function hasDouble()
  return cltorch.getDeviceProperties().hasDouble
end

local function expectNear(actual, expected, what)
  local found = torch.isTensor(actual) and actual:double():view(-1):totable() or { actual }
  local wanted = torch.isTensor(expected) and expected:view(-1):totable() or { expected }
  check.equal(#found, #wanted)
  for i, value in ipairs(wanted) do
    local agrees = found[i] == value or math.abs(found[i] / value - 1) < 2e-4
    assert(agrees, ('%s: element %d is %g, not %g'):format(what, i, found[i], value))
  end
end

-- A row for each extreme in each lane.
local function withExtremes(plain)
  local values, isPlain = plain:clone(), torch.ByteTensor(plain:size()):fill(1)
  for row = 1, plain:size(1) do
    local lane = (row - 1) % LANES + 1
    values[row][lane], isPlain[row][lane] = EXTREMES[math.ceil(row / LANES)], 0
  end
  return values, isPlain
end

for typeName, hostName in pairs {
  ['torch.ClTensor'] = 'torch.FloatTensor',
  ['torch.ClDoubleTensor'] = 'torch.DoubleTensor',
} do
  test("every function gives the host's answer for each pair of extremes, " .. typeName, function()
    if typeName == 'torch.ClDoubleTensor' and not hasDouble() then check.skip('no doubles') end
    local list = torch.DoubleTensor { 1e300, 1e-310, 1e-5, 0.7, -1, -2.5, 3, unpack(EXTREMES) }
    local rows = list:view(-1, 1):expand(list:size(1), list:size(1))
    local pair = {
      rows:type(hostName):reshape(rows:nElement()),
      rows:t():type(hostName):reshape(rows:nElement()),
    }
    local tiny = hostName == 'torch.FloatTensor' and 1e-37 or 1e-307
    for _, operation in ipairs(native.operations()) do
      if operation.takesFloats and operation.arity <= 2 then
        local function run(a, b)
          return native.nn
            .map(operation.name, a.new(), unpack({ a, b }, 1, operation.arity))
            :totable()
        end
        local found = run(pair[1]:type(typeName), pair[2]:type(typeName))
        for i, wanted in ipairs(run(pair[1], pair[2])) do
          local agrees = found[i] == wanted
            or (found[i] ~= found[i] and wanted ~= wanted)
            or math.abs(found[i] - wanted) / (math.abs(wanted) + 1e4 * tiny) < 1e-4
          assert(
            agrees,
            ('%s(%g, %g) is %g, not %g'):format(
              operation.name,
              pair[1][i],
              pair[2][i],
              found[i],
              wanted
            )
          )
        end
      end
    end
  end)

  test('an extreme element leaves its neighbours alone in every function, ' .. typeName, function()
    if typeName == 'torch.ClDoubleTensor' and not hasDouble() then check.skip('no doubles') end
    torch.manualSeed(1)
    -- Small numbers suffer most beside large ones.
    local plain = torch.rand(#EXTREMES * LANES, LANES):pow(6):mul(0.9):add(1e-5)
    local spiked, isPlain = withExtremes(plain)
    for _, operation in ipairs(native.operations()) do
      local function run(position)
        local operands, out = {}, torch.Tensor():type(typeName)
        for i = 1, operation.arity do
          operands[i] = (i == position and spiked or plain):type(typeName)
        end
        return native.nn.map(operation.name, out, unpack(operands)):double()[isPlain]
      end
      for position = 1, operation.takesFloats and operation.arity or 0 do
        assert(run(position):equal(run(0)), operation.name .. ' depends on a neighbour')
      end
    end
  end)
end

test('sin, cos and tan are right for small and huge angles side by side', function()
  local angles =
    torch.FloatTensor { 1e-4, 1e7, -0.5, 3e38, 124.9, 125.1, 1e4, -1e20 }:repeatTensor(5)
  for _, name in ipairs { 'sin', 'cos', 'tan' } do
    -- Often enough to be fused.
    for _ = 1, 3 do
      expectNear(torch[name](angles:cl()):neg(), -torch[name](angles:double()), name)
    end
  end
end)

-- stylua: ignore
local REDUCTIONS = {
  mean = function(x, dim) return x:mean(dim) end,
  std = function(x, dim) return x:std(dim) end,
  ['2-norm'] = function(x, dim) return x:norm(2, dim) end,
  ['5-norm'] = function(x, dim) return x:norm(5, dim) end,
}

for name, reduce in pairs(REDUCTIONS) do
  test(name .. ' of huge and of tiny numbers', function()
    torch.manualSeed(1)
    for _, sizes in ipairs { { 3, 2 }, { 37, 70 }, { 2, 70000 }, { 70000, 2 } } do
      for _, scale in ipairs { name == 'mean' and 1e38 or 1e35, 1e20, 1e-24, 1e-33 } do
        local x = torch.FloatTensor(unpack(sizes)):uniform(1, 3):mul(scale)
        for _, place in ipairs { x, x:cl() } do
          for dim = 0, 2 do
            local along = dim > 0 and dim or nil
            local what = ('%s of %g along %d'):format(torch.type(place), scale, dim)
            -- Two close numbers have a deviation of few digits.
            if name ~= 'std' or sizes[dim] == nil or sizes[dim] > 3 then
              expectNear(reduce(place, along), reduce(x:double(), along), what)
            end
          end
        end
      end
    end
  end)
end

test('sums and products that leave the range on their way', function()
  local factors =
    torch.cat(torch.FloatTensor(300):fill(2 ^ 100), torch.FloatTensor(300):fill(2 ^ -100))
  factors[1] = 3 * 2 ^ 100
  local terms = torch.cat(torch.FloatTensor(64):fill(2 ^ 127), torch.FloatTensor(63):fill(-2 ^ 127))
  for name, case in pairs { prod = { factors, 3 }, sum = { terms, 2 ^ 127 } } do
    local x, expected = case[1]:cl(), case[2]
    local columns = x:view(-1, 1):repeatTensor(1, 20)
    expectNear(x[name](x), expected, name)
    expectNear(x[name](x, 1), expected, name .. ' of a row')
    expectNear(x[name](columns, 1), torch.Tensor(20):fill(expected):double(), name .. ' of columns')
  end
  local x = torch.ClTensor { 3e18, -4e18, 3e18, -4e18 }:repeatTensor(100)
  expectNear(x:var(1), x:double():var(1), 'var')
  expectNear(x:dist(-x), x:double():dist(-x:double()), 'dist')
end)

test('infinities and NaN still come through', function()
  local x = torch.ClTensor { { 1, math.huge, 2 }, { 1, 0 / 0, 2 }, { 3e38, 3e38, 3e38 } }
  for _, result in ipairs { x:sum(2), x:norm(2, 2), x:norm(3, 2), x:prod(2) } do
    check.equal(result, { { math.huge }, { 0 / 0 }, { math.huge } })
  end
end)

test('fractional powers are within two steps of a float, and special values are right', function()
  torch.manualSeed(1)
  for _, range in ipairs { { 0.1, 1, 3 }, { 1e-3, 1e3, 9 }, { 0.7, 1.42, 200 }, { 1, 1e30, 1 } } do
    local x = torch.FloatTensor(20000):uniform(range[1], range[2])
    local y = torch.FloatTensor(20000):uniform(-range[3], range[3])
    local ratios = torch.cpow(x:cl(), y:cl()):double():cdiv(torch.cpow(x:double(), y:double()))
    assert(ratios:add(-1):abs():max() < 2 * 2 ^ -23, range[2])
  end
  local bases = torch.ClTensor { 1, 0, math.huge, 8, -2, -2, 2 }
  local exponents = torch.ClTensor { 0.3, 0.5, 0.5, 3, 3, 0.5, 200.5 }
  check.equal(bases:cpow(exponents), { 1, 0, math.huge, 512, -8, 0 / 0, math.huge })
end)
