-- Products of sparse batches with dense matrices. Their cost follows the count of entries, and none
-- reads a value.

local shapes = require('clnn.shapes')

local sparse = {}

---A batch as three vectors, with an element for each of its entries.
---@class clnn.Entries
---@field samples torch.Tensor indices into the batch
---@field keys torch.Tensor indices of features
---@field values torch.Tensor

-- Bounds the temporaries, which hold a row for each entry.
local MAX_ELEMENTS = 2 ^ 20

---@param vector torch.Tensor
---@param matrix torch.Tensor with a row for each element of the vector
---@return torch.Tensor view of the matrix's size
function sparse.alongRows(vector, matrix)
  return shapes.repeated(vector, 2, matrix:size(2))
end

---For each entry, adds a multiple of one row of `source` to one row of `target`.
---@param target torch.Tensor
---@param to torch.Tensor
---@param source torch.Tensor
---@param from torch.Tensor
---@param factors torch.Tensor
function sparse.addRows(target, to, source, from, factors)
  local total, most = factors:size(1), math.ceil(MAX_ELEMENTS / source:size(2))
  local rows = source.new()
  for first = 1, total, most do
    local count = math.min(most, total - first + 1)
    rows:index(source, 1, from:narrow(1, first, count))
    rows:cmul(sparse.alongRows(factors:narrow(1, first, count), rows))
    target:indexAdd(1, to:narrow(1, first, count), rows)
  end
end

---@param output torch.Tensor samples x outputs
---@param entries? clnn.Entries nil if there are none
---@param weight torch.Tensor features x outputs
---@param bias torch.Tensor
function sparse.affine(output, entries, weight, bias)
  output:copy(shapes.repeated(bias, 1, output:size(1)))
  if entries then sparse.addRows(output, entries.samples, weight, entries.keys, entries.values) end
end

---@param sizes torch.Tensor the count of entries in each sample, in a type for indices
---@param total integer their sum
---@return torch.Tensor samples the sample of each entry
function sparse.samples(sizes, total)
  local starts = sizes:cumsum():csub(sizes):add(1)
  local marks = sizes.new(total + 1):zero()
  marks:indexAdd(1, starts, sizes:clone():fill(1))
  return marks:cumsum():narrow(1, 1, total)
end

---Puts entries of one key next to each other, in their order, so that they can act one by one.
---@param keys torch.Tensor
---@param like torch.Tensor gives the type of `repeats`
---@return torch.Tensor order the entries' indices
---@return torch.Tensor sorted their keys
---@return torch.Tensor repeats 1 where the entry before has the same key, else 0
function sparse.group(keys, like)
  local count = keys:size(1)
  local ranks = (shapes.onDevice(keys) and torch.ClLongTensor or torch.LongTensor)(count):copy(keys)
  local _, order = ranks:mul(count):add(ranks.new():range(1, count)):sort()
  local sorted, repeats = keys:index(1, order), like.new(count):zero()
  if count > 1 then
    repeats:sub(2, count):copy(sorted:sub(2, count):eq(sorted:sub(1, count - 1)))
  end
  return order, sorted, repeats
end

---Sets x[i] to x[i]:method(carry[i] * x[i - 1]) from first to last, in log2(n) steps.
---@param x torch.Tensor a matrix
---@param carry torch.Tensor
---@param method 'add'|'cmax'
---@return torch.Tensor x
function sparse.scan(x, carry, method)
  local count, reach = x:size(1), 1
  carry = carry:clone()
  while reach < count do
    local later, factors = x:sub(reach + 1, count), carry:sub(reach + 1, count)
    later[method](later, x.new():cmul(x:sub(1, count - reach), sparse.alongRows(factors, x)))
    factors:cmul(carry:sub(1, count - reach):clone())
    reach = 2 * reach
  end
  return x
end

return sparse
