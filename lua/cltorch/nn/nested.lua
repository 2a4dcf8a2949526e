-- Nested tables of tensors, as layers take and give them.

local nested = {}

---@alias nn.Activity torch.Tensor|table a tensor, or nested tables of tensors

---@param value any
function nested.reject(value)
  error(('expecting nested tensors or tables, got %s'):format(torch.type(value)), 0)
end

---Gives `target` the nesting of `source`, with fn(target, source) in the place of each tensor.
---@param target any
---@param source nn.Activity
---@param fn fun(target: any, source: torch.Tensor): torch.Tensor
---@return nn.Activity target
function nested.mirror(target, source, fn)
  if torch.isTensor(source) then return fn(target, source) end
  if type(source) ~= 'table' then nested.reject(source) end
  if type(target) ~= 'table' then target = { target } end
  for key in pairs(target) do
    if source[key] == nil then target[key] = nil end
  end
  for key, item in pairs(source) do
    target[key] = nested.mirror(target[key], item, fn)
  end
  return target
end

local function resize(target, source)
  if torch.type(target) ~= torch.type(source) then target = source.new() end
  return target:resizeAs(source)
end

-- Each takes (buffer, source), and reuses those tensors of the buffer that have the source's type.
for name, fn in pairs({
  resizeAs = resize,
  copy = function(target, source)
    return resize(target, source):copy(source)
  end,
  zerosLike = function(target, source)
    return resize(target, source):zero()
  end,
}) do
  nested[name] = function(buffer, source)
    return nested.mirror(buffer, source, fn)
  end
end

---@param value any
---@param list? torch.Tensor[] is added to
---@return torch.Tensor[] list the tensors in the value and its plain tables, lists first to last
function nested.tensors(value, list)
  list = list or {}
  if torch.isTensor(value) then list[#list + 1] = value end
  for _, item in ipairs(torch.type(value) == 'table' and value or {}) do
    nested.tensors(item, list)
  end
  return list
end

return nested
