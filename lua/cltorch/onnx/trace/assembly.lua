-- The traced methods that make, join, order and index tensors.

local forms = require 'cltorch.onnx.trace.forms'
local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local number = require 'cltorch.onnx.trace.number'
local reduce = require 'cltorch.onnx.ops.reduce'
local size = require 'cltorch.onnx.size'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'

local define = forms.define

-- Making ----------------------------------------------------------------------------------------

local function defaultType()
  return value.hostWord(torch.getdefaulttensortype())
end

for name, item in pairs { zeros = 0, ones = 1 } do
  define(name, '*', function(sizes)
    return layout.filled(item, defaultType(), sizes)
  end)
end

local function sequence(first, step, count)
  local steps = maths.cmul(layout.cast(layout.range(count), 'Double'), number.value(step, 'Double'))
  return layout.cast(maths.add(steps, number.value(first, 'Double')), defaultType())
end

define('range', 'x x x=1', function(first, last, step)
  return sequence(first, step, number.size((last - first) / step) + 1)
end)
define('linspace', 'x x n=100', function(first, last, count)
  return sequence(first, (last - first) / math.max(count - 1, 1), count)
end)

-- Compares each element's column with its row, plus an offset.
local function diagonals(name, sizes, offset)
  local rows = maths.add(maths.steps(sizes[1], 1, 1, 2), offset)
  return maths[name](maths.steps(sizes[2], 1, 2, 2), rows)
end

local function masked(x, mask)
  return maths.where(x, value.number(0, x.type), mask)
end

define('eye', 'n n?', function(rows, columns)
  return layout.cast(diagonals('eq', { rows, columns or rows }, 0), defaultType())
end)
for name, comparison in pairs { tril = 'le', triu = 'ge' } do
  define(name, 'T n=0', function(x, offset)
    return masked(x, diagonals(comparison, x.sizes, offset))
  end)
end

local function diagonal(x)
  local count = math.min(x.sizes[1], x.sizes[2] or x.sizes[1])
  if #x.sizes == 1 then
    return masked(layout.along(x, 1, 2), diagonals('eq', { count, count }, 0))
  end
  return reduce.index(layout.flatten(x), 1, maths.steps(count, x.sizes[2] + 1, 1, 1))
end

define('diag', 'T', diagonal)
define('trace', 'T', function(x)
  return number.of(reduce.sum(diagonal(x), 1))
end, 0)

local function random(word, sizes)
  return layout.refused('it draws random numbers, also in evaluation mode', word, sizes)
end

define(
  'uniform normal logNormal cauchy exponential geometric bernoulli random',
  'S x? x? T?',
  function(x)
    return random(x.type, x.sizes)
  end
)
define('rand randn randperm', '*', function(sizes)
  return random(defaultType(), sizes)
end)

-- Joining ---------------------------------------------------------------------------------------

local function withRank(x, rank)
  local sizes = { unpack(x.sizes) }
  for dim = #sizes + 1, rank do
    sizes[dim] = 1
  end
  return layout.reshape(x, sizes)
end

local function cat(list, dim)
  local parts = {}
  for _, item in ipairs(list) do
    if tensor.state(item).view then table.insert(parts, tensor.read(item)) end
  end
  dim = (dim or -1) > 0 and dim or #parts[1].sizes
  for i, part in ipairs(parts) do
    parts[i] = withRank(part, dim)
  end
  return layout.concat(parts, dim)
end

define('cat', 'L d?', cat)
define('cat', 'R R d?', function(a, b, dim)
  return cat({ a, b }, dim)
end)

define('reshape', 'T *', layout.reshape)
define('repeatTensor', 'T *', function(x, counts)
  local bare, repeated, sizes = {}, {}, {}
  for dim, count in ipairs(counts) do
    local length = x.sizes[dim - #counts + #x.sizes] or 1
    bare[2 * dim - 1], bare[2 * dim], sizes[dim] = 1, length, count * length
    repeated[2 * dim - 1], repeated[2 * dim] = count, length
  end
  return layout.reshape(layout.expand(layout.reshape(x, bare), repeated), sizes)
end)

-- Order -----------------------------------------------------------------------------------------

local function withIndices(x, dim, positions)
  return reduce.gather(x, dim, positions), maths.add(positions, 1)
end

local function ranked(x, count, dim, isDescending)
  dim = dim or #x.sizes
  return withIndices(x, dim, reduce.ranking(x, dim, count or x.sizes[dim], isDescending or false))
end

local function kth(x, k, dim)
  dim = dim or #x.sizes
  k = k or size.floor((x.sizes[dim] + 1) / 2)
  return withIndices(x, dim, layout.slice(reduce.ranking(x, dim, k, false), dim, k - 1, 1))
end

for _, name in ipairs { 'max', 'min' } do
  define(name, 'T d', function(x, dim)
    return reduce[name](x, dim), maths.add(reduce.position(x, dim, name), 1)
  end, 2)
end
define('topk', 'T n=1 d? b? b?', ranked, 2)
define('sort', 'T d? b?', function(x, ...)
  return ranked(x, nil, ...)
end, 2)
define('kthvalue', 'T n d?', kth, 2)
define('median', 'T d?', function(x, dim)
  return kth(x, nil, dim)
end, 2)

-- Indices and masks -----------------------------------------------------------------------------

local function source(x, item, sizes)
  if number.is(item) then return layout.expand(number.value(item, x.type), sizes) end
  for dim, length in ipairs(sizes) do
    item = layout.slice(item, dim, 0, length)
  end
  return item
end

define('index', 'T d T', function(x, dim, indices)
  return reduce.index(x, dim, layout.flatten(reduce.positions(indices, x.sizes[dim])))
end)
define('gather', 'T d T', function(x, dim, indices)
  return reduce.gather(x, dim, reduce.positions(indices, x.sizes[dim]))
end)
for _, form in ipairs { 'S d T T', 'S d T x' } do
  define('scatter', form, function(x, dim, indices, items)
    local positions = reduce.positions(indices, x.sizes[dim])
    return reduce.scatter(x, dim, positions, source(x, items, positions.sizes))
  end)
  for _, name in ipairs { 'indexCopy', 'indexFill', 'indexAdd' } do
    define(name, form, function(x, dim, indices, items)
      local positions = layout.along(reduce.positions(indices, x.sizes[dim]), dim, #x.sizes)
      local sizes = layout.with(x.sizes, dim, positions.sizes[dim])
      positions = layout.expand(positions, sizes)
      items = number.is(items) and items or layout.reshape(items, sizes)
      return reduce.scatter(x, dim, positions, source(x, items, sizes), name == 'indexAdd')
    end)
  end
end

define('maskedSelect', 'T T', reduce.maskedSelect)
define('maskedFill', 'S T x', function(x, mask, item)
  return maths.where(number.value(item, x.type), x, layout.reshape(mask, x.sizes))
end)
define('maskedCopy', 'S T T', function(x, mask, items)
  -- The item in front serves the places before the first chosen one, and an empty selection.
  local padded = layout.concat({ value.number(0, x.type), layout.flatten(items) }, 1)
  local chosen =
    reduce.index(padded, 1, reduce.cumsum(layout.cast(layout.flatten(mask), 'Long'), 1))
  return maths.where(layout.reshape(chosen, x.sizes), x, layout.reshape(mask, x.sizes))
end)
