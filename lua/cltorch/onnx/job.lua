-- One model and its sample: tracing it with some dimensions variable, and comparing a trace with
-- the model itself at any sizes.

local model = require 'cltorch.onnx.model'
local pass = require 'cltorch.onnx.pass'
local recording = require 'cltorch.onnx.recording'
local size = require 'cltorch.onnx.size'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'

---One dimension of one input.
---@alias cltorch.onnx.Dim {input: table, axis: integer, sample: integer}

---A size for each dimension that differs from the sample's.
---@alias cltorch.onnx.Sizes table<cltorch.onnx.Dim, integer>

---@class cltorch.onnx.Plan
---@field fixed table<cltorch.onnx.Dim, string> why each cannot vary
---@field follows table<cltorch.onnx.Dim, cltorch.onnx.Dim> those that must equal another
---@field hints cltorch.onnx.Sizes where to trace
---@field matched? table<cltorch.onnx.Dim, true> those that the model found equal to something

---@class cltorch.onnx.Trace
---@field plan cltorch.onnx.Plan
---@field atoms table<cltorch.onnx.Dim, table> of the dimensions that vary by themselves
---@field inputs cltorch.onnx.Port[]
---@field outputs cltorch.onnx.Port[]
---@field needs cltorch.onnx.Condition[]
---@field branches cltorch.onnx.Condition[]

---@class cltorch.onnx.Job
---@field inputs {name: string, tensor: torch.Tensor, dims: cltorch.onnx.Dim[]}[]
---@field dims cltorch.onnx.Dim[]
local Job = {}
Job.__index = Job

-- The model and a trace sum in different orders. A trace that is wrong is off by far more.
local TOLERANCE = 1e-3
-- Smaller storages are copied for every pass, whatever it does to them.
local SHARED_FROM = 2 ^ 16

---@param network nn.Module
---@param sample any
---@return cltorch.onnx.Job
function Job.new(network, sample)
  local job = setmetatable({ inputs = {}, dims = {}, read = {}, written = {}, outputsAt = {} }, Job)
  job.network, job.sample = model.onHost(network, pass.hasRule), model.onHost(sample)
  model.mapLeaves(job.sample, 'input', function(leaf, name)
    if not torch.isTensor(leaf) then return end
    if leaf:dim() == 0 then error(('the sample for %s is empty'):format(name), 0) end
    local input = { name = name, tensor = leaf, dims = {} }
    for axis, length in ipairs(leaf:size():totable()) do
      input.dims[axis] = { input = input, axis = axis, sample = length }
      table.insert(job.dims, input.dims[axis])
    end
    table.insert(job.inputs, input)
  end)
  if #job.inputs == 0 then error('the sample must be a tensor, or a table of them', 0) end
  for layer in pairs(model.places(job.network)) do
    for _, field in ipairs { 'weight', 'gradWeight' } do
      if torch.isTensor(layer[field]) then job:noteRead(layer[field]) end
    end
  end
  return job
end

function Job:noteRead(data)
  if data:dim() > 0 and data:storage():size() >= SHARED_FROM then
    self.read[torch.pointer(data:storage())] = data
  end
end

-- The sample's nesting, with something else for each tensor.
function Job:nest(leaves)
  local count = 0
  return model.mapLeaves(self.sample, '', function(leaf)
    if not torch.isTensor(leaf) then return leaf end
    count = count + 1
    return leaves[count]
  end)
end

---@param plan cltorch.onnx.Plan
---@return cltorch.onnx.Dim leader the dimension whose size it has
function Job.leader(plan, dim)
  return plan.follows[dim] and Job.leader(plan, plan.follows[dim]) or dim
end

local function valuesOf(ports)
  local values = {}
  for i, port in ipairs(ports) do
    values[i] = port.value
    port.element = value.isReal(port.value.type) and 'Float' or port.value.type
  end
  return values
end

---@param plan cltorch.onnx.Plan
---@param steps? table as for `pass.trace`
---@return cltorch.onnx.Trace
function Job:trace(plan, steps)
  local trace, lengths = { plan = plan, atoms = {}, inputs = {} }, {}
  trace.outputs = pass.trace(self.network, function()
    local leaves = {}
    for i, input in ipairs(self.inputs) do
      local content = value.new { type = value.typeOf(input.tensor), sizes = {} }
      for axis, dim in ipairs(input.dims) do
        local leader = Job.leader(plan, dim)
        if not (plan.fixed[leader] or lengths[leader]) then
          local hint = plan.hints[leader] or leader.sample
          trace.atoms[leader] = { hint = hint, input = content, axis = axis, dim = leader }
          lengths[leader] = size.variable(trace.atoms[leader])
        end
        content.sizes[axis] = lengths[leader] or dim.sample
      end
      trace.inputs[i], leaves[i] = { name = input.name, value = content }, tensor.of(content)
    end
    return self:nest(leaves)
  end, steps)
  trace.needs, trace.branches = recording.needs, recording.branches
  for address in pairs(recording.written) do
    self.written[address] = true
  end
  if #trace.outputs == 0 then error { layer = 'model', message = 'it gives no tensor' } end
  valuesOf(trace.inputs)
  for _, item in ipairs(value.order(valuesOf(trace.outputs), function() end)) do
    if item.refusal then error(item.refusal) end
    if item.data then self:noteRead(item.data) end
  end
  return trace
