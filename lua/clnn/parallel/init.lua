-- nn.DataParallelTable: a copy of one module on each device, and a part of each batch for each.

local Replicas = require('clnn.parallel.replicas')
local batches = require('clnn.parallel.batches')
local container = require('cltorch.nn.container')
local devices = require('cltorch.nn.devices')
local failure = require('cltorch.nn.failure')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')
local stored = require('clnn.parallel.stored')

---`underCuda` is set by `clth --cuda-as-cl`.
local parallel = { underCuda = false }

-- Where a real cunn may be loaded, the name is its own, and defining it twice would be an error.
local nameIsTaken = not package.preload.cunn and package.searchpath('cunn', package.path) ~= nil
local PACKAGE = nameIsTaken and 'clnn' or 'nn'

---@class nn.DataParallelTable: nn.Container
---@field dimension integer along which batches are split
---@field gpuAssignments integer[] the first device holds the module, the outputs and the gradients
local Table, Container = torch.class(PACKAGE .. '.DataParallelTable', 'nn.Container')
clnn.DataParallelTable = _G[PACKAGE].DataParallelTable
stored.register(nameIsTaken)

local function isCount(value)
  return type(value) == 'number' and value >= 1 and value % 1 == 0
end

---@param dimension? integer 1 unless given
---@param flattenParams? boolean accepted for cunn's sake: parameters always travel in one piece
function Table:__init(dimension, flattenParams)
  Container.__init(self)
  if not isCount(dimension or 1) then
    error('DataParallelTable: the dimension must be a positive whole number', 3)
  end
  self.dimension, self.flattenParams = dimension or 1, flattenParams or false
  self.gpuAssignments = {}
end

local function onDevice(self)
  if not self.modules[1] then error('DataParallelTable: add a module first', 0) end
  return shapes.isDeviceType(self.modules[1]:type())
end

