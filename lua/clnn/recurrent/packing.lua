-- The forms in which cudnn's recurrent layers take sequences, and their conversion to rows: one for
-- each time, then each sequence.
--
-- A packed batch is {rows, counts}: counts[t] sequences reach time t, and only they have a row.

local shapes = require('clnn.shapes')

local packing = {}

---@class clnn.BatchShape
---@field length integer
---@field batch integer
---@field key string equal for equal shapes
---@field batchFirst? boolean
---@field counts? integer[] of a packed batch
---@field places? torch.LongTensor the number of each packed row among all rows

local function isFalling(list)
  for i, value in ipairs(list) do
    if type(value) ~= 'number' or value < 1 or value % 1 ~= 0 then return false end
    if i > 1 and value > list[i - 1] then return false end
  end
  return #list > 0
end

-- Turns the lengths of the sequences into the counts at each time, and back.
local function conjugate(list)
  local result = {}
  for i, value in ipairs(list) do
    for j = 1, value do
      result[j] = i
    end
  end
  return result
end

local function placesOf(counts)
  local places = {}
  for time, count in ipairs(counts) do
    for sequence = 1, count do
      places[#places + 1] = (time - 1) * counts[1] + sequence
    end
  end
  return torch.LongTensor(places)
end

local function packedShape(input, width)
  local rows, counts = input[1], input[2]
  if not (torch.isTensor(rows) and type(counts) == 'table' and isFalling(counts)) then
    return nil, 'a packed batch is a tensor, and a list of batch sizes that never rise'
  end
  local places = placesOf(counts)
  local size = ('%dx%d'):format(places:size(1), width)
  if shapes.describe(rows) ~= size then
    return nil, ('expected packed rows of size %s, got %s'):format(size, shapes.describe(rows))
  end
  local key = table.concat(counts, ',')
  return {
    length = #counts,
    batch = counts[1],
    counts = { unpack(counts) },
    places = places,
    key = key,
  }
end

---@param input torch.Tensor|table
---@param width integer
---@param batchFirst boolean
---@return clnn.BatchShape? shape
---@return string? problem
function packing.shape(input, width, batchFirst)
  if type(input) == 'table' then return packedShape(input, width) end
  if input:dim() ~= 3 or input:size(3) ~= width then
    local form = batchFirst and 'batch x time' or 'time x batch'
    return nil, ('expected %s x %d values, got size %s'):format(form, width, shapes.describe(input))
  end
  local length, batch = input:size(batchFirst and 2 or 1), input:size(batchFirst and 1 or 2)
  return { length = length, batch = batch, batchFirst = batchFirst, key = length .. 'x' .. batch }
end

---@param rows torch.Tensor of the right size
---@param values torch.Tensor
---@param shape clnn.BatchShape
function packing.toRows(rows, values, shape)
  if shape.places then return rows:zero():indexCopy(1, shape.places, values) end
  rows:copy(shape.batchFirst and values:transpose(1, 2) or values)
end

---@param result torch.Tensor
---@param rows torch.Tensor
---@param shape clnn.BatchShape
---@return torch.Tensor result
function packing.fromRows(result, rows, shape)
  if shape.places then return result:index(rows, 1, shape.places) end
  local values = rows:view(shape.length, shape.batch, -1)
  if shape.batchFirst then values = values:transpose(1, 2) end
  return result:resizeAs(values):copy(values)
end

---The method packPaddedSequence.
---@param padded torch.Tensor time x batch x anything
---@param lengths integer[] longest first
---@param batchFirst? boolean
---@return table packed
function packing.pack(_, padded, lengths, batchFirst)
  if batchFirst then padded = padded:transpose(1, 2) end
  if not isFalling(lengths) or #lengths ~= padded:size(2) or lengths[1] > padded:size(1) then
    local message = 'packPaddedSequence: expected %d lengths from 1 to %d, longest first'
    error(message:format(padded:size(2), padded:size(1)), 2)
  end
  local counts, sizes = conjugate(lengths), padded:size():totable()
  table.remove(sizes, 1)
  sizes[1] = -1
  local rows = padded:contiguous():view(unpack(sizes))
  return { rows:index(1, placesOf(counts)), counts }
end

---The method padPackedSequence.
---@param packed table
---@param batchFirst? boolean
---@return torch.Tensor padded with zeros
---@return integer[] lengths
function packing.pad(_, packed, batchFirst)
  local rows, counts = packed[1], packed[2]
  if not isFalling(counts) then error('padPackedSequence: batch sizes must never rise', 2) end
  local sizes = rows:size():totable()
  sizes[1] = #counts * counts[1]
  local padded = rows.new(unpack(sizes)):zero():indexCopy(1, placesOf(counts), rows)
  padded = padded:view(#counts, counts[1], unpack(sizes, 2))
  return batchFirst and padded:transpose(1, 2) or padded, conjugate(counts)
end

return packing
