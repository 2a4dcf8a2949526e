-- Exports a network to ONNX. docs/onnx.md is the manual, and tells how the parts work together.

require 'nn'
local Graph = require 'cltorch.onnx.graph'
local Job = require 'cltorch.onnx.job'
local file = require 'cltorch.onnx.file'
local model = require 'cltorch.onnx.model'
local recording = require 'cltorch.onnx.recording'
local search = require 'cltorch.onnx.search'
local size = require 'cltorch.onnx.size'
local value = require 'cltorch.onnx.value'

local onnx = {}

local AXIS_NAMES = {
  [1] = { 'batch' },
  [2] = { 'batch' },
  [4] = { 'batch', 'planes', 'height', 'width' },
  [5] = { 'batch', 'planes', 'depth', 'height', 'width' },
}

local function explain(problem)
  if type(problem) ~= 'table' then return problem end
  local message = problem.message
  if message:find("'for' %a+ .*must be a number") then
    message = 'it reads a value to decide how often to loop, which a graph cannot follow'
  end
  if message:find('userdata') then
    message = message
      .. '\nA function that is not one of Torch, such as a C module, cannot be traced.'
  end
  local line = problem.line and not message:find('^[^\n]-:%d+: ') and problem.line .. ': ' or ''
  return ('cannot export %s: %s%s'):format(problem.layer, line, message)
end

-- Names the first layer whose trace differs from what it really gives.
local function blame(job, plan, inputs)
  local traced, real = {}, {}
  local trace, culprit = job:trace(plan, traced), 'model'
  job:forward(inputs, real)
  for _, step in ipairs(traced) do
    local done, outputs = Job.try(Job.evaluate, trace, step.outputs, inputs, {})
    if real[step.label] and not (done and Job.agree(outputs, real[step.label])) then
      culprit = step.label
      break
    end
    real[step.label] = nil
  end
  local message = 'its trace does not give its output: it may draw random numbers, keep a state'
    .. ' outside itself, or use a value as the key of a table'
  error { layer = culprit, message = message }
end

-- Fills a sample of which only the sizes were given.
local function invent(job, trace)
  local generator = torch.Generator()
  torch.manualSeed(generator, 0)
  for i, input in ipairs(job.inputs) do
    local content = trace and trace.inputs[i].value or {}
    local draws = torch.DoubleTensor(input.tensor:size()):uniform(generator, 0, 1)
    local largest = content.largestIndex or not value.isReal(value.typeOf(input.tensor)) and 2
    input.tensor:copy(largest and draws:mul(largest):floor():add(1) or draws)
  end
end

local function findTrace(job, options)
  local plan = search.fixedPlan(job, '')
  local isTraced, first = Job.try(job.trace, job, plan)
  if options.invent then invent(job, isTraced and first) end
  -- A model that does not run at all has the better message. Nothing says yet what it writes to.
  if not isTraced then job.read = {} end
  local inputs = job:inputsAt(plan, {})
  local outputs = job:forward(inputs)
  if not isTraced then error(first, 0) end
  job.outputsAt[select(2, job:shapes(plan, {}))] = outputs
  return search.run(job, options.fixed) or blame(job, plan, inputs), inputs, outputs
end

