-- nn.utils: operations on tensors and on nested tables of tensors.

local nested = require('cltorch.nn.nested')
local shapes = require('clnn.shapes')

local utils = {}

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
    cache[value] = cache[value] or shapes.copyWithStorage(value, typeName, cache)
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

-- A tensor that is there keeps its type, so a copy may convert.
local function resize(target, source)
  return (torch.isTensor(target) and target or source.new()):resize(source:size())
end

local function copy(target, source)
  return resize(target, source):copy(source)
end

---@param target? nn.Activity
---@param source nn.Activity
---@return nn.Activity target
---@return nn.Activity source
function utils.recursiveResizeAs(target, source)
  return nested.mirror(target, source, resize), source
end

---@param target? nn.Activity
---@param source nn.Activity
---@return nn.Activity target
---@return nn.Activity source
function utils.recursiveCopy(target, source)
  return nested.mirror(target, source, copy), source
end

---@param target nn.Activity
---@param value number
---@return nn.Activity target
function utils.recursiveFill(target, value)
  if torch.isTensor(target) then return target:fill(value) end
  if type(target) ~= 'table' then nested.reject(target) end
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
    nested.reject(torch.isTensor(source) and target or source)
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
  dim = math.floor(dim or 1)
  if not (dim >= 1 and dim <= tensor:dim() + 1) then
    error(('invalid dimension: %s. Tensor is of %d dimensions.'):format(dim, tensor:dim()), 2)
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
