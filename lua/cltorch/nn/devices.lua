-- Which device a module is on, and moving it to another.

local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')
local types = require('cltorch.types')

local devices = {}

---@param module nn.Module
---@return integer? device nil for a module on the host, and 0 when it cannot be told
function devices.of(module)
  if not shapes.isDeviceType(module:type()) then return nil end
  local parameters = module:parameters()
  local witness = parameters and parameters[1] or module.output
  return shapes.onDevice(witness) and witness:getDevice() or 0
end

-- These choose their own devices.
local function placesItself(object)
  return rawget(object, '__noGPU__')
    or torch.isTypeOf(object, 'nn.GPU')
    or torch.isTypeOf(object, '%a+%.DataParallelTable')
end

---Moves every device tensor in a module, at any depth, to one device. Those that shared a storage
---still do, and those that are there already stay as they are.
---@generic T: table
---@param object T
---@param device integer
---@return T object
function devices.move(object, device)
  -- A list of work, because a long graph would overflow the stack.
  local pending, seen, storages = { object }, { [object] = true }, {}
  cltorch.withDevice(device, function()
    for _, holder in ipairs(pending) do
      scratch.release(holder)
      for key, value in pairs(holder) do
        if shapes.onDevice(value) and value:getDevice() ~= device then
          seen[value] = seen[value] or shapes.copyWithStorage(value, torch.type(value), storages)
          holder[key] = seen[value]
        elseif type(value) == 'table' and not seen[value] and not placesItself(value) then
          pending[#pending + 1], seen[value] = value, true
        end
      end
    end
  end)
  return object
end

---Converts a container of one module to a type of tensor on one device, for its own `type`.
---@param container nn.Container
---@param device integer
---@param typeName string
---@param cache? table as for `type`
---@return nn.Container container
function devices.placeContainer(container, device, typeName, cache)
  -- `type` leaves tensors of that type where they are.
  cltorch.withDevice(device, function()
    torch.getmetatable('nn.Container').type(container, typeName, cache)
  end)
  return devices.move(container, device)
end

---@param tensor torch.Tensor
---@return torch.Tensor empty of the same type and on the same device; `new` takes the current one
function devices.like(tensor)
  if not shapes.onDevice(tensor) then return tensor.new() end
  return cltorch.withDevice(tensor:getDevice(), tensor.new)
end

---Makes the methods of a container that allocate run with its module's device current. A real
---Torch7's layers know nothing of devices.
---@param Class table
---@param Parent table
function devices.defineAllocating(Class, Parent)
  for _, method in ipairs({ 'clearState', 'getParameters' }) do
    Class[method] = function(self)
      scratch.release(self)
      local device = self.modules[1] and devices.of(self.modules[1]) or 0
      if device == 0 then return Parent[method](self) end
      return cltorch.withDevice(device, function()
        return Parent[method](self)
      end)
    end
  end
end

---@param buffer any
---@param device integer
---@param typeName? string ClTensor, unless this names another type of the device
---@return torch.Tensor buffer itself if it is such a tensor on that device, or else a new one
function devices.tensor(buffer, device, typeName)
  typeName = types.canonical(types.isDeviceType(typeName) and typeName or 'torch.ClTensor')
  if torch.type(buffer) == typeName and buffer:getDevice() == device then return buffer end
  return cltorch.withDevice(device, torch.getconstructortable(typeName))
end

return devices
