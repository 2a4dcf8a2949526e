-- Torch's views, on values that never change. A storage holds its latest value. A view says how to
-- read itself from its parent's value, and what that value becomes when the view is written.

local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local recording = require 'cltorch.onnx.recording'
local reduce = require 'cltorch.onnx.ops.reduce'
local size = require 'cltorch.onnx.size'
local value = require 'cltorch.onnx.value'

---@class cltorch.onnx.View
---@field storage {value: cltorch.onnx.Value, root: cltorch.onnx.View, address: number?}
---@field sizes cltorch.onnx.Size[]
---@field strides cltorch.onnx.Size[]
---@field offset cltorch.onnx.Size from 0
---@field parent? cltorch.onnx.View
---@field take? fun(whole: cltorch.onnx.Value): cltorch.onnx.Value
---@field put? fun(whole: cltorch.onnx.Value, part: cltorch.onnx.Value): cltorch.onnx.Value

local view = {}

local same, with = rawequal, layout.with

local function packedStrides(sizes)
  local strides = {}
  for dim = 1, #sizes do
    strides[dim] = size.product(sizes, dim + 1)
  end
  return strides
end

---@param content cltorch.onnx.Value
---@return cltorch.onnx.View view of all of a new storage
function view.new(content)
  local root = { sizes = content.sizes, strides = packedStrides(content.sizes), offset = 0 }
  root.storage = { value = content, root = root }
  return root
end

local function derive(parent, fields)
  fields.parent, fields.storage = parent, parent.storage
  fields.offset = fields.offset or parent.offset
  return fields
end

---@return cltorch.onnx.Value
function view.read(v)
  if not v.parent then return v.storage.value end
  if v.readFrom ~= v.storage.value then
    v.content, v.readFrom = v.take(view.read(v.parent)), v.storage.value
  end
  return v.content
end

