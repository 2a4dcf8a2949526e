-- cudnn_test.lua runs this with --cuda-as-cl.

local test, check = ...

require('cudnn')
torch.manualSeed(1)

local function chain(...)
  local model = nn.Sequential()
  for _, layer in ipairs({ ... }) do
    model:add(layer)
  end
  return model
end

-- The output, and the gradients of the input and of the parameters.
local function passes(model, input, gradOutput)
  model:zeroGradParameters()
  local output = model:forward(input:clone()):clone()
  local gradInput = model:backward(input, gradOutput:clone():viewAs(output))
  return { output, gradInput, (select(2, model:getParameters())) }
end

-- The reference gets the layer's parameters, in their order. So must a saved copy of the layer.
local function agrees(layer, reference, ...)
  local input = torch.randn(...)
  if layer:parameters() then reference:getParameters():copy((layer:getParameters())) end
  local gradOutput = torch.randn(reference:forward(input):size())
  local expected = passes(reference, input, gradOutput)
  check.close(passes(layer, input, gradOutput), expected)
  local copy = torch.deserialize(torch.serialize(layer))
  check.equal(torch.type(copy), torch.type(layer))
  check.close(passes(copy:cuda(), input:cuda(), gradOutput:cuda()), expected, 1e-4)
end

for _, name in ipairs({ 'SoftMax', 'LogSoftMax' }) do
  test(name .. ' normalises whole samples, and its kin each position', function()
    agrees(cudnn[name](), nn[name](), 5)
    agrees(cudnn[name](), nn[name](), 2, 5)
    agrees(cudnn[name](), chain(nn.View(24), nn[name](), nn.View(2, 3, 4)), 2, 3, 4)
    agrees(cudnn[name](), chain(nn.View(24), nn[name](), nn.View(2, 3, 4)), 5, 2, 3, 4)
    agrees(cudnn['Spatial' .. name](true), nn[name](), 5, 2, 3, 4)
    local voxels = chain(nn.View(2, 12, 5), nn[name](), nn.View(2, 3, 4, 5))
    agrees(cudnn['Volumetric' .. name](), voxels, 2, 3, 4, 5)
    agrees(cudnn['Volumetric' .. name](), voxels, 3, 2, 3, 4, 5)
    check.raises('3D or 4D', cudnn[name]().forward, cudnn[name](), torch.ones(1, 1, 1, 1, 2))
  end)
end

test('the losses score each pixel and each voxel', function()
  local weights, scores = torch.rand(3), torch.randn(2, 3, 2, 4, 5)
  local classes = torch.Tensor(2, 2, 4, 5):random(3)
  local rows = scores:permute(1, 3, 4, 5, 2):contiguous():view(-1, 3)
  local reference = nn.CrossEntropyCriterion(weights)
  local loss = reference:forward(rows, classes:view(-1))
  local gradient = reference:backward(rows, classes:view(-1)):view(2, -1, 3):transpose(2, 3)
  for name, operands in pairs({
    Volumetric = { scores, classes },
    Spatial = { scores:view(2, 3, 8, 5), classes:view(2, 8, 5) },
  }) do
    local criterion = cudnn[name .. 'CrossEntropyCriterion'](weights):cuda()
    local input, target = operands[1]:cuda(), operands[2]:cuda()
    check.close(criterion:forward(input, target), loss)
    check.close(criterion:backward(input, target), gradient:clone():viewAs(input))
  end
  local criterion = cudnn.VolumetricCrossEntropyCriterion()
  check.raises('NxTxHxW', criterion.forward, criterion, scores, classes:view(2, 4, 2, 5))
end)

test("convolutions take cudnn's arguments", function()
  local plain = nn.SpatialConvolution(2, 3, 3, 3, 1, 1, 1, 0)
  agrees(cudnn.SpatialConvolution(2, 3, 3, 3, 1, 1, 1), plain, 2, 2, 4, 5)
  local padded = chain(nn.Padding(2, 2), nn.Padding(2, -2), nn.TemporalConvolution(4, 3, 5, 2))
  agrees(cudnn.TemporalConvolution(4, 3, 5, 2, 2), padded, 2, 7, 4)
  local dilated = { 2, 3, 2, 2, 2, 1, 1, 1, 0, 1, 0, 2, 1, 2 }
  local name = 'VolumetricDilatedConvolution'
  agrees(cudnn[name](unpack(dilated)), nn[name](unpack(dilated)), 2, 2, 4, 4, 4)
  check.raises('divide into 2 groups', cudnn.SpatialConvolution, 3, 4, 1, 1, 1, 1, 0, 0, 2)
end)

