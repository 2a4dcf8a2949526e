-- The traced methods that ask about a tensor's layout, make views, and copy.

local layout = require 'cltorch.onnx.ops.layout'
local number = require 'cltorch.onnx.trace.number'
local recording = require 'cltorch.onnx.recording'
local size = require 'cltorch.onnx.size'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'
local view = require 'cltorch.onnx.trace.view'

local methods = {}

local state, sizesOf, viewOf, same = tensor.state, tensor.sizes, tensor.view, rawequal

---A LongStorage, or numbers.
local function listed(...)
  local list = tensor.listOf((...)) or { ... }
  for i, length in ipairs(list) do
    list[i] = number.size(length)
  end
  return list
end

local function dimension(x, dim)
  dim = number.plain(dim)
  if not sizesOf(x)[dim] then recording.fail('dimension %d is out of range', dim) end
  return dim
end

local function viewing(x, looksAt)
  return tensor.new(state(x).type, looksAt)
end

-- Questions -------------------------------------------------------------------------------------

function methods.dim(x)
  return #sizesOf(x)
end

function methods.nElement(x)
  return state(x).view and size.product(sizesOf(x)) or 0
end

for name, field in pairs { size = 'sizes', stride = 'strides' } do
  methods[name] = function(x, dim)
    local list = (state(x).view or {})[field] or {}
    return dim and list[dimension(x, dim)] or tensor.ofSizes(list)
  end
end

function methods.storageOffset(x)
  return (state(x).view or { offset = 0 }).offset + 1
end

function methods.isContiguous(x)
  return not state(x).view or view.isContiguous(viewOf(x))
end

function methods.isSize(x, sizes)
  local own, other = sizesOf(x), listed(sizes)
  for dim, length in ipairs(own) do
    if #own ~= #other or length ~= other[dim] then return false end
  end
  return #own == #other
end

function methods.isSameSizeAs(x, other)
  return methods.isSize(x, methods.size(other))
end

function methods.isSetTo(x, other)
  local a, b = state(x).view, state(other).view
  if not (a and b and a.storage == b.storage and same(a.offset, b.offset)) then return false end
  return layout.sameSizes(a.sizes, b.sizes) and layout.sameSizes(a.strides, b.strides)
end

function methods.cdata(x)
  return x
end

methods.nDimension, methods.numel, methods.storage = methods.dim, methods.nElement, tensor.storage
methods.data, methods.retain, methods.free = recording.failOnReading, methods.cdata, methods.cdata

-- Views -----------------------------------------------------------------------------------------

function methods.narrow(x, dim, first, length)
  return viewing(
    x,
    view.narrow(viewOf(x), dimension(x, dim), number.size(first) - 1, number.size(length))
  )
end

function methods.select(x, dim, position)
  return viewing(x, view.select(viewOf(x), dimension(x, dim), number.size(position) - 1))
end

local function fromStart(v, dim, position)
  position = number.size(position)
  return size.hint(position) < 0 and v.sizes[dim] + position or position - 1
end

local function between(v, dim, first, last)
  first = fromStart(v, dim, first)
  return view.narrow(v, dim, first, fromStart(v, dim, last) - first + 1)
end

function methods.sub(x, ...)
  local v, ends = viewOf(x), { ... }
  for dim = 1, #ends / 2 do
    v = between(v, dim, ends[2 * dim - 1], ends[2 * dim])
  end
  return viewing(x, v)
end

---`x[key]`, for a key that is no mask.
---@return any view
---@return boolean isElement whether Torch would give a number
local function subscript(x, key)
  local v, dim = viewOf(x), 1
  for _, part in ipairs(number.is(key) and { key } or tensor.listOf(key) or key) do
    if not number.is(part) then
      v, dim = between(v, dim, part[1] or 1, part[2] or part[1] or -1), dim + 1
    elseif #v.sizes == 1 then
      return viewing(x, between(v, 1, part, part)), true
    else
      v = view.select(v, dim, fromStart(v, dim, part))
    end
  end
  return viewing(x, v), false
end

function methods.permute(x, ...)
  return viewing(x, view.permute(viewOf(x), listed(...)))
end

