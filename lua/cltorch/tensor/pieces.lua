-- Cuts a tensor into a list of views.

local pieces = {}

local function cut(lengthFor, result, tensor, amount, dim)
  if type(result) ~= 'table' then
    result, tensor, amount, dim = {}, result, tensor, amount
  end
  if not (tonumber(amount) and tonumber(amount) >= 1) then
    error('the size or number of pieces must be at least 1, not ' .. tostring(amount), 3)
  end
  dim = dim or 1
  local size = tensor:size(dim)
  local length = lengthFor(math.floor(amount), size)
  for key in pairs(result) do
    result[key] = nil
  end
  for start = 1, size, length do
    result[#result + 1] = tensor:narrow(dim, start, math.min(length, size - start + 1))
  end
  return result
end

local function givenLength(length)
  return length
end

local function equalLength(count, size)
  return math.max(1, math.ceil(size / count))
end

---`split([result,] tensor, length [, dim])`: views of `length` slices; the last may be shorter.
---@return torch.Tensor[]
function pieces.split(...)
  return (cut(givenLength, ...))
end

---`chunk([result,] tensor, count [, dim])`: at most `count` views; the last may be shorter.
---@return torch.Tensor[]
function pieces.chunk(...)
  return (cut(equalLength, ...))
end

return pieces