local function nameShapes(job, trace)
  local names, taken, notes = {}, {}, {}
  for i, input in ipairs(job.inputs) do
    local port = trace.inputs[i]
    port.shape = {}
    for axis, dim in ipairs(input.dims) do
      local length, name =
        port.value.sizes[axis], (AXIS_NAMES[#input.dims] or {})[axis] or 'size' .. axis
      if not size.record(length) then
        local reason = trace.plan.fixed[Job.leader(trace.plan, dim)]
        table.insert(notes, ('%s of %s is fixed at %d: %s'):format(name, port.name, length, reason))
      elseif not names[length] then
        names[length] = taken[name] and port.name .. '_' .. name or name
        taken[name] = true
      end
      port.shape[axis] = names[length] or length
    end
  end
  for _, port in ipairs(trace.outputs) do
    port.shape = {}
    for axis, length in ipairs(port.value.sizes) do
      local name = (AXIS_NAMES[#port.value.sizes] or {})[axis] or 'size' .. axis
      names[length] = names[length] or size.record(length) and port.name .. '_' .. name
      port.shape[axis] = names[length] or length
    end
  end
  return notes
end

-- The proof holds the model's own output, in the graph's shape.
local function attachProof(trace, inputs, outputs, notes)
  for i, port in ipairs(trace.inputs) do
    port.tensor = inputs[i]
  end
  for i, port in ipairs(trace.outputs) do
    local sizes, known = {}, Job.known(trace, {})
    port.tensor = outputs[i]
    if #port.value.sizes ~= outputs[i]:dim() then
      for axis, length in ipairs(port.value.sizes) do
        sizes[axis] = size.evaluate(length, known)
      end
      port.tensor = outputs[i]:view(torch.LongStorage(sizes))
      table.insert(notes, port.name .. ' keeps a batch of one, which the model drops')
    end
  end
end

local function summarize(report, ports)
  local lines =
    { ('%s: %d nodes, %.0f stored numbers'):format(report.path, report.nodes, report.numbers) }
  for _, role in ipairs { 'input', 'output' } do
    report[role .. 's'] = {}
    for i, port in ipairs(ports[role]) do
      report[role .. 's'][i] = { name = port.name, type = port.element:lower(), shape = port.shape }
      table.insert(
        lines,
        ('%s: %s %s'):format(port.name, port.element:lower(), table.concat(port.shape, ' x '))
      )
    end
  end
  for _, note in ipairs(report.notes) do
    table.insert(lines, note)
  end
  table.insert(lines, 'checked against the model at ' .. table.concat(report.checked, ' '))
  table.insert(lines, report.data and 'the weights are in ' .. report.data)
  table.insert(lines, 'the sample and its output are in ' .. report.proof)
  report.summary = table.concat(lines, '\n  ')
  return report
end

local function export(network, sample, path, options)
  local job = Job.new(network, sample)
  local trace, inputs, outputs = findTrace(job, options)
  local graph = Graph.build(trace.inputs, trace.outputs, model.weightNames(job.network))
  local report = { path = path, nodes = #graph.nodes, numbers = 0, checked = trace.checked }
  report.notes = nameShapes(job, trace)
  attachProof(trace, inputs, outputs, report.notes)
  for _, entry in ipairs(graph.initializers) do
    report.numbers = report.numbers + size.product(entry.sizes)
  end
  local ports, description =
    { input = trace.inputs, output = trace.outputs }, table.concat(report.notes, '\n')
  report.proof, report.data = file.write(path, graph, ports, description, options.external)
  return summarize(report, ports)
end

local OPTIONS = { fixed = true, external = true, invent = true }

---@class cltorch.ExportReport
---@field summary string all of the rest, for people
---@field inputs {name: string, type: string, shape: (integer|string)[]}[]
---@field outputs {name: string, type: string, shape: (integer|string)[]}[]
---@field notes string[] why each fixed dimension is
---@field checked string[] the sizes at which the trace was compared with the model
---@field proof string the folder with the sample and its output
---@field data? string the file with the weights, if they are apart

---@param network nn.Module it is left as it is
---@param sample torch.Tensor|table an input
---@param path string
---@param options? {fixed: boolean?, external: boolean?, invent: boolean?}
---@return cltorch.ExportReport
function onnx.export(network, sample, path, options)
  if not torch.isTypeOf(network, 'nn.Module') then
    error('expected a network to export, got ' .. torch.type(network), 0)
  elseif type(path) ~= 'string' or path:find('%z') or not path:find('[^/\\]$') then
    error(('%q is not a file name'):format(tostring(path)), 0)
  elseif options ~= nil and type(options) ~= 'table' then
    error('the options must be a table', 0)
  end
  for name in pairs(options or {}) do
    if not OPTIONS[name] then error(("unknown option '%s'"):format(tostring(name)), 0) end
  end
  local stream = torch.getRNGState()
  local done, result = pcall(export, network, sample, path, options or {})
  torch.setRNGState(stream)
  recording.begin() -- lets go of the model's weights
  if not done then error(explain(result), 0) end
  return result
end

return onnx
