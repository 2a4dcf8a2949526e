-- Rules for batch and local normalisation. `init.lua` says what a rule is.

local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local reduce = require 'cltorch.onnx.ops.reduce'
local size = require 'cltorch.onnx.size'
local sliding = require 'cltorch.onnx.layers.sliding'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'
local windows = require 'cltorch.onnx.ops.windows'

local rules = {}

local define = sliding.definer(rules)
local filtersOf, operator, read = sliding.filtersOf, value.operator, tensor.read

local function normalized(x, scale, bias, mean, variance, eps)
  local factor = maths.cdiv(layout.along(scale, 2, #x.sizes), maths.sqrt(maths.add(variance, eps)))
  return maths.add(maths.cmul(maths.csub(x, mean), factor), layout.along(bias, 2, #x.sizes))
end

local function instanceNorm(x, scale, bias, eps)
  local fields = { x, scale, bias, attributes = { epsilon = eps } }
  return operator('InstanceNormalization', fields, function(a, ownScale, ownBias)
    local planes = layout.reshape(a, { a.sizes[1], a.sizes[2], size.product(a.sizes, 3) })
    local mean, variance = reduce.mean(planes, 3), reduce.var(planes, 3, true)
    return layout.reshape(normalized(planes, ownScale, ownBias, mean, variance, eps), a.sizes)
  end)
end

-- The vector of which this one has a copy for each sample of the batch.
local function perSample(vector, batch)
  local repeats = vector.kind == 'reshape' and vector[1] or vector
  if repeats.kind ~= 'expand' then return nil end
  if rawequal(size.product(repeats[1].sizes), 1) then
    return layout.expand(repeats[1], { batch.sizes[2] })
  end
  return layout.sameSizes(repeats.sizes, { unpack(batch.sizes, 1, 2) })
    and rawequal(repeats[1].sizes[1], 1)
    and layout.flatten(repeats[1])
end

-- Programs normalise each sample by itself by folding the batch into the planes.
local function byBatchStatistics(x, scale, bias, eps)
  local batch = x.kind == 'reshape' and rawequal(x.sizes[1], 1) and x[1]
  if batch and #batch.sizes > 2 and rawequal(size.product(batch.sizes, 1, 2), x.sizes[2]) then
    local ownScale, ownBias = perSample(scale, batch), perSample(bias, batch)
    if ownScale and ownBias then
      return layout.reshape(instanceNorm(batch, ownScale, ownBias, eps), x.sizes)
    end
  end
  local turned = layout.transpose(x, 1, 2)
  local planes = layout.reshape(turned, { 1, x.sizes[2], size.product(turned.sizes, 2) })
  return layout.transpose(
    layout.reshape(instanceNorm(planes, scale, bias, eps), turned.sizes),
    1,
    2
  )
end

function rules.BatchNormalization(layer, given)
  local x = #given.sizes == layer.nDim and given
    or layout.reshape(given, { 1, unpack(given.sizes) })
  local mean, eps = read(layer.running_mean), layer.eps
  size.require(x.sizes[2], size.product(mean.sizes))
  local function vector(field, default)
    if not layer[field] then return layout.filled(default, x.type, { x.sizes[2] }) end
    return layout.reshape(read(layer[field]), { x.sizes[2] })
  end
  local scale, bias = vector('weight', 1), vector('bias', 0)
  if layer.train then return layout.reshape(byBatchStatistics(x, scale, bias, eps), given.sizes) end
  local fields = { x, scale, bias, mean, vector('running_var'), attributes = { epsilon = eps } }
  local result = operator(
    'BatchNormalization',
    fields,
    function(a, ownScale, ownBias, centre, spread)
      local rank = #a.sizes
      return normalized(
        a,
        ownScale,
        ownBias,
        layout.along(centre, 2, rank),
        layout.along(spread, 2, rank),
        eps
      )
    end
  )
  return layout.reshape(result, given.sizes)
end

define('SpatialCrossMapLRN', function(layer, x)
  local count, before = layer.size, math.floor((layer.size - 1) / 2)
  local function formula(a)
    local squares = windows.pad(
      maths.cmul(a, a),
      { { before, count - 1 - before }, { 0, 0 }, { 0, 0 } },
      'constant'
    )
    local sums = layout.slice(squares, 2, 0, a.sizes[2])
    for shift = 1, count - 1 do
      sums = maths.add(sums, layout.slice(squares, 2, shift, a.sizes[2]))
    end
    return maths.cmul(
      a,
      maths.cpow(maths.add(maths.cmul(sums, layer.alpha / count), layer.k), -layer.beta)
    )
  end
  -- ONNX Runtime's operator takes no others.
  if count % 2 == 0 or layer.alpha <= 0 or layer.beta <= 0 then return formula(x) end
  local attributes = { size = count, alpha = layer.alpha, beta = layer.beta, bias = layer.k }
  return value.operator('LRN', { x, attributes = attributes }, formula)
end)

-- The weighted sums around each pixel over all planes, and what they would be for ones.
local function neighbourhoods(layer, x)
  local kernel, axes = value.data(read(layer.kernel)), {}
  if kernel:dim() == 1 then kernel = torch.ger(kernel, kernel) end
  for i, span in ipairs(kernel:size():totable()) do
    axes[i] = { span = span, stride = 1, pad = (span - 1) / 2, dilation = 1 }
  end
  size.require(x.sizes[2], layer.nInputPlane)
  local filter = filtersOf(layout.cast(value.constant(kernel), x.type), 1, axes)
  local full = layout.filled(layer.nInputPlane, x.type, { 1, 1, unpack(x.sizes, 3) })
  return windows.convolve(reduce.sum(x, 2), filter, nil, axes, 1),
    windows.convolve(full, filter, nil, axes, 1)
end

define('SpatialSubtractiveNormalization', function(layer, x)
  return maths.csub(x, maths.cdiv(neighbourhoods(layer, x)))
end)

define('SpatialDivisiveNormalization', function(layer, x)
  local sums, coverage = neighbourhoods(layer, maths.cmul(x, x))
  local spread = maths.cdiv(maths.sqrt(sums), coverage)
  return maths.cdiv(
    x,
    maths.where(value.number(layer.thresval, x.type), spread, maths.le(spread, layer.threshold))
  )
end)

return rules
