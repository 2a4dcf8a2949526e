-- The copies of one module on several devices. The first is the module itself.

local devices = require('cltorch.nn.devices')

-- What normalising layers learn besides their parameters.
local STATISTICS = { 'running_mean', 'running_var', 'running_std' }

---@class clnn.Replica
---@field module nn.Module
---@field device integer
---@field packed torch.ClTensor many tensors end to end, so that one transfer moves them all
---@field input? nn.Activity
---@field gradOutput? nn.Activity

---@class clnn.Replicas: clnn.Replica[]
local Replicas = {}
Replicas.__index = Replicas

---@param module nn.Module on the first device
---@param assigned integer[]
---@return clnn.Replicas
function Replicas.new(module, assigned)
  local self = setmetatable({}, Replicas)
  for i, device in ipairs(assigned) do
    local copy = i == 1 and module or devices.move(module:clone(), device)
    if i > 1 then copy:zeroGradParameters() end
    local packed = devices.tensor(nil, device, copy:type())
    self[i] = { module = copy, device = device, packed = packed }
  end
  return self
end

---Calls `fn` for each replica, with its device current. Nothing waits, so the devices overlap.
---@param fn fun(replica: clnn.Replica, index: integer): any
---@param count? integer all unless given
---@return any[] results
function Replicas:each(fn, count)
  local results = {}
  for i = 1, count or #self do
    results[i] = cltorch.withDevice(self[i].device, function()
      return fn(self[i], i)
    end)
  end
  return results
end

local function learned(module, withStatistics)
  local tensors = {}
  for i, parameter in ipairs(module:parameters() or {}) do
    tensors[i] = parameter
  end
  for _, layer in ipairs(withStatistics and module:listModules() or {}) do
    for _, field in ipairs(STATISTICS) do
      tensors[#tensors + 1] = layer[field]
    end
  end
  return tensors
end

local function gradients(module)
  return select(2, module:parameters()) or {}
end

local function elements(tensors)
  local count = 0
  for _, tensor in ipairs(tensors) do
    count = count + tensor:nElement()
  end
  return count
end

-- Calls fn(tensor, slice) for each tensor and its place in `packed`.
local function eachSlice(tensors, packed, fn)
  local first = 1
  packed:resize(elements(tensors))
  for _, tensor in ipairs(tensors) do
    local count = tensor:nElement()
    if count > 0 then fn(tensor, packed:narrow(1, first, count)) end
    first = first + count
  end
  return packed
end

local function pack(tensor, slice)
  slice:copy(tensor)
end

local function unpackInto(tensor, slice)
  tensor:copy(slice)
end

-- Clearing at once makes a gradient that several layers share count only once.
local function drain(tensor, slice)
  slice:copy(tensor)
  tensor:zero()
end

local function addTo(tensor, slice)
  tensor:add(slice)
end

local function hostTensorFor(tensor)
  return torch.type(tensor):find('Double') and torch.DoubleTensor() or torch.FloatTensor()
end

---Copies the first replica's parameters to the others.
---@param withStatistics boolean whether running means and variances go too
function Replicas:broadcast(withStatistics)
  local source = #self > 1 and learned(self[1].module, withStatistics) or {}
  if elements(source) == 0 then return end
  self.host = (self.host or hostTensorFor(source[1])):resize(elements(source))
  self.host:copy(eachSlice(source, self[1].packed, pack))
  for i = 2, #self do
    local packed = self[i].packed:resize(elements(source)):copy(self.host)
    eachSlice(learned(self[i].module, withStatistics), packed, unpackInto)
  end
end

---Moves the gradients of replicas 2 to `count` into the first one's.
---@param count integer
function Replicas:reduce(count)
  local total = gradients(self[1].module)
  if elements(total) == 0 then return end
  for i = 2, count do
    eachSlice(gradients(self[i].module), self[i].packed, drain)
  end
  for i = 2, count do
    eachSlice(total, self[1].packed:resize(elements(total)):copy(self[i].packed), addTo)
  end
end

return Replicas
