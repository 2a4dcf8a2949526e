-- Convolutions by each route, alone and with the layers that may join their launch.

local kernels = require 'clnn.kernels'
local passes = require 'cltorch.selftest.passes'

-- A square convolution that keeps the size of its planes, apart from the stride.
local function square(inputs, outputs, size, stride)
  local weight = { outputs, inputs, size, size }
  return { weight = weight, bias = outputs, k = size, d = stride, pad = math.floor(size / 2) }
end

local function spatial(fields, ...)
  return passes.both('SpatialConvolution', fields, ...)
end

local function rectify(x)
  kernels.Threshold_updateOutput(x, x.new(), 0, 0, true)
  return x
end

-- Convolution, normalisation, a shortcut and ReLU, as in ResNet.
local function residual(train, size, batch, planes, side)
  return function(new)
    local fields = square(planes, planes, size, 1)
    fields.bias = nil
    local input, stages = new.dense(batch, planes, side, side), {}
    for i = 1, 2 do
      local convolution = passes.layer(new, 'SpatialConvolution', fields)
      stages[i] = { convolution = convolution, norm = passes.batchNorm(new, planes, train) }
    end
    local x = input
    for i, stage in ipairs(stages) do
      stage.input, x = x, stage.norm.forward(passes.forward(stage.convolution, x))
      stage.output = rectify(i == 2 and x:add(input) or x)
    end
    if not train then return x end

    local gradient, results = passes.gradient(new, x), { x }
    for i = 2, 1, -1 do
      local stage = stages[i]
      kernels.Threshold_updateGradInput(stage.output, gradient, x.new(), 0, 0, true)
      gradient, results[#results + 1] = stage.norm.backward(stage.convolution.output, gradient)
      gradient, results[#results + 1] = passes.backward(stage.convolution, stage.input, gradient)
    end
    return gradient, unpack(results)
  end
end

-- A device may keep transformed filters, but only until the weights change.
local function changingWeights(new)
  local layer = passes.layer(new, 'SpatialConvolution', square(16, 16, 3, 1))
  local input, outputs = new.dense(2, 16, 16, 16), {}
  for i = 1, 5 do
    if i == 5 then layer.weight:mul(-2) end
    outputs[i] = rectify(passes.forward(layer, input)):clone()
  end
  return unpack(outputs)
end

local WINOGRAD = { winograd = true }

-- stylua: ignore
return function(case, quick, device)
  quick('padded', spatial(square(3, 5, 3, 1), 2, 3, 6, 7))
  quick('wide', spatial({ weight = { 2, 3, 2, 3 }, kW = 3, kH = 2, padW = 1 }, 1, 3, 3, 19))
  quick('strided',
    spatial({ weight = { 3, 2, 2, 3 }, bias = 3, kW = 3, kH = 2, d = 2 }, 2, 2, 7, 8))
  quick('Winograd',
    spatial({ weight = { 16, 16, 3, 3 }, bias = 16, k = 3 }, 2, 16, 17, 17), WINOGRAD)
  quick('a small residual block', residual(true, 3, 2, 4, 5))
  quick('a small residual block in evaluation', residual(false, 3, 2, 4, 5))
  quick('deep sums', spatial({ weight = { 2, 1100, 1, 1 } }, 1, 1100, 1, 2))
  -- A GPU pads a copy only when the places are too far apart to count in one word.
  quick('far strides', passes.both('VolumetricConvolution',
    { weight = { 2, 2, 2, 2, 2 }, k = 2, d = 600, pad = 1 }, 2, 2, 2, 3, 4))
  quick('of tensors', function(new)
    return torch.conv2(new.dense(2, 7, 9), new.dense(3, 2, 3, 2), 'F')
  end)

  -- The largest tiles serve only batches that give each compute unit several of them.
  local batch = math.min(device.maxComputeUnits, 128) + 1
  case('7x7 that fills the device', spatial(square(3, 64, 7, 2), batch, 3, 56, 56))
  case('3x3 that fills the device', spatial(square(32, 128, 3, 1), batch, 32, 28, 28))
  case('strided 3x3 that fills the device', spatial(square(32, 128, 3, 2), batch, 32, 56, 56))
  case('1x1 that fills the device', spatial(square(128, 128, 1, 1), batch, 128, 28, 28))
  case('strided 1x1', spatial(square(32, 64, 1, 2), 3, 32, 14, 14))
  case('5x5', spatial(square(16, 20, 5, 1), 3, 16, 18, 21))
  case('many planes of few pixels', spatial(square(256, 256, 3, 1), 2, 256, 7, 7))
  case('a residual block in evaluation', residual(false, 3, 2, 32, 16), WINOGRAD)
  case('weights that change', changingWeights, WINOGRAD)
  case('dilated',
    spatial({ weight = { 5, 4, 3, 3 }, k = 3, pad = 2, dilationW = 2, dilationH = 3 },
      2, 4, 11, 13))
  case('in groups', spatial({ weight = { 6, 2, 3, 3 }, bias = 6, k = 3, groups = 3 }, 2, 6, 9, 20))
  case('transposed', passes.both('SpatialFullConvolution',
    { weight = { 6, 4, 4, 4 }, bias = 4, k = 4, d = 2, pad = 1 }, 2, 6, 5, 9))
  case('temporal', passes.both('TemporalConvolution',
    { weight = { 7, 15 }, bias = 7, k = 3 }, 2, 21, 5))
  case('volumetric', passes.both('VolumetricConvolution',
    { weight = { 4, 3, 3, 3, 3 }, bias = 4, k = 3, pad = 1 }, 2, 3, 4, 5, 6))
  case('of doubles', spatial(square(3, 5, 3, 1), 2, 3, 6, 7), { element = 'Double' })
  case('of halves', spatial(square(3, 5, 3, 1), 2, 3, 6, 7), { element = 'Half' })
end
