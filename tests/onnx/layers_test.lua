-- Every layer exports, or docs/onnx.md says why it does not.

local test, check = ...

local suite = loadfile(check.root .. '/tests/onnx/support/suite.lua')(test, check)
local cases = dofile(check.root .. '/tests/nn/support/cases.lua')
local spatial = dofile(check.root .. '/tests/nn/support/spatial_cases.lua')

local function with(layer, fields)
  for field, setting in pairs(fields) do
    layer[field] = setting
  end
  return layer
end

local function made(name, fields, ...)
  local arguments = { ... }
  return function()
    return with(nn[name](unpack(arguments)), fields)
  end
end

local function stack(mode, directions, batchFirst)
  return function()
    local layer = clnn.RecurrentStack(3, 4, 2, batchFirst)
    with(layer, { mode = mode, numDirections = directions }):reset()
    return layer
  end
end

local function entries(...)
  local rows = torch.rand(...)
  rows:select(rows:dim(), 1):mul(9):ceil()
  return rows
end

local function indexLinear()
  local layer = nn.IndexLinear(3, 2)
  layer:reset()
  return layer
end

local MORE = {
  {
    'DataParallelTable',
    function()
      return with(nn.DataParallelTable(1), { modules = { nn.Linear(4, 2) } })
    end,
    '3 4',
  },
  {
    'GPU',
    function()
      return nn.GPU(nn.Linear(4, 2), 1)
    end,
    '3 4',
  },
  {
    'gModule',
    function()
      local x = nn.Tanh()()
      return nn.gModule({ x }, { x, nn.Abs()(x) })
    end,
    '3 4',
  },
  { 'PrintSize', made('PrintSize', { updateOutput = nn.Identity.updateOutput }), '2' },
  { 'Dropout', { 0.5 }, '3 4' },
  { 'SpatialDropout', { 0.25 }, '2 3 4 4' },
  { 'VolumetricDropout', { 0.25 }, '2 3 2 4 4' },
  { 'SoftPlus', made('SoftPlus', { threshold = 1 }), '3 4' },
  { 'SoftMax', {}, '4' },
  { 'PReLU', {}, '2 3' },
  { 'ReLU', { true }, '3 4' },
  {
    'SparseLinear',
    { 9, 2 },
    function()
      return entries(4, 2)
    end,
  },
  {
    'SparseLinear',
    { 9, 2 },
    function()
      return entries(3, 4, 2)
    end,
  },
  {
    'SparseLinear',
    { 9, 2 },
    function()
      return { entries(4, 2), entries(1, 2) }
    end,
  },
  { 'IndexLinear', indexLinear, '5 i, 5' },
  { 'SpatialConvolution', made('SpatialConvolution', { padding = 1 }, 2, 3, 3, 3), '2 2 5 6' },
  { 'SpatialFullConvolution', { 2, 3, 3, 3, 2, 2, 1, 1 }, '2 2 3 3, 2 1 6 5' },
  { 'SpatialMaxPooling', made('SpatialMaxPooling', { ceil_mode = true }, 3, 2, 2, 2), '2 2 7 8' },
  {
    'SpatialMaxPooling',
    made('SpatialMaxPooling', { ceil_mode = true }, 2, 2, 2, 2, 1, 1),
    '1 2 7 8',
  },
  {
    'SpatialDilatedMaxPooling',
    made('SpatialDilatedMaxPooling', { ceil_mode = true }, 2, 2, 3, 3, 0, 0, 2, 2),
    '2 2 7 8',
  },
  {
    'SpatialAveragePooling',
    made(
      'SpatialAveragePooling',
      { ceil_mode = true, count_include_pad = false },
      3,
      3,
      2,
      2,
      1,
      1
    ),
    '2 2 6 7',
  },
  {
    'SpatialAveragePooling',
    made('SpatialAveragePooling', { divide = false }, 3, 3, 2, 2, 1, 1),
    '2 2 6 7',
  },
  { 'SpatialAdaptiveAveragePooling', { 1, 1 }, '2 2 5 3' },
  { 'SpatialAdaptiveMaxPooling', { 1, 1 }, '2 2 5 3' },
  { 'SpatialCrossMapLRN', { 4, 0.5 }, '2 5 2 3' },
  { 'SpatialUpSamplingBilinear', { 3 }, '2 2 3 5' },
  { 'UpSampling', { 2, 'nearest' }, '1 2 2 3 2' },
  {
    'LSTM',
    function()
      return clnn.LSTM(3, 4)
    end,
    '5 2 3',
  },
  {
    'GRU',
    function()
      return clnn.GRU(3, 4)
    end,
    '5 2 i',
  },
  { 'RecurrentStack', stack('CUDNN_LSTM', 2), '5 2 3' },
  { 'RecurrentStack', stack('CUDNN_GRU', 1, true), '2 5 3' },
  { 'RecurrentStack', stack('CUDNN_RNN_RELU', 1), '5 2 3' },
  { 'RecurrentStack', stack('CUDNN_RNN_TANH', 2), '5 2 3' },
}

-- The same input, with another size wherever the export says that one may vary.
local function otherInput(network, row, shapes)
  if type(row[3]) ~= 'string' then return nil end
  local parts = {}
  for part in row[3]:gmatch('[^,]+') do
    local shape, axis = shapes[#parts + 1].shape, 0
    parts[#parts + 1] = part:gsub('%d+', function(length)
      axis = axis + 1
      return type(shape[axis]) == 'string' and 2 * length or length
    end)
  end
  local other, copy = cases.draw(table.concat(parts, ',')), network:clone()
  copy:evaluate()
  return pcall(copy.forward, copy, cases.map(other, torch.DoubleTensor.clone)) and other or nil
end

local list, covered = {}, {}
for _, rows in ipairs({ cases.layers, spatial, MORE }) do
  for _, row in ipairs(rows) do
    covered[row[1]] = true
    table.insert(list, {
      name = ('%s #%d'):format(row[1], #list + 1),
      make = function()
        local network, sample = cases.build(row), cases.draw(row[3])
        for _, layer in ipairs(network:listModules()) do
          if layer.running_var then layer.running_var:uniform(0.5, 2) end
          if layer.running_mean then layer.running_mean:uniform(-1, 1) end
        end
        return network,
          sample,
          function(report)
            return otherInput(network, row, report.inputs)
          end
      end,
    })
  end
end
suite.run(list)

test('every class of layers is covered, or listed with its reason', function()
  local exceptions = check.readFile(check.root .. '/docs/onnx.md'):match('\n## Exceptions(.-)\n## ')
  for name, class in pairs(nn) do
    local isLayer = type(class) == 'table' and class.updateOutput and class.parameters
    if isLayer and class.updateOutput ~= nn.Module.updateOutput and not covered[name] then
      assert(exceptions:find('\n| [^|]*%f[%w]' .. name .. '%f[%W][^|]* | %S'), name)
    end
  end
end)
