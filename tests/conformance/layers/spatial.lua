-- Layers that normalise, convolve, pool and resample.

local tools = ...
local sample = tools.sample
local case = tools.case
local initialise = tools.initialise
local layers = tools.layers
local sequence = tools.sequence

-- Normalisation ------------------------------------------------------------------------------

local RUNNING = { 'running_mean', 'running_var' }

local function trained(class)
  return function(t, s)
    local module = nn[class](s.c)
    t.fill(module.running_mean)
    t.fill(module.running_var):add(1.5)
    module:evaluate()
    return module
  end
end

for _, row in ipairs {
  { 'BatchNormalization', 'h c' },
  { 'SpatialBatchNormalization', 'n c h w' },
  { 'VolumetricBatchNormalization', 'n c 2 4 h' },
} do
  local class, shape = row[1], row[2]
  layers {
    { class, 'training', { 'c' }, shape .. ':positive', fields = RUNNING },
    { class, 'evaluate', trained(class), shape, fields = RUNNING },
    { class, 'eps and momentum', { 'c', 0.125, 0.375 }, shape, fields = RUNNING },
    { class, 'not affine', { 'c', 1e-5, 0.1, false }, shape, fields = RUNNING },
    { class, 'strided', { 'c' }, shape .. ':transposed', grad = 'narrowed', fields = RUNNING },
  }
  case(class .. ' evaluate after training', function(t, s)
    local module = t.dev(initialise(t, nn[class](s.c)))
    for _ = 1, 4 do
      module:forward(sample(t, s, shape .. ':positive'))
    end
    module:evaluate()
    return module:forward(sample(t, s, shape)), module.running_mean, module.running_var
  end)
end

layers {
  { 'BatchNormalization', 'large batch', { 'c' }, 'big c', fields = RUNNING },
  { 'SpatialBatchNormalization', 'many planes', { 'o' }, 'h o 1 1', fields = RUNNING },
  { 'SpatialCrossMapLRN', '', { 5 }, '[n] c h w :wide' },
  { 'SpatialCrossMapLRN', 'alpha beta k', { 3, 0.5, 0.625, 2 }, '[n] c h w :moderate' },
  {
    'SpatialCrossMapLRN',
    'window as deep as the input',
    { 5, 0.75, 0.75, 1 },
    'n 5 h w :moderate',
  },
  { 'Normalize', 'L1', { 1 }, '[n] c' },
  { 'Normalize', 'L2', { 2 }, '[n] i' },
  { 'Normalize', 'L3', { 3 }, 'n i' },
  { 'Normalize', 'max', { math.huge }, 'n i :distinct' },
}

-- Convolution --------------------------------------------------------------------------------
-- Arguments give the width before the height: kW, kH, dW, dH, padW, padH.

for _, class in ipairs { 'SpatialConvolution', 'SpatialConvolutionMM' } do
  layers {
    { class, '3x3', { 'c', 'p', 3, 3 }, '[n] c h w' },
    { class, '3x3 padded', { 'c', 'p', 3, 3, 1, 1, 1, 1 }, 'n c h w' },
    { class, 'uneven', { 'c', 'p', 5, 2, 3, 2, 2, 1 }, '[n] c h w' },
    { class, 'no bias', { 'c', 'p', 2, 3 }, 'n c h w', call = 'noBias' },
  }
end

