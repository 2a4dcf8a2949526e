local test, check = ...

require('nn')

-- Saves objects under the names and with the fields that cudnn and cunn gave them.
local function stored(name, fields)
  local standIn = 'X' .. name:gsub('%.', '_'):sub(2)
  if not torch.getmetatable(standIn) then torch.class(standIn, {}) end
  fields.output, fields.gradInput, fields.iSize =
    torch.Tensor(), torch.Tensor(), torch.LongStorage(4)
  return torch.setmetatable(fields, standIn)
end

local function reload(object)
  return torch.deserialize((torch.serialize(object):gsub('Xudnn_', 'cudnn.'):gsub('Xn_', 'nn.')))
end

local function weighted(fields, ...)
  fields.weight, fields.bias = torch.randn(...), torch.randn((...))
  fields.gradWeight, fields.gradBias = fields.weight * 0, fields.bias * 0
  return fields
end

local function matches(layer, expected, input)
  local loaded = reload(layer)
  if expected.weight then expected.weight:copy(loaded.weight) end
  if expected.bias then expected.bias:copy(loaded.bias) end
  check.equal(torch.type(loaded), torch.type(expected))
  check.close(loaded:forward(input), expected:forward(input))
  check.close(loaded:backward(input, expected.output), expected:backward(input, expected.output))
end

test('cudnn layers load as the matching nn layers', function()
  local input = torch.randn(2, 4, 5, 5)
  local function window(fields)
    fields.kW, fields.kH, fields.dW, fields.dH = 3, 3, 2, 2
    return fields
  end
  matches(stored('cudnn.ReLU', {}), nn.ReLU(), input)
  matches(stored('cudnn.Tanh', { inplace = true }), nn.Tanh(), input)
  matches(stored('cudnn.ClippedReLU', { ceiling = 0.5 }), nn.HardTanh(0, 0.5), input)
  matches(stored('cudnn.SpatialLogSoftMax', {}), nn.SpatialLogSoftMax(), input)
  matches(stored('cudnn.SpatialMaxPooling', window({})), nn.SpatialMaxPooling(3, 3, 2, 2), input)
  matches(
    stored(
      'cudnn.SpatialAveragePooling',
      window({ padW = 1, padH = 1, mode = 'CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING' })
    ),
    nn.SpatialAveragePooling(3, 3, 2, 2, 1, 1):setCountExcludePad(),
    input
  )
  local grouped = window({ nInputPlane = 4, nOutputPlane = 6, padW = 1, padH = 1, groups = 2 })
  matches(
    stored('cudnn.SpatialConvolution', weighted(grouped, 6, 2, 3, 3)),
    nn.SpatialConvolution(4, 6, 3, 3, 2, 2, 1, 1, 2),
    input
  )
  local temporal =
    { inputFrameSize = 5, outputFrameSize = 3, kW = 5, dW = 1, kH = 2, dH = 2, padH = 0 }
  matches(
    stored('cudnn.TemporalConvolution', weighted(temporal, 3, 10)),
    nn.TemporalConvolution(5, 3, 2, 2),
    input[1]
  )
  check.equal(rawget(_G, 'cudnn'), nil)
end)

test('a model that was spread over several GPUs loads as its first copy', function()
  local first = nn.Linear(2, 2)
  local loaded = reload(stored('nn.DataParallelTable', { modules = { first, nn.Linear(2, 2) } }))
  check.equal(loaded:forward(torch.ones(2)), first:forward(torch.ones(2)))
end)

test('layers that nn lacks keep their class and their results', function()
  local input = torch.randn(2, 3, 2, 4, 5)
  local whole = reload(stored('cudnn.SoftMax', {}))
  check.close(whole:forward(input[1]):view(3, -1), nn.SoftMax():forward(input[1]:view(3, -1)))
  assert(torch.isTypeOf(whole, 'nn.SoftMax'))

  local inner = stored('cudnn.SpatialSoftMax', { algorithm = 'CUDNN_SOFTMAX_LOG' })
  local voxels = reload(stored('cudnn.VolumetricLogSoftMax', { ssm = inner }))
  check.close(voxels:forward(input):exp():sum(2), torch.ones(2, 1, 2, 4, 5))

  local temporal =
    { inputFrameSize = 5, outputFrameSize = 3, kW = 5, dW = 1, kH = 3, dH = 1, padH = 1 }
  local padded = reload(stored('cudnn.TemporalConvolution', weighted(temporal, 3, 15)))
  local frames = input[1][1][1]
  local first = padded.weight:narrow(2, 6, 10) * frames:narrow(1, 1, 2):view(-1) + padded.bias
  check.close(reload(padded):forward(frames)[1], first)
  check.equal(rawget(_G, 'cudnn'), nil)
end)

test("an old normalisation's K is its k", function()
  local old = stored('cudnn.SpatialCrossMapLRN', { size = 3, alpha = 1, beta = 0.75, K = 2 })
  matches(old, nn.SpatialCrossMapLRN(3, 1, 0.75, 2), torch.randn(2, 4, 2, 2))
end)

test('a recurrent layer that skips its input loads', function()
  local settings = { inputSize = 1, hiddenSize = 1, numLayers = 1, mode = 'CUDNN_RNN_RELU' }
  settings.inputMode, settings.weight = 'CUDNN_SKIP_INPUT', torch.Tensor({ 2, 0.5, 0.5 })
  settings.hiddenOutput, settings.cellOutput = torch.Tensor(), torch.Tensor()
  local layer = reload(stored('cudnn.RNNReLU', settings))
  check.close(layer:forward(torch.ones(2, 1, 1)), { { { 2 } }, { { 6 } } })
end)

test('an unknown layer is an error that names it', function()
  check.raises('unknown Torch class <cudnn.Unheard>', reload, stored('cudnn.Unheard', {}))
end)
