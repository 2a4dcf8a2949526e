-- The device's ways with short, narrow and indexed rows, against the host.

local test, check = ...

require('cltorch')

local NAN, INF = 0 / 0, math.huge

-- `body` takes a function that moves a tensor to the side under test.
local function expectAsOnHost(body)
  local expected = { body(torch.FloatTensor.clone) }
  for i, result in ipairs({ body(torch.FloatTensor.cl) }) do
    check.equal(result:double():totable(), expected[i]:double():totable())
  end
end

-- Small whole numbers, so that sums are exact and there are ties.
local function sample(...)
  return torch.FloatTensor(...):random(9):add(-5)
end

test('sums and extremes of rows of any length', function()
  torch.manualSeed(1)
  for _, length in ipairs({ 1, 5, 16, 19, 49, 300 }) do
    local x = sample(150, length)
    local odd = x:clone()
    odd[1], odd[2], odd[3][length] = -INF, INF, NAN
    odd[4]:narrow(1, math.ceil(length / 2), math.ceil(length / 2)):fill(NAN)
    expectAsOnHost(function(to)
      local largest, at = to(odd):max(2)
      return to(x):sum(2), largest, at, to(odd):min(2)
    end)
  end
end)

test('gathers and scatters along each dimension', function()
  torch.manualSeed(2)
  for _, sizes in ipairs({ { 3, 5, 37 }, { 2, 300, 3 }, { 1, 2, 1100 } }) do
    local x, y = sample(unpack(sizes)), sample(unpack(sizes))
    for dim, size in ipairs(sizes) do
      local grid = torch.LongTensor(unpack(sizes)):random(size)
      local list = torch.LongTensor(size):random(size)
      expectAsOnHost(function(to)
        local scattered, added = to(x):scatter(dim, grid, to(y)), to(x):indexAdd(dim, list, to(y))
        return to(x):gather(dim, grid), to(x):index(dim, list), scattered, added
      end)
    end
  end
end)

test('a bad index among a whole vector of them is reported', function()
  local grid = torch.ClTensor(2, 40):fill(1)
  grid:narrow(2, 21, 1):fill(41)
  check.raises('out of range', function()
    return torch.ClTensor(2, 40):zero():gather(2, grid):float()
  end)
end)

test('channels move between the first and the last dimension', function()
  torch.manualSeed(3)
  for _, sizes in ipairs({ { 22001, 3 }, { 3, 22001 }, { 6001, 11 } }) do
    local x = sample(unpack(sizes))
    assert(x:cl():t():contiguous():float():equal(x:t()))
  end
end)

test('a random mask is the same whatever its layout', function()
  local function mask(tensor)
    torch.manualSeed(4)
    return tensor:bernoulli(0.3):float()
  end
  local dense = mask(torch.ClTensor(37, 27))
  assert(dense:equal(mask(torch.ClTensor(27, 37):t())))
  assert(math.abs(dense:mean() - 0.3) < 0.05)
end)
