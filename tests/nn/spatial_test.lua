local test, check = ...

require('clnn')

local gradients = assert(loadfile(check.root .. '/tests/nn/support/gradients.lua'))(check)

local function passes(module, input, gradOutput)
  module:zeroGradParameters()
  local results = { module:forward(input), module:backward(input, gradOutput, 0.5) }
  for _, gradient in ipairs(select(2, module:parameters()) or {}) do
    results[#results + 1] = gradient
  end
  return results
end

local function expectSameOnDevice(module, ...)
  local input = torch.randn(...)
  local gradOutput = module:forward(input):clone():normal()
  local results = passes(module:clone():cl(), input:cl(), gradOutput:cl())
  for i, expected in ipairs(passes(module, input, gradOutput)) do
    local worst = (results[i]:double() - expected):abs():max() / torch.abs(expected):max()
    assert(worst < 2e-5, ('result %d of %s is off by %g'):format(i, module, worst))
  end
end

local function expectOutput(module, input, expected)
  input = torch.Tensor(input)
  check.close(module:forward(input), expected)
  check.close(module:cl():forward(input:cl()), expected)
end

local SQUARE = { { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } } }

test('a convolution correlates, with zeros for padding', function()
  local module = nn.SpatialConvolution(1, 1, 2, 2, 2, 2, 1, 1)
  module.weight:copy(torch.Tensor({ 1, 10, 100, 1000 }))
  module.bias:fill(0.5)
  expectOutput(module, SQUARE, { { { 1000.5, 3200.5 }, { 7040.5, 9865.5 } } })
end)

test('groups are separate convolutions', function()
  local grouped, input = nn.SpatialConvolution(4, 6, 3, 3, 1, 1, 0, 0, 2), torch.randn(4, 5, 5)
  local half = nn.SpatialConvolution(2, 3, 3, 3)
  half.weight, half.bias = grouped.weight:narrow(1, 4, 3), grouped.bias:narrow(1, 4, 3)
  check.close(grouped:forward(input):narrow(1, 4, 3), half:forward(input:narrow(1, 3, 2)))
end)

test('a full convolution takes its size from a second input', function()
  local module = nn.SpatialFullConvolution(1, 2, 3, 3, 2, 2, 1, 1)
  local input = { torch.randn(1, 3, 3), torch.randn(6, 5) }
  check.equal(module:forward(input):size():totable(), { 2, 6, 5 })
  gradients.checkModule(module, input)
end)

test('poolings give the known values', function()
  expectOutput(nn.SpatialMaxPooling(2, 2):ceil(), SQUARE, { { { 5, 6 }, { 8, 9 } } })
  expectOutput(nn.SpatialMaxPooling(2, 1), { { { 0 / 0, 3, 1, 0 / 0 } } }, { { { 3, 1 } } })
  local average = nn.SpatialAveragePooling(3, 1, 2, 2, 1, 0)
  expectOutput(average:clone(), SQUARE, { { { 1, 5 / 3 }, { 5, 17 / 3 } } })
  expectOutput(average:setCountExcludePad(), SQUARE, { { { 1.5, 2.5 }, { 7.5, 8.5 } } })
end)

test('paddings and upsamplings give the known values', function()
  local row = { { { 1, 2, 4 } } }
  expectOutput(nn.SpatialReflectionPadding(2, 1, 0, 0), row, { { { 4, 2, 1, 2, 4, 2 } } })
  expectOutput(nn.SpatialReplicationPadding(-1, 2, 0, 0), row, { { { 2, 4, 4, 4 } } })
  local bilinear = nn.SpatialUpSamplingBilinear({ oheight = 1, owidth = 5 })
  expectOutput(bilinear, row, { { { 1, 1.5, 2, 3, 4 } } })
  expectOutput(nn.PixelShuffle(2), torch.range(1, 4):view(4, 1, 1), { { { 1, 2 }, { 3, 4 } } })
end)

test('fractional pooling keeps fixed windows, on the host and the device', function()
  for module, sizes in pairs({
    [nn.SpatialFractionalMaxPooling(2, 3, 0.6, 0.5)] = { 2, 2, 9, 8 },
    [nn.VolumetricFractionalMaxPooling(2, 2, 2, 2, 3, 1)] = { 2, 4, 6, 5 },
  }) do
    gradients.checkModule(module:fixPoolingRegions(), torch.randn(unpack(sizes)))
    expectSameOnDevice(module, unpack(sizes))
  end
end)

test('batch normalisation is accurate far from zero, and keeps running statistics', function()
  local module = nn.BatchNormalization(1, 0, 0.5, false)
  expectOutput(module, { { 9999 }, { 10001 } }, { { -1 }, { 1 } })
  check.close({ module.running_mean, module.running_var }, { { 7500 }, { 1.75 } })
  expectSameOnDevice(nn.SpatialBatchNormalization(2), 2, 2, 100, 101)
end)

