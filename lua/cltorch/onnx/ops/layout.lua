-- Values whose elements are those of others, rearranged. Dimensions count from 1, and positions
-- along them from 0.

local recording = require 'cltorch.onnx.recording'
local size = require 'cltorch.onnx.size'
local value = require 'cltorch.onnx.value'

local layout = {}

local same = rawequal
local PAST_THE_END = 2 ^ 62

---@return boolean same whether two lists of sizes are equal whatever the input
function layout.sameSizes(a, b)
  for i, length in ipairs(a) do
    if not same(length, b[i]) then return false end
  end
  return #a == #b
end

---@return any[] copy of a list, with one item replaced
function layout.with(list, position, item)
  local copy = { unpack(list) }
  copy[position] = item
  return copy
end

---@return any[] list of `count` equal items
function layout.repeated(item, count)
  local list = {}
  for i = 1, count do
    list[i] = item
  end
  return list
end

local function isSingle(x)
  return same(size.product(x.sizes), 1)
end

---Repeats the dimensions of size 1, or the only element.
function layout.expand(x, sizes)
  if layout.sameSizes(x.sizes, sizes) then return x end
  if x.kind == 'expand' then x = x[1] end
  if isSingle(x) then x = layout.reshape(x, { 1 }) end
  local shape = {}
  for i, length in ipairs(sizes) do
    shape[i] = #x.sizes == #sizes and same(length, x.sizes[i]) and 1 or length
  end
  return value.new {
    x,
    kind = 'expand',
    sizes = sizes,
    run = function(at, a)
      if a:dim() < #sizes then a = a:view(torch.LongStorage(#sizes):fill(1)) end
      return a:expand(torch.LongStorage(at(sizes)))
    end,
    emit = function(graph, a)
      return graph.Expand(a, graph:sizes(shape))
    end,
  }
end

---@param number cltorch.onnx.Size
function layout.filled(number, word, sizes)
  return layout.expand(value.number(number, word), sizes)
end

-- Where two shapes agree at the traced sizes, each dimension has to, which says more than a count.
local function requireCount(from, to)
  local counts, agree = { size.product(from), size.product(to) }, #from == #to
  if same(counts[1], counts[2]) then return end
  for i, length in ipairs(from) do
    agree = agree and size.hint(length) == size.hint(to[i])
  end
  if not agree then return size.require(counts[1], counts[2]) end
  for i, length in ipairs(from) do
    size.require(length, to[i])
  end
end

-- In a Reshape, 0 copies a size and -1 takes what is left, which saves computing them.
local function reshapeTarget(from, to)
  local target, varying = {}, {}
  for i, length in ipairs(to) do
    target[i] = size.record(length) and same(length, from[i]) and 0 or length
    if size.record(target[i]) then table.insert(varying, i) end
  end
  return #varying == 1 and layout.with(target, varying[1], -1) or target
end

