local test, check = ...

require 'loadcaffe'
local support = dofile(check.root .. '/tests/caffe/support.lua')

local path = os.tmpname()

local function loadBytes(bytes)
  check.writeFile(path, bytes)
  local printed = print
  _G.print = function() end
  local ok, net = pcall(loadcaffe.load, 'unread.prototxt', path)
  _G.print = printed
  os.remove(path)
  return ok and net or error(net, 0)
end

local function load(layers, isOld)
  return loadBytes(support.model(layers, isOld))
end

local function random(...)
  return torch.randn(...):float()
end

local function withParameters(module, weight, bias)
  module.weight:copy(weight)
  if not bias then return module:noBias() end
  module.bias:copy(bias)
  return module
end

torch.manualSeed(1)
local filters, offsets, matrix, bias = random(4, 3, 3, 2), random(4), random(5, 48), random(5)

-- As Caffe saves a network in training, with a 2x3 kernel and pooling that overhangs the input.
local CLASSIFIER = {
  { 'data', 'Data' },
  { 'conv1', 'Convolution', { 4, [9] = 1, [11] = 3, [12] = 2 }, filters, offsets },
  { 'relu1', 'ReLU' },
  { 'norm1', 'LRN', support.integers { 3 } .. support.float(2, 1e-4) },
  { 'pool1', 'Pooling', { 0, 3, 2 } },
  { 'fc2', 'InnerProduct', { 5 }, matrix, bias },
  { 'drop2', 'Dropout', support.float(1, 0.3) },
  { 'split', 'Split' },
  { 'accuracy', 'Accuracy' },
  { 'loss', 'SoftmaxWithLoss', bottom = 'split' },
  { 'prob', 'Softmax', bottom = 'split' },
}

for format, isOld in pairs { old = true, new = false } do
  test(('the %s format gives the names, positions and values'):format(format), function()
    local net, names = load(CLASSIFIER, isOld), {}
    for i, module in ipairs(net.modules) do
      names[i] = module.name
    end
    check.equal(table.concat(names, ' '), 'conv1 relu1 norm1 pool1 torch_view fc2 drop2 loss')
    check.equal({ net:get(3).alpha, net:get(7).p }, { 1e-4, 0.3 })
    check.equal(net:get(1).weight, filters:double())
    local expected = nn.Sequential()
      :add(withParameters(nn.SpatialConvolution(3, 4, 2, 3, 1, 1, 0, 1), filters, offsets))
      :add(nn.ReLU())
      :add(nn.SpatialCrossMapLRN(3, 1e-4, 0.75, 1))
      :add(nn.SpatialMaxPooling(3, 3, 2, 2):ceil())
      :add(nn.View(48))
      :add(withParameters(nn.Linear(48, 5), matrix, bias))
      :add(nn.SoftMax())
    net:evaluate()
    for _, input in ipairs { torch.randn(3, 6, 9), torch.randn(2, 3, 6, 9) } do
      check.close(net:forward(input), expected:forward(input))
      check.close(net:backward(input, net.output), expected:backward(input, expected.output))
    end
  end)

  test(('an unknown layer of the %s format is an error that names it'):format(format), function()
    local layers = { { 'relu', 'ReLU' }, { 'join', 'Concat' } }
    check.raises("layer 'join' of type Concat: .* not supported", load, layers, isOld)
  end)
end

test("loading draws the random numbers of the layers' constructors", function()
  torch.manualSeed(2)
  load(CLASSIFIER)
  local after = torch.random()
  torch.manualSeed(2)
  nn.SpatialConvolution(3, 4, 2, 3)
  nn.Linear(48, 5)
  check.equal(after, torch.random())
end)

local GROUPED = { { 'conv', 'Convolution', { 4, [5] = 2, [11] = 3, [12] = 2 }, filters, offsets } }

test('each group of a convolution sees its own planes', function()
  local input, halves = torch.randn(2, 6, 5, 5), {}
  for i = 1, 2 do
    local weight, offset = filters:chunk(2)[i], offsets:chunk(2)[i]
    local half = withParameters(nn.SpatialConvolution(3, 2, 2, 3), weight, offset)
    halves[i] = half:forward(input:chunk(2, 2)[i])
  end
  local net, expected = load(GROUPED), torch.cat(halves, 2)
  check.close(net:forward(input), expected)
  check.equal(net:getParameters():nElement(), filters:nElement() + 4)
  check.close(net:float():forward(input[1]:float()), expected[1])
end)

test('the cudnn backend gives its classes, on the device', function()
  check.withFolder(function(folder)
    check.writeFile(folder .. '/net', support.model(GROUPED))
    local script = [[
      local path, input = %q, torch.randn(2, 6, 5, 5)
      local net, plain = require('loadcaffe').load('', path, 'cudnn'), loadcaffe.load('', path)
      print(torch.type(net:get(1)), net:forward(input:cuda()):double():dist(plain(input)) < 1e-4)]]
    script = check.quote(script:format(folder .. '/net'))
    check.matches(
      check.shell(check.clth .. ' --cuda-as-cl -e ' .. script),
      'cudnn.SpatialConvolution%s+true'
    )
  end)
end)

