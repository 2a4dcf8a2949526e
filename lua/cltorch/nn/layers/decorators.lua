-- Containers that wrap one module.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local container = require('cltorch.nn.container')
local failure = require('cltorch.nn.failure')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

---@class nn.Decorator: nn.Container
local Decorator, Container = class('Decorator', 'Container')

---@param module nn.Module
function Decorator:__init(module)
  Container.__init(self)
  Container.add(self, module)
end

function Decorator:updateOutput(input)
  self.output = failure.within(self, self.modules[1], 1, 'updateOutput', input)
  return self.output
end

local function delegate(self, method, input, gradOutput, scale, collect)
  local gradInput = failure.within(self, self.modules[1], 1, method, input, gradOutput, scale)
  if collect then self.gradInput = gradInput end
end

container.defineBackward(Decorator, delegate)

function Decorator:sharedAccUpdateGradParameters(input, gradOutput, rate)
  delegate(self, 'sharedAccUpdateGradParameters', input, gradOutput, rate)
end

function Decorator:__tostring__()
  return ('%s @ %s'):format(torch.type(self), tostring(self.modules[1]))
end

---Gives a container of any parentage the passes of a decorator.
---@param Class table
function Decorator.decorate(Class)
  for _, method in ipairs({
    'updateOutput',
    'updateGradInput',
    'accGradParameters',
    'accUpdateGradParameters',
    'sharedAccUpdateGradParameters',
    '__tostring__',
  }) do
    Class[method] = Decorator[method]
  end
end

---Folds the leading dimensions of the input into one.
---@class nn.Bottle: nn.Decorator
local Bottle = class('Bottle', 'Decorator')

---@param module nn.Module
---@param inputDims? integer the dimensions that the module takes, 2 unless given
---@param outputDims? integer those that it returns, the same unless given
function Bottle:__init(module, inputDims, outputDims)
  Decorator.__init(self, module)
  arguments.integers(self, 'nInputDim=2 nOutputDim=nInputDim', inputDims, outputDims)
  -- Torch7 expects these three in a saved model.
  self.dimDelta = self.nInputDim - self.nOutputDim
  self.inShape, self.outShape = torch.zeros(self.nInputDim), torch.zeros(self.nOutputDim)
end

local function leadingDims(self, input)
  return input:dim() - self.nInputDim + 1
end

local function folded(self, name, tensor, leading)
  local sizes = tensor:size():totable()
  local rest = torch.LongStorage({ shapes.product(sizes, 1, leading), unpack(sizes, leading + 1) })
  return scratch.contiguous(self, name, tensor):view(rest)
end

