-- More rows for cases.layers: the layers that convolve, pool, pad, upsample and normalise.

local function calling(method, name, ...)
  local arguments = { ... }
  return function()
    local module = nn[name](unpack(arguments))
    module[method](module)
    return module
  end
end

local function unpooling(kind, ...)
  local arguments = { ... }
  return function()
    local pooling = nn[kind .. 'MaxPooling'](unpack(arguments))
    return nn.Sequential():add(pooling):add(nn[kind .. 'MaxUnpooling'](pooling))
  end
end

local function withKernel(name, ...)
  local sizes = { ... }
  return function()
    return nn[name](2, torch.rand(unpack(sizes)))
  end
end

local function linked(name, kind, ...)
  local counts = { ... }
  return function()
    return nn[name](nn.tables[kind](unpack(counts)), 2, 3, 2, 1)
  end
end

-- stylua: ignore
return {
  { 'SpatialConvolution', { 2, 3, 3, 2, 2, 1, 1, 2 }, '2 2 5 6' },
  { 'SpatialConvolution', { 4, 6, 2, 3, 1, 2, 1, 0, 2 }, '4 6 5' },
  { 'SpatialConvolution', { 3, 2, 1, 1, 2, 2 }, '2 3 4 5' },
  { 'SpatialConvolutionMM', calling('noBias', 'SpatialConvolutionMM', 2, 3, 3, 3), '2 5 4' },
  { 'SpatialDilatedConvolution', { 2, 2, 3, 2, 2, 3, 1, 2, 2, 2 }, '2 2 7 8' },
  { 'SpatialFullConvolution', { 2, 3, 4, 3, 2, 3, 1, 1, 1, 2 }, '2 2 3 3' },
  { 'SpatialFullConvolution', { 30, 1, 3, 3, 1, 1, 1, 1 }, '30 3 3' },
  { 'SpatialDepthWiseConvolution', { 3, 2, 2, 3, 1, 2, 1, 0 }, '2 3 5 4' },
  { 'SpatialConvolutionLocal', { 2, 2, 5, 4, 3, 2, 2, 1, 1, 0 }, '2 2 4 5' },
  { 'SpatialSubSampling', { 2, 3, 2, 2, 1 }, '2 2 4 6' },
  { 'TemporalConvolution', { 3, 4, 3, 2 }, '2 8 3' },
  { 'TemporalConvolution2', { 3, 4, 3, 2, 1 }, '2 8 3' },
  { 'TemporalRowConvolution', { 3, 2, 2 }, '7 3' },
  { 'TemporalRowConvolution', { 3, 2, 1, true }, '2 3 5' },
  { 'TemporalSubSampling', { 3, 3, 2 }, '8 3' },
  { 'VolumetricConvolution', { 2, 2, 2, 3, 2, 1, 2, 1, 1, 0, 1 }, '2 3 3 5' },
  { 'VolumetricDilatedConvolution', { 1, 2, 2, 2, 2, 1, 1, 1, 0, 1, 0, 2, 1, 2 }, '2 1 4 4 3' },
  { 'VolumetricFullConvolution', { 2, 2, 3, 2, 3, 2, 2, 1, 1, 0, 1, 1, 0, 0 }, '2 2 3 2' },
  { 'SpatialMaxPooling', calling('ceil', 'SpatialMaxPooling', 3, 3, 2, 2, 1, 1), '2 2 4 21' },
  { 'SpatialDilatedMaxPooling', { 2, 2, 1, 1, 1, 0, 2, 3 }, '2 6 12' },
  { 'SpatialAdaptiveMaxPooling', { 3, 2 }, '2 5 7' },
  { 'SpatialAveragePooling', calling('ceil', 'SpatialAveragePooling', 3, 2, 2, 2, 1, 0), '2 5 6' },
  { 'SpatialAdaptiveAveragePooling', { 5, 2 }, '2 2 5 3' },
  { 'SpatialLPPooling', { 2, 2, 2, 3, 1, 2 }, '2 5 4' },
  { 'SpatialMaxUnpooling', unpooling('Spatial', 2, 3), '2 2 7 5' },
  { 'TemporalMaxPooling', { 3, 2 }, '2 8 9' },
  { 'TemporalDynamicKMaxPooling', { 2, 0.5 }, '2 7 3' },
  { 'VolumetricMaxPooling', { 2, 3, 2, 1, 2, 2, 1, 1, 0 }, '2 3 4 5' },
  { 'VolumetricDilatedMaxPooling', { 2, 2, 2, 1, 1, 1, 0, 0, 0, 2, 1, 2 }, '1 4 4 3' },
  { 'VolumetricAveragePooling', { 2, 3, 2, 1, 2, 2 }, '2 1 3 4 5' },
  { 'VolumetricMaxUnpooling', unpooling('Volumetric', 2, 2, 2), '2 3 4 5' },
  { 'FeatureLPPooling', { 3, 2, 2, true }, '2 7 3' },
  { 'SpatialZeroPadding', { 1, -1, 2, 0 }, '2 3 4' },
  { 'SpatialReflectionPadding', { 2, 3, -1, 1 }, '2 2 4 4' },
  { 'SpatialReplicationPadding', { 5, -1, 1, 2 }, '2 3 4' },
  { 'VolumetricReplicationPadding', { 1, 0, 2, -1, 1, 1 }, '2 2 3 3' },
  { 'SpatialUpSamplingNearest', { 3 }, '2 2 4' },
  { 'SpatialUpSamplingBilinear', { { oheight = 7, owidth = 3 } }, '2 2 3 5' },
  { 'UpSampling', { 2, 'linear' }, '1 2 2 3 2' },
  { 'PixelShuffle', { 2 }, '2 8 2 3' },
  { 'BatchNormalization', { 3 }, '11 3' },
  { 'SpatialBatchNormalization', { 2, 1e-3, 0.2, false }, '3 2 3 4' },
  { 'SpatialBatchNormalization', { 2 }, '1 2 3 4' },
  { 'VolumetricBatchNormalization', calling('evaluate', 'VolumetricBatchNormalization', 2),
    '2 2 2 2 3' },
  { 'SpatialCrossMapLRN', { 3, 0.5, 0.7, 1.5 }, '2 4 2 3' },
  { 'SpatialSoftMax', {}, '3 2 4' },
  { 'SpatialLogSoftMax', {}, '2 3 2 2' },
  { 'SpatialSubtractiveNormalization', withKernel('SpatialSubtractiveNormalization', 3), '2 4 5' },
  { 'SpatialDivisiveNormalization', withKernel('SpatialDivisiveNormalization', 3, 5), '2 2 4 5' },
  { 'SpatialContrastiveNormalization', withKernel('SpatialContrastiveNormalization', 3), '2 4 4' },
  { 'SpatialConvolutionMap', linked('SpatialConvolutionMap', 'random', 4, 3, 2), '2 4 4 5' },
  { 'SpatialConvolutionMap', linked('SpatialConvolutionMap', 'oneToOne', 17), '17 3 4' },
  { 'SpatialFullConvolutionMap', linked('SpatialFullConvolutionMap', 'full', 2, 3), '2 3 2' },
  { 'SpatialFullConvolutionMap', linked('SpatialFullConvolutionMap', 'oneToOne', 17), '2 17 1 2' },
}
