-- nn.Module, the base class of layers.

local clone = require('cltorch.nn.clone')
local conversion = require('cltorch.nn.conversion')
local devices = require('cltorch.nn.devices')
local failure = require('cltorch.nn.failure')
local scratch = require('cltorch.nn.scratch')

---@class nn.Module
---@field output nn.Activity
---@field gradInput nn.Activity
---@field train? boolean
local Module = torch.class('nn.Module')

local PARAMETERS = { { 'weight', 'gradWeight' }, { 'bias', 'gradBias' } }

function Module:__init()
  self.gradInput = torch.Tensor()
  self.output = torch.Tensor()
  self._type = self.output:type()
end

---@return torch.Tensor[]? parameters
---@return torch.Tensor[]? gradients
function Module:parameters()
  if self.weight and self.bias then
    return { self.weight, self.bias }, { self.gradWeight, self.gradBias }
  end
  if self.weight then return { self.weight }, { self.gradWeight } end
  if self.bias then return { self.bias }, { self.gradBias } end
end

---@param _input nn.Activity
---@return nn.Activity output
function Module:updateOutput(_input)
  return self.output
end

---@param _input nn.Activity
---@param _gradOutput nn.Activity
---@return nn.Activity gradInput
function Module:updateGradInput(_input, _gradOutput)
  return self.gradInput
end

---Takes (input, gradOutput, scale), and adds to the gradients of the parameters.
function Module:accGradParameters() end

---Takes an optional standard deviation, and draws new parameters.
function Module:reset() end

---@type fun(self: nn.Module, input: nn.Activity): nn.Activity
Module.forward = failure.guard('forward', function(self, input)
  return self:updateOutput(input)
end)

---Returns the gradient of the input. `scale` multiplies the gradients of the parameters.
---@type fun(self: nn.Module, input: nn.Activity, gradOutput: nn.Activity, scale?: number): any
Module.backward = failure.guard('backward', function(self, input, gradOutput, scale)
  self:updateGradInput(input, gradOutput)
  self:accGradParameters(input, gradOutput, scale or 1)
  return self.gradInput
end)

---@param input nn.Activity
---@param gradOutput nn.Activity
---@param rate number
---@return nn.Activity gradInput
function Module:backwardUpdate(input, gradOutput, rate)
  self:updateGradInput(input, gradOutput)
  self:accUpdateGradParameters(input, gradOutput, rate)
  return self.gradInput
end

---Takes a step of gradient descent on the parameters.
---@param input nn.Activity
---@param gradOutput nn.Activity
---@param rate number
function Module:accUpdateGradParameters(input, gradOutput, rate)
  local method = self.shared and 'sharedAccUpdateGradParameters' or 'defaultAccUpdateGradParameters'
  self[method](self, input, gradOutput, rate)
end

---Accumulates straight into the parameters, and leaves their gradients alone.
function Module:defaultAccUpdateGradParameters(input, gradOutput, rate)
  local gradients = {}
  for i, pair in ipairs(PARAMETERS) do
    gradients[i], self[pair[2]] = self[pair[2]], self[pair[1]]
  end
  local ok, message = pcall(self.accGradParameters, self, input, gradOutput, -rate)
  for i, pair in ipairs(PARAMETERS) do
    self[pair[2]] = gradients[i]
  end
  if not ok then error(message, 0) end
end

---Goes through the gradients, for layers that read their parameters while accumulating.
function Module:sharedAccUpdateGradParameters(input, gradOutput, rate)
  if not self:parameters() then return end
  self:zeroGradParameters()
  self:accGradParameters(input, gradOutput, 1)
  self:updateParameters(rate)
end

function Module:zeroGradParameters()
  local _, gradients = self:parameters()
  for _, gradient in ipairs(gradients or {}) do
    gradient:zero()
  end
end

---@param rate number
function Module:updateParameters(rate)
  local parameters, gradients = self:parameters()
  for i, parameter in ipairs(parameters or {}) do
    parameter:add(-rate, gradients[i])
  end
