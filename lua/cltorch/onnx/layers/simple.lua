-- Rules for activations, linear layers and normalisation. `init.lua` says what a rule is.

local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local methods = require('cltorch.onnx.trace.shapes').methods
local recording = require 'cltorch.onnx.recording'
local reduce = require 'cltorch.onnx.ops.reduce'
local size = require 'cltorch.onnx.size'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'

local rules = {}

local operator, read = value.operator, tensor.read

-- Activations -----------------------------------------------------------------------------------

local function leak(x, slope)
  return maths.where(x, maths.cmul(x, slope), maths.gt(x, 0))
end

local function leaky(x, slope)
  return operator('LeakyRelu', { x, attributes = { alpha = slope } }, function(a)
    return leak(a, slope)
  end)
end

local function clamp(x, low, high)
  return maths.clamp(x, value.number(low, x.type), value.number(high, x.type))
end

local function softPlus(x)
  return operator('Softplus', { x }, function(a)
    return maths.add(maths.cmax(a, 0), maths.log1p(maths.exp(maths.neg(maths.abs(a)))))
  end)
end

for name, fn in pairs { Abs = 'abs', Sigmoid = 'sigmoid', Tanh = 'tanh' } do
  rules[name] = function(_, x)
    return maths[fn](x)
  end
end

function rules.Square(_, x)
  return maths.cmul(x, x)
end

function rules.Sqrt(layer, x)
  return maths.sqrt((layer.eps or 0) == 0 and x or maths.add(x, layer.eps))
end

function rules.LogSigmoid(_, x)
  return maths.neg(softPlus(maths.neg(x)))
end

function rules.SoftPlus(layer, x)
  local beta = layer.beta or 1
  local soft = maths.scale(softPlus(maths.scale(x, beta)), 1 / beta)
  if (layer.threshold or 20) >= 20 then return soft end
  return maths.where(x, soft, maths.gt(maths.scale(x, beta), layer.threshold))
end

function rules.SoftSign(_, x)
  return operator('Softsign', { x }, function(a)
    return maths.cdiv(a, maths.add(maths.abs(a), 1))
  end)
end

function rules.ELU(layer, x)
  local function formula(a)
    return maths.where(a, maths.cmul(maths.csub(maths.exp(a), 1), layer.alpha), maths.gt(a, 0))
  end
  return operator('Elu', { x, attributes = { alpha = layer.alpha } }, formula), layer.inplace
end

function rules.LeakyReLU(layer, x)
  return leaky(x, layer.negval), layer.inplace
end

function rules.RReLU(layer, x)
  if layer.train then return layout.refused('it draws random slopes', x.type, x.sizes) end
  return leaky(x, (layer.lower + layer.upper) / 2), layer.inplace
end

