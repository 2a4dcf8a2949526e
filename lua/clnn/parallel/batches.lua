-- Cuts a batch into parts for several devices, and joins their results. A batch is a tensor, or
-- nested tables of tensors.

local devices = require('cltorch.nn.devices')
local shapes = require('clnn.shapes')

local batches = {}

local function reject(format, ...)
  error('DataParallelTable: ' .. format:format(...), 0)
end

---@param batch nn.Activity
---@param dimension integer
---@return integer? length the least size of its tensors along `dimension`; nil if all are empty
function batches.length(batch, dimension)
  if torch.isTensor(batch) then
    if batch:dim() == 0 then return nil end
    if batch:dim() >= dimension then return batch:size(dimension) end
    reject('a tensor of size %s has no dimension %d to split', shapes.describe(batch), dimension)
  end
  if type(batch) ~= 'table' or torch.typename(batch) then
    reject('expected tensors or tables of them, got a %s', torch.type(batch))
  end
  local least
  for _, item in pairs(batch) do
    local length = batches.length(item, dimension)
    least = length and math.min(least or length, length) or least
  end
  return least
end

-- Makes `target` a table with no key that `source` lacks.
local function tableLike(target, source)
  if type(target) ~= 'table' then return {} end
  for key in pairs(target) do
    if source[key] == nil then target[key] = nil end
  end
  return target
end

---@class clnn.Part
---@field dimension integer
---@field index integer
---@field count integer the first parts are one longer, if the batch does not divide evenly
---@field device integer
---@field typeName string the module's

-- A part has the module's type, except for class numbers and ids, which a half cannot hold.
local function typeOfPart(batch, part)
  local isWide = torch.type(batch):find('Long') or torch.type(batch):find('Int')
  return isWide and part.typeName:find('Half') and 'torch.ClLongTensor' or part.typeName
end

---@param buffers any what an earlier call returned
---@param batch nn.Activity
---@param part clnn.Part
---@return nn.Activity buffers a copy of the part, on its device
function batches.part(buffers, batch, part)
  if not torch.isTensor(batch) then
    buffers = tableLike(buffers, batch)
    for key, item in pairs(batch) do
      buffers[key] = batches.part(buffers[key], item, part)
    end
    return buffers
  end
  buffers = devices.tensor(buffers, part.device, typeOfPart(batch, part))
  if batch:dim() == 0 then return buffers:set() end
  local length = batch:size(part.dimension)
  local each, extra = math.floor(length / part.count), length % part.count
  local first = (part.index - 1) * each + math.min(part.index - 1, extra) + 1
  local slice = batch:narrow(part.dimension, first, each + (part.index <= extra and 1 or 0))
  return buffers:resize(slice:size()):copy(slice)
end

local function joinTensors(joined, parts, dimension)
  if parts[1]:dim() == 0 then return joined:set() end
  local sizes = parts[1]:size()
  for _, part in ipairs(parts) do
    local fits = part:dim() == #sizes and part:dim() >= dimension
    for d = 1, #sizes do
      fits = fits and (d == dimension or part:size(d) == sizes[d])
    end
    if not fits then
      local found = shapes.describe(part)
      reject('results of size %s cannot be joined along dimension %d', found, dimension)
    end
  end
  return shapes.join(joined, parts, dimension)
end

---@param buffers any what an earlier call returned
---@param parts nn.Activity[] of one structure
---@param dimension integer
---@param device integer
---@return nn.Activity? buffers the parts end to end, on `device`
function batches.join(buffers, parts, dimension, device)
  if torch.isTensor(parts[1]) then
    return joinTensors(devices.tensor(buffers, device, torch.type(parts[1])), parts, dimension)
  end
  if type(parts[1]) ~= 'table' then return nil end
  buffers = tableLike(buffers, parts[1])
  for key in pairs(parts[1]) do
    local items = {}
    for i, part in ipairs(parts) do
      items[i] = part[key]
    end
    buffers[key] = batches.join(buffers[key], items, dimension, device)
  end
  return buffers
end

return batches