end

function Module:training()
  self.train = true
end

function Module:evaluate()
  self.train = false
end

---Makes the named fields views of those of another module.
---@param other nn.Module
---@param ... string
---@return self
function Module:share(other, ...)
  for _, field in ipairs({ ... }) do
    if self[field] ~= nil then
      self[field]:set(other[field])
      self.shared, other.shared = true, true
    end
  end
  return self
end

---@param ... string fields that the copy shares with this module
---@return self
function Module:clone(...)
  local copy = clone(self, ...)
  if select('#', ...) > 0 then copy:share(self, ...) end
  return copy
end

---Converts every tensor of the module, or with no argument returns their type.
---@param typeName? string
---@param cache? table
---@return self|string
function Module:type(typeName, cache)
  if not typeName then return self._type end
  conversion.ofFields(self, typeName, cache)._type = typeName
  return self
end

function Module:write(file)
  local fields = {}
  for field, value in pairs(self) do
    fields[field] = value
  end
  file:writeObject(fields)
end

function Module:read(file)
  for field, value in pairs(file:readObject()) do
    self[field] = value
  end
end

Module.flatten = require('cltorch.nn.flatten')

-- Back ends register a staging type here. Flattening needs none.
Module._flattenTensorBuffer = {}

---Moves all parameters into one vector, and their gradients into another.
---@return torch.Tensor parameters
---@return torch.Tensor gradients
function Module:getParameters()
  local parameters, gradients = self:parameters()
  local flat, flatGradients = Module.flatten(parameters), Module.flatten(gradients)
  local aligned = flat:nElement() == flatGradients:nElement()
  for i, parameter in ipairs(parameters or {}) do
    aligned = aligned and gradients[i] and parameter:storageOffset() == gradients[i]:storageOffset()
  end
  if not aligned then
    error(
      'getParameters: parameters and gradients are misaligned; '
        .. 'check that you are sharing parameters and gradParameters alike',
      2
    )
  end
  return flat, flatGradients
end

function Module:__call__(input, gradOutput)
  self:forward(input)
  if not gradOutput then return self.output end
  self:backward(input, gradOutput)
  return self.output, self.gradInput
end

---Calls a function on this module and all inside it, outermost first.
---@param callback fun(module: nn.Module)
function Module:apply(callback)
  callback(self)
  for _, module in ipairs(self.modules or {}) do
    module:apply(callback)
  end
end

local function append(list, items)
  for _, item in ipairs(items or {}) do
    list[#list + 1] = item
  end
end

---@param typeName string
---@param container? nn.Module the one that holds this module
---@return nn.Module[] found
---@return nn.Module[] containers the one that holds each
function Module:findModules(typeName, container)
  local found, containers = {}, {}
  if torch.typename(self) == typeName then
    found[1], containers[1] = self, container or self
  end
  for _, module in ipairs(self.modules or {}) do
    local inner, innerContainers = module:findModules(typeName, self)
    append(found, inner)
    append(containers, innerContainers)
  end
  return found, containers
end

---@return nn.Module[] modules this one and all inside it
function Module:listModules()
  local list = { self }
  for _, module in ipairs(self.modules or {}) do
    append(list, module:listModules())
  end
  return list
end

---Puts what the callback returns in the place of each module.
---@param callback fun(module: nn.Module): nn.Module
---@return nn.Module
function Module:replace(callback)
  local replacement = callback(self)
  for i, module in ipairs(self.modules or {}) do
    self.modules[i] = module:replace(callback)
  end
  return replacement
end

---Drops the results and buffers of earlier passes.
---@return self
function Module:clearState()
  -- These are replaced, not emptied: they may be the caller's own tensors.
  for _, field in ipairs({ 'output', 'gradInput' }) do
    local value = self[field]
    self[field] = torch.isTensor(value) and devices.like(value)
      or type(value) == 'table' and {}
      or nil
  end
  scratch.release(self)
  return self
end

conversion.defineShortcuts(Module)