function Bottle:updateOutput(input)
  local leading = leadingDims(self, input)
  if leading <= 1 then return Decorator.updateOutput(self, input) end
  local output =
    self:rethrowErrors(self.modules[1], 1, 'updateOutput', folded(self, 'input', input, leading))
  if output:dim() ~= self.nOutputDim then
    error(
      ('Bottle: expected %d output dimensions, got %d'):format(self.nOutputDim, output:dim()),
      2
    )
  end
  local sizes = { unpack(input:size():totable(), 1, leading) }
  for d = 2, output:dim() do
    sizes[#sizes + 1] = output:size(d)
  end
  self.output = scratch.contiguous(self, 'output', output):view(torch.LongStorage(sizes))
  return self.output
end

container.defineBackward(Bottle, function(self, method, input, gradOutput, scale, collect)
  local leading = leadingDims(self, input)
  if leading <= 1 then return delegate(self, method, input, gradOutput, scale, collect) end
  local gradRows = folded(self, 'gradOutput', gradOutput, leading)
  delegate(self, method, folded(self, 'input', input, leading), gradRows, scale, collect)
  if collect and self.gradInput then
    self.gradInput = scratch.contiguous(self, 'gradInput', self.gradInput):view(input:size())
  end
end)

---Keeps a module in its type when the network around it is converted.
---@class nn.DontCast: nn.Decorator
local DontCast = class('DontCast', 'Decorator')

local function typeOfLeaves(value)
  while type(value) == 'table' do
    value = select(2, next(value))
  end
  return torch.isTensor(value) and torch.type(value) or nil
end

---@param module nn.Module
---@param castIn? boolean convert inputs to the module's type
---@param castOut? boolean convert outputs to the network's type, as `castIn` unless given
---@param moduleType? string the module's type, if it cannot be told
function DontCast:__init(module, castIn, castOut, moduleType)
  Decorator.__init(self, module)
  self.castin, self.castout = castIn, castOut == nil and castIn or castOut
  self.moduleType = moduleType or module and (typeOfLeaves(module.output) or module:type())
end

local function cast(wanted, value, typeName)
  if not wanted then return value end
  if torch.isTensor(value) then return value:type(typeName) end
  if type(value) ~= 'table' then return value end
  local converted = {}
  for key, item in pairs(value) do
    converted[key] = cast(wanted, item, typeName)
  end
  return converted
end

function DontCast:updateOutput(input)
  local output = Decorator.updateOutput(self, cast(self.castin, input, self.moduleType))
  self.output = cast(self.castout, output, self._type)
  return self.output
end

container.defineBackward(DontCast, function(self, method, input, gradOutput, scale, collect)
  gradOutput = cast(self.castout, gradOutput, self.moduleType)
  delegate(self, method, cast(self.castin, input, self.moduleType), gradOutput, scale, collect)
  if collect then self.gradInput = cast(self.castin, self.gradInput, self._type) end
end)

function DontCast:type(typeName)
  if not typeName then return self._type end
  self._type = typeName
  self.output = cast(self.castout, self.output, typeName)
  self.gradInput = cast(self.castin, self.gradInput, typeName)
  return self
end

---Raises an error when a module yields NaN. On the device, each check waits.
---@class nn.NaN: nn.Decorator
local NaN = class('NaN', 'Decorator')

local lastId = 0

---@return integer id the next running number
function NaN.newId()
  lastId = lastId + 1
  return lastId
end

---@param module nn.Module
---@param id? any names the module in errors; a running number unless given
function NaN:__init(module, id)
  Decorator.__init(self, module)
  self.id = id or NaN.newId()
end

local function hasNaN(value)
  if torch.isTensor(value) then
    local total = value:dim() > 0 and value:sum() or 0
    return total ~= total
  end
  for _, item in pairs(type(value) == 'table' and value or {}) do
    if hasNaN(item) then return true end
  end
  return value ~= value
end

---@param value nn.Activity
---@return boolean
function NaN.recursiveIsNaN(_, value)
  return hasNaN(value)
end

-- The suspects are pairs of a name and a value. The first with a NaN takes the blame.
local function blame(self, ...)
  for _, suspect in ipairs({ ... }) do
    if hasNaN(suspect[2]) then
      error(('NaN found in %s of module :\n%s'):format(suspect[1], tostring(self)), 0)
    end
  end
end

function NaN:updateOutput(input)
  if hasNaN(Decorator.updateOutput(self, input)) then
    blame(
      self,
      { 'input', input },
      { 'parameters', (self:parameters()) },
      { 'output', self.output }
    )
  end
  return self.output
end

container.defineBackward(NaN, function(self, method, input, gradOutput, scale, collect)
  delegate(self, method, input, gradOutput, scale, collect)
  local parameters, gradients = self:parameters()
  if not collect then
    return blame(self, { 'gradParameters', gradients }, { 'parameters', parameters })
  end
  if hasNaN(self.gradInput) then
    blame(self, { 'gradOutput', gradOutput }, { 'gradInput', self.gradInput })
  end
end)

function NaN:__tostring__()
  return ('%s(%s) @ %s'):format(torch.type(self), tostring(self.id), tostring(self.modules[1]))
end

---Prints the time that a module takes. On the device, it waits before and after each pass.
---@class nn.Profile: nn.Decorator
local Profile = class('Profile', 'Decorator')

---@param module nn.Module
---@param interval? integer passes between reports, 100 unless given
---@param name? string
function Profile:__init(module, interval, name)
  Decorator.__init(self, module)
  arguments.numbers(self, 'print_interval=100', interval)
  self.module, self.name = module, name or torch.type(module)
  self.numFwds, self.numBwds, self.summedFwdTime, self.summedBwdTime = 0, 0, 0, 0
end

for method, pass in pairs({
  updateOutput = { name = 'forward', count = 'numFwds', time = 'summedFwdTime' },
  updateGradInput = { name = 'backward', count = 'numBwds', time = 'summedBwdTime' },
}) do
  Profile[method] = function(self, ...)
    local onDevice = shapes.isDeviceType(self._type)
    if onDevice then cltorch.synchronize() end
    local timer = torch.Timer()
    local result = Decorator[method](self, ...)
    if onDevice then cltorch.synchronize() end
    self[pass.count], self[pass.time] = self[pass.count] + 1, self[pass.time] + timer:time().real
    if self[pass.count] >= self.print_interval then
      local report = '%s took %.3f seconds for %d %s passes'
      print(report:format(self.name, self[pass.time], self[pass.count], pass.name))
      self[pass.count], self[pass.time] = 0, 0
    end
    return result
  end
end