for name, extras in pairs({
  SpatialConvolution = {},
  SpatialDilatedConvolution = { 2, 1 },
  SpatialFullConvolution = { 1, 0 },
}) do
  test(name .. ' in groups is one for each', function()
    local arguments = { 3, 2, 2, 1, 1, 0, unpack(extras) }
    local groups = nn.Concat(2)
    for first = 1, 3, 2 do
      groups:add(chain(nn.Narrow(2, first, 2), nn[name](2, 3, unpack(arguments)):noBias()))
    end
    table.insert(arguments, 2)
    agrees(cudnn[name](4, 6, unpack(arguments)):noBias(), groups, 2, 4, 5, 6)
  end)
end

test("pooling and normalisation have cudnn's defaults", function()
  agrees(cudnn.SpatialAveragePooling(2, 3), nn.SpatialAveragePooling(2, 3, 2, 3), 2, 6, 6)
  agrees(cudnn.SpatialCrossMapLRN(), nn.SpatialCrossMapLRN(5), 2, 7, 2, 2)
  local padded = chain(nn.Padding(2, 1), nn.Padding(2, -1), nn.VolumetricAveragePooling(3, 2, 2))
  agrees(cudnn.VolumetricAveragePooling(3, 2, 2, nil, nil, nil, 1), padded, 2, 4, 4, 4)
  local rounded = torch.deserialize(torch.serialize(cudnn.VolumetricMaxPooling(2, 2, 2):ceil()))
  check.equal(rounded:forward(torch.ones(1, 3, 3, 3)):size():totable(), { 1, 2, 2, 2 })
end)

test('a batch of one picture is normalised by its own statistics', function()
  for name, sizes in pairs({ Spatial = { 1, 2, 4, 5 }, Volumetric = { 1, 2, 2, 2, 5 } }) do
    local layer = cudnn[name .. 'BatchNormalization'](2):cuda()
    layer.weight:fill(1)
    local planes = layer:forward(torch.randn(unpack(sizes)):mul(3):add(5):cuda()):view(2, -1)
    check.close(
      { planes:mean(2), planes:std(2, true) },
      { { { 0 }, { 0 } }, { { 1 }, { 1 } } },
      1e-4
    )
  end
end)

test('activations work in place when asked', function()
  for name, reference in pairs({ Tanh = nn.Tanh(), Sigmoid = nn.Sigmoid(), ReLU = nn.ReLU() }) do
    agrees(chain(nn.MulConstant(1), cudnn[name](1)), reference, 3, 4)
    local input = torch.randn(5)
    local expected = reference:forward(input)
    cudnn[name](true):forward(input)
    check.equal(input, expected)
  end
  local clipped = cudnn.ClippedReLU(9)
  clipped.ceiling = 0.5
  agrees(clipped, nn.HardTanh(0, 0.5), 3, 4)
  check.raises('ceiling must be a number', cudnn.ClippedReLU)
end)

test('convert changes classes both ways, and keeps the results', function()
  local model = chain(
    nn.SpatialConvolutionMM(2, 3, 3, 3, 1, 1, 1),
    nn.SpatialDilatedConvolution(3, 3, 2, 2, 1, 1, 0, 0, 2, 2),
    nn.Tanh(),
    nn.SpatialAveragePooling(3, 3, 1, 1, 1, 1),
    nn.SpatialSoftMax(),
    nn.ReLU()
  ):cuda()
  local input = torch.randn(2, 2, 5, 5):cuda()
  local expected = model:forward(input):clone()
  local function converts(package, classes)
    cudnn.convert(model, package, function(layer)
      return layer == model:get(6)
    end)
    check.close(model:forward(input), expected)
    check.equal(
      { torch.type(model:get(1)), torch.type(model:get(5)), torch.type(model:get(6)) },
      classes
    )
  end
  converts(cudnn, { 'cudnn.SpatialConvolution', 'nn.SpatialSoftMax', 'nn.ReLU' })
  converts(nn, { 'nn.SpatialConvolution', 'nn.SpatialSoftMax', 'nn.ReLU' })

  local temporal = cudnn.TemporalConvolution(4, 3, 2, 2)
  agrees(cudnn.convert(temporal:clone(), nn), temporal, 6, 4)
  local padded = cudnn.convert(cudnn.TemporalConvolution(4, 3, 3, 1, 1), nn)
  check.equal(torch.type(padded), 'cudnn.TemporalConvolution')
end)

