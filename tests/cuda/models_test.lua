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

test('a layer without a match is an error that names it', function()
  check.raises(
    'unknown Torch class <cudnn.VolumetricSoftMax>',
    reload,
    stored('cudnn.VolumetricSoftMax', {})
  )
end)
