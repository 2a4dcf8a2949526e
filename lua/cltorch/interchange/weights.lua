-- Gives each tensor of a model or checkpoint a flat name, in the style of PyTorch's state_dict.

local weights = {}

local function isLayer(value)
  if type(value) ~= 'table' or not torch.typename(value) then return false end
  return torch.isTypeOf(value, 'nn.Module') or (value.output ~= nil and value.gradInput ~= nil)
end

-- Anything else in a layer is a gradient or a buffer from its last call.
local function isState(layer, field)
  if field == 'weight' or field == 'bias' or field:find('^running_') then return true end
  return torch.isTensor(layer['grad' .. field:sub(1, 1):upper() .. field:sub(2)])
end

-- SpatialConvolutionMM, and SpatialConvolution if saved in the middle of a call, keep a matrix.
local function unfolded(layer, tensor)
  local flat = tensor:dim() == 2 and layer.nInputPlane and layer.kH and layer.kW
  if not (flat and tensor:isContiguous()) then return tensor end
  if tensor:size(2) ~= layer.nInputPlane * layer.kH * layer.kW then return tensor end
  return tensor:view(tensor:size(1), layer.nInputPlane, layer.kH, layer.kW)
end

local function sortedKeys(object)
  local keys = {}
  for key in pairs(object) do
    if type(key) == 'string' or type(key) == 'number' then table.insert(keys, key) end
  end
  table.sort(keys, function(a, b)
    if type(a) ~= type(b) then return type(a) == 'number' end
    return a < b
  end)
  return keys
end

-- The names that the nodes of an nn.gModule were annotated with, where they are unique.
local function annotations(layer)
  local names, owners = {}, {}
  for _, node in ipairs(layer.forwardnodes or {}) do
    local name = node.data.module and node.data.annotations and node.data.annotations.name
    if type(name) == 'string' and not tonumber(name) and not owners[name] then
      names[node.data.module], owners[name] = name, node.data.module
    end
  end
  return names
end

local function partsOfLayer(layer, add)
  local names = annotations(layer)
  for i, child in ipairs(layer.modules or {}) do
    add(names[child] or i - 1, child)
  end
  for _, field in ipairs(sortedKeys(layer)) do
    local value = layer[field]
    if type(field) == 'string' and torch.isTensor(value) and isState(layer, field) then
      add(field, unfolded(layer, value))
    elseif isLayer(value) then
      add(field, value)
    end
  end
end

local function partsOfTable(object, add)
  local isList = object[1] ~= nil and object[0] == nil
  for _, key in ipairs(sortedKeys(object)) do
    add(isList and type(key) == 'number' and key - 1 or key, object[key])
  end
end

local function title(layer)
  if layer.storedClass or layer.modules then return layer.storedClass or torch.type(layer) end
  local printable, text = pcall(tostring, layer)
  return printable and text or torch.type(layer)
end

---Lists a layer's parameters and running statistics, and every tensor in plain tables.
---@param value any
---@return table<string, torch.Tensor> tensors the model's own, not copies
---@return table<string, string> layers what each named layer is
function weights.collect(value)
  local tensors, layers, seen = {}, {}, {}
  local function visit(name, part)
    if torch.isTensor(part) and part:nElement() > 0 then
      name = name or 'tensor'
      if tensors[name] then error(("two tensors would be named '%s'"):format(name), 0) end
      tensors[name] = part
    end
    if type(part) ~= 'table' or seen[part] then return end
    seen[part] = true
    if isLayer(part) then layers[name or 'model'] = title(part) end
    local parts = isLayer(part) and partsOfLayer or partsOfTable
    parts(part, function(key, child)
      visit(name and name .. '.' .. key or tostring(key), child)
    end)
  end
  visit(nil, value)
  return tensors, layers
end

local function shape(tensor)
  return tensor:dim() > 0 and table.concat(tensor:size():totable(), 'x') or 'empty'
end

---Copies named tensors into a model. After an error the model is as it was.
---@param model any
---@param tensors table<string, torch.Tensor> may hold more than the model needs
---@return any model
function weights.assign(model, tensors)
  local own = weights.collect(model)
  for _, name in ipairs(sortedKeys(own)) do
    local given = tensors[name]
    if not torch.isTensor(given) then error(("the weights have no '%s'"):format(name), 2) end
    if shape(given) ~= shape(own[name]) then
      error(("'%s' is %s, and the model needs %s"):format(name, shape(given), shape(own[name])), 2)
    end
  end
  for name, tensor in pairs(own) do
    tensor:copy(tensors[name])
  end
  return model
end

return weights
