-- Views and conversions that kernels and layers share.

local ffi = require('ffi')
local types = require('cltorch.types')

local shapes = {}

shapes.isDeviceType, shapes.onDevice = types.isDeviceType, types.onDevice

---Torch7's nn passes its host tensors to kernels as C pointers. This gives the tensor back.
---@param value torch.Tensor|ffi.cdata*|nil
---@return torch.Tensor?
function shapes.tensor(value)
  if type(value) ~= 'cdata' then return value end
  if value == nil then return nil end
  local tensor = torch.pushudata(value, 'torch.' .. tostring(ffi.typeof(value)):match('TH(%a+)'))
  tensor:retain()
  return tensor
end

---@param tensor torch.Tensor
---@return string sizes such as '2x3'
function shapes.describe(tensor)
  return tensor:dim() == 0 and 'empty' or table.concat(tensor:size():totable(), 'x')
end

---@param sizes integer[]
---@param first? integer
---@param last? integer
---@return integer
function shapes.product(sizes, first, last)
  local product = 1
  for i = first or 1, last or #sizes do
    product = product * sizes[i]
  end
  return product
end

---@param tensor torch.Tensor
---@return torch.Tensor vector a view, or a copy if the tensor is not contiguous
function shapes.flat(tensor)
  return tensor:dim() == 1 and tensor or tensor:contiguous():view(-1)
end

---@param tensor torch.Tensor a vector or a matrix
---@return torch.Tensor matrix in which a vector is the only row
function shapes.rows(tensor)
  if tensor:dim() == 2 then return tensor end
  if tensor:dim() == 1 then return shapes.repeated(tensor, 1, 1) end
  error(('expected a vector or a matrix, got size %s'):format(shapes.describe(tensor)), 0)
end

---@param tensor torch.Tensor
---@param dim integer
---@param count integer
---@return torch.Tensor view with a new dimension, along which the tensor repeats
function shapes.repeated(tensor, dim, count)
  local sizes, strides = tensor:size():totable(), tensor:stride():totable()
  if #sizes == 0 or not (dim >= 1 and dim <= #sizes + 1) then
    error(
      ('cannot add dimension %s to a tensor of size %s'):format(dim, shapes.describe(tensor)),
      0
    )
  end
  table.insert(strides, dim, count == 1 and sizes[dim] and sizes[dim] * strides[dim] or 0)
  table.insert(sizes, dim, count)
  return tensor.new(
    tensor:storage(),
    tensor:storageOffset(),
    torch.LongStorage(sizes),
    torch.LongStorage(strides)
  )
end

---@param indices torch.Tensor|ffi.cdata* of any type and shape
---@param source torch.Tensor
---@return torch.Tensor vector of a type that can index the source; on the device it stays there
function shapes.indices(indices, source)
  indices = shapes.tensor(indices)
  if not (shapes.onDevice(indices) and shapes.onDevice(source)) then indices = indices:long() end
  return indices:contiguous():view(-1)
end

---Copies a tensor with its whole storage, so that tensors which shared one still do.
---@param tensor torch.Tensor
---@param typeName string
---@param storages table the copies so far, by the original's address
---@return torch.Tensor
function shapes.copyWithStorage(tensor, typeName, storages)
  local constructor = torch.getconstructortable(typeName)
  if not constructor then error(("'%s' is not a tensor type"):format(tostring(typeName)), 0) end
  local copy, storage = constructor(), tensor:storage()
  if tensor:dim() == 0 then return copy end
  local key = torch.pointer(storage)
  storages[key] = storages[key] or constructor(storage:size()):copy(tensor.new(storage)):storage()
  return copy:set(storages[key], tensor:storageOffset(), tensor:size(), tensor:stride())
end

---@param buffer torch.Tensor empty, or all ones
---@param count integer
---@return torch.Tensor buffer as a vector of that many ones
function shapes.ones(buffer, count)
  if buffer:nElement() ~= count then buffer:resize(count):fill(1) end
  return buffer
end

---@param list any reused if it is a table
---@param count integer
---@param like torch.Tensor gives the type
---@return torch.Tensor[] list of exactly that many tensors
function shapes.list(list, count, like)
  if type(list) ~= 'table' then list = {} end
  for i = #list, count + 1, -1 do
    list[i] = nil
  end
  for i = #list + 1, count do
    list[i] = like.new()
  end
  return list
end

---Concatenates tensors, which may be of another type than the result.
---@param result torch.Tensor
---@param parts torch.Tensor[]
---@param dim integer
---@return torch.Tensor result
function shapes.join(result, parts, dim)
  if #parts == 0 then error('there is nothing to join', 0) end
  local sizes, offset = parts[1]:size(), 1
  for i = 2, #parts do
    sizes[dim] = sizes[dim] + parts[i]:size(dim)
  end
  result:resize(sizes)
  for _, part in ipairs(parts) do
    local place = result:narrow(dim, offset, part:size(dim))
    if place:nElement() ~= part:nElement() then
      local message = 'cannot join sizes %s and %s along dimension %d'
      error(message:format(shapes.describe(parts[1]), shapes.describe(part), dim), 0)
    end
    place:copy(part)
    offset = offset + part:size(dim)
  end
  return result
end

return shapes
