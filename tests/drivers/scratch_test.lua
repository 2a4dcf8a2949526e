local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

-- These still do.
local KNOWN = [[
  Bilinear Euclidean Kmeans WeightedEuclidean mode distinct
  SpatialConvolution SpatialDilatedConvolution SpatialFullConvolution SpatialDepthWiseConvolution
  SpatialConvolutionLocal VolumetricConvolution VolumetricDilatedConvolution
  SpatialDivisiveNormalization VGG
]]

test('no layer or operation asks for a buffer larger than its operands allow', function()
  local output, status = fake.script('FAKE_DEVICE=narrow FAKE_DRY=1', 'scratch.lua')
  local news = output:gsub('(%w+)[^\n]* bytes\n', function(name)
    return KNOWN:find('%s' .. name .. '%s') and ''
  end)
  check.matches(news, '^%d%d%d runs\n$')
  check.equal(status, 0)
end)