end

---@param trace cltorch.onnx.Trace
---@param sizes cltorch.onnx.Sizes
---@return table known as `size.evaluate` takes it
function Job.known(trace, sizes)
  local known = {}
  for dim, atom in pairs(trace.atoms) do
    known[atom] = sizes[dim] or dim.sample
  end
  return known
end

---@return integer[][] shapes of the inputs
---@return string text
function Job:shapes(plan, sizes)
  local shapes, texts = {}, {}
  for i, input in ipairs(self.inputs) do
    shapes[i] = {}
    for axis, dim in ipairs(input.dims) do
      shapes[i][axis] = sizes[Job.leader(plan, dim)] or dim.sample
    end
    texts[i] = table.concat(shapes[i], 'x')
  end
  return shapes, table.concat(texts, ',')
end

-- An input of another size takes its elements from the sample's, so that indices stay valid. Those
-- of the last dimension stay in their places if they can, since each may have its own meaning.
local function resampled(sample, shape, generator)
  local result = sample
  for axis, length in ipairs(shape) do
    if length ~= sample:size(axis) then
      result = result:index(axis, torch.LongTensor(length):random(generator, 1, sample:size(axis)))
    end
  end
  if result == sample or #shape == 1 then return result end
  local rows = result:view(-1, shape[#shape])
  local picks = torch.LongTensor(rows:size(1), rows:size(2)):random(generator, 1, rows:size(1))
  return rows:gather(1, picks):viewAs(result)
end

---@return torch.Tensor[] inputs
function Job:inputsAt(plan, sizes)
  local tensors, generator = {}, torch.Generator()
  torch.manualSeed(generator, 1)
  for i, shape in ipairs((self:shapes(plan, sizes))) do
    tensors[i] = resampled(self.inputs[i].tensor, shape, generator)
  end
  return tensors
end

---Runs the model itself.
---@param inputs torch.Tensor[]
---@param steps? table as for `pass.forward`
---@return torch.Tensor[] outputs
function Job:forward(inputs, steps)
  local shared = {}
  for address in pairs(self.read) do
    shared[address] = not self.written[address]
  end
  return pass.forward(self.network, self:nest(inputs), shared, steps)
end

---@param ports cltorch.onnx.Port[]
---@return torch.Tensor[] outputs as the trace computes them
function Job.evaluate(trace, ports, inputs, sizes)
  local given = {}
  for i, port in ipairs(trace.inputs) do
    given[port.value] = inputs[i]
  end
  return value.evaluate(valuesOf(ports), given, Job.known(trace, sizes))
end

-- Many layers drop a batch of one, and a graph's outputs cannot change their ranks.
local function squeezed(data)
  return (('x%sx'):format(table.concat(data:size():totable(), 'xx')):gsub('x1x', ''))
end

local function isClose(actual, expected)
  if actual:dim() == 0 or squeezed(actual) ~= squeezed(expected) then return false end
  actual, expected = actual:double(), expected:double()
  local difference, magnitude = torch.csub(actual, expected):abs(), torch.abs(expected)
  local bothNaN = actual:ne(actual):cmul(expected:ne(expected))
  difference:maskedFill(actual:eq(expected):add(bothNaN), 0)
  magnitude:maskedFill(magnitude:lt(math.huge):eq(0), 0)
  return difference:le(TOLERANCE * magnitude:max() + 1e-6):all()
end

---@param actual torch.Tensor[]
---@param expected torch.Tensor[]
---@return boolean
function Job.agree(actual, expected)
  for i, output in ipairs(expected) do
    if not (actual[i] and isClose(actual[i], output)) then return false end
  end
  return #actual == #expected
end

---@param trace cltorch.onnx.Trace
---@param sizes cltorch.onnx.Sizes
---@return 'same'|'different'|'refused' verdict the last if the model itself fails at those sizes
function Job:compare(trace, sizes)
  local inputs, key = self:inputsAt(trace.plan, sizes), select(2, self:shapes(trace.plan, sizes))
  if self.outputsAt[key] == nil then
    local done, outputs = Job.try(self.forward, self, inputs)
    self.outputsAt[key] = done and outputs
  end
  if not self.outputsAt[key] then return 'refused' end
  local done, outputs = Job.try(Job.evaluate, trace, trace.outputs, inputs, sizes)
  return done and Job.agree(outputs, self.outputsAt[key]) and 'same' or 'different'
end

---As `pcall`, but lets Ctrl-C through.
function Job.try(fn, ...)
  local done, result = pcall(fn, ...)
  if not done and tostring(result):find('interrupted!$') then error(result, 0) end
  return done, result
end

return Job