test('settings change the module', function()
  local input = torch.randn(3, 6, 8)
  local dilated = nn.SpatialDilatedConvolution(3, 4, 2, 3, 1, 1, 0, 0, 2, 2)
  local listed = support.integers { 4, 0, [18] = 2 } .. support.bytes(4, '\3\2')
  local transposed = random(144, 2)
  local linear = withParameters(nn.Linear(144, 2), transposed:t())
  for module, layer in pairs {
    [withParameters(dilated, filters)] = { 'x', 'Convolution', listed, filters:double() },
    [nn.Sequential():add(nn.View(144)):add(linear)] = {
      'x',
      'InnerProduct',
      { 2, 0, [6] = 1 },
      transposed,
    },
    [nn.LeakyReLU(0.1)] = { 'x', 'ReLU', support.float(1, 0.1) },
    [nn.SpatialAveragePooling(8, 6)] = { 'x', 'Pooling', { 1, [12] = 1 } },
    [nn.SpatialAveragePooling(3, 3, 2, 2, 1, 1):ceil()] = { 'x', 'Pooling', { 1, 3, 2, 1 } },
    [nn.SpatialMaxPooling(3, 3, 2, 2)] = { 'x', 'Pooling', { 0, 3, 2, [13] = 1 } },
    [nn.Sigmoid()] = { 'x', 'Sigmoid' },
    [nn.Tanh()] = { 'x', 'TanH' },
  } do
    check.close(load({ layer }):forward(input:clone()), module:forward(input))
  end
end)

test('elements that are not packed are read too', function()
  local blob = support.integers { 1, 1, 1, 2 } .. support.float(5, 1.5) .. support.float(5, -2)
  check.equal(load({ { 'fc', 'InnerProduct', { 1, 0 }, blob } }):get(2).weight, { { 1.5, -2 } })
end)

test('what a chain of modules cannot follow is an error', function()
  local vast = support.integers { 2 ^ 20, 2 ^ 20, 3, 3 } .. support.float(5, 1)
  for cause, layer in pairs {
    ["reads 'data', and only a chain"] = { 'x', 'ReLU', bottom = 'data' },
    ['only MAX and AVE'] = { 'x', 'Pooling', { 2, 2 } },
    ['only ACROSS_CHANNELS'] = { 'x', 'LRN', { [4] = 1 } },
    ['the stride is 0x0'] = { 'x', 'Pooling', { 0, 2, 0 } },
    ['it has no weights'] = { 'x', 'InnerProduct', { 5 } },
    ['it has no bias'] = { 'x', 'InnerProduct', { 5 }, matrix },
    ['do not fit 7 outputs'] = { 'x', 'InnerProduct', { 7 }, matrix, bias },
    ['has 4 elements, and its layer needs 5'] = { 'x', 'InnerProduct', { 5 }, matrix, offsets },
    ['do not fit a 5x5 kernel'] = { 'x', 'Convolution', { 4, [4] = 5 }, filters, offsets },
    ['1048576x1048576x3x3 has 1 elements'] = { 'x', 'Convolution', { [2] = 0 }, vast },
  } do
    check.raises("layer 'x' .*" .. cause, load, { { 'relu', 'ReLU' }, layer })
  end
end)

test('a file that is no caffemodel is an error', function()
  check.raises('cannot load absent: ', loadcaffe.load, '', 'absent')
  check.raises('not a regular file', loadcaffe.load, '', check.root)
  check.raises("not 'ccn2'", loadcaffe.load, '', 'absent', 'ccn2')
  check.raises('no layers', loadBytes, '')
  check.raises('not a caffemodel', loadBytes, 'name: "net"\nlayer { type: "ReLU" }\n')
  check.raises('cut short', loadBytes, support.bytes(100, 'abc', 2 ^ 52))
  check.raises('V1 format', loadBytes, support.bytes(2, support.bytes(1, '')))
  check.raises('over %d+ settings', loadBytes, support.bytes(2, ''):rep(3e5))
end)

test('a model that is cut inside a layer is an error, and no damage is worse', function()
  for _, isOld in ipairs { true, false } do
    local whole = support.model(CLASSIFIER, isOld)
    local conv = #support.model({ CLASSIFIER[1] }, isOld)
    for length = conv + 1, conv + 300, 7 do
      check.raises('cut short', loadBytes, whole:sub(1, length))
    end
    for at = 1, #whole, 3 do
      local damaged = whole:sub(1, at - 1) .. string.char(torch.random(0, 255)) .. whole:sub(at + 1)
      local ok, cause = pcall(loadBytes, damaged)
      assert(ok or not (cause:find('internal error') or cause:find('attempt to')), cause)
    end
  end
end)
