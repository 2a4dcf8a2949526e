-- Random fills that the device draws itself.

local test, check = ...
local counting = dofile(check.root .. '/tests/engine/support/counting.lua')

local COUNT = 100001

local function onDevice(body)
  return function()
    cltorch.setDeviceRandom(true)
    local isOk, problem = pcall(body)
    cltorch.setDeviceRandom(false)
    assert(isOk, problem)
  end
end

-- Kolmogorov's distance between two samples.
local function distance(first, second)
  local values, order = torch.cat(first, second):sort()
  local gaps = order:le(COUNT):double():mul(2):add(-1):cumsum():abs()
  local ends = values:narrow(1, 1, 2 * COUNT - 1):ne(values:narrow(1, 2, 2 * COUNT - 1))
  return gaps:narrow(1, 1, 2 * COUNT - 1)[ends]:max() / COUNT
end

test('by default a device gets the numbers of the host', function()
  check.equal(cltorch.getDeviceRandom(), false)
  torch.manualSeed(1)
  local expected = torch.FloatTensor(100):normal()
  torch.manualSeed(1)
  assert(torch.ClTensor(100):normal():float():equal(expected))
end)

for name, parameters in pairs {
  uniform = { -3, 5 },
  normal = { 2, 3 },
  logNormal = { 0.5, 0.7 },
  exponential = { 2.5 },
  cauchy = { 1, 2 },
  geometric = { 0.8 },
} do
  test(
    name .. ' on the device has the distribution of the host, in one launch',
    onDevice(function()
      local x = torch.ClTensor(COUNT)
      torch.manualSeed(3)
      local expected = torch.FloatTensor(COUNT)
      expected[name](expected, unpack(parameters))
      local launches = counting.counted('launches', function()
        x[name](x, unpack(parameters))
      end)
      check.equal(launches, 1)
      local got = x:float()
      assert(torch.abs(got):max() < math.huge and got:eq(got):all(), 'a draw is not finite')
      -- Samples of one distribution are further apart once in a thousand times.
      assert(distance(got, expected) < 1.95 * math.sqrt(2 / COUNT))
    end)
  )
end

test(
  'device draws repeat for a seed, differ from fill to fill, and respect strides',
  onDevice(function()
    torch.manualSeed(4)
    local first, second = torch.ClTensor(50, 3):normal(), torch.ClTensor(50, 3):normal()
    assert(not first:eq(second):any())
    torch.manualSeed(4)
    local wide = torch.ClTensor(50, 5):zero()
    assert(wide:narrow(2, 2, 3):normal():equal(first))
    check.equal(wide:ne(0):sum(), 150)
  end)
)
