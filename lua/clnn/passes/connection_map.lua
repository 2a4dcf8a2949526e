-- The passes of convolutions with a connection table: a row of `connTable` links an input plane to
-- an output plane, through the filter in the same row of `weight`.

local native = require('cltorch.load_native').nn
local plain = require('clnn.passes.convolution')
local shapes = require('clnn.shapes')
local sliding = require('clnn.passes.sliding')

-- A plain convolution is worth this many pairs of planes for each one that is linked.
local MAX_PAIRS_PER_LINK = 16
local MAX_EXACT_FLOAT = 2 ^ 24

-- One plain convolution, whose filters are zero for the pairs without a link.
local dense = {}

-- The row of each link's filter among those of all pairs.
local function pairRows(plan)
  local outer, inner, width = plan.to, plan.from, plan.inputs
  if plan.transposed then
    outer, inner, width = inner, outer, plan.outputs
  end
  return (outer - 1):mul(width):add(inner)
end

local function zeroFilters(plan)
  local pairCount = plan.inputs * plan.outputs
  local rows = plan.filters.new(pairCount, plan.kH, plan.kW):zero()
  return rows, rows:view(plan.transposed and plan.inputs or plan.outputs, -1, plan.kH, plan.kW)
end

local function denseFilters(plan)
  local rows, filters = zeroFilters(plan)
  rows:indexAdd(1, pairRows(plan), plan.filters)
  return filters
end

function dense.forward(plan, output, input)
  plan.run('updateOutput', { weight = denseFilters(plan), output = output }, input)
end

function dense.backward(plan, gradInput, gradOutput, input)
  local fields = { weight = denseFilters(plan), gradInput = gradInput }
  plan.run('updateGradInput', fields, input, gradOutput)
end

function dense.accumulate(plan, input, gradOutput, scale)
  local rows, sums = zeroFilters(plan)
  plan.run('accGradParameters', { gradWeight = sums }, input, gradOutput, scale)
  plan.filters:add(rows:index(1, pairRows(plan)))
end

-- A grouped convolution with a group for each link, on copies of the linked planes.
local sparse = {}

-- Takes few links at a time, so that the copies are no larger than the input or the output.
local function inBatches(plan, visit)
  local links, most = plan.filters:size(1), math.max(plan.inputs, plan.outputs)
  for first = 1, links, most do
    local count = math.min(most, links - first + 1)
    local filters = shapes.repeated(plan.filters:narrow(1, first, count), 2, 1)
    visit(plan.from:narrow(1, first, count), plan.to:narrow(1, first, count), filters, count)
  end
end

function sparse.forward(plan, output, input)
  output:zero()
  inBatches(plan, function(from, to, filters, count)
    local fields = { weight = filters, groups = count, output = input.new() }
    output:indexAdd(plan.dim, to, plan.run('updateOutput', fields, input:index(plan.dim, from)))
  end)
end

function sparse.backward(plan, gradInput, gradOutput, input)
  gradInput:zero()
  inBatches(plan, function(from, to, filters, count)
    local fields = { weight = filters, groups = count, gradInput = input.new() }
    local sizes = input:size()
    sizes[plan.dim] = count
    local planes = fields.gradInput:resize(sizes)
    plan.run('updateGradInput', fields, planes, gradOutput:index(plan.dim, to))
    gradInput:indexAdd(plan.dim, from, planes)
  end)
end

function sparse.accumulate(plan, input, gradOutput, scale)
  inBatches(plan, function(from, to, sums, count)
    local planes, gradients = input:index(plan.dim, from), gradOutput:index(plan.dim, to)
    plan.run('accGradParameters', { gradWeight = sums, groups = count }, planes, gradients, scale)
  end)
end

local function makePlan(transposed, layer, input, field)
  local filters, links = layer[field], layer.connTable
  local sizes = sliding.sizes(layer, input, 3)
  sliding.expectType(layer, input, field)
  if filters:dim() ~= 3 or not links:isSize(torch.LongStorage({ filters:size(1), 2 })) then
    local message = 'a connection table of size %s does not fit filters of size %s'
    sliding.fail(layer, message, shapes.describe(links), shapes.describe(filters))
  end
  local plan = { transposed = transposed, filters = filters, dim = #sizes - 2 }
  plan.inputs, plan.outputs = sizes[plan.dim], layer.nOutputPlane
  if plan.inputs < layer.nInputPlane then
    local message = 'expected at least %d input planes, got size %s'
    sliding.fail(layer, message, layer.nInputPlane, shapes.describe(input))
  end
  plan.from = shapes.indices(links:select(2, 1), filters)
  plan.to = shapes.indices(links:select(2, 2), filters)
  plan.kH, plan.kW, plan.dH, plan.dW = filters:size(2), filters:size(3), layer.dH, layer.dW
  plan.kernelName = layer.kernelName or torch.type(layer)

  local windows = sliding.windows(plan, sliding.AXES.Spatial)
  plan.sizes = sliding.resize(layer, sizes, 2, function(size, i)
    local span, stride = sliding.window(windows, i)
    return transposed and (size - 1) * stride + span or math.floor((size - span) / stride) + 1
  end)
  plan.sizes[plan.dim] = plan.outputs

  local passes = transposed and plain.SpatialFullConvolution or plain.SpatialConvolution
  function plan.run(pass, fields, ...)
    return passes[pass](setmetatable(fields, { __index = plan }), ...)
  end
  local mostPairs = math.min(MAX_PAIRS_PER_LINK * filters:size(1), MAX_EXACT_FLOAT)
  plan.route = plan.inputs * plan.outputs <= mostPairs and dense or sparse
  return plan
end

---@param transposed boolean
---@return clnn.Passes
local function connected(transposed)
  local passes = sliding.passes(function(layer, input)
    return makePlan(transposed, layer, input, 'weight')
  end, function(plan, layer, output, input)
    plan.route.forward(plan, output, input)
    if not layer.bias then return end
    local bias = layer.bias:contiguous():view(plan.outputs, 1, 1)
    output:add((plan.dim == 2 and shapes.repeated(bias, 1, 1) or bias):expandAs(output))
  end, function(plan, _, ...)
    plan.route.backward(plan, ...)
  end)

  function passes.accGradParameters(layer, input, gradOutput, scale)
    local plan = makePlan(transposed, layer, input, 'gradWeight')
    sliding.expectGradient(layer, gradOutput, plan.sizes)
    plan.route.accumulate(plan, input, gradOutput, scale)
    if layer.gradBias then native.accumulateBias(layer.gradBias, gradOutput, 2, scale or 1) end
  end

  return passes
end

return { SpatialConvolutionMap = connected(false), SpatialFullConvolutionMap = connected(true) }
