-- Kernels of nn.IndexLinear. A batch is a vector of keys, one of values, and the count of entries
-- in each sample. The weight has a row for each key, and its gradient a row for each entry.

local shapes = require('clnn.shapes')
local sparse = require('clnn.passes.sparse')

-- The columns that come before the weights in a layer that normalises its values.
local LARGEST, INVERSE, RATE, SHIFT = 1, 2, 3, 4

local kernels = {}

local function rowsOf(keys, offset, weight)
  keys = shapes.indices(keys, weight)
  return offset == -1 and keys or keys + (offset + 1)
end

local function readEntries(keys, offset, values, sizes, weight)
  local count = values:nElement()
  sizes = shapes.indices(sizes, weight)
  if shapes.tensor(keys):nElement() ~= count then
    error('IndexLinear: expected as many keys as values', 0)
  elseif not shapes.onDevice(sizes) and (sizes:min() < 0 or sizes:sum() ~= count) then
    error(('IndexLinear: the sizes of the samples do not add up to %d entries'):format(count), 0)
  end
  if count == 0 then return nil, sizes:size(1) end
  local samples = sparse.samples(sizes, count)
  return { samples = samples, keys = rowsOf(keys, offset, weight), values = values }, sizes:size(1)
end

local function splitWeight(weight, bias)
  local extra = weight:size(2) - bias:size(1)
  return weight:narrow(2, extra + 1, bias:size(1)), extra > 0
end

-- Records each key's largest magnitude, and gives for each entry the largest up to that entry.
local function learnLargest(weight, keys, values)
  local order, sorted, repeats = sparse.group(keys, values)
  local column, count = weight:select(2, LARGEST), keys:size(1)
  local largest = values:index(1, order):abs():cmax(column:index(1, sorted))
  sparse.scan(largest:view(count, 1), repeats, 'cmax')

  local last = values.new(count):fill(1)
  if count > 1 then last:sub(1, count - 1):csub(repeats:sub(2, count)) end
  column:indexFill(1, sorted, 0)
  column:indexAdd(1, sorted, last:cmul(largest))
  local recorded = column:index(1, sorted)
  local inverses = recorded:clone():cinv()
  inverses:maskedFill(recorded:eq(0), 0)
  weight:select(2, INVERSE):indexCopy(1, sorted, inverses)
  weight:select(2, RATE):indexFill(1, sorted, 1)
  local unsorted = values.new(count)
  unsorted:indexCopy(1, order, largest)
  return unsorted
end

local function normalize(result, weight, keys, values, train)
  local largest = train and learnLargest(weight, keys, values)
    or weight:select(2, LARGEST):index(1, keys)
  largest:cmax(values.new():abs(values))
  largest:maskedFill(largest:eq(0), 1)
  return result:cdiv(values, largest):add(weight:select(2, SHIFT):index(1, keys))
end

function kernels.IndexLinear_updateOutput(keys, offset, values, sizes, _, output, ...)
  local weight, bias, normalized, train = ...
  local entries, batch = readEntries(keys, offset, values, sizes, weight)
  local weights, normalizes = splitWeight(weight, bias)
  if entries and normalizes then
    entries.values = normalize(normalized, weight, entries.keys, values, train == 1)
  end
  sparse.affine(output:resize(batch, bias:size(1)), entries, weights, bias)
end

local function gradientRows(gradOutput, batch, bias)
  if gradOutput:nElement() ~= batch * bias:size(1) then
    local message = 'IndexLinear: expected a gradOutput of size %dx%d, got size %s'
    error(message:format(batch, bias:size(1), shapes.describe(gradOutput)), 0)
  end
  return gradOutput:contiguous():view(batch, -1)
end

-- With normalisation, a row holds the output's gradient and then that of the weights.
local function entryGradients(result, entries, gradOutput, normalizes, scale)
  result:index(gradOutput * scale, 1, entries.samples)
  local values = sparse.alongRows(entries.values, result)
  if not normalizes then return result:cmul(values) end
  return shapes.join(result, { result:clone(), result.new():cmul(result, values) }, 2)
end

function kernels.IndexLinear_accGradParameters(keys, offset, values, sizes, _, gradOutput, ...)
  local gradWeight, gradBias, weight, bias, _, _, scale = ...
  local entries, batch = readEntries(keys, offset, values, sizes, weight)
  local _, normalizes = splitWeight(weight, bias)
  gradOutput = gradientRows(gradOutput, batch, bias)
  gradBias:add(scale, gradOutput:sum(1))
  if entries then entryGradients(gradWeight, entries, gradOutput, normalizes, scale) end
end

-- Each entry decays its key's weights and takes a step, from where the entry before left them.
local function descend(weight, bias, keys, gradients, decay, rate)
  local weights, normalizes = splitWeight(weight, bias)
  if decay == 0 and not normalizes then return weights:indexAdd(1, keys, gradients * -rate) end

  local order, sorted, repeats = sparse.group(keys, gradients)
  local count, outputs = keys:size(1), bias:size(1)
  local rates = normalizes and weight:select(2, RATE):index(1, sorted) or bias.new(count):fill(1)
  gradients = gradients:index(1, order):cmul(sparse.alongRows(rates * -rate, gradients))
  local steps, decays = gradients:sub(1, -1, -outputs, -1), rates:mul(-decay)

  local before = weights:index(1, sorted):cmul(sparse.alongRows(-repeats + 1, steps))
  if count > 1 then
    local followers = sparse.alongRows(repeats:sub(2, count), steps)
    before:sub(2, count):addcmul(followers, steps:sub(1, count - 1))
  end
  sparse.scan(before, (decays + 1):cmul(repeats), 'add')
  weights:indexAdd(1, sorted, steps:addcmul(sparse.alongRows(decays, steps), before))
  if not normalizes then return end
  local shifts = before:cmul(gradients:narrow(2, 1, outputs)):sum(2):view(count)
  weight:select(2, SHIFT):indexAdd(1, sorted, shifts)
end

function kernels.IndexLinear_updateParameters(gradWeight, gradBias, weight, bias, keys, _, ...)
  local offset, decay, rate = ...
  bias:add(-rate, gradBias)
  local count = shapes.tensor(keys):nElement()
  if count == 0 then return end
  descend(weight, bias, rowsOf(keys, offset, weight), gradWeight:view(count, -1), decay, rate)
end

function kernels.IndexLinear_accUpdateGradParameters(keys, offset, values, sizes, _, ...)
  local gradOutput, weight, bias, decay, rate = ...
  local entries, batch = readEntries(keys, offset, values, sizes, weight)
  local _, normalizes = splitWeight(weight, bias)
  gradOutput = gradientRows(gradOutput, batch, bias)
  if entries and decay == 0 and not normalizes then
    sparse.addRows(weight, entries.keys, gradOutput, entries.samples, values * -rate)
  elseif entries then
    local gradients = entryGradients(values.new(), entries, gradOutput, normalizes, 1)
    descend(weight, bias, entries.keys, gradients, decay, rate)
  end
  bias:add(-rate, gradOutput:sum(1))
end

return kernels
