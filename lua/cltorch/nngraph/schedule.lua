-- Runs a graph from a flat list of steps, which is worked out once and never saved.
--
-- A step has its node's `data`, the steps that are its `sources`, and the `uses` of its value:
-- a later step, and the position among that step's inputs if it has several. A pass leaves
-- `argument` and `value` in each step, then `gradOutput` and `gradInput`.

local graph = require('graph')
local utils = require('cltorch.nn.utils')

local Schedule = { drawFailures = false }
Schedule.__index = Schedule

---@param network nn.gModule
---@return table schedule
function Schedule.new(network)
  local steps, stepOf = {}, {}
  for i, node in ipairs(network.forwardnodes) do
    local data = node.data
    data.input, data.gradOutput = {}, {}
    local step = { node = node, data = data, sources = {}, uses = {}, parts = {} }
    for position, source in ipairs(data.mapindex) do
      step.sources[position] = stepOf[source]
      table.insert(stepOf[source].uses, { step = step, position = #data.mapindex > 1 and position })
    end
    steps[i], stepOf[data] = step, step
  end
  local first, last = stepOf[network.innode.data], stepOf[network.outnode.data]
  return setmetatable({ steps = steps, first = first, last = last }, Schedule)
end

local function gatherInputs(step)
  local inputs, sources = step.data.input, step.sources
  for i = 1, #sources do
    inputs[i] = sources[i].value
  end
  if #sources == 1 then return inputs[1] end
  return inputs
end

local function checkSplit(count, value)
  if type(value) == 'table' and #value == count then return end
  local got = type(value) == 'table' and #value .. ' outputs' or 'a ' .. torch.type(value)
  error(('split(%d) cannot split %s'):format(count, got), 0)
end

---@param input nn.Activity
---@param method string|function a method of the modules, or a function of (module, input)
---@return nn.Activity output
function Schedule:forward(input, method)
  local steps, named = self.steps, type(method) == 'string'
  for i = 1, #steps do
    local step = steps[i]
    local data, value = step.data, input
    self.current = step
    if step ~= self.first then value = gatherInputs(step) end
    step.argument = value
    local module = data.module
    if module then
      value = (named and module[method] or method)(module, value)
    elseif data.selectindex then
      value = value[data.selectindex]
    elseif data.nSplitOutputs then
      checkSplit(data.nSplitOutputs, value)
    end
    step.value = value
  end
  return self.last.value
end

local function isEmpty(gradient)
  return gradient == nil or (type(gradient) == 'userdata' and gradient:dim() == 0)
end

local function sum(step, terms)
  local total = step.total
  if type(terms[1]) == 'table' then
    total = utils.recursiveAdd(utils.recursiveCopy(total, terms[1]), 1, terms[2])
  else
    if getmetatable(total) ~= getmetatable(terms[1]) then total = terms[1].new() end
    total:add(terms[1], terms[2])
  end
  for i = 3, #terms do
    utils.recursiveAdd(total, 1, terms[i])
  end
  step.total = total
  return total
end

-- The gradient of a step's value, from the steps that use it.
local function gatherGradient(step)
  local uses, terms = step.uses, step.data.gradOutput
  if step.data.nSplitOutputs then
    for i = 1, #uses do
      step.parts[uses[i].step.data.selectindex] = uses[i].step.gradInput
    end
    terms[1] = step.parts
    return step.parts
  end
  local count, gradient = 0, nil
  for i = #uses, 1, -1 do
    local use = uses[i]
    gradient = use.step.gradInput
    if gradient and use.position and not use.step.passesThrough then
      gradient = gradient[use.position]
    end
    if #uses == 1 or not isEmpty(gradient) then
      count = count + 1
      terms[count] = gradient
    end
  end
  for i = #terms, count + 1, -1 do
    terms[i] = nil
  end
  if count > 1 then return sum(step, terms) end
  return terms[1] or gradient
end

local CAddTable = torch.getmetatable('nn.CAddTable')
local ONLY_READ_GRADIENT = {}
for _, name in ipairs({ 'CMulTable', 'Linear', 'Sigmoid', 'Tanh' }) do
  ONLY_READ_GRADIENT[torch.getmetatable('nn.' .. name)] = true
end

-- A sum copies its gradient for each term, in case a layer overwrites it. These layers never do.
local function canPassThrough(step, gradient)
  if getmetatable(step.data.module) ~= CAddTable or #step.sources < 2 then return false end
  if rawget(step.data.module, 'updateGradInput') then return false end
  for _, source in ipairs(step.sources) do
    if not ONLY_READ_GRADIENT[getmetatable(source.data.module)] then return false end
    if not source.value:isSameSizeAs(gradient) then return false end
  end
  return true
end

---@param gradOutput nn.Activity
---@return nn.Activity gradInput
function Schedule:backward(gradOutput)
  local steps = self.steps
  for i = #steps, 1, -1 do
    local step, gradient = steps[i], gradOutput
    self.current = step
    if step ~= self.last then gradient = gatherGradient(step) end
    step.gradOutput = gradient
    local module = step.data.module
    step.passesThrough = module and canPassThrough(step, gradient)
    if module and not step.passesThrough then
      gradient = module:updateGradInput(step.argument, gradient)
    end
    step.gradInput = gradient
  end
  return self.first.gradInput
end

---@param method 'accGradParameters'|'accUpdateGradParameters'
---@param scale number
function Schedule:accumulate(method, scale)
  local steps = self.steps
  for i = #steps, 1, -1 do
    local step = steps[i]
    local module = step.data.module
    self.current = step
    if module then module[method](module, step.argument, step.gradOutput, scale) end
  end
end

local function withTrace(message)
  return type(message) == 'string' and debug.traceback(message, 2) or message
end

local function draw(network, node)
  local attributes = node:graphNodeAttributes()
  attributes.style, attributes.fillcolor = 'filled', 'red'
  graph.dot(network.fg, network.name, network.name or 'nngraph_failure')
  attributes.style, attributes.fillcolor = nil, nil
end

---Runs one of the passes above, and adds the failed node to any error.
---@param network nn.gModule
---@param pass function
---@return any
function Schedule:run(network, pass, ...)
  local ok, result = xpcall(pass, withTrace, self, ...)
  if ok then return result end
  if type(result) ~= 'string' then error(result, 0) end
  local data = self.current.data
  if Schedule.drawFailures then draw(network, self.current.node) end
  local name = data.annotations.name or data.module and torch.type(data.module) or 'a split'
  error(('In %s, declared at %s:\n%s'):format(name, data.annotations._debugLabel, result), 0)
end

return Schedule