test('a batch of one picture is normalised by its own statistics', function()
  for _, method in ipairs({ 'double', 'cl' }) do
    for name, sizes in pairs({ Spatial = { 1, 1, 2, 2 }, Volumetric = { 1, 1, 4, 1, 1 } }) do
      local module = nn[name .. 'BatchNormalization'](1, 0, 0.5, false)
      local picture = torch.Tensor({ 10, 10, 30, 30 }):view(unpack(sizes))
      module, picture = module[method](module), picture[method](picture)
      check.close(module:forward(picture):view(4), { -1, -1, 1, 1 })
      check.close(module.running_mean, { 10 })
      check.close(module:backward(picture, picture:clone():fill(1)):view(4), { 0, 0, 0, 0 })
    end
  end
end)

test('a plane of one value takes the running statistics, and leaves them alone', function()
  local module = nn.SpatialBatchNormalization(1, 0, 0.5, false)
  expectOutput(module, { { { { 3 } } } }, { { { { 3 } } } })
  check.equal({ module.running_mean, module.running_var }, { { 0 }, { 1 } })
end)

test("adaptive pooling rounds the edges of its windows as Torch7's does", function()
  local row, expected = torch.range(1, 13):view(1, 1, 13), torch.range(1, 13):view(1, 1, 13)
  expectOutput(nn.SpatialAdaptiveAveragePooling(13, 1), row, expected)
  expected[1][1][7] = 8
  expectOutput(nn.SpatialAdaptiveMaxPooling(13, 1), row, expected)
  expectOutput(nn.SpatialAdaptiveMaxPooling(1, 13), row:view(1, 13, 1), expected:view(1, 13, 1))
end)

test('convolutions of several blocks and of long sums are the same on the device', function()
  expectSameOnDevice(nn.SpatialConvolution(70, 67, 2, 2, 2, 1, 1, 1), 2, 70, 11, 23)
  expectSameOnDevice(nn.SpatialConvolution(2, 5, 3, 3), 3, 2, 40, 41)
end)

test('Winograd gives the same answers, and can be turned off', function()
  for _, pad in ipairs({ 0, 1, 3 }) do
    expectSameOnDevice(nn.SpatialConvolution(17, 19, 3, 3, 1, 1, pad, 1), 3, 17, 14, 15)
  end
  local module, input = nn.SpatialConvolution(16, 16, 3, 3):cl(), torch.zeros(16, 26, 26)
  input[1][1][1] = 0 / 0
  cltorch.setWinograd(false)
  local output = module:forward(input:cl()):float()
  cltorch.setWinograd(true)
  check.equal(output:ne(output):sum(), 16)
end)

test('layers that older versions of nn saved still run', function()
  local function reloaded(module, changes)
    for field, value in pairs(changes) do
      module[field] = value or nil
    end
    return torch.deserialize(torch.serialize(module))
  end
  local norm = nn.BatchNormalization(1, 1e-5, 0.1, false)
  norm:evaluate()
  norm = reloaded(norm, { running_var = false, running_std = torch.Tensor({ 0.5 }) })
  expectOutput(norm, { { 4 } }, { { 2 } })
  local unpadded = { padW = false, padH = false, ceil_mode = false, count_include_pad = false }
  expectOutput(reloaded(nn.SpatialMaxPooling(2, 2), unpadded), SQUARE, { { { 5 } } })
  expectOutput(reloaded(nn.SpatialAveragePooling(3, 3), unpadded), SQUARE, { { { 5 } } })
  local padded = reloaded(nn.SpatialConvolutionMM(1, 1, 3, 3), { padW = false, padding = 1 })
  check.equal(padded:forward(torch.Tensor(SQUARE)):size():totable(), { 1, 3, 3 })
end)

test("the kernels take THNN's arguments", function()
  local module, input = nn.SpatialConvolution(2, 3, 3, 2, 2, 1, 1, 0), torch.randn(2, 5, 6)
  local output, kernel = torch.Tensor(), input.THNN.SpatialConvolutionMM_updateOutput
  kernel(input, output, module.weight, module.bias, nil, nil, 3, 2, 2, 1, 1, 0)
  check.equal(output, module:forward(input))
end)

test('bad input is an error that names the cause', function()
  local function raises(pattern, module, ...)
    check.raises(pattern, module.forward, module, torch.zeros(...))
  end
  local convolution = nn.SpatialConvolution(2, 3, 3, 3)
  raises('expected 2 input planes, got 4', convolution, 4, 5, 5)
  raises('2x2x5 is too small', convolution, 2, 2, 5)
  raises('3D or 4D', convolution, 5, 5)
  raises('must be positive', nn.SpatialMaxPooling(2, 2, 0, 1), 1, 4, 4)
  raises('smaller than half', nn.SpatialMaxPooling(2, 2, 2, 2, 2, 0), 1, 4, 4)
  raises('less than the length', nn.SpatialReflectionPadding(4), 1, 4, 4)
  raises('expected 3 planes', nn.BatchNormalization(3), 4, 2)
  raises('torch.FloatTensor', convolution:clone():float(), 2, 5, 5)
  local input, wrong = torch.zeros(2, 5, 5), torch.zeros(3, 4, 4)
  check.raises('gradOutput of size 3x3x3', convolution.backward, convolution, input, wrong)
  check.raises('kH must be a number', nn.SpatialConvolution, 2, 3, 3)
  check.raises('divide into 2 groups', nn.SpatialConvolution, 3, 4, 1, 1, 1, 1, 0, 0, 2)
end)