local function present(wanted)
  local kept = {}
  for _, device in ipairs(wanted) do
    if device <= cltorch.getDeviceCount() then kept[#kept + 1] = device end
  end
  return kept
end

-- The devices to use. A file or a CUDA-era script may name more than there are.
local function assigned(self)
  local kept = present(self.gpuAssignments)
  if #kept > 0 then return kept end
  local own = devices.of(self.modules[1]) or 0
  return { own > 0 and own or cltorch.getDevice() }
end

local function replicasOf(self)
  local state = scratch.of(self)
  if not state.replicas then
    local kept = assigned(self)
    if #kept < #self.gpuAssignments then
      local notice = 'cltorch: DataParallelTable names %d devices, and runs on the %d present\n'
      io.stderr:write(notice:format(#self.gpuAssignments, #kept))
    end
    local found = devices.of(self.modules[1])
    if found ~= 0 and found ~= kept[1] then
      local message = 'DataParallelTable: the parameters have moved to device %d; make device %d '
        .. 'current before calling getParameters'
      error(message:format(found, kept[1]), 0)
    end
    state.replicas = Replicas.new(self.modules[1], kept)
  end
  return state.replicas
end

local function checkDevice(device)
  if not isCount(device) then
    error(('DataParallelTable: %s is not a device number'):format(tostring(device)), 3)
  end
  if device > cltorch.getDeviceCount() and not parallel.underCuda then
    local message = 'DataParallelTable: device %d out of range 1 to %d'
    error(message:format(device, cltorch.getDeviceCount()), 3)
  end
end

---Later calls only add devices: every replica is a copy of the first module.
---@param module nn.Module
---@param gpus? integer|integer[] where the module is, unless given
---@return self
function Table:add(module, gpus)
  container.checkModule(module)
  gpus = type(gpus) == 'table' and gpus or { gpus }
  for _, device in ipairs(gpus) do
    checkDevice(device)
  end
  for _, device in ipairs(gpus) do
    table.insert(self.gpuAssignments, device)
  end
  if not self.modules[1] then Container.add(self, module) end
  scratch.release(self)
  return onDevice(self) and self:type(self.modules[1]:type()) or self
end

---Accepted for cunn's sake. Launches never wait, so one thread keeps all devices busy.
---@return self
function Table:threads()
  return self
end

---Moves the first replica's parameters into one vector, as `getParameters` does.
function Table:flattenParameters()
  self.flattenParams = true
  self:getParameters()
end

---Copies the first replica's parameters to the others.
function Table:syncParameters()
  if not onDevice(self) then return end
  replicasOf(self):broadcast(self.train == false)
  scratch.of(self).frozen = self.train == false
end

-- After `evaluate`, passes skip the copy until something may have changed the parameters.
local function thaw(self)
  scratch.of(self).frozen = false
end

-- Gives each replica its part of a batch, in `field`. Returns how many got one.
local function scatter(self, field, batch, count)
  local replicas = replicasOf(self)
  local length = batches.length(batch, self.dimension) or 1
  if length < (count or 1) then
    error('DataParallelTable: the gradient has a smaller batch than the input', 0)
  end
  count = count or math.min(#replicas, length)
  replicas:each(function(replica, i)
    local part = { dimension = self.dimension, index = i, count = count, device = replica.device }
    part.typeName = self.modules[1]:type()
    replica[field] = batches.part(replica[field], batch, part)
  end, count)
  return count
end

local function gather(self, field, parts)
  local state = scratch.of(self)
  state[field] = batches.join(state[field], parts, self.dimension, state.replicas[1].device)
  return state[field]
end

function Table:updateOutput(input)
  if not onDevice(self) then
    self.output = failure.within(self, self.modules[1], 1, 'updateOutput', input)
    return self.output
  end
  local state = scratch.of(self)
  if not state.frozen then self:syncParameters() end
  state.count = scatter(self, 'input', input)
  local outputs = state.replicas:each(function(replica)
    return failure.within(self, replica.module, 1, 'updateOutput', replica.input)
  end, state.count)
  self.output = gather(self, 'output', outputs)
  return self.output
end

container.defineBackward(Table, function(self, method, input, gradOutput, scale, collect)
  if not onDevice(self) then
    local gradInput = failure.within(self, self.modules[1], 1, method, input, gradOutput, scale)
    if collect then self.gradInput = gradInput end
    return
  end
  local count = scratch.of(self).count
    or error('DataParallelTable: backward needs a forward pass first', 0)
  scatter(self, 'gradOutput', gradOutput, count)
  local gradInputs = replicasOf(self):each(function(replica)
    return failure.within(self, replica.module, 1, method, replica.input, replica.gradOutput, scale)
  end, count)
  -- A model that needs no gradient for its input says so by dropping the field.
  if collect and self.gradInput then self.gradInput = gather(self, 'gradInput', gradInputs) end
  if method ~= 'updateGradInput' then
    replicasOf(self):reduce(count)
    thaw(self)
  end
end, true)

-- A step must use the sum of all replicas' gradients, so it cannot go straight into the weights.
Table.accUpdateGradParameters = Container.sharedAccUpdateGradParameters

for _, method in ipairs({ 'parameters', 'updateParameters', 'reset', 'share' }) do
  Table[method] = function(self, ...)
    thaw(self)
    return Container[method](self, ...)
  end
end

---Visits every replica, each with its device current.
---@param callback fun(module: nn.Module)
function Table:apply(callback)
  if not (self.modules[1] and onDevice(self)) then return Container.apply(self, callback) end
  callback(self)
  replicasOf(self):each(function(replica)
    replica.module:apply(callback)
  end)
  thaw(self)
end

for _, method in ipairs({ 'training', 'evaluate' }) do
  Table[method] = function(self)
    for _, replica in ipairs(scratch.of(self).replicas or {}) do
      replica.module[method](replica.module)
    end
    thaw(self)
    return Container[method](self)
  end
end

-- After these, the replicas are made again at the next pass.
devices.defineAllocating(Table, Container)

function Table:replace(callback)
  scratch.release(self)
  return Container.replace(self, callback)
end

function Table:type(typeName, cache)
  if not typeName then return self._type end
  scratch.release(self)
  if not (shapes.isDeviceType(typeName) and self.modules[1]) then
    return Container.type(self, typeName, cache)
  end
  return devices.placeContainer(self, assigned(self)[1], typeName, cache)
end

function Table:__tostring__()
  local names = table.concat(self.gpuAssignments, ', ')
  return ('%s(%s) @ %s'):format(torch.type(self), names, tostring(self.modules[1]))
end

Table.__version = stored.VERSION
Table.write = stored.write

function Table:read(file, version)
  stored.read(self, file, version, Table.deserializeNGPUs)
  if version < stored.FIRST_WITH_DEVICES and not parallel.underCuda then
    torch.setmetatable(self, 'nn.Sequential')
  elseif self.modules[1] and onDevice(self) then
    self:type(self.modules[1]:type())
  end
end

return parallel
