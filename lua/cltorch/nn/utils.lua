-- nn.utils: operations on tensors and on nested tables of tensors.

local utils = {}

local function reject(value)
  error(('expecting nested tensors or tables, got %s'):format(torch.type(value)), 0)
end

local function convertTensor(tensor, typeName, cache)
  local constructor = torch.getconstructortable(typeName)
  if not constructor then error(("'%s' is not a tensor type"):format(tostring(typeName)), 0) end
  local converted, storage = constructor(), tensor:storage()
  if tensor:dim() == 0 then return converted end
  local key = torch.pointer(storage)
  if not cache[key] then
    cache[key] = constructor(storage:size()):copy(tensor.new(storage)):storage()
  end
  return converted:set(cache[key], tensor:storageOffset(), tensor:size(), tensor:stride())
end

---Converts every tensor in a value. Tensors that shared a storage still do.
---@param value any
---@param typeName string
---@param cache? table conversions so far, to keep sharing between several calls
---@return any
function utils.recursiveType(value, typeName, cache)
  cache = cache or {}
  if torch.isTensor(value) then
    if torch.type(value) == typeName then return value end
    -- As a key, the original also stays alive, so that its storage's address is not reused.
    cache[value] = cache[value] or convertTensor(value, typeName, cache)
    return cache[value]
  end
  if type(value) ~= 'table' or cache[value] then return value end
  cache[value] = value
  if torch.isTypeOf(value, 'nn.Module') or torch.isTypeOf(value, 'nn.Criterion') then
    value:type(typeName, cache)
  elseif not torch.typename(value) then
    for key, item in pairs(value) do
      value[key] = utils.recursiveType(item, typeName, cache)
    end
  end
  return value
end

-- Gives `target` the nesting of `source`, and calls fn(target, source) on each pair of tensors.
local function mirror(target, source, fn)
  if torch.isTensor(source) then
    if torch.type(target) ~= torch.type(source) then target = source.new() end
    fn(target, source)
    return target
  end
  if type(source) ~= 'table' then reject(source) end
  if type(target) ~= 'table' then target = { target } end
  for key in pairs(target) do
    if source[key] == nil then target[key] = nil end
  end
  for key, item in pairs(source) do
    target[key] = mirror(target[key], item, fn)
  end
  return target
end

local function resize(target, source)
  target:resizeAs(source)
end

local function copy(target, source)
  target:resizeAs(source):copy(source)
end

---@alias nn.Activity torch.Tensor|table a tensor, or nested tables of tensors

---@param target? nn.Activity
---@param source nn.Activity
---@return nn.Activity target
---@return nn.Activity source
function utils.recursiveResizeAs(target, source)
  return mirror(target, source, resize), source
end

---@param target? nn.Activity
---@param source nn.Activity
---@return nn.Activity target
---@return nn.Activity source
function utils.recursiveCopy(target, source)
  return mirror(target, source, copy), source
end

---@param target nn.Activity
---@param value number
---@return nn.Activity target
function utils.recursiveFill(target, value)
  if torch.isTensor(target) then return target:fill(value) end
  if type(target) ~= 'table' then reject(target) end
  for _, item in pairs(target) do
    utils.recursiveFill(item, value)
  end
  return target
end

---Adds `scale` times `source` to `target`. The scale may be left out.
---@param target nn.Activity
---@param scale number|nn.Activity
---@param source? nn.Activity
---@return nn.Activity target
---@return nn.Activity source
function utils.recursiveAdd(target, scale, source)
  if source == nil then
    scale, source = 1, scale
  end
  if type(source) == 'table' then
    if type(target) ~= 'table' then target = { target } end
    for key, item in pairs(source) do
      target[key] = utils.recursiveAdd(target[key], scale, item)
    end
  elseif torch.isTensor(target) and torch.isTensor(source) then
    target:add(scale, source)
  else
    reject(torch.isTensor(source) and target or source)
  end
  return target, source
end

---Takes ([view,] tensor, dim), and returns a view with a dimension of size 1 at `dim`.
---@return torch.Tensor
function utils.addSingletonDimension(...)
  local view, tensor, dim = ...
  if not torch.isTensor(tensor) then
    view, tensor, dim = nil, view, tensor
  end
  if not torch.isTensor(tensor) then error('input tensor expected', 2) end
  dim = dim or 1
  if dim < 1 or dim > tensor:dim() + 1 then
    error(('invalid dimension: %d. Tensor is of %d dimensions.'):format(dim, tensor:dim()), 2)
  end
  local sizes, strides = tensor:size():totable(), tensor:stride():totable()
  table.insert(strides, dim, dim <= #sizes and sizes[dim] * strides[dim] or 1)
  table.insert(sizes, dim, 1)
  return (view or tensor.new()):set(
    tensor:storage(),
    tensor:storageOffset(),
    torch.LongStorage(sizes),
    torch.LongStorage(strides)
  )
end

---Makes `output` a view of `input` with other sizes, or of a copy if `input` is not contiguous.
---@param output? torch.Tensor
---@param input torch.Tensor
---@param ... integer|torch.LongStorage
---@return torch.Tensor
function utils.contiguousView(output, input, ...)
  return (output or input.new()):view(input:contiguous(), ...)
end

---Empties the fields named in a list, or by the arguments.
---@param object table
---@param ... string|string[]
---@return table object
function utils.clear(object, ...)
  for _, field in ipairs(type(...) == 'table' and ... or { ... }) do
    local value = object[field]
    if torch.isTensor(value) then
      value:set()
    elseif value then
      object[field] = type(value) == 'table' and {} or nil
    end
  end
  return object
end

return utils
