-- nn.Container, the base of modules that hold modules, and helpers for its subclasses.

local class = require('cltorch.nn.class')
local failure = require('cltorch.nn.failure')

---@class nn.Container: nn.Module
---@field modules nn.Module[]
local Container, Module = class('Container')

local container = {}

local LENGTH_FOLLOWS_METAMETHOD = #setmetatable({}, {
  __len = function()
    return 1
  end,
}) == 1

-- As `next`, without the keys that `recount` adds.
local function nextField(self, field)
  local value
  repeat
    field, value = next(self, field)
  until type(field) ~= 'number' or value ~= true
  return field, value
end

local function namedFields(net)
  return nextField, net, nil
end

---Keeps `#net` right. Where LuaJIT ignores `__len` on tables, the keys 1 to n have to exist.
---@param net nn.Container
---@return nn.Container net
function container.recount(net)
  if LENGTH_FOLLOWS_METAMETHOD then return net end
  -- No class inherits a metamethod.
  local Class = getmetatable(net)
  rawset(Class, '__pairs', rawget(Class, '__pairs') or namedFields)
  local count = net.modules and #net.modules or 0
  for i = #net, count + 1, -1 do
    rawset(net, i, nil)
  end
  for i = #net + 1, count do
    rawset(net, i, true)
  end
  return net
end

---@param value any
---@return nn.Module value
function container.checkModule(value)
  if type(value) ~= 'table' then
    error(('expected a module, got %s'):format(torch.type(value)), 3)
  end
  return value
end

---Defines the backward methods of a class from one function.
---@param Class table
---@param walk fun(self, method: string, input, gradOutput, scale: number?, collect: boolean?)
---calls `method` on each module, and sets `self.gradInput` if `collect` is true
---@param singlePass? boolean whether `backward` walks once, rather than once for each gradient
function container.defineBackward(Class, walk, singlePass)
  function Class:updateGradInput(input, gradOutput)
    walk(self, 'updateGradInput', input, gradOutput, nil, true)
    return self.gradInput
  end
  function Class:accGradParameters(input, gradOutput, scale)
    walk(self, 'accGradParameters', input, gradOutput, scale or 1)
  end
  function Class:accUpdateGradParameters(input, gradOutput, rate)
    walk(self, 'accUpdateGradParameters', input, gradOutput, rate)
  end
  if not singlePass then return end
  Class.backward = failure.guard('backward', function(self, input, gradOutput, scale)
    walk(self, 'backward', input, gradOutput, scale or 1, true)
    return self.gradInput
  end)
end

---Prints a container whose modules lie side by side.
---@param self nn.Container
---@return string
function container.describeBranches(self)
  local lines = { torch.type(self) .. ' {', '  input' }
  for i, module in ipairs(self.modules) do
    local last = i == #self.modules
    local text = tostring(module):gsub('\n', last and '\n         ' or '\n    |    ')
    lines[#lines + 1] = ('    %s`-> (%d): %s'):format(last and ' ' or '|', i, text)
  end
  return table.concat(lines, '\n') .. '\n     ... -> output\n}'
end

function Container:__init(...)
  Module.__init(self, ...)
  self.modules = {}
end

---@param module? nn.Module nil adds nothing
---@return self
function Container:add(module)
  self.modules[#self.modules + 1] = module
  return container.recount(self)
end

---@param index integer
---@return nn.Module?
function Container:get(index)
  return self.modules[index]
end

---@return integer
function Container:size()
  return #self.modules
end

function Container:__len__()
  return #self.modules
end

Container.rethrowErrors = failure.within

---@param callback fun(module: nn.Module)
function Container:applyToModules(callback)
  for _, module in ipairs(self.modules) do
    callback(module)
  end
end

for _, method in ipairs({ 'zeroGradParameters', 'updateParameters', 'reset' }) do
  Container[method] = function(self, argument)
    self:applyToModules(function(module)
      module[method](module, argument)
    end)
  end
end

for _, method in ipairs({ 'training', 'evaluate' }) do
  local function switch(module)
    module[method](module)
  end
  Container[method] = function(self)
    self:applyToModules(switch)
    Module[method](self)
  end
end

function Container:share(other, ...)
  for i, module in ipairs(self.modules) do
    module:share(other.modules[i], ...)
  end
  return self
end

local function collect(list, value)
  if type(value) ~= 'table' then
    list[#list + 1] = value
    return
  end
  for _, item in ipairs(value) do
    collect(list, item)
  end
end

function Container:parameters()
  local parameters, gradients = {}, {}
  for _, module in ipairs(self.modules) do
    local own, ownGradients = module:parameters()
    collect(parameters, own)
    collect(gradients, ownGradients)
  end
  return parameters, gradients
end

function Container:clearState()
  for _, module in pairs(self.modules or {}) do
    module:clearState()
  end
  return Module.clearState(self)
end

function Container:write(file)
  local fields = {}
  for field, value in nextField, self do
    fields[field] = value
  end
  file:writeObject(fields)
end

function Container:read(file)
  Module.read(self, file)
  container.recount(self)
end

return container
