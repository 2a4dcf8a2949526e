-- Runs a graph from a flat list of steps, which is worked out once and never saved.
--
-- A step has its node's `data`, the steps that are its `sources`, and the `uses` of its value:
-- a later step, and the position among that step's inputs if it has several. A pass leaves
-- `argument` and `value` in each step, then `gradOutput` and `gradInput`.

local failure = require('cltorch.nn.failure')
local graph = require('graph')
local nested = require('cltorch.nn.nested')
local utils = require('cltorch.nn.utils')

local Schedule = { drawFailures = false }
Schedule.__index = Schedule

---@param network nn.gModule
---@return table schedule
function Schedule.new(network)
  local steps, backSteps, stepOf = {}, {}, {}
  for i, node in ipairs(network.forwardnodes) do
    local data = node.data
    data.input, data.gradOutput = {}, {}
    local step = { node = node, data = data, sources = {}, uses = {}, parts = {} }
    for position, source in ipairs(data.mapindex) do
      step.sources[position] = stepOf[source]
    end
    steps[i], stepOf[data] = step, step
  end
  -- Programs that share buffers between layers rely on Torch7's order of the backward pass.
  for i, node in ipairs(network.backwardnodes) do
    local step = stepOf[node.data]
    for position, source in ipairs(step.sources) do
      table.insert(source.uses, { step = step, position = #step.sources > 1 and position })
    end
    backSteps[i] = step
  end
  local first, last = stepOf[network.innode.data], stepOf[network.outnode.data]
  local schedule = { steps = steps, backSteps = backSteps, first = first, last = last }
  schedule.inputCount = network.nInputs or #network.innode.children
  return setmetatable(schedule, Schedule)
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
  for i = 1, self.inputCount do
    self.first.data.input[i] = self.inputCount > 1 and input[i] or input
  end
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
  local total = step.data.gradOutputBuffer
  if type(terms[1]) == 'table' then
    total = utils.recursiveAdd(nested.copy(total, terms[1]), 1, terms[2])
  else
    if getmetatable(total) ~= getmetatable(terms[1]) then total = terms[1].new() end
    total:add(terms[1], terms[2])
  end
  for i = 3, #terms do
    utils.recursiveAdd(total, 1, terms[i])
  end
  step.data.gradOutputBuffer = total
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
  for i = 1, #uses do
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
  local steps = self.backSteps
  for i = 1, #steps do
    local step, gradient = steps[i], gradOutput
    self.current, self.summing = step, true
    if step == self.last then
      step.data.gradOutput[1] = gradient
    else
      gradient = gatherGradient(step)
    end
    step.gradOutput, self.summing = gradient, false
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
  local steps = self.backSteps
  for i = 1, #steps do
    local step = steps[i]
    local module = step.data.module
    self.current = step
    if module then module[method](module, step.argument, step.gradOutput, scale) end
  end
end

local function draw(network, node)
  local attributes = node:graphNodeAttributes()
  attributes.style, attributes.fillcolor = 'filled', 'red'
  graph.dot(network.fg, network.name, network.name or 'nngraph_failure')
  attributes.style, attributes.fillcolor = nil, nil
end

local function report(steps)
  for _, step in ipairs(steps) do
    print(' V : ' .. step.node:label())
  end
end

---Runs one of the passes above, and adds the failed node to any error.
---@param network nn.gModule
---@param pass function
---@return any
function Schedule:run(network, pass, ...)
  self.summing = false
  local ok, result = xpcall(pass, failure.catch, self, ...)
  if ok then
    if network.verbose then report(pass == Schedule.forward and self.steps or self.backSteps) end
    return result
  end
  local step = self.current
  local module, annotations = step.data.module, step.data.annotations
  local method = module
    and not self.summing
    and (pass == Schedule.forward and 'forward' or 'backward')
  local message = failure.explain(result, module, method, step.argument, step.gradOutput)
  if Schedule.drawFailures then draw(network, step.node) end
  local name = annotations.name or module and torch.type(module) or 'a split'
  failure.raiseIn(('%s, declared at %s'):format(name, annotations._debugLabel), message)
end

return Schedule
