-- Rules for activations. `init.lua` says what a rule is.

local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local reduce = require 'cltorch.onnx.ops.reduce'
local size = require 'cltorch.onnx.size'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'

local rules = {}

local operator, read = value.operator, tensor.read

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

return rules
