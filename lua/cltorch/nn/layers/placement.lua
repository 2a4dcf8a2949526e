-- nn.GPU: runs a module on one device, wherever its input comes from.

local class = require('cltorch.nn.class')
local container = require('cltorch.nn.container')
local devices = require('cltorch.nn.devices')
local scratch = require('cltorch.nn.scratch')

---@class nn.GPU: nn.Container
---@field device integer
---@field outdevice integer where the output goes
local GPU, Container = class('GPU', 'Container')

---@param module nn.Module
---@param device integer
---@param outdevice? integer `device` unless given
function GPU:__init(module, device, outdevice)
  Container.__init(self)
  if type(device) ~= 'number' then error('GPU: expected a device number', 3) end
  self.device, self.outdevice = device, outdevice or device
  self:add(module)
  if module:type() == 'torch.ClTensor' then self:type('torch.ClTensor') end
end

local function onDevice(self)
  return self._type == 'torch.ClTensor'
end

-- A copy of `value` on the device that `target` gives for each tensor, and the buffers it used.
local function moved(buffers, value, target)
  if type(value) == 'table' then
    local result = {}
    buffers = type(buffers) == 'table' and buffers or {}
    for key, part in pairs(value) do
      result[key], buffers[key] =
        moved(buffers[key], part, type(target) == 'table' and target[key] or target)
    end
    return result, buffers
  end
  if torch.type(value) ~= 'torch.ClTensor' then return value, buffers end
  local device = tonumber(target) or torch.type(target) == 'torch.ClTensor' and target:getDevice()
  if not device or value:getDevice() == device then return value, buffers end
  buffers = devices.tensor(buffers, device)
  return buffers:resize(value:size()):copy(value), buffers
end

local function move(self, name, value, target)
  local state = scratch.of(self)
  value, state[name] = moved(state[name], value, target)
  return value
end

local function run(self, method, ...)
  local module = self.modules[1]
  if not onDevice(self) then return module[method](module, ...) end
  local first, second, third = ...
  return cltorch.withDevice(self.device, function()
    return module[method](module, first, second, third)
  end)
end

function GPU:updateOutput(input)
  local output = run(self, 'updateOutput', move(self, 'input', input, self.device))
  self.output = move(self, 'output', output, self.outdevice)
  return self.output
end

container.defineBackward(GPU, function(self, method, input, gradOutput, scale, collect)
  local ownInput = move(self, 'input', input, self.device)
  local gradInput =
    run(self, method, ownInput, move(self, 'gradOutput', gradOutput, self.device), scale)
  if collect then self.gradInput = move(self, 'gradInput', gradInput, input) end
end)

devices.defineAllocating(GPU, Container)

function GPU:type(typeName, cache)
  if typeName ~= 'torch.ClTensor' then return Container.type(self, typeName, cache) end
  return devices.placeContainer(self, self.device, cache)
end

---@param device? integer
---@return self
function GPU:setDevice(device)
  self.device = device or self.device
  return onDevice(self) and self:type('torch.ClTensor') or self
end

-- A file's tensors load on the current device.
function GPU:read(file)
  Container.read(self, file)
  if onDevice(self) and self.device ~= cltorch.getDevice() then self:setDevice() end
end

function GPU:__tostring__()
  return ('%s(%d) @ %s'):format(torch.type(self), self.device, tostring(self.modules[1]))
end
