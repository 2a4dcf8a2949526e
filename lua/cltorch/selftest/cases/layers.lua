-- The layers that have kernels of their own, forwards and backwards, apart from convolutions.

local Sequence = require 'clnn.recurrent.sequence'
local cells = require 'clnn.cells'
local kernels = require 'clnn.kernels'
local passes = require 'cltorch.selftest.passes'

local function softmax(class, ...)
  local sizes = { ... }
  return function(new)
    local input, gradOutput = new.between(-4, 4, unpack(sizes)), new.dense(unpack(sizes))
    local output, gradInput = input.new(), input.new()
    kernels[class .. '_updateOutput'](input, output)
    kernels[class .. '_updateGradInput'](input, gradOutput, gradInput, output)
    return output, gradInput
  end
end

local function likelihood(batch, classes, isWeighted)
  return function(new)
    local input, target = new.dense(batch, classes), new.indices(classes, batch)
    local weights = isWeighted and new.positive(classes) or nil
    local loss, total, gradInput = input.new(1), input.new(1), input.new()
    kernels.ClassNLLCriterion_updateOutput(input, target, loss, true, weights, total)
    kernels.ClassNLLCriterion_updateGradInput(input, target, gradInput, true, weights, total)
    return loss, total, gradInput * batch
  end
end

local function batchNorm(train, ...)
  local sizes = { ... }
  return function(new)
    local layer, input = passes.batchNorm(new, sizes[2], train), new.between(-1, 3, unpack(sizes))
    local output = layer.forward(input)
    return output, layer.mean, layer.variance, layer.backward(input, new.dense(unpack(sizes)))
  end
end

local function recurrent(kind, length, batch, width)
  return function(new)
    local cell, inputs = cells[kind], 3
    local columns, bound = #cell.gates * width, 2 / math.sqrt(width)
    local function parameters()
      return {
        input = new.dense(inputs, columns),
        hidden = new.between(-bound, bound, width, columns),
        bias = new.dense(columns),
        hiddenBias = cell.apart and new.dense(columns),
      }
    end
    local weights, gradients = parameters(), parameters()
    local input, gradInput = new.dense(length * batch, inputs), new.dense(length * batch, inputs)
    local sequence =
      Sequence.new({ cell = cell, length = length, batch = batch, width = width }, input)
    for _, name in ipairs(cell.states) do
      sequence.first[name]:copy(new.dense(batch, width))
      sequence.grad[name]:copy(new.dense(batch, width))
    end
    sequence:forward(weights, input)
    sequence:backward(weights, new.dense(length, batch, width))
    sequence:gradInput(gradInput, 0, weights)
    sequence:accumulate(gradients, input, 0.1)
    return sequence.output, gradInput, gradients.input, gradients.hidden, gradients.bias
  end
end

local function fractional(new)
  local fields = { poolSizeW = 2, poolSizeH = 2, outW = 4, outH = 3 }
  local layer, input = passes.layer(new, 'SpatialFractionalMaxPooling', fields), new.dense(2, 7, 9)
  layer.randomSamples = new.between(0, 1, 1, 2, 2)
  local output = passes.forward(layer, input)
  return output, passes.backward(layer, input, passes.gradient(new, output))
end

local function squaredError(new)
  local input, target, loss = new.dense(40, 70), new.dense(40, 70), new.dense(1)
  kernels.MSECriterion_updateOutput(input, target, loss, true)
  return loss
end

local both = passes.both
local DOUBLE, HALF = { element = 'Double' }, { element = 'Half' }

-- stylua: ignore
return function(case, quick)
  quick('softmax', softmax('SoftMax', 3, 70))
  quick('log softmax', softmax('LogSoftMax', 3, 70))
  quick('spatial softmax', softmax('SoftMax', 2, 3, 3, 7))
  case('log softmax of many rows', softmax('LogSoftMax', 130, 70))
  case('softmax of many rows', softmax('SoftMax', 130, 70))
  case('log softmax of long rows', softmax('LogSoftMax', 5, 5001))
  case('log softmax of doubles', softmax('LogSoftMax', 3, 70), DOUBLE)
  case('softmax of halves', softmax('SoftMax', 3, 70), HALF)

  quick('class likelihood', likelihood(5, 7))
  quick('class likelihood of many rows', likelihood(130, 3))
  case('weighted class likelihood', likelihood(700, 33, true))
  case('class likelihood of doubles', likelihood(5, 7), DOUBLE)
  case('squared error', squaredError)

  quick('batch normalisation', batchNorm(true, 4, 3, 5, 5))
  quick('batch normalisation of vectors', batchNorm(true, 40, 19))
  case('batch normalisation of large planes', batchNorm(true, 8, 2, 112, 112))
  case('batch normalisation of many planes', batchNorm(true, 8, 512, 7, 7))
  case('batch normalisation of many vectors', batchNorm(true, 3000, 19))
  case('batch normalisation of aligned vectors', batchNorm(true, 600, 44))
  case('batch normalisation in evaluation', batchNorm(false, 4, 3, 5, 5))
  case('batch normalisation of doubles', batchNorm(true, 4, 3, 5, 5), DOUBLE)

  quick('LSTM', recurrent('LSTM', 4, 4, 5))
  case('a wide LSTM', recurrent('LSTM', 6, 4, 128))
  case('GRU', recurrent('GRU', 4, 4, 5))

  quick('max pooling', both('SpatialMaxPooling', { k = 3, d = 2, pad = 1 }, 2, 2, 7, 9))
  quick('average pooling', both('SpatialAveragePooling', { k = 2, d = 2 }, 2, 2, 6, 8))
  quick('fractional pooling', fractional)
  case('max pooling of aligned rows',
    both('SpatialMaxPooling', { k = 3, d = 2, pad = 1 }, 2, 3, 8, 24))
  case('huge windows', both('SpatialAdaptiveMaxPooling', { W = 1, H = 2 }, 1, 1, 201, 203))
  case('global max pooling', both('SpatialMaxPooling', { k = 7 }, 4, 30, 7, 7))
  case('global average pooling', both('SpatialAveragePooling', { k = 7 }, 4, 30, 7, 7))
  case('pooling of volumes', both('VolumetricMaxPooling', { k = 2, d = 2 }, 2, 3, 4, 6, 40))
  case('adaptive pooling', both('SpatialAdaptiveAveragePooling', { W = 5, H = 3 }, 2, 3, 11, 37))
  case('max pooling of doubles', both('SpatialMaxPooling', { k = 2, d = 2 }, 2, 2, 6, 8), DOUBLE)
  case('max pooling of halves', both('SpatialMaxPooling', { k = 2, d = 2 }, 2, 2, 6, 8), HALF)
  case('upsampling', both('SpatialUpSamplingBilinear', { owidth = 40, oheight = 9 }, 2, 3, 5, 17))
  case('reflection', both('SpatialReflectionPadding',
    { pad_l = 1, pad_r = 2, pad_t = 3, pad_b = 0 }, 2, 3, 5, 17))
end
