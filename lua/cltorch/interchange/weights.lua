-- Gives each tensor of a model or checkpoint a flat name, in the style of PyTorch's state_dict.

local weights = {}

local function isLayer(value)
  if type(value) ~= 'table' or not torch.typename(value) then return false end
  if value.storedClass and (value.modules or value.weight) then return true end
  return torch.isTypeOf(value, 'nn.Module') or (value.output ~= nil and value.gradInput ~= nil)
end

weights.isLayer = isLayer

local function set(words)
  local members = {}
  for word in words:gmatch('%S+') do
    members[word] = true
  end
  return members
end

-- What the layers of nn need for a pass, beside their parameters.
local SETTINGS = set 'connTable kernel value constant_scalar weights partition'
local SCRATCH = set 'buf tmp temp cache scratch input output ones noise save_ indices columns vals'

local function isScratch(field)
  field = field:lower()
  if field:find('^_') or field:find('grad') then return true end
  for word in pairs(SCRATCH) do
    if field:find(word, 1, true) then return not (field:find('weight') or field:find('bias')) end
  end
end

---@param method any
---@return boolean isStock whether it comes with nn, ours or Torch7's
function weights.isStock(method)
  if type(method) ~= 'function' then return false end
  local source = debug.getinfo(method, 'S').source:gsub('\\', '/')
  return (
    source:find('/cltorch/nn')
    or source:find('/cltorch/cuda/')
    or source:find('/clnn/')
    or source:find('/nn%a*/%w+%.lua$')
  ) ~= nil
end

---Of a program's own class, only the name says which tensors are buffers, and doubt keeps them.
---@param layer nn.Module
---@param field any
---@return 'parameter'|'statistic'|'setting'|nil role nil for a gradient or a buffer
function weights.roleOf(layer, field)
  if type(field) ~= 'string' or not torch.isTensor(layer[field]) then return nil end
  if field == 'weight' or field == 'bias' then return 'parameter' end
  if field:find('^running_') then return 'statistic' end
  local isLearnt = torch.isTensor(layer['grad' .. field:sub(1, 1):upper() .. field:sub(2)])
  if isLearnt and not isScratch(field) then return 'parameter' end
  local isOwn = not weights.isStock(getmetatable(layer).updateOutput)
  return (SETTINGS[field] or isOwn and not isScratch(field)) and 'setting' or nil
end

---@param tensor torch.Tensor
---@return string? place where its first element is
function weights.placeOf(tensor)
  if tensor:dim() == 0 then return nil end
  return ('%.0f+%.0f'):format(torch.pointer(tensor:storage()), tensor:storageOffset())
end

-- SpatialConvolutionMM, and SpatialConvolution if saved in the middle of a call, keep a matrix.
local function unfolded(layer, tensor)
  local flat = tensor:dim() == 2 and layer.nInputPlane and layer.kH and layer.kW
  if not (flat and tensor:isContiguous()) then return tensor end
  if tensor:size(2) ~= layer.nInputPlane * layer.kH * layer.kW then return tensor end
  return tensor:view(tensor:size(1), layer.nInputPlane, layer.kH, layer.kW)
end

---@param object table
---@return (number|string)[] keys the numbers first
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

weights.sortedKeys = sortedKeys

-- The names that the nodes of an nn.gModule were annotated with, where they are unique.
local function annotations(layer)
  local names, owners = {}, {}
  for _, node in ipairs(type(layer.forwardnodes) == 'table' and layer.forwardnodes or {}) do
    local data = type(node) == 'table' and type(node.data) == 'table' and node.data or {}
    local name = data.module and type(data.annotations) == 'table' and data.annotations.name
    if type(name) == 'string' and not tonumber(name) and not owners[name] then
      names[data.module], owners[name] = name, data.module
    end
  end
  return names
end

---Visits the layers inside one: its modules, those in its fields, and those in lists there.
---`access` is how Lua reaches each.
---@param layer nn.Module
---@param visit fun(name: string|integer, child: nn.Module, access: string, annotation: string?)
function weights.eachChild(layer, visit)
  local names = annotations(layer)
  for i, child in ipairs(type(layer.modules) == 'table' and layer.modules or {}) do
    if type(child) == 'table' then
      visit(names[child] or i - 1, child, ('.modules[%d]'):format(i), names[child])
    end
  end
  for _, field in ipairs(sortedKeys(layer)) do
    local part = layer[field]
    if isLayer(part) then visit(field, part, '.' .. field) end
    for i, child in ipairs(field ~= 'modules' and torch.type(part) == 'table' and part or {}) do
      if not isLayer(child) then break end
      visit(('%s.%d'):format(field, i - 1), child, ('.%s[%d]'):format(field, i))
    end
  end
end

local function partsOfLayer(layer, add)
  weights.eachChild(layer, function(name, child, access)
    add(name, child, access:find('%]$') and not access:find('^%.modules%['))
  end)
  for _, field in ipairs(sortedKeys(layer)) do
    local role = weights.roleOf(layer, field)
    if role then add(field, unfolded(layer, layer[field]), role == 'setting') end
  end
end

local function partsOfTable(object, add)
  local isList = object[1] ~= nil and object[0] == nil
  for _, key in ipairs(sortedKeys(object)) do
    add(isList and type(key) == 'number' and key - 1 or key, object[key])
  end
end

---@param layer nn.Module
---@return string
function weights.title(layer)
  if layer.storedClass or layer.modules then return layer.storedClass or torch.type(layer) end
  local printable, text = pcall(tostring, layer)
  return printable and text or torch.type(layer)
end

-- The third result has the names that files of release 0.1.0 lack.
local function collect(value)
  local tensors, layers, seen, optional = {}, {}, {}, {}
  local function visit(name, part, isOptional)
    if torch.isTensor(part) and part:nElement() > 0 then
      name = name or 'tensor'
      if tensors[name] then error(("two tensors would be named '%s'"):format(name), 0) end
      tensors[name], optional[name] = part, isOptional
    end
    if type(part) ~= 'table' or seen[part] then return end
    seen[part] = true
    if isLayer(part) then layers[name or 'model'] = weights.title(part) end
    local parts = isLayer(part) and partsOfLayer or partsOfTable
    parts(part, function(key, child, mayLack)
      visit(name and name .. '.' .. key or tostring(key), child, isOptional or mayLack)
    end)
  end
  visit(nil, value)
  return tensors, layers, optional
end

---Lists a layer's parameters, running statistics and settings, and every tensor in plain tables.
---@param value any
---@return table<string, torch.Tensor> tensors the model's own, not copies
---@return table<string, string> layers what each named layer is
function weights.collect(value)
  local tensors, layers = collect(value)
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
  local own, _, optional = collect(model)
  for name in pairs(optional) do
    if optional[name] and tensors[name] == nil then own[name] = nil end
  end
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
