-- nn.GPU: runs a module on one device, wherever its input comes from.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local container = require('cltorch.nn.container')
local devices = require('cltorch.nn.devices')
local failure = require('cltorch.nn.failure')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

---@class nn.GPU: nn.Container
---@field device integer
---@field outdevice integer where the output goes
local GPU, Container = class('GPU', 'Container')

-- The type of device tensor that a module's layers hold. A new container knows nothing of it.
local function deviceTypeOf(module)
  if shapes.isDeviceType(module:type()) then return module:type() end
  local typeName
  for _, inner in ipairs(module.modules or {}) do
    typeName = deviceTypeOf(inner)
    if not typeName then return nil end
  end
  return typeName
end

---@param module nn.Module
---@param device integer
---@param outdevice? integer `device` unless given
function GPU:__init(module, device, outdevice)
  Container.__init(self)
  device = arguments.integer(device, 'nn.GPU: the device')
  arguments.integers(self, 'device outdevice=device', device, outdevice)
  self:add(container.checkModule(module))
  local typeName = deviceTypeOf(module)
  if typeName then self:type(typeName) end
end

local function onDevice(self)
  return shapes.isDeviceType(self._type)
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
  if not shapes.onDevice(value) then return value, buffers end
  local device = tonumber(target) or shapes.onDevice(target) and target:getDevice()
  if not device or value:getDevice() == device then return value, buffers end
  buffers = devices.tensor(buffers, device, torch.type(value))
  return buffers:resize(value:size()):copy(value), buffers
end

local function move(self, name, value, target)
  local state = scratch.of(self)
  value, state[name] = moved(state[name], value, target)
  return value
end

local function onOwnDevice(self, fn, ...)
  if not onDevice(self) then return fn(self, ...) end
  local given, count = { ... }, select('#', ...)
  return cltorch.withDevice(self.device, function()
    return fn(self, unpack(given, 1, count))
  end)
end

local function run(self, ...)
  return onOwnDevice(self, failure.within, self.modules[1], 1, ...)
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

-- The caller's own code may allocate in these.
for _, method in ipairs({ 'apply', 'reset' }) do
  GPU[method] = function(self, argument)
    return onOwnDevice(self, Container[method], argument)
  end
end

function GPU:type(typeName, cache)
  if not shapes.isDeviceType(typeName) then return Container.type(self, typeName, cache) end
  return devices.placeContainer(self, self.device, typeName, cache)
end

---@param device? integer
---@return self
function GPU:setDevice(device)
  device = arguments.integer(device, 'nn.GPU: the device', self.device)
  if onDevice(self) then devices.move(self, device) end
  self.device = device
  return self
end

---Takes (value, device), and moves the tensors in a module or table there.
function GPU.recursiveModuleDevice(value, device)
  return devices.move({ value }, device)[1]
end

---Takes (buffers, value, target), and returns the value on the device that the target is or is on.
function GPU.recursiveSetDevice(buffers, value, target)
  return (moved(buffers, value, target))
end

-- As in Torch7, the type and the device come first, so that the tensors load in their place.
function GPU:write(file)
  file:writeObject({ self._type, self.device })
  Container.write(self, file)
end

local function readFields(file)
  local first = file:readObject()
  -- The first release wrote the fields alone.
  if first.modules then return first end
  local function rest()
    return file:readObject()
  end
  local present = shapes.isDeviceType(first[1]) and first[2] <= cltorch.getDeviceCount()
  return present and cltorch.withDevice(first[2], rest) or rest()
end

function GPU:read(file)
  for field, value in pairs(readFields(file)) do
    self[field] = value
  end
  if not onDevice(container.recount(self)) then return end
  for _, field in ipairs({ 'device', 'outdevice' }) do
    if self[field] > cltorch.getDeviceCount() then
      io.stderr:write(('nn.GPU: %s %d is absent, so it is now 1\n'):format(field, self[field]))
      self[field] = 1
    end
  end
  devices.move(self, self.device)
end

function GPU:__tostring__()
  return ('%s(%d) @ %s'):format(torch.type(self), self.device, tostring(self.modules[1]))
end
