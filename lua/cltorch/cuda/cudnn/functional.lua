-- cudnn.functional: passes that write into the caller's tensors. Each takes the library's handle
-- first, and ignores it.

local convolution = require('clnn.passes.convolution').SpatialConvolution
local kernels = require 'clnn.kernels'
local pooling = require 'clnn.passes.pooling'
local scratch = require 'cltorch.nn.scratch'
local shapes = require 'clnn.shapes'

local functional = {}

local function asBatch(tensor)
  return tensor:dim() == 3 and shapes.repeated(tensor, 1, 1) or tensor
end

-- With a factor of 0, what was there is not read.
local function decay(sums, factor)
  if factor == 0 then return sums:zero() end
  return (factor or 1) == 1 and sums or sums:mul(factor)
end

-- The result must have its size already.
local function deliver(output, result)
  if not asBatch(output):isSameSizeAs(asBatch(result)) then
    local message = 'cudnn.functional: expected an output of size %s, got %s'
    error(message:format(shapes.describe(result), shapes.describe(output)), 0)
  end
  output:copy(result)
end

function functional.bias2D_updateOutput(_, bias, output)
  output = asBatch(output)
  output:add(bias:view(1, -1, 1, 1):expandAs(output))
end

function functional.bias2D_accGradParameters(_, gradOutput, gradBias, scale, keep)
  decay(gradBias, keep):add(scale or 1, asBatch(gradOutput):sum(4):sum(3):sum(1):viewAs(gradBias))
end

local function windowed(like, kH, kW, dH, dW, padH, padW, ceil)
  return {
    kernelName = 'cudnn.functional',
    output = like.new(),
    kH = kH,
    kW = kW,
    dH = dH,
    dW = dW,
    padH = padH,
    padW = padW,
    ceil_mode = ceil,
  }
end

local function filtering(filters, dH, dW, padH, padW)
  local layer = windowed(filters, filters:size(3), filters:size(4), dH, dW, padH, padW)
  layer.weight, layer.gradWeight = filters, filters
  return layer
end

function functional.Convolution2D_updateOutput(_, input, weight, output, ...)
  deliver(output, convolution.updateOutput(filtering(weight, ...), input))
end

function functional.Convolution2D_updateGradInput(_, input, weight, _, gradOutput, gradInput, ...)
  local layer = filtering(weight, ...)
  layer.gradInput = gradInput
  convolution.updateGradInput(layer, input, gradOutput)
end

function functional.Convolution2D_accGradParameters(_, input, gradWeight, gradOutput, ...)
  local scale, keep = select(5, ...)
  convolution.accGradParameters(filtering(decay(gradWeight, keep), ...), input, gradOutput, scale)
end

local POOLINGS = {
  CUDNN_POOLING_MAX = pooling.SpatialMaxPooling,
  CUDNN_POOLING_AVERAGE = pooling.SpatialAveragePooling,
  CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING = pooling.SpatialAveragePooling,
  CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING = pooling.SpatialAveragePooling,
}

-- Returns the layer after its forward pass, which finds where the maxima are, and its passes.
local function pooled(mode, input, ...)
  local passes = POOLINGS[mode] or error('cudnn.functional: unknown mode ' .. tostring(mode), 0)
  local layer = windowed(input, ...)
  layer.count_include_pad = not mode:find('EXCLUDE')
  scratch.indices(layer, 'indices', input)
  passes.updateOutput(layer, input)
  return layer, passes
end

function functional.Pooling_updateOutput(_, mode, input, output, ...)
  deliver(output, pooled(mode, input, ...).output)
end

function functional.Pooling_updateGradInput(_, mode, input, _, gradOutput, gradInput, ...)
  local layer, passes = pooled(mode, input, ...)
  layer.gradInput = gradInput
  passes.updateGradInput(layer, input, gradOutput)
end

for name, mode in pairs { Max = 'CUDNN_POOLING_MAX', Average = 'CUDNN_POOLING_AVERAGE' } do
  for _, pass in ipairs { 'updateOutput', 'updateGradInput' } do
    functional[name .. 'Pooling2D_' .. pass] = function(handle, ...)
      functional['Pooling_' .. pass](handle, mode, ...)
    end
  end
end

function functional.ReLU_updateOutput(_, input, output)
  kernels.Threshold_updateOutput(input, output, 0, 0, false)
end

function functional.ReLU_updateGradInput(_, input, _, gradOutput, gradInput)
  kernels.Threshold_updateGradInput(input, gradOutput, gradInput, 0, 0, false)
end

-- The first dimension counts the samples, and a softmax normalises each as a whole.
for _, name in ipairs { 'Tanh', 'Sigmoid', 'SoftMax', 'LogSoftMax' } do
  local function rows(tensor)
    return tensor:view(tensor:size(1), -1)
  end

  functional[name .. '_updateOutput'] = function(_, input, output)
    kernels[name .. '_updateOutput'](rows(input), rows(output:resizeAs(input)))
  end

  functional[name .. '_updateGradInput'] = function(_, input, output, gradOutput, gradInput)
    local pass = kernels[name .. '_updateGradInput']
    pass(rows(input), rows(gradOutput), rows(gradInput:resizeAs(input)), rows(output))
  end
end

return functional
