-- Layers in half precision, on sizes that a half cannot count to.

local test, check = ...

require 'clnn'

local FAR = 4099

local function spike(...)
  local x = torch.FloatTensor(...):zero()
  x:view(-1)[FAR] = 1
  return x
end

test('the position of a maximum stays exact', function()
  for layer, input in pairs {
    [nn.Max(1)] = spike(5000),
    [nn.SpatialMaxPooling(80, 80)] = spike(1, 80, 80),
    [nn.SpatialFractionalMaxPooling(80, 80, 1, 1)] = spike(1, 80, 80),
  } do
    local half = input:clHalf()
    local output = layer:clHalf():forward(half)
    check.equal(layer:backward(half, output):float():equal(input), true)
  end
end)

test('a partition stays exact', function()
  local layer = nn.PartialLinear(1, 5000)
  layer:parameters()[1]:copy(spike(5000))
  layer:clHalf():setPartition(torch.LongTensor { FAR - 1, FAR })
  check.equal(layer:forward(torch.ClHalfTensor { { 1 } }):totable(), { { 0, 1 } })
end)

test('a mean over more than 65504 terms is finite', function()
  local input = torch.FloatTensor(1, 2, 300, 300):fill(-1):clHalf()
  check.equal(nn.MSECriterion():clHalf():forward(input, -input), 4)

  local criterion = nn.SpatialClassNLLCriterion():clHalf()
  local target = torch.LongTensor(1, 300, 300):fill(2):clLong()
  check.equal((criterion:forward(input, target)), 1)
  check.close(criterion:backward(input, target):float():sum(), -1, 0.01)
end)

test('long class numbers stay exact', function()
  local input, target = spike(1, 5000):clHalf(), torch.ClLongTensor { FAR }
  check.equal((nn.ClassNLLCriterion():clHalf():forward(input, target)), -1)
  check.equal(nn.MultiMarginCriterion():clHalf():forward(input, target), 0)
end)

test('DataParallelTable keeps the type of its module, and long ids', function()
  local lookup = nn.LookupTable(5000, 1)
  lookup.weight:copy(spike(5000))
  local model = nn.DataParallelTable(1):add(lookup, { 1 }):clHalf()
  local output = model:forward(torch.LongTensor { FAR - 1, FAR })
  check.equal({ output:type(), output:totable() }, { 'torch.ClHalfTensor', { { 0 }, { 1 } } })
end)
