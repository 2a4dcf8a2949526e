-- Values that combine or pick the elements of others: reductions, products, order and indices.
-- A reduction keeps its dimension, and indices count from 0.

local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local size = require 'cltorch.onnx.size'
local value = require 'cltorch.onnx.value'

local reduce = {}

for name in ('sum mean prod max min'):gmatch('%a+') do
  reduce[name] = function(x, dim)
    return value.new {
      x,
      sizes = layout.with(x.sizes, dim, 1),
      run = function(_, a)
        return (a[name](a, dim))
      end,
      emit = function(graph, a)
        if name == 'sum' then return graph.ReduceSum(a, graph:size(dim - 1)) end
        return graph['Reduce' .. name:gsub('^%l', string.upper)](a, { axes = { dim - 1 } })
      end,
    }
  end
end

function reduce.var(x, dim, isBiased)
  local squares = maths.power(maths.csub(x, reduce.mean(x, dim)), 2)
  if isBiased then return reduce.mean(squares, dim) end
  return maths.cdiv(reduce.sum(squares, dim), x.sizes[dim] - 1)
end

function reduce.std(x, dim, isBiased)
  return maths.sqrt(reduce.var(x, dim, isBiased))
end

function reduce.norm(x, dim, p)
  if p == 0 then return reduce.sum(layout.cast(maths.ne(x, 0), x.type), dim) end
  if p == math.huge then return reduce.max(maths.abs(x), dim) end
  return maths.power(reduce.sum(maths.power(p == 2 and x or maths.abs(x), p), dim), 1 / p)
end

---Shrinks each slice whose norm exceeds a limit.
function reduce.renorm(x, p, dim, limit)
  local rows = layout.transpose(x, 1, dim)
  local norms =
    reduce.norm(layout.reshape(rows, { rows.sizes[1], size.product(rows.sizes, 2) }), 2, p)
  norms = layout.along(norms, dim, #x.sizes)
  local shrunk = maths.cmul(x, maths.cmul(maths.cinv(maths.add(norms, 1e-7)), limit))
  return maths.where(shrunk, x, maths.gt(norms, limit))
end

---@param name 'max'|'min'
function reduce.position(x, dim, name)
  return value.new {
    x,
    type = 'Long',
    sizes = layout.with(x.sizes, dim, 1),
    run = function(_, a)
      return select(2, a[name](a, dim)) - 1
    end,
    emit = function(graph, a)
      return graph[name == 'max' and 'ArgMax' or 'ArgMin'](a, { axis = dim - 1 })
    end,
  }
end

---The positions of the first `count` elements in sorted order.
function reduce.ranking(x, dim, count, isDescending)
  return value.new {
    x,
    type = 'Long',
    sizes = layout.with(x.sizes, dim, count),
    run = function(at, a)
      return select(2, a:sort(dim, isDescending)):narrow(dim, 1, at(count)) - 1
    end,
    emit = function(graph, a)
      local attributes = { axis = dim - 1, largest = isDescending and 1 or 0 }
      return (select(2, graph:node('TopK', { a, graph:size(count) }, attributes, 2)))
    end,
  }
end

function reduce.cumsum(x, dim)
  return value.new {
    x,
    run = function(_, a)
      return a:cumsum(dim)
    end,
    emit = function(graph, a)
      return graph.CumSum(a, graph:literal({ dim - 1 }, 'Long', true))
    end,
  }
end

function reduce.softmax(x, dim, isLog)
  local fields = { x, attributes = { axis = dim - 1 } }
  return value.operator(isLog and 'LogSoftmax' or 'Softmax', fields, function(scores)
    local shifted = maths.csub(scores, reduce.max(scores, dim))
    local logs = maths.csub(shifted, maths.log(reduce.sum(maths.exp(shifted), dim)))
    return isLog and logs or maths.exp(logs)
  end)
end

---Two matrices, or two batches of them.
function reduce.matmul(a, b)
  local rank = #a.sizes
  size.require(a.sizes[rank], b.sizes[rank - 1])
  if rank == 3 then size.require(a.sizes[1], b.sizes[1]) end
  return value.new {
    a,
    b,
    sizes = layout.with(a.sizes, rank, b.sizes[rank]),
    run = function(_, left, right)
      return torch[rank == 3 and 'bmm' or 'mm'](left, right)
    end,
    emit = function(graph, left, right)
      return graph.MatMul(left, right)
    end,
  }
end

-- Indices ---------------------------------------------------------------------------------------

---Makes positions of Torch's indices, and tells an input that they come from how large they may be.
---@param indices cltorch.onnx.Value
---@param count cltorch.onnx.Size
function reduce.positions(indices, count)
  local origin = indices
  while #origin == 1 do
    origin = origin[1]
  end
  origin.largestIndex = math.min(origin.largestIndex or math.huge, size.hint(count))
  return maths.csub(layout.cast(indices, 'Long'), 1)
end

---Picks slices. The dimensions of the positions take the place of `dim`.
function reduce.index(x, dim, positions)
  local sizes = { unpack(x.sizes) }
  table.remove(sizes, dim)
  for i, length in ipairs(positions.sizes) do
    table.insert(sizes, dim + i - 1, length)
  end
  return value.new {
    x,
    positions,
    sizes = sizes,
    run = function(at, a, places)
      return a:index(dim, (places + 1):view(-1)):view(torch.LongStorage(at(sizes)))
    end,
    emit = function(graph, a, places)
      return graph.Gather(a, places, { axis = dim - 1 })
    end,
  }
end

function reduce.gather(x, dim, positions)
  return value.new {
    x,
    positions,
    sizes = positions.sizes,
    run = function(_, a, places)
      return a:gather(dim, places + 1)
    end,
    emit = function(graph, a, places)
      return graph.GatherElements(a, places, { axis = dim - 1 })
    end,
  }
end

---@param adds? boolean only where the positions vary along `dim` alone
function reduce.scatter(x, dim, positions, source, adds)
  return value.new {
    x,
    positions,
    source,
    run = function(_, a, places, items)
      for other = adds and places:dim() or 0, 1, -1 do
        if other ~= dim then places = places:select(other, 1) end
      end
      local result = a:clone()
      result[adds and 'indexAdd' or 'scatter'](result, dim, places + 1, items)
      return result
    end,
    emit = function(graph, a, places, items)
      return graph.ScatterElements(
        a,
        places,
        items,
        { axis = dim - 1, reduction = adds and 'add' or nil }
      )
    end,
  }
end

function reduce.maskedSelect(x, mask)
  x = layout.flatten(x)
  local selected = value.new {
    x,
    layout.reshape(mask, x.sizes),
    run = function(_, a, chosen)
      return a:maskedSelect(chosen)
    end,
    emit = function(graph, a, chosen)
      return graph.Compress(a, graph:condition(chosen), { axis = 0 })
    end,
  }
  selected.length = { hint = 1, source = selected }
  selected.sizes = { size.variable(selected.length) }
  if not selected.constant then return selected end
  return value.constant(value.evaluate({ selected }, {}, {})[1])
end

return reduce