layers {
  { 'SpatialConvolution', '1x1', { 'i', 'o', 1, 1 }, 'n i c p' },
  { 'SpatialConvolution', '1x1 stride 2', { 'c', 'p', 1, 1, 2, 2 }, 'n c h w' },
  { 'SpatialConvolution', '7x7 stride 2', { 3, 'p', 7, 7, 2, 2, 3, 3 }, 'n 3 i o' },
  { 'SpatialConvolution', '11x11 stride 4', { 3, 'p', 11, 11, 4, 4, 2, 2 }, 'n 3 i o' },
  { 'SpatialConvolution', 'kernel as large as the input', { 'c', 'p', 'w', 'h' }, 'n c h w' },
  { 'SpatialConvolution', 'padding beyond the kernel', { 'c', 'p', 2, 2, 1, 1, 3, 4 }, 'n c h w' },
  { 'SpatialConvolution', 'padH defaults to padW', { 'c', 'p', 3, 3, 1, 1, 2 }, 'n c h w' },
  { 'SpatialConvolution', 'one plane', { 1, 1, 3, 3 }, '1 1 h w' },
  { 'SpatialConvolution', 'many planes', { 67, 131, 3, 3, 1, 1, 1, 1 }, '2 67 c p' },
  { 'SpatialConvolution', 'strided', { 'c', 'p', 3, 3 }, 'n c h w :narrowed', grad = 'transposed' },
  { 'SpatialConvolution', 'size changes', { 'c', 'p', 3, 3 }, 'n c h w', before = '2 c w i' },

  { 'SpatialFullConvolution', '3x3', { 'c', 'p', 3, 3 }, '[n] c h w' },
  { 'SpatialFullConvolution', '4x4 stride 2', { 'c', 'p', 4, 4, 2, 2, 1, 1 }, 'n c h w' },
  { 'SpatialFullConvolution', 'uneven', { 'c', 'p', 5, 3, 3, 2, 2, 1, 2, 1 }, '[n] c h w' },
  { 'SpatialFullConvolution', 'from one pixel', { 'i', 'p', 4, 4 }, 'n i 1 1' },
  { 'SpatialFullConvolution', 'no bias', { 'c', 'p', 3, 3, 2, 2 }, 'n c h w', call = 'noBias' },
  { 'SpatialDilatedConvolution', '3x3', { 'c', 'p', 3, 3, 1, 1, 2, 2, 2, 2 }, '[n] c h w' },
  { 'SpatialDilatedConvolution', 'uneven', { 'c', 'p', 3, 2, 2, 3, 1, 2, 4, 3 }, '[n] c h w' },
  { 'SpatialDilatedConvolution', 'no dilation', { 'c', 'p', 3, 3 }, 'n c h w' },

  { 'TemporalConvolution', '', { 'c', 'p', 3 }, '[n] h c' },
  { 'TemporalConvolution', 'stride', { 'c', 'p', 4, 3 }, '[n] w c' },
  { 'TemporalConvolution', 'stride beyond the kernel', { 'c', 'p', 1, 2 }, 'n h c' },

  -- kT, kW, kH, dT, dW, dH, padT, padW, padH
  { 'VolumetricConvolution', '', { 2, 4, 3, 3, 3 }, '[n] 2 c p h' },
  { 'VolumetricConvolution', 'uneven', { 2, 4, 2, 4, 3, 1, 3, 2, 1, 2, 0 }, '[n] 2 c p h' },
  { 'VolumetricFullConvolution', '', { 2, 4, 3, 3, 3, 2, 2, 2, 1, 1, 1 }, '[n] 2 4 c p' },
  { 'VolumetricDilatedConvolution', '', { 2, 4, 2, 3, 2, 1, 2, 1, 0, 1, 2, 3, 2, 1 }, 'n 2 c p h' },
}

-- Pooling ------------------------------------------------------------------------------------

local function averagePooling(...)
  local arguments = { ... }
  return function()
    return nn.SpatialAveragePooling(unpack(arguments)):setCountExcludePad()
  end
end

local function unpooling(kind, ...)
  local arguments = { ... }
  return function()
    local pooling = nn[kind .. 'MaxPooling'](unpack(arguments))
    return sequence(pooling, nn[kind .. 'MaxUnpooling'](pooling))
  end
end

