-- Each way in which the GPU family lays layers over planes, against doubles on the host.

local test, check = ...

require('clnn')

local counting = dofile(check.root .. '/tests/engine/support/counting.lua')

if counting.onCpu then check.skip('tests/nn has the routes of the CPU family') end

local function passes(module, input, gradOutput)
  module:zeroGradParameters()
  local results = { module:forward(input), module:backward(input, gradOutput, 0.5) }
  for _, field in ipairs({ 'indices', 'gradWeight', 'gradBias', 'running_mean', 'running_var' }) do
    results[#results + 1] = module[field]
  end
  return results
end

local function expectSameOnDevice(module, input)
  local gradOutput = module:clone():forward(input):clone():normal()
  local results = passes(module:clone():cl(), input:cl(), gradOutput:cl())
  for i, expected in ipairs(passes(module, input, gradOutput)) do
    expected = expected:double()
    local worst = (results[i]:double() - expected):abs():max() / torch.abs(expected):max()
    local sizes = table.concat(input:size():totable(), 'x')
    assert(worst < 2e-5, ('result %d of %s on %s is off by %g'):format(i, module, sizes, worst))
  end
end

test('batch normalisation of few planes, many small ones, and vectors', function()
  torch.manualSeed(1)
  -- stylua: ignore
  for _, sizes in ipairs({
    { 2, 2, 100, 102 }, { 3, 1, 77, 79 }, { 5, 70, 2, 2 }, { 40, 19, 3, 1 }, { 2, 3, 7, 7 },
    { 6, 44 }, { 9000, 4 }, { 5000, 3 },
  }) do
    local module = (#sizes == 2 and nn.BatchNormalization or nn.SpatialBatchNormalization)(sizes[2])
    module.bias:normal()
    local input = torch.randn(unpack(sizes)):add(3):float():double()
    expectSameOnDevice(module, input)
    module:evaluate()
    expectSameOnDevice(module, input)
  end
end)

test('batch normalisation keeps its digits far from zero, and a constant plane is exact', function()
  local input = torch.randn(4, 2, 64, 64):add(1000):float():double()
  input:select(2, 2):fill(0.3)
  local module = nn.SpatialBatchNormalization(2, 1e-5, 1, false)
  local copy = module:clone():cl()
  check.equal(copy:forward(input:cl()):select(2, 2):ne(0):sum(), 0)
  module:forward(input)
  check.close(copy.running_var, module.running_var)
end)

local MAX, MEAN = nn.SpatialMaxPooling, nn.SpatialAveragePooling

-- stylua: ignore
local POOLINGS = {
  { MAX(2, 2, 2, 2), { 2, 3, 6, 12 } },
  { MAX(3, 3, 2, 2, 1, 1):ceil(), { 3, 9, 16 } },
  { MAX(2, 2, 3, 3), { 70, 7, 5 } },
  { MAX(40, 8, 20, 8), { 2, 16, 80 } },
  { MEAN(3, 3, 1, 1, 1, 1):setCountExcludePad(), { 2, 5, 8 } },
  { MEAN(7, 7, 5, 5), { 2, 3, 12, 17 } },
  { nn.SpatialAdaptiveMaxPooling(1, 2), { 1, 201, 203 } },
  { nn.SpatialAdaptiveAveragePooling(2, 1), { 1, 200, 208 } },
  { nn.TemporalMaxPooling(60), { 2, 60, 37 } },
  { nn.VolumetricMaxPooling(2, 2, 2), { 2, 4, 5, 8 } },
}

test('pooling of short windows, large ones and huge planes', function()
  torch.manualSeed(1)
  for _, row in ipairs(POOLINGS) do
    -- With so few values there are ties, of which the first must win.
    expectSameOnDevice(row[1], torch.rand(unpack(row[2])):mul(50):floor())
  end
end)

test("a convolution's loads make its padding", function()
  torch.manualSeed(1)
  -- stylua: ignore
  for _, row in ipairs({
    { nn.SpatialConvolution(3, 5, 3, 2, 2, 1, 4, 1), { 2, 3, 5, 9 } },
    { nn.SpatialConvolution(9, 2, 3, 3, 1, 1, 1, 2), { 2, 9, 4, 4 } },
    { nn.SpatialFullConvolution(3, 40, 4, 4, 2, 2, 1, 1), { 3, 9, 9 } },
    { nn.VolumetricDilatedConvolution(2, 3, 2, 2, 2, 1, 1, 1, 1, 2, 1, 2, 1, 2), { 2, 3, 4, 5 } },
  }) do
    local module, input = row[1], torch.randn(unpack(row[2]))
    expectSameOnDevice(module, input)
  end
  local module, input = nn.SpatialConvolution(2, 2, 3, 3, 1, 1, 1, 1):cl(), torch.ClTensor(2, 4, 4)
  input:fill(1):select(3, 4):fill(math.huge)
  local launches = counting.counted('launches', function()
    module:forward(input)
  end)
  -- The infinities lie beside the next row's padding in memory.
  check.equal({ launches, module.output:narrow(3, 1, 2):abs():lt(100):all() }, { 1, true })
end)
