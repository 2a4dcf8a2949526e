-- Kernels of the transfer functions.

local native = require('cltorch.load_native').nn
local shapes = require('clnn.shapes')

local map = native.map

local kernels = {}

local function destination(result, source, inPlace)
  return inPlace and result:set(source) or result
end

for name, method in pairs({ Abs = 'abs', Sigmoid = 'sigmoid', Tanh = 'tanh' }) do
  kernels[name .. '_updateOutput'] = function(input, output)
    output[method](output, input)
  end
end

for name, row in pairs({ Sigmoid = 'sigmoidGrad', Tanh = 'tanhGrad', Sqrt = 'sqrtGrad' }) do
  kernels[name .. '_updateGradInput'] = function(_, gradOutput, gradInput, output)
    map(row, gradInput, gradOutput, output)
  end
end

for name, row in pairs({ Abs = 'absGrad', LogSigmoid = 'logSigmoidGrad' }) do
  kernels[name .. '_updateGradInput'] = function(input, gradOutput, gradInput)
    map(row, gradInput, gradOutput, input)
  end
end

for name, row in pairs({ HardShrink = 'shrink', LeakyReLU = 'leak' }) do
  kernels[name .. '_updateOutput'] = function(input, output, setting, inPlace)
    map(row, destination(output, input, inPlace), input, input, setting)
  end
  kernels[name .. '_updateGradInput'] = function(input, gradOutput, gradInput, setting, inPlace)
    map(row, destination(gradInput, gradOutput, inPlace), gradOutput, input, setting)
  end
end

function kernels.SoftShrink_updateOutput(input, output, lambda)
  map('softShrink', output, input, lambda)
end

kernels.SoftShrink_updateGradInput = kernels.HardShrink_updateGradInput

function kernels.LogSigmoid_updateOutput(input, output)
  map('logSigmoid', output, input)
end

function kernels.Sqrt_updateOutput(input, output, bias)
  output:sqrt(bias == 0 and input or output:add(input, bias))
end

function kernels.Square_updateOutput(input, output)
  output:cmul(input, input)
end

function kernels.Square_updateGradInput(input, gradOutput, gradInput)
  gradInput:cmul(input, gradOutput):mul(2)
end

function kernels.SoftPlus_updateOutput(input, output, beta, threshold)
  map('softPlus', output, input, beta, threshold)
end

function kernels.SoftPlus_updateGradInput(input, gradOutput, gradInput, _, beta, threshold)
  map('softPlusGrad', gradInput, gradOutput, input, beta, threshold)
end

function kernels.ELU_updateOutput(input, output, alpha, inPlace)
  map('elu', destination(output, input, inPlace), input, alpha)
end

function kernels.ELU_updateGradInput(_, gradOutput, gradInput, output, alpha, inPlace)
  map('eluGrad', destination(gradInput, gradOutput, inPlace), gradOutput, output, alpha)
end

function kernels.Threshold_updateOutput(input, output, threshold, value, inPlace)
  map('threshold', destination(output, input, inPlace), input, threshold, value)
end

function kernels.Threshold_updateGradInput(input, gradOutput, gradInput, threshold, _, inPlace)
  map('thresholdGrad', destination(gradInput, gradOutput, inPlace), gradOutput, input, threshold)
end

function kernels.HardTanh_updateOutput(input, output, low, high, inPlace)
  destination(output, input, inPlace):clamp(input, low, high)
end

function kernels.HardTanh_updateGradInput(input, gradOutput, gradInput, low, high, inPlace)
  map('hardTanhGrad', destination(gradInput, gradOutput, inPlace), gradOutput, input, low, high)
end

-- Planes are the second dimension of a batch, and a vector is a single sample.
local function planeDimension(input)
  return math.min(input:dim(), 2)
end

local function byPlane(input, weight, planes)
  local sizes = torch.LongStorage(input:dim()):fill(1)
  if planes > 0 then
    local dim = planeDimension(input)
    if input:size(dim) ~= planes then
      error(('PReLU: expected %d planes, got size %s'):format(planes, shapes.describe(input)), 0)
    end
    sizes[dim] = planes
  end
  return weight:view(sizes)
end

function kernels.PReLU_updateOutput(input, output, weight, planes)
  map('leak', output, input, input, byPlane(input, weight, planes):expandAs(input))
end

function kernels.PReLU_updateGradInput(input, gradOutput, gradInput, weight, planes)
  map('leak', gradInput, gradOutput, input, byPlane(input, weight, planes):expandAs(input))
end

function kernels.PReLU_accGradParameters(input, gradOutput, _, _, gradWeight, _, _, planes, scale)
  native.addNegativeDot(byPlane(input, gradWeight, planes), input, gradOutput, scale)
end

function kernels.RReLU_updateOutput(input, output, noise, lower, upper, train, inPlace)
  if not train then
    return kernels.LeakyReLU_updateOutput(input, output, (lower + upper) / 2, inPlace)
  end
  noise:resizeAs(input)
  if shapes.onDevice(input) then
    map('leak', noise, input.new():resizeAs(input):fill(1), input, noise:uniform(lower, upper))
  else
    -- Only the elements that leak draw a number, which keeps Torch7's stream.
    local leaks = input:le(0)
    local count = leaks:sum()
    noise:fill(1)
    if count > 0 then noise:maskedCopy(leaks, input.new(count):uniform(lower, upper)) end
  end
  destination(output, input, inPlace):cmul(input, noise)
end

function kernels.RReLU_updateGradInput(
  input,
  gradOutput,
  gradInput,
  noise,
  lower,
  upper,
  train,
  inPlace
)
  if train then
    destination(gradInput, gradOutput, inPlace):cmul(gradOutput, noise)
  else
    kernels.LeakyReLU_updateGradInput(input, gradOutput, gradInput, (lower + upper) / 2, inPlace)
  end
end

local function halves(tensor, dim)
  local half = tensor:size(dim) / 2
  if half % 1 ~= 0 then
    error(
      ('GatedLinearUnit: dimension %d of size %s is odd'):format(dim, shapes.describe(tensor)),
      0
    )
  end
  return tensor:narrow(dim, 1, half), tensor:narrow(dim, half + 1, half)
end

function kernels.GatedLinear_updateOutput(input, output, dim)
  local value, gate = halves(input, dim)
  output:sigmoid(gate):cmul(value)
end

function kernels.GatedLinear_updateGradInput(input, gradOutput, gradInput, dim)
  local value, gate = halves(input, dim)
  local gradValue, gradGate = halves(gradInput:resizeAs(input), dim)
  map('sigmoidGrad', gradGate, gradGate:cmul(value, gradOutput), gradValue:sigmoid(gate))
  gradValue:cmul(gradOutput)
end

-- Classes lie along the first dimension of one sample, and the second of a batch.
local CLASS_DIMENSION = { 1, 2, 1, 2 }

for name, log in pairs({ SoftMax = false, LogSoftMax = true }) do
  local function dimension(tensor)
    return CLASS_DIMENSION[tensor:dim()]
      or error(('%s: expected 1 to 4 dimensions, got %d'):format(name, tensor:dim()), 0)
  end
  kernels[name .. '_updateOutput'] = function(input, output)
    native.softmax(output, input, dimension(input), log)
  end
  kernels[name .. '_updateGradInput'] = function(_, gradOutput, gradInput, output)
    if not gradOutput:isSameSizeAs(output) then
      gradOutput = gradOutput:contiguous():viewAs(output)
    end
    native.softmaxGrad(gradInput, gradOutput, output, dimension(output), log)
  end
end

return kernels