function methods.transpose(x, a, b)
  return methods.permute(x, unpack(layout.swapping(#sizesOf(x), dimension(x, a), dimension(x, b))))
end

function methods.t(x)
  return methods.transpose(x, 1, 2)
end

function methods.unfold(x, dim, length, step)
  return viewing(
    x,
    view.unfold(viewOf(x), dimension(x, dim), number.size(length), number.size(step))
  )
end

-- Lets a result come first, which then becomes the view.
local function withResult(name, tensors, make)
  methods[name] = function(first, ...)
    if not tensor.is((select(tensors, ...))) then
      return viewing(first, make(viewOf(first), ...))
    end
    state(first).view = make(viewOf((...)), select(2, ...))
    return first
  end
end

local function reshaped(v, sizes)
  for dim, length in ipairs(sizes) do
    if same(length, -1) then
      local rest = size.product(layout.with(sizes, dim, 1))
      sizes[dim] = size.floor(size.product(v.sizes) / rest)
    end
  end
  return view.reshape(v, sizes)
end

for name, make in pairs { view = reshaped, expand = view.expand } do
  withResult(name, 1, function(v, ...)
    return make(v, listed(...))
  end)
  withResult(name .. 'As', 2, function(v, other)
    return make(v, sizesOf(other))
  end)
end

withResult('squeeze', 1, function(v, only)
  return view.squeeze(v, function(dim)
    return (not only or dim == only) and v.sizes[dim] == 1
  end)
end)

local squeeze = methods.squeeze
function methods.squeeze(x, ...)
  local result = squeeze(x, ...)
  return not ... and same(methods.nElement(result), 1) and number.of(tensor.read(result)) or result
end

local function setToStorage(source, offset, ...)
  offset = number.size(offset or 1) - 1
  local sizes, strides = tensor.listOf((...)), tensor.listOf((select(2, ...)))
  if not ... then
    sizes = { size.product(source.storage.root.sizes) - offset }
  elseif not sizes then
    local numbers = listed(...)
    sizes, strides = {}, #numbers > 1 and {} or nil
    for i = 1, #numbers, 2 do
      table.insert(sizes, numbers[i])
      table.insert(strides or {}, numbers[i + 1] or 1)
    end
  end
  return sizes[1] and view.strided(source, offset, sizes, strides)
end

function methods.set(x, source, ...)
  if tensor.is(source) then
    state(x).view = state(source).view
  else
    state(x).view = source and setToStorage(tensor.behind(source), ...)
  end
  return x
end

function methods.resize(x, ...)
  return tensor.resize(x, listed(...))
end

function methods.resizeAs(x, other)
  return tensor.resize(x, sizesOf(other))
end

for name, lengthOf in pairs {
  split = number.size,
  chunk = function(count, whole)
    return math.ceil(whole / count)
  end,
} do
  methods[name] = function(pieces, x, amount, dim)
    if tensor.is(pieces) then return methods[name]({}, pieces, x, amount) end
    local whole = methods.size(x, dim or 1)
    local length = lengthOf(amount, whole)
    local count = number.plain(math.ceil(whole / length))
    for i = 1, math.max(count, #pieces) do
      local start = (i - 1) * length
      pieces[i] = i <= count
          and methods.narrow(x, dim or 1, start + 1, i < count and length or whole - start)
        or nil
    end
    return pieces
  end
end

-- Copies ----------------------------------------------------------------------------------------

function methods.copy(x, source)
  if state(x).view or state(source).view then view.write(viewOf(x), tensor.read(source)) end
  return x
end

function methods.fill(x, item)
  if not state(x).view then return x end
  view.write(viewOf(x), layout.expand(number.value(item, state(x).type), sizesOf(x)))
  return x
end

function methods.zero(x)
  return methods.fill(x, 0)
end

local function copyAs(x, word)
  return state(x).view and tensor.of(layout.cast(tensor.read(x), word)) or tensor.new(word)
end

function methods.clone(x)
  return copyAs(x, state(x).type)
end

function methods.contiguous(x)
  return methods.isContiguous(x) and x or methods.clone(x)
end

function methods.type(x, name)
  if not name then return ('torch.%sTensor'):format(state(x).type) end
  local word = value.hostWord(name) or recording.fail("unknown type '%s'", tostring(name))
  return word == state(x).type and x or copyAs(x, word)
end

function methods.typeAs(x, other)
  return methods.type(x, methods.type(other))
end

for name, word in pairs(value.CONVERSIONS) do
  methods[name] = function(x)
    return methods.type(x, ('torch.%sTensor'):format(word))
  end
end

methods.copyAsync = methods.copy

return { methods = methods, subscript = subscript, listed = listed }
