-- The traced methods that compute: element by element, in reductions and in products.

local forms = require 'cltorch.onnx.trace.forms'
local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local number = require 'cltorch.onnx.trace.number'
local reduce = require 'cltorch.onnx.ops.reduce'
local value = require 'cltorch.onnx.value'

local define, same = forms.define, rawequal

-- Torch pairs the elements of two tensors in order, whatever their shapes.
local function like(first, operand)
  if number.is(operand) then return number.value(operand, first.type) end
  return layout.reshape(operand, first.sizes)
end

local function scaled(x, factor)
  return same(factor, 1) and x or maths.cmul(x, like(x, factor))
end

local function plus(x, factor, y)
  y = like(x, y)
  return same(factor, -1) and maths.csub(x, y) or maths.add(x, scaled(y, factor))
end

for name in
  ([[
  abs neg sign sqrt rsqrt cinv exp log log1p ceil floor round trunc frac sigmoid tanh sin cos tan
  asin acos atan sinh cosh
]]):gmatch('%S+')
do
  define(name, 'S', maths[name])
end

for byNumber, byTensor in
  ([[
  add=add csub=csub mul=cmul div=cdiv pow=cpow fmod=cfmod mod=cfmod remainder=cremainder cmax=cmax
  cmin=cmin atan2=atan2
]]):gmatch('(%w+)=(%w+)')
do
  local function combine(a, b)
    return maths[byTensor](a, like(a, b))
  end
  define(byNumber, 'S x', combine)
  define(byNumber == 'mod' and 'cmod' or byTensor, 'S T', combine)
end

for name in ('lt le gt ge eq ne'):gmatch('%a+') do
  for _, form in ipairs { 'T x', 'T T' } do
    define(name, form, function(a, b)
      return maths[name](a, like(a, b))
    end)
  end
end

define('add', 'S x T', plus)
define('csub', 'S x T', function(x, factor, y)
  return plus(x, -factor, y)
end)
define('pow', 'x T', function(base, x)
  return maths.cpow(like(x, base), x)
end)
for _, name in ipairs { 'cmul', 'cdiv' } do
  define('add' .. name, 'S x=1 T T', function(x, factor, a, b)
    return plus(x, factor, maths[name](like(x, a), like(x, b)))
  end)
end
define('lerp', 'S T x', function(x, y, weight)
  return plus(x, weight, maths.csub(like(x, y), x))
end)
define('clamp', 'S x x', function(x, low, high)
  return maths.clamp(x, like(x, low), like(x, high))
end)

-- Reductions ------------------------------------------------------------------------------------

-- Torch sums narrow integers in a wider type.
local function total(name, x, setting)
  local wide = value.isReal(x.type) and x or layout.cast(x, name == 'mean' and 'Double' or 'Long')
  return number.of(reduce[name](layout.flatten(wide), 1, setting))
end

for name, setting in ('sum: prod: mean: max: min: var:b? std:b? norm:d=2'):gmatch('(%a+):(%S*)') do
  define(name, 'T ' .. setting, function(x, given)
    return total(name, x, given)
  end, 0)
end
for name in ('sum prod mean var std'):gmatch('%a+') do
  define(name, 'T d b?', reduce[name])
end
define('norm', 'T d d', function(x, p, dim)
  return reduce.norm(x, dim, p)
end)
define('dist', 'T T d=2', function(a, b, p)
  return total('norm', plus(a, -1, b), p)
end, 0)
define('dot', 'T T', function(a, b)
  return total('sum', maths.cmul(a, like(a, b)))
end, 0)
define('cumsum', 'T d=1', reduce.cumsum)
define('renorm', 'S d d d', reduce.renorm)

-- Products --------------------------------------------------------------------------------------

local PRODUCTS = { mm = reduce.matmul, bmm = reduce.matmul }

function PRODUCTS.mv(matrix, vector)
  return layout.flatten(reduce.matmul(matrix, layout.along(vector, 1, 2)))
end

function PRODUCTS.ger(a, b)
  return maths.cmul(layout.along(a, 1, 2), layout.along(b, 2, 2))
end

for name, product in pairs(PRODUCTS) do
  define(name, 'T T', product)
end

for name, product in pairs {
  addmm = PRODUCTS.mm,
  addmv = PRODUCTS.mv,
  addr = PRODUCTS.ger,
  baddbmm = PRODUCTS.bmm,
  addbmm = function(a, b)
    return reduce.sum(reduce.matmul(a, b), 1)
  end,
} do
  local function accumulate(keep, x, factor, a, b)
    local term = product(a, b)
    if same(keep, 0) then return like(x, scaled(term, factor)) end
    return plus(scaled(x, keep), factor, term)
  end
  define(name, 'S x=1 T T', function(...)
    return accumulate(1, ...)
  end)
  define(name, 'x S x=1 T T', accumulate)
end