layers {
  { 'SpatialMaxPooling', '2x2', { 2, 2, 2, 2 }, '[n] c h w :distinct' },
  { 'SpatialMaxPooling', 'default stride', { 3, 2 }, 'n c h w :distinct' },
  { 'SpatialMaxPooling', 'overlapping', { 3, 3, 2, 2 }, 'n c h w :distinct' },
  { 'SpatialMaxPooling', 'padded', { 3, 3, 1, 1, 1, 1 }, 'n c h w :belowZero' },
  { 'SpatialMaxPooling', 'uneven', { 5, 2, 3, 1, 2, 1 }, '[n] c h w :distinct' },
  { 'SpatialMaxPooling', 'ceil', { 2, 4, 2, 2 }, '[n] c h w :belowZero', call = 'ceil' },
  { 'SpatialMaxPooling', 'ceil padded', { 2, 4, 2, 2, 1, 1 }, 'n c h w :distinct', call = 'ceil' },
  { 'SpatialMaxPooling', 'ties go to the first', { 3, 2, 2, 2 }, 'n c h w :bits' },
  { 'SpatialDilatedMaxPooling', '', { 3, 2, 2, 1, 1, 1, 2, 3 }, '[n] c h w :distinct' },

  { 'SpatialAveragePooling', '2x2', { 2, 2, 2, 2 }, '[n] c h w' },
  { 'SpatialAveragePooling', 'default stride', { 3, 2 }, 'n c h w' },
  { 'SpatialAveragePooling', 'global', { 'w', 'h', 1, 1 }, 'n c h w :positive' },
  { 'SpatialAveragePooling', 'uneven', { 5, 2, 3, 1, 2, 1 }, '[n] c h w' },
  { 'SpatialAveragePooling', 'ceil', { 2, 4, 2, 2 }, 'n c h w', call = 'ceil' },
  { 'SpatialAveragePooling', 'ceil padded', { 2, 4, 2, 2, 1, 1 }, 'n c h w', call = 'ceil' },
  { 'SpatialAveragePooling', 'padding excluded', averagePooling(3, 3, 2, 2, 1, 1), 'n c h w' },
  {
    'SpatialAveragePooling',
    'ceil, padding excluded',
    averagePooling(4, 4, 2, 2, 1, 1),
    'n c h w',
    call = 'ceil',
  },

  { 'SpatialAdaptiveMaxPooling', '', { 6, 4 }, '[n] c h w :distinct' },
  { 'SpatialAdaptiveMaxPooling', 'global', { 1, 1 }, 'n c h w :distinct' },
  { 'SpatialAdaptiveAveragePooling', '', { 6, 4 }, '[n] c h w' },
  { 'SpatialAdaptiveAveragePooling', 'larger than the input', { 'w', 'h' }, 'n 2 c p' },
  { 'SpatialLPPooling', '', { 'c', 2, 3, 2, 2, 2 }, '[n] c h w :positive' },
  { 'SpatialSubSampling', '', { 'c', 3, 2, 2, 2 }, '[n] c h w' },
  { 'SpatialMaxUnpooling', '', unpooling('Spatial', 2, 2, 2, 2), '[n] c h w :distinct' },
  { 'SpatialMaxUnpooling', 'uneven', unpooling('Spatial', 3, 2, 3, 2, 1, 0), 'n c h w :distinct' },

  { 'TemporalMaxPooling', '', { 2 }, '[n] h c :distinct' },
  { 'TemporalMaxPooling', 'overlapping', { 4, 2 }, '[n] w c :belowZero' },
  { 'TemporalSubSampling', '', { 'c', 3, 2 }, 'h c' },

  { 'VolumetricMaxPooling', '', { 2, 2, 2 }, '[n] 2 c p h :distinct' },
  { 'VolumetricMaxPooling', 'uneven', { 2, 4, 3, 1, 3, 2, 1, 2, 0 }, 'n 2 c p h :belowZero' },
  { 'VolumetricMaxPooling', 'ceil', { 2, 2, 2, 2, 2, 2 }, 'n 2 c p h :distinct', call = 'ceil' },
  { 'VolumetricAveragePooling', '', { 2, 2, 2, 2, 2, 2 }, '[n] 2 c p h' },
  { 'VolumetricAveragePooling', 'uneven', { 2, 4, 3, 1, 3, 2 }, 'n 2 c p h' },
  { 'VolumetricMaxUnpooling', '', unpooling('Volumetric', 2, 2, 2), 'n 2 c p h :distinct' },
}

-- Resampling and padding ---------------------------------------------------------------------

local function bilinearTo(height, width)
  return function(_, s)
    return nn.SpatialUpSamplingBilinear { oheight = s[height], owidth = s[width] }
  end
end

layers {
  { 'SpatialUpSamplingNearest', 'by 2', { 2 }, '[n] c h w' },
  { 'SpatialUpSamplingNearest', 'by 3', { 3 }, 'n 2 c p' },
  { 'SpatialUpSamplingBilinear', 'by 2', { 2 }, '[n] 2 c p' },
  { 'SpatialUpSamplingBilinear', 'by 3', { 3 }, 'n 2 c p' },
  { 'SpatialUpSamplingBilinear', 'to a size', bilinearTo('h', 'i'), 'n 2 c p' },
  { 'SpatialUpSamplingBilinear', 'to the same size', bilinearTo('c', 'p'), 'n 2 c p' },
  { 'PixelShuffle', '', { 2 }, '[n] 12 c p' },

  -- left, right, top, bottom
  { 'SpatialZeroPadding', '', { 1, 2, 3, 0 }, '[n] 2 c p' },
  { 'SpatialZeroPadding', 'cropping', { -1, 2, 1, -3 }, 'n 2 c p' },
  { 'SpatialReflectionPadding', '', { 1, 2, 4, 3 }, '[n] 2 c p' },
  { 'SpatialReflectionPadding', 'cropping', { -1, 2, 1, -3 }, 'n 2 c p' },
  { 'SpatialReplicationPadding', '', { 1, 2, 4, 3 }, '[n] 2 c p' },
  { 'SpatialReplicationPadding', 'cropping', { -1, 2, 1, -3 }, 'n 2 c p' },
  { 'VolumetricReplicationPadding', '', { 1, 2, 0, 3, 2, 1 }, 'n 2 4 c p' },
  { 'Padding', 'after', { 1, 3, 1 }, '[n] c' },
  { 'Padding', 'before, with a value', { 2, -2, 3, 0.5 }, '[n] 2 c p' },
}