test('a recurrent layer that skips its input has identities for matrices', function()
  local skipping, full = cudnn.BGRU(3, 3, 2):double(), cudnn.BGRU(3, 3, 2):double()
  skipping.inputMode = 'CUDNN_SKIP_INPUT'
  skipping:reset()
  check.equal(skipping.weight:nElement(), full.weight:nElement() - 2 * 3 * 9)
  local function eachView(fn)
    for _, name in ipairs({ 'weights', 'biases' }) do
      for part, views in ipairs(skipping[name](skipping)) do
        for i, view in ipairs(views) do
          fn(view, full[name](full)[part][i])
        end
      end
    end
  end
  eachView(function(view, twin)
    twin:copy(view:nElement() > 0 and view or torch.eye(3))
  end)

  local input, gradOutput = torch.randn(4, 2, 3), torch.randn(4, 2, 6)
  local actual, expected = passes(skipping, input, gradOutput), passes(full, input, gradOutput)
  check.close(
    { actual[1], actual[2], skipping.hiddenOutput },
    { expected[1], expected[2], full.hiddenOutput }
  )
  check.close(skipping:clone():cuda():forward(input:cuda()), expected[1], 1e-4)
  skipping:updateParameters(1)
  full:updateParameters(1)
  eachView(function(view, twin)
    if view:nElement() > 0 then check.close(view, twin) end
  end)
end)

test("functional gives the layers' results", function()
  local F, handle, input = cudnn.functional, cudnn.getHandle(), torch.randn(2, 3, 5, 6):cuda()
  -- Runs the layer, and returns it with a gradient and two tensors to fill.
  local function prepared(layer)
    local output = layer:cuda():forward(input)
    local gradOutput = output:clone():normal()
    layer:zeroGradParameters()
    layer:backward(input, gradOutput, 2)
    return layer, gradOutput, output:clone():zero(), input:clone():zero()
  end

  for name, window in pairs({
    ReLU = {},
    Tanh = {},
    Sigmoid = {},
    SoftMax = {},
    LogSoftMax = {},
    MaxPooling2D = { 2, 3, 1, 2, 0, 1 },
    AveragePooling2D = { 2, 3, 1, 2, 0, 1 },
  }) do
    local kind = name:match('(.*)2D')
    local layer, gradOutput, output, gradInput =
      prepared(kind and cudnn['Spatial' .. kind](3, 2, 2, 1, 1, 0) or cudnn[name]())
    F[name .. '_updateOutput'](handle, input, output, unpack(window))
    F[name .. '_updateGradInput'](handle, input, output, gradOutput, gradInput, unpack(window))
    check.close({ output, gradInput }, { layer.output, layer.gradInput })
  end

  local layer, gradOutput, output, gradInput =
    prepared(cudnn.SpatialConvolution(3, 4, 3, 2, 2, 1, 1, 0))
  local gradWeight, gradBias = layer.weight:clone():fill(0 / 0), layer.bias:clone():fill(1)
  F.Convolution2D_updateOutput(handle, input, layer.weight, output, 1, 2, 0, 1)
  F.bias2D_updateOutput(handle, layer.bias, output)
  F.Convolution2D_updateGradInput(
    handle,
    input,
    layer.weight,
    output,
    gradOutput,
    gradInput,
    1,
    2,
    0,
    1
  )
  F.Convolution2D_accGradParameters(handle, input, gradWeight, gradOutput, 1, 2, 0, 1, 2, 0)
  F.bias2D_accGradParameters(handle, gradOutput, gradBias, 2, 3)
  check.close(
    { output, gradInput, gradWeight, gradBias },
    { layer.output, layer.gradInput, layer.gradWeight, layer.gradBias + 3 },
    1e-4
  )
  check.raises(
    'an output of size 2x4x4x3',
    F.Convolution2D_updateOutput,
    handle,
    input,
    layer.weight,
    input,
    1,
    2,
    0,
    1
  )
end)