-- The axes of size 1 that one shape has beyond another, if it has no other difference.
local function extraAxes(long, short)
  local axes = {}
  for dim, length in ipairs(long) do
    if not same(length, short[dim - #axes]) then
      if not same(length, 1) then return nil end
      table.insert(axes, dim - 1)
    end
  end
  return #long - #axes == #short and axes or nil
end

function layout.reshape(x, sizes)
  if layout.sameSizes(x.sizes, sizes) then return x end
  requireCount(x.sizes, sizes)
  if x.kind == 'reshape' then x = x[1] end
  if layout.sameSizes(x.sizes, sizes) then return x end
  if x.kind == 'expand' and isSingle(x[1]) then return layout.expand(x[1], sizes) end
  return value.new {
    x,
    kind = 'reshape',
    sizes = sizes,
    run = function(at, a)
      return a:contiguous():view(torch.LongStorage(at(sizes)))
    end,
    emit = function(graph, a)
      local added, removed = extraAxes(sizes, x.sizes), extraAxes(x.sizes, sizes)
      if added then return graph.Unsqueeze(a, graph:sizes(added)) end
      if removed then return graph.Squeeze(a, graph:sizes(removed)) end
      return graph.Reshape(a, graph:sizes(reshapeTarget(x.sizes, sizes)))
    end,
  }
end

function layout.flatten(x)
  return layout.reshape(x, { size.product(x.sizes) })
end

---Gives a vector `rank` dimensions, of which it lies along one.
function layout.along(x, dim, rank)
  return layout.reshape(x, layout.with(layout.repeated(1, rank), dim, size.product(x.sizes)))
end

---@param order integer[] the old dimension for each new one
function layout.permute(x, order)
  local sizes, axes, moves = {}, {}, false
  for i, dim in ipairs(order) do
    sizes[i], axes[i] = x.sizes[dim], x.kind == 'permute' and x.axes[dim] or dim - 1
    moves = moves or axes[i] ~= i - 1
  end
  if x.kind == 'permute' then x = x[1] end
  if not moves then return x end
  if x.kind == 'expand' and isSingle(x[1]) then return layout.expand(x[1], sizes) end
  return value.new {
    x,
    kind = 'permute',
    axes = axes,
    sizes = sizes,
    run = function(_, a)
      return a:permute(unpack((torch.LongTensor(axes) + 1):totable()))
    end,
    emit = function(graph, a)
      return graph.Transpose(a, { perm = axes })
    end,
  }
end

---@return integer[] order that swaps two dimensions
function layout.swapping(rank, a, b)
  local order = torch.range(torch.LongTensor(), 1, rank):totable()
  order[a], order[b] = b, a
  return order
end

function layout.transpose(x, a, b)
  return layout.permute(x, layout.swapping(#x.sizes, a, b))
end

function layout.concat(parts, dim)
  local fields, total = { kind = 'concat', dim = dim, starts = {} }, 0
  local shape = { unpack(parts[1].sizes) }
  for _, part in ipairs(parts) do
    shape[dim] = part.sizes[dim]
    if not same(shape[dim], 0) then
      local fits = layout.sameSizes(part.sizes, shape)
      fields[#fields + 1] = fits and part or layout.reshape(part, { unpack(shape) })
      fields.starts[#fields], total = total, total + part.sizes[dim]
    end
  end
  if #fields == 1 then return fields[1] end
  fields.sizes = layout.with(parts[1].sizes, dim, total)
  function fields.run(at, ...)
    local result = value.allocate(fields.type, at(fields.sizes))
    for i, part in ipairs { ... } do
      if part:dim() > 0 then
        result:narrow(dim, at(fields.starts[i]) + 1, part:size(dim)):copy(part)
      end
    end
    return result
  end
  function fields.emit(graph, ...)
    return graph:node('Concat', { ... }, { axis = dim - 1 })
  end
  return value.new(fields)
end

-- Which part of a concatenation surely holds a range, and where that starts in it.
local function partHolding(x, dim, start, length)
  if x.kind ~= 'concat' or x.dim ~= dim then return nil end
  for i = #x, 1, -1 do
    local before = start - x.starts[i]
    local after = i == #x and 0 or x[i].sizes[dim] - before - length
    if not (size.record(before) or size.record(after)) and before >= 0 and after >= 0 then
      return i, before
    end
  end
end

function layout.slice(x, dim, start, length)
  local sizes, whole = layout.with(x.sizes, dim, length), x.sizes[dim]
  if same(start, 0) and same(length, whole) then return x end
  if x.kind == 'expand' and (isSingle(x[1]) or same(x[1].sizes[dim], 1)) then
    return layout.expand(x[1], sizes)
  end
  local part, within = partHolding(x, dim, start, length)
  if part then return layout.slice(x[part], dim, within, length) end
  -- A negative position counts from the end, which saves computing the size.
  local function position(place)
    local fromEnd = place - whole
    if size.record(fromEnd) or not size.record(place) then return place end
    return fromEnd < 0 and fromEnd or PAST_THE_END
  end
  local first, last = position(start), position(start + length)
  return value.new {
    x,
    sizes = sizes,
    uses = { start },
    run = function(at, a)
      return a:narrow(dim, at(start) + 1, at(length))
    end,
    emit = function(graph, a)
      return graph.Slice(a, graph:size(first), graph:size(last), graph:size(dim - 1))
    end,
  }
end

---@return cltorch.onnx.Value x with the slice from `start` on replaced
function layout.update(x, dim, start, new)
  local length = new.sizes[dim]
  local part, within = partHolding(x, dim, start, length)
  if not part then
    local rest = layout.slice(x, dim, start + length, x.sizes[dim] - start - length)
    return layout.concat({ layout.slice(x, dim, 0, start), new, rest }, dim)
  end
  local parts, changed = { unpack(x) }, layout.update(x[part], dim, within, new)
  table.remove(parts, part)
  for i, piece in ipairs(changed ~= new and changed.dim == dim and changed or { changed }) do
    table.insert(parts, part + i - 1, piece)
  end
  return layout.concat(parts, dim)
end

function layout.cast(x, word)
  if x.type == word then return x end
  if x.kind == 'expand' then return layout.expand(layout.cast(x[1], word), x.sizes) end
  local isKept = value.isReal(word) and value.isReal(x.type)
    or word == 'Long' and not value.isReal(x.type)
  return value.new {
    x,
    kind = 'cast',
    type = word,
    run = function(at, a)
      return value.allocate(word, at(x.sizes)):copy(a)
    end,
    emit = function(graph, a)
      return isKept and a or graph:cast(a, word)
    end,
  }
end

---@return cltorch.onnx.Value longs from 0 up to `count`, without it
function layout.range(count)
  return value.new {
    type = 'Long',
    sizes = { count },
    run = function(at)
      return torch.range(torch.LongTensor(), 0, at(count) - 1)
    end,
    emit = function(graph)
      return graph.Range(0, graph.Squeeze(graph:size(count)), 1)
    end,
  }
end

---@param reason string
---@return cltorch.onnx.Value value that fails the export, if an output depends on it
function layout.refused(reason, word, sizes)
  local refusal = { layer = recording.layer, line = recording.line(), message = reason }
  return value.new { type = word, sizes = sizes, refusal = refusal }
end

return layout
