-- nn.gModule: a graph of modules, used as one module. Its fields are those of Torch7's.

local Schedule = require('cltorch.nngraph.schedule')
local container = require('cltorch.nn.container')
local scratch = require('cltorch.nn.scratch')
local utils = require('cltorch.nn.utils')

local Node = torch.getmetatable('nngraph.Node')

---@class nn.gModule: nn.Container
---@field forwardnodes nngraph.Node[] in the order of the forward pass
local gModule, Container = torch.class('nn.gModule', 'nn.Container')

local function connectInputs(inputs)
  local entry = nngraph.Node({ input = {} })
  local feeds = #inputs == 1 and { entry } or { entry:split(#inputs) }
  for i, input in ipairs(inputs) do
    if #inputs > 1 and #input.children > 0 then error('an input should have no inputs', 0) end
    input:add(feeds[i], true)
  end
  return entry
end

local function checkConnections(nodes, entry)
  local present = {}
  for _, node in ipairs(nodes) do
    present[node.data] = true
  end
  if not present[entry.data] then error('no input of the graph leads to an output', 0) end
  for _, node in ipairs(nodes) do
    local data = node.data
    local label, parts = data.annotations._debugLabel, data.nSplitOutputs
    if parts and parts ~= #node.children then
      local message = '%d of split(%d) outputs from the node declared at %s are unused'
      error(message:format(parts - #node.children, parts, label), 0)
    end
    if
      #data.mapindex == 0
      and data ~= entry.data
      and torch.type(data.module) ~= 'nnop.Parameters'
    then
      error(('node declared on %s has no input, and is not an input of the graph'):format(label), 0)
    end
    for user in pairs(data.reverseMap) do
      if not present[user.data] then
        local message = 'node declared on %s does not connect to gmodule output'
        error(message:format(user.data.annotations._debugLabel), 0)
      end
    end
  end
end

---@param inputs nngraph.Node[]
---@param outputs nngraph.Node[]
function gModule:__init(inputs, outputs)
  Container.__init(self)
  Node.checkList(inputs, 'inputs')
  Node.checkList(outputs, 'outputs')
  if #inputs == 0 or #outputs == 0 then error('a graph needs an input and an output', 2) end

  self.outnode = nngraph.Node({ input = {} })
  for _, output in ipairs(outputs) do
    self.outnode:add(output, true)
  end
  local entry = connectInputs(inputs)

  self.bg = self.outnode:graph()
  local reversed, twins = self.bg:reverse()
  self.fg, self.innode = reversed, twins[entry]
  self.forwardnodes, self.backwardnodes = self.fg:topsort(), self.bg:topsort()
  self.nInputs, self.verbose = #inputs, false
  checkConnections(self.forwardnodes, entry)

  for _, node in ipairs(self.forwardnodes) do
    node.data.forwardNodeId = node.id
    if node.data.module then self:add(node.data.module) end
  end
end

local function scheduleOf(self)
  local state = scratch.of(self)
  state.schedule = state.schedule or Schedule.new(self)
  return state.schedule
end

local function checkCount(value, count, what)
  if count == 1 or (type(value) == 'table' and #value == count) then return end
  local got = type(value) == 'table' and #value or 'a ' .. torch.type(value)
  error(('gModule: expected a table of %d %s, got %s'):format(count, what, got), 3)
end

---Runs the graph with another function in place of each module's `updateOutput`.
---@param method string|fun(module: nn.Module, input: nn.Activity): nn.Activity
---@param input nn.Activity
---@return nn.Activity output
function gModule:runForwardFunction(method, input)
  local schedule = scheduleOf(self)
  checkCount(input, schedule.inputCount, 'inputs')
  self.output = schedule:run(self, Schedule.forward, input, method)
  return self.output
end

function gModule:updateOutput(input)
  return self:runForwardFunction('updateOutput', input)
end

function gModule:updateGradInput(_, gradOutput)
  checkCount(gradOutput, #self.outnode.children, 'gradients')
  local schedule = scheduleOf(self)
  if schedule.last.value == nil then error('gModule: backward needs a forward pass first', 2) end
  self.gradInput = schedule:run(self, Schedule.backward, gradOutput)
  return self.gradInput
end

for _, method in ipairs({ 'accGradParameters', 'accUpdateGradParameters' }) do
  gModule[method] = function(self, _, _, scale)
    local schedule = scheduleOf(self)
    if schedule.last.gradOutput == nil then
      error(('gModule: %s needs updateGradInput first'):format(method), 2)
    end
    schedule:run(self, Schedule.accumulate, method, scale or 1)
  end
end

---Calls a function on each pair of modules at the same place in two graphs.
---@param other nn.gModule
---@param callback fun(own: nn.Module, others: nn.Module)
function gModule:map(other, callback)
  for i, node in ipairs(self.forwardnodes) do
    local twin = other.forwardnodes[i] or error('map: the graphs differ in structure', 2)
    if node.data.module then callback(node.data.module, twin.data.module) end
  end
end

local function listModulesOfNodes(self)
  self.modules = {}
  for _, node in ipairs(self.forwardnodes) do
    self.modules[#self.modules + 1] = node.data.module
  end
  container.recount(self)
end

function gModule:replace(callback)
  local replacement = callback(self)
  for _, node in ipairs(self.forwardnodes) do
    node.data.module = node.data.module and node.data.module:replace(callback)
  end
  listModulesOfNodes(self)
  return replacement
end

-- What the passes leave in a node's data.
local PASS_FIELDS = { 'input', 'gradOutput', 'gradOutputBuffer' }

-- Makes new tables, because some are the caller's own.
local function converted(value, typeName, cache)
  if torch.type(value) ~= 'table' then return utils.recursiveType(value, typeName, cache) end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = converted(item, typeName, cache)
  end
  return copy
end

function gModule:type(typeName, cache)
  if not typeName then return self._type end
  cache = cache or {}
  for _, node in ipairs(self.forwardnodes) do
    utils.recursiveType(node.data.module, typeName, cache)
    for _, field in ipairs(PASS_FIELDS) do
      node.data[field] = converted(node.data[field], typeName, cache)
    end
  end
  return Container.type(self, typeName, cache)
end

function gModule:clearState()
  for _, node in ipairs(self.forwardnodes) do
    for _, field in ipairs(PASS_FIELDS) do
      node.data[field] = nil
    end
  end
  scratch.release(self)
  return Container.clearState(self)
end

function gModule:__tostring__()
  return self.name or torch.type(self)
end

-- Early versions of nngraph saved no list of modules.
function gModule:read(file)
  Container.read(self, file)
  if not self.modules then listModulesOfNodes(self) end
end