function rules.PReLU(layer, x)
  local slopes = read(layer.weight)
  if layer.nOutputPlane > 0 then
    local dim = math.min(#x.sizes, 2)
    size.require(x.sizes[dim], layer.nOutputPlane)
    slopes = layout.along(slopes, dim, #x.sizes)
  end
  return operator('PRelu', { x, slopes }, leak)
end

function rules.Threshold(layer, x)
  local function formula(a)
    return maths.where(value.number(layer.val, a.type), a, maths.le(a, layer.threshold))
  end
  local isRelu = layer.threshold == 0 and layer.val == 0
  return isRelu and operator('Relu', { x }, formula) or formula(x), layer.inplace
end

function rules.HardTanh(layer, x)
  return clamp(x, layer.min_val or -1, layer.max_val or 1), layer.inplace
end

function rules.ReLU6(layer, x)
  return clamp(x, 0, 6), layer.inplace
end

for name, bias in pairs { HardShrink = 0, SoftShrink = 1 } do
  rules[name] = function(layer, x)
    local attributes = { lambd = layer.lambda, bias = bias * layer.lambda }
    return operator('Shrink', { x, attributes = attributes }, function(a)
      local shrunk = maths.csub(a, maths.cmul(maths.sign(a), attributes.bias))
      return maths.where(shrunk, value.number(0, a.type), maths.gt(maths.abs(a), layer.lambda))
    end)
  end
end

function rules.GatedLinearUnit(layer, x)
  local dim = layer.dim or #x.sizes
  local half = size.floor(x.sizes[dim] / 2)
  size.require(x.sizes[dim], 2 * half)
  return maths.cmul(layout.slice(x, dim, 0, half), maths.sigmoid(layout.slice(x, dim, half, half)))
end

for _, name in ipairs { 'SoftMax', 'LogSoftMax', 'SpatialSoftMax', 'SpatialLogSoftMax' } do
  rules[name] = function(_, x)
    return reduce.softmax(x, 2 - #x.sizes % 2, name:find('Log'))
  end
end

function rules.SoftMin(layer, x)
  return rules.SoftMax(layer, maths.neg(x))
end

-- Layers with weights ---------------------------------------------------------------------------

function rules.Linear(layer, x)
  local weight, rows = read(layer.weight), #x.sizes == 1 and layout.along(x, 2, 2) or x
  if #rows.sizes > 2 then recording.fail('the input must be a vector or a matrix') end
  local fields = { rows, weight, layer.bias and read(layer.bias), attributes = { transB = 1 } }
  local result = operator('Gemm', fields, function(a, b, bias)
    local product = reduce.matmul(a, layout.transpose(b, 1, 2))
    return bias and maths.add(product, layout.along(bias, 2, 2)) or product
  end)
  return #x.sizes == 1 and layout.flatten(result) or result
end

function rules.LookupTable(layer, x)
  local weight = read(layer.weight)
  local rows = reduce.index(weight, 1, reduce.positions(x, weight.sizes[1]))
  if not layer.maxNorm then return rows end
  -- The layer itself shrinks the rows where they are.
  tensor.assign(layer.weight, weight)
  local flat = layout.reshape(rows, { size.product(x.sizes), weight.sizes[2] })
  return layout.reshape(reduce.renorm(flat, layer.normType or 2, 1, layer.maxNorm), rows.sizes)
end

-- Keys and values are samples x entries, and the weight has a row for each key.
local function sparseProduct(weight, bias, keys, values)
  local rows = reduce.index(weight, 1, keys)
  local sums = reduce.matmul(layout.reshape(values, { keys.sizes[1], 1, keys.sizes[2] }), rows)
  return maths.add(
    layout.reshape(sums, { keys.sizes[1], weight.sizes[2] }),
    layout.along(bias, 2, 2)
  )
end

local function eachSample(input, fn)
  if tensor.is(input) then return layout.flatten(fn(input)) end
  local rows = {}
  for i, sample in ipairs(input) do
    rows[i] = fn(sample, i)
  end
  return layout.concat(rows, 1)
end

function rules.SparseLinear(layer, x, input)
  local weight = layout.transpose(read(layer.weight), 1, 2)
  local function apply(entries)
    local rank = #entries.sizes
    local sizes = { size.product(entries.sizes, 1, rank - 2), entries.sizes[rank - 1] }
    size.require(entries.sizes[rank], 2)
    local keys = reduce.positions(layout.slice(entries, rank, 0, 1), weight.sizes[1])
    local values = layout.slice(entries, rank, 1, 1)
    return sparseProduct(
      weight,
      read(layer.bias),
      layout.reshape(maths.cmax(keys, 0), sizes),
      values
    )
  end
  return x and #x.sizes == 3 and apply(x)
    or eachSample(input, function(sample)
      return apply(read(sample))
    end)
end

function rules.IndexLinear(layer, _, input)
  if input[3] or layer.normalize > 0 then
    recording.fail('it is exported only without `normalize`, and without a vector of sizes')
  end
  local weight = read(layer.weight)
  return eachSample(input[1], function(sample, i)
    local keys = reduce.positions(read(sample), weight.sizes[1] - layer.offset - 1)
    keys = layout.along(maths.add(keys, layer.offset + 1), 2, 2)
    return sparseProduct(weight, read(layer.bias), keys, read(i and input[2][i] or input[2]))
  end)
end

-- Normalisation ---------------------------------------------------------------------------------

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

-- Others ----------------------------------------------------------------------------------------

-- Its own code would take an image of another size for a batch of another size.
function rules.View(layer, x, input)
  local wanted, count = tensor.listOf(layer.size), layer.numElements
  local leading = math.max(0, #x.sizes - (layer.numInputDims or #x.sizes))
  local batch = size.product(x.sizes, 1, leading)
  if size.hint(size.product(wanted)) > 0 then
    local samples = math.max(leading, 1)
    if size.hint(size.product(x.sizes, samples + 1)) ~= size.hint(count) then samples = 0 end
    batch = samples > 0 and size.product(x.sizes, 1, samples)
      or size.floor(size.product(x.sizes) / count)
    if samples == 0 and size.hint(batch) == 1 then batch = 1 end
  end
  if leading > 0 or batch > 1 then table.insert(wanted, 1, batch) end
  return methods.view(methods.contiguous(input), unpack(wanted))
end

function rules.NaN(layer, _, input)
  return recording.callBack(layer.modules[1].updateOutput, layer.modules[1], input)
end

function rules.PrintSize(_, _, input)
  return input
end

rules.Profile, rules.GPU, rules['clnn.DataParallelTable'] = rules.NaN, rules.NaN, rules.NaN

return rules
