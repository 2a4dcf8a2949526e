-- Rules for linear layers and tables of weights. `init.lua` says what a rule is.

local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local recording = require 'cltorch.onnx.recording'
local reduce = require 'cltorch.onnx.ops.reduce'
local size = require 'cltorch.onnx.size'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'

local rules = {}

local operator, read = value.operator, tensor.read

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

return rules
