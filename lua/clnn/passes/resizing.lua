-- The passes of the layers that pad and upsample, by the name of their class.

local native = require('cltorch.load_native').nn
local sliding = require('clnn.passes.sliding')

-- `measure` gives a dimension's new length, and the padding before it.
local function resizing(rule, dims, measure)
  local function makePlan(layer, input)
    local windows = {}
    local sizes = sliding.resize(
      layer,
      sliding.sizes(layer, input, dims + 1),
      dims,
      function(size, i)
        local length, pad = measure(layer, size, i)
        for _, value in ipairs({ 1, 1, pad or 0, 1 }) do
          windows[#windows + 1] = value
        end
        return length
      end
    )
    return { sizes = sizes, windows = windows }
  end

  local function run(primitive)
    return function(plan, _, result, source)
      primitive(result, source, rule, unpack(plan.windows))
    end
  end

  return sliding.passes(makePlan, run(native.resample), run(native.resampleGrad))
end

local function padding(rule, sides)
  return resizing(rule, #sides, function(layer, size, i)
    local before, after = layer[sides[i][1]], layer[sides[i][2]]
    if rule == 'reflect' and math.max(before, after) >= size then
      local message = 'the padding must be less than the length %d, got %d and %d'
      sliding.fail(layer, message, size, before, after)
    end
    return size + before + after, before
  end)
end

local function upSampling(rule, fields)
  return resizing(rule, #fields, function(layer, size, i)
    if layer.scale_factor then return size * layer.scale_factor end
    return layer[fields[i]] or sliding.fail(layer, 'the output size %s was not given', fields[i])
  end)
end

local PLANE_SIDES = { { 'pad_t', 'pad_b' }, { 'pad_l', 'pad_r' } }
local VOLUME_SIDES = { { 'pfront', 'pback' }, { 'ptop', 'pbottom' }, { 'pleft', 'pright' } }
local PLANE, VOLUME = { 'oheight', 'owidth' }, { 'odepth', 'oheight', 'owidth' }

return {
  SpatialZeroPadding = padding('sum', PLANE_SIDES),
  SpatialReflectionPadding = padding('reflect', PLANE_SIDES),
  SpatialReplicationPadding = padding('replicate', PLANE_SIDES),
  VolumetricReplicationPadding = padding('replicate', VOLUME_SIDES),
  SpatialUpSamplingNearest = upSampling('nearest', PLANE),
  VolumetricUpSamplingNearest = upSampling('nearest', VOLUME),
  SpatialUpSamplingBilinear = upSampling('linear', PLANE),
  VolumetricUpSamplingTrilinear = upSampling('linear', VOLUME),
}