-- Where each element of a view is in its storage.
local function places(v)
  local total = value.number(v.offset, 'Long')
  for dim, length in ipairs(v.sizes) do
    total = maths.add(total, maths.steps(length, v.strides[dim], dim, #v.sizes))
  end
  return total
end

---@param content cltorch.onnx.Value with as many elements, of any type
function view.write(v, content)
  local storage = v.storage
  content = layout.reshape(layout.cast(content, storage.value.type), v.sizes)
  if v.put then return view.write(v.parent, v.put(view.read(v.parent), content)) end
  if v.parent then
    local at, cells = layout.flatten(places(v)), layout.flatten(storage.value)
    return view.write(storage.root, reduce.scatter(cells, 1, at, layout.flatten(content)))
  end
  storage.value = content
  if storage.address then recording.written[storage.address] = true end
end

function view.isContiguous(v)
  for dim, stride in ipairs(packedStrides(v.sizes)) do
    if not (same(v.sizes[dim], 1) or same(v.strides[dim], stride)) then return false end
  end
  return true
end

---@param strides? cltorch.onnx.Size[] where only dimensions of size 1 come or go
function view.reshape(v, sizes, strides)
  layout.reshape(view.read(v), sizes)
  return derive(v, {
    sizes = sizes,
    strides = strides or packedStrides(sizes),
    take = function(whole)
      return layout.reshape(whole, sizes)
    end,
    put = function(_, part)
      return part
    end,
  })
end

function view.narrow(v, dim, start, length)
  local first, count, whole = size.hint(start), size.hint(length), size.hint(v.sizes[dim])
  if first < 0 or count < 1 or first + count > whole then
    recording.fail(
      '%d elements from %d on are out of range for a size of %d',
      count,
      first + 1,
      whole
    )
  end
  return derive(v, {
    sizes = with(v.sizes, dim, length),
    strides = v.strides,
    offset = v.offset + start * v.strides[dim],
    take = function(content)
      return layout.slice(content, dim, start, length)
    end,
    put = function(content, part)
      return layout.update(content, dim, start, part)
    end,
  })
end

---@param drops fun(dim: integer): boolean picks dimensions of size 1
function view.squeeze(v, drops)
  local sizes, strides = {}, {}
  for dim, length in ipairs(v.sizes) do
    if not drops(dim) then
      table.insert(sizes, length)
      table.insert(strides, v.strides[dim])
    end
  end
  return view.reshape(v, sizes[1] and sizes or { 1 }, strides[1] and strides)
end

function view.select(v, dim, position)
  return view.squeeze(view.narrow(v, dim, position, 1), function(other)
    return other == dim
  end)
end

function view.permute(v, order)
  local sizes, strides, back = {}, {}, {}
  for i, dim in ipairs(order) do
    sizes[i], strides[i], back[dim] = v.sizes[dim], v.strides[dim], i
  end
  return derive(v, {
    sizes = sizes,
    strides = strides,
    take = function(whole)
      return layout.permute(whole, order)
    end,
    put = function(_, part)
      return layout.permute(part, back)
    end,
  })
end

function view.expand(v, sizes)
  if #sizes ~= #v.sizes then recording.fail('expand needs a size for each dimension') end
  local strides, kept, repeats = { unpack(v.strides) }, { unpack(v.sizes) }, false
  for dim, length in ipairs(sizes) do
    local own = v.sizes[dim]
    if size.record(own) and size.hint(own) == size.hint(length) or size.hint(own) ~= 1 then
      size.require(own, length)
      kept[dim] = length
    elseif not same(length, 1) then
      size.require(own, 1)
      strides[dim], kept[dim], repeats = 0, 1, true
    end
  end
  v = view.reshape(v, kept, v.strides)
  if not repeats then return v end
  return derive(v, {
    sizes = sizes,
    strides = strides,
    take = function(whole)
      return layout.expand(whole, sizes)
    end,
  })
end

function view.unfold(v, dim, length, step)
  local rank, count = #v.sizes, size.floor((v.sizes[dim] - length) / step) + 1
  local order = layout.swapping(rank + 1, 1, 1)
  table.insert(order, (table.remove(order, dim + 1)))
  return derive(v, {
    sizes = with(with(v.sizes, dim, count), rank + 1, length),
    strides = with(with(v.strides, dim, v.strides[dim] * step), rank + 1, v.strides[dim]),
    take = function(whole)
      local at = maths.add(maths.steps(count, step, 1, 2), maths.steps(length, 1, 2, 2))
      return layout.permute(reduce.index(whole, dim, at), order)
    end,
  })
end

---@return cltorch.onnx.View view of all of the storage, as a vector
function view.whole(v)
  return view.reshape(v.storage.root, { size.product(v.storage.root.sizes) })
end

-- The usual reason to give strides is to add, repeat or swap dimensions of another view.
local function rearranged(v, sizes, strides)
  local order, taken, bare = {}, {}, {}
  for i, length in ipairs(sizes) do
    bare[i] = 1
    for dim = 1, #v.sizes do
      local fits = same(v.sizes[dim], length) and same(v.strides[dim], strides[i])
      if fits and not taken[dim] and same(bare[i], 1) then
        order[#order + 1], taken[dim], bare[i] = dim, true, length
      end
    end
    if not (same(bare[i], length) or same(strides[i], 0)) then return nil end
  end
  for dim, length in ipairs(v.sizes) do
    if not (taken[dim] or same(length, 1)) then return nil end
    if not taken[dim] then table.insert(order, dim) end
  end
  return view.expand(view.reshape(view.permute(v, order), bare, strides), sizes)
end

---Any view of the storage that `v` looks at.
function view.strided(v, offset, sizes, strides)
  local fields = { sizes = sizes, strides = strides or packedStrides(sizes), offset = offset }
  if view.isContiguous(fields) then
    return view.reshape(view.narrow(view.whole(v), 1, offset, size.product(sizes)), sizes)
  end
  function fields.take(whole)
    return reduce.index(whole, 1, places(fields))
  end
  return same(offset, v.offset) and rearranged(v, sizes, strides) or derive(view.whole(v), fields)
end

---@param tensor torch.Tensor of the model, and not empty
---@param roots table<number, cltorch.onnx.View> the storages met so far
function view.ofTensor(tensor, roots)
  local address = torch.pointer(tensor:storage())
  if not roots[address] then
    roots[address] = view.new(value.constant(tensor.new(tensor:storage())))
    roots[address].storage.address, roots[address].first = address, roots[address].storage.value
  end
  local sizes, strides = tensor:size():totable(), tensor:stride():totable()
  local v = view.strided(roots[address], tensor:storageOffset() - 1, sizes, strides)
  v.content, v.readFrom = value.constant(tensor), roots[address].first
  return v
end

---A tensor that changes its count keeps its first elements, but in a storage of its own.
---@param v? cltorch.onnx.View
function view.resize(v, word, sizes)
  local count = size.product(sizes)
  if not v then return view.new(layout.filled(0, word, sizes)) end
  if layout.sameSizes(v.sizes, sizes) then return v end
  local old = size.product(v.sizes)
  local isPart = not same(old, size.product(v.storage.root.sizes)) and not v.storage.address
  if same(old, count) and view.isContiguous(v) or isPart and size.hint(old) == size.hint(count) then
    return view.reshape(v, sizes, not view.isContiguous(v) and #sizes == #v.sizes and v.strides)
  end
  if v.storage.address then recording.written[v.storage.address] = true end
  local content = layout.flatten(view.read(v))
  if content.constant and size.record(count) then return view.resize(nil, word, sizes) end
  if size.hint(count) > size.hint(old) then
    content = layout.concat({ content, layout.filled(0, word, { count - old }) }, 1)
  end
  return view.new(layout.reshape(layout.slice(content, 1, 0, count), sizes))
end

return view
