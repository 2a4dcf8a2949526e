-- One layer or criterion, forward and backward.
local tools = ...
local row, random, classes, dev = tools.row, tools.random, tools.classes, tools.dev

local function layer(name, make, ...)
  local sizes = { ... }
  row('layer/' .. name, function()
    local module, input = dev(make()), random(unpack(sizes))
    local gradient = module:forward(input):clone()
    return function()
      module:forward(input)
      module:backward(input, gradient)
      return module.output
    end
  end)
end
local function new(class, ...)
  local arguments = { ... }
  return function()
    return nn[class](unpack(arguments))
  end
end

layer('conv 3x3 64', new('SpatialConvolution', 64, 64, 3, 3, 1, 1, 1, 1), 8, 64, 56, 56)
layer('conv 3x3 512 on 7x7', new('SpatialConvolution', 512, 512, 3, 3, 1, 1, 1, 1), 8, 512, 7, 7)
layer('conv 3x3 of 3 planes', new('SpatialConvolution', 3, 64, 3, 3, 1, 1, 1, 1), 1, 3, 256, 256)
layer('conv 1x1', new('SpatialConvolution', 256, 64, 1, 1), 8, 256, 28, 28)
layer('conv 5x5', new('SpatialConvolution', 32, 64, 5, 5), 64, 32, 12, 12)
layer('conv 7x7 stride 2', new('SpatialConvolution', 3, 64, 7, 7, 2, 2, 3, 3), 4, 3, 224, 224)
layer('conv 4x4 stride 2', new('SpatialConvolution', 64, 128, 4, 4, 2, 2, 1, 1), 16, 64, 32, 32)
layer('conv 9x9 to 3 planes', new('SpatialConvolution', 32, 3, 9, 9, 1, 1, 4, 4), 1, 32, 128, 128)
layer(
  'conv dilated',
  new('SpatialDilatedConvolution', 64, 64, 3, 3, 1, 1, 2, 2, 2, 2),
  4,
  64,
  48,
  48
)
layer('conv full', new('SpatialFullConvolution', 128, 64, 4, 4, 2, 2, 1, 1), 16, 128, 16, 16)
layer('conv temporal', new('TemporalConvolution', 128, 128, 5), 32, 200, 128)
layer('conv volumetric', new('VolumetricConvolution', 16, 32, 3, 3, 3), 2, 16, 16, 32, 32)
layer('Linear 4096', new('Linear', 4096, 4096), 16, 4096)
layer('Linear, one sample', new('Linear', 2048, 2048), 2048)
layer('max pooling 2x2', new('SpatialMaxPooling', 2, 2, 2, 2), 16, 64, 56, 56)
layer('max pooling 3x3', new('SpatialMaxPooling', 3, 3, 2, 2, 1, 1), 16, 64, 56, 56)
layer('average pooling', new('SpatialAveragePooling', 2, 2, 2, 2), 16, 64, 56, 56)
layer('global average pooling', new('SpatialAveragePooling', 7, 7, 1, 1), 32, 1024, 7, 7)
layer('temporal max pooling', new('TemporalMaxPooling', 3, 3), 32, 300, 256)
layer('fractional pooling', new('SpatialFractionalMaxPooling', 2, 2, 0.7, 0.7), 8, 32, 56, 56)
layer('batch norm', new('SpatialBatchNormalization', 64), 16, 64, 56, 56)
layer('batch norm on 7x7', new('SpatialBatchNormalization', 512), 32, 512, 7, 7)
layer('batch norm of vectors', new('BatchNormalization', 1024), 256, 1024)
layer('LRN', new('SpatialCrossMapLRN', 5), 8, 96, 55, 55)
layer('nearest upsampling', new('SpatialUpSamplingNearest', 2), 4, 64, 64, 64)
layer('bilinear upsampling', new('SpatialUpSamplingBilinear', 2), 4, 64, 64, 64)
layer('reflection padding', new('SpatialReflectionPadding', 1, 1, 1, 1), 4, 128, 64, 64)
layer('ReLU', new('ReLU'), 16, 64, 56, 56)
layer('PReLU', new('PReLU', 64), 16, 64, 56, 56)
layer('ELU', new('ELU'), 16, 64, 56, 56)
layer('Dropout', new('Dropout'), 16, 64, 56, 56)
layer('LogSoftMax', new('LogSoftMax'), 256, 10000)
layer('spatial softmax', new('SpatialSoftMax'), 4, 20, 128, 128)
layer('Normalize', new('Normalize', 2), 1024, 512)

row('layer/LookupTable', function()
  local module, input = dev(nn.LookupTable(20000, 256)), classes(20000, 64, 50)
  local gradient = random(64, 50, 256)
  return function()
    module:forward(input)
    module:backward(input, gradient)
    return module.output
  end
end)

local function criterion(class, makeTarget)
  row('layer/' .. class, function()
    local module, input, target = dev(nn[class]()), random(256, 10000):mul(0.9), makeTarget()
    return function()
      local loss = module:forward(input, target)
      module:backward(input, target)
      return loss
    end
  end)
end
criterion('MSECriterion', function()
  return random(256, 10000)
end)
criterion('BCECriterion', function()
  return random(256, 10000)
end)
criterion('CrossEntropyCriterion', function()
  return classes(10000, 256)
end)
