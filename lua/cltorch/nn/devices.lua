-- Which device a module is on, and moving it to another.

local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

local devices = {}

---@param module nn.Module
---@return integer? device nil for a module on the host, and 0 when it cannot be told
function devices.of(module)
  if module:type() ~= 'torch.ClTensor' then return nil end
  local parameters = module:parameters()
  local witness = parameters and parameters[1] or module.output
  return shapes.onDevice(witness) and witness:getDevice() or 0
end

---Converts a module to ClTensors on one device. One that is already there keeps its tensors.
---@param module nn.Module
---@param device integer
---@param cache? table as for `type`
---@return nn.Module module
function devices.place(module, device, cache)
  -- `type` leaves ClTensors where they are.
  if (devices.of(module) or device) ~= device then module:type('torch.FloatTensor') end
  cltorch.withDevice(device, function()
    module:type('torch.ClTensor', cache)
  end)
  return module
end

---As `place`, for a container of one module, which calls this from its own `type`.
---@param container nn.Container
---@param device integer
---@param cache? table
---@return nn.Container container
function devices.placeContainer(container, device, cache)
  cache = cache or {}
  devices.place(container.modules[1], device, cache)
  return cltorch.withDevice(device, function()
    return torch.getmetatable('nn.Container').type(container, 'torch.ClTensor', cache)
  end)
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
---@return torch.ClTensor buffer itself if it is a tensor on that device, and otherwise a new one
function devices.tensor(buffer, device)
  if shapes.onDevice(buffer) and buffer:getDevice() == device then return buffer end
  return cltorch.withDevice(device, torch.ClTensor)
end

return devices
