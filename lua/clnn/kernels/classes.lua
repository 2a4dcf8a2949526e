-- Kernels of the criterions whose targets are class numbers.

local halves = require('clnn.halves')
local native = require('cltorch.load_native').nn
local shapes = require('clnn.shapes')

local kernels = {}

local function mismatch(name, input, target)
  local message = '%s: a target of size %s does not fit an input of size %s'
  error(message:format(name, shapes.describe(target), shapes.describe(input)), 0)
end

-- Returns the scores as a matrix, and one class for each of its rows.
local function classRows(name, input, target)
  local rows = shapes.rows(input)
  target = shapes.tensor(target)
  if target:dim() > 1 and target:nElement() > 1 then
    error(name .. ': multi-target not supported, the target must be a vector', 0)
  end
  -- For a single sample, only the first class counts.
  if input:dim() == 1 and target:nElement() > 1 then target = target:narrow(1, 1, 1) end
  if target:nElement() ~= rows:size(1) then mismatch(name, input, target) end
  return rows, shapes.flat(target)
end

function kernels.ClassNLLCriterion_updateOutput(
  input,
  target,
  output,
  average,
  weights,
  total,
  ignored
)
  local rows, classes = classRows('ClassNLLCriterion', input, target)
  native.classNll(output, total, rows, classes, weights, average or false, ignored or -100)
end

function kernels.ClassNLLCriterion_updateGradInput(
  input,
  target,
  gradInput,
  average,
  weights,
  total,
  ignored
)
  local rows, classes = classRows('ClassNLLCriterion', input, target)
  local result = gradInput
  if halves.isHalf(input) and average then
    -- The total weight of a picture's pixels overflows a half, so it is summed again in floats.
    result, total, rows, weights = gradInput:cl(), total:cl(), rows:cl(), halves.widened(weights)
    native.classNll(total:clone(), total, rows, classes, weights, average, ignored or -100)
  end
  native.classNllGrad(result, total, rows, classes, weights, average or false, ignored or -100)
  gradInput:resizeAs(input)
  if not rawequal(result, gradInput) then gradInput:copy(result) end
end

-- Returns one row of scores and one class for each pixel.
local function pixelRows(input, target)
  target = shapes.tensor(target)
  if input:dim() ~= 4 or not input:select(2, 1):isSize(target:size()) then
    mismatch('SpatialClassNLLCriterion', input, target)
  end
  return input:permute(1, 3, 4, 2):contiguous():view(-1, input:size(2)), shapes.flat(target)
end

function kernels.SpatialClassNLLCriterion_updateOutput(input, target, ...)
  local rows, classes = pixelRows(input, target)
  kernels.ClassNLLCriterion_updateOutput(rows, classes, ...)
end

function kernels.SpatialClassNLLCriterion_updateGradInput(input, target, gradInput, ...)
  local rows, classes = pixelRows(input, target)
  local gradRows = input.new()
  kernels.ClassNLLCriterion_updateGradInput(rows, classes, gradRows, ...)
  gradInput:resizeAs(input):permute(1, 3, 4, 2):copy(gradRows)
end

local function normaliser(rows, average)
  return 1 / (average and rows:nElement() or rows:size(2))
end

-- Returns by how much each wrong class violates the margin, the column of the right classes,
-- and the weight of each row if there are weights.
local function violations(input, target, weights, margin)
  local rows, classes = classRows('MultiMarginCriterion', input, target)
  classes = shapes.indices(classes, rows)
  local column = classes:view(-1, 1)
  local excess = rows.new():add(rows, -1, rows:gather(2, column):expandAs(rows))
  excess:add(margin):cmax(0):scatter(2, column, 0)
  return excess, column, weights and weights:index(1, classes):view(-1, 1):expandAs(rows)
end

function kernels.MultiMarginCriterion_updateOutput(
  input,
  target,
  output,
  average,
  p,
  weights,
  margin
)
  local terms, _, rowWeights = violations(input, target, weights, margin)
  if p == 2 then terms:cmul(terms) end
  if rowWeights then terms:cmul(rowWeights) end
  output:sum(terms:view(-1), 1):mul(normaliser(terms, average))
end

function kernels.MultiMarginCriterion_updateGradInput(
  input,
  target,
  gradInput,
  average,
  p,
  weights,
  margin
)
  local slopes, column, rowWeights = violations(input, target, weights, margin)
  if p == 1 then slopes:sign() end
  if rowWeights then slopes:cmul(rowWeights) end
  slopes:scatter(2, column, slopes:sum(2):mul(-1))
  gradInput:mul(slopes, p * normaliser(slopes, average)):resizeAs(input)
end

-- A row of the target lists classes up to its first zero. Returns how often each class is listed.
local function countLabels(rows, target)
  local labels = rows.new(rows:size()):copy(target)
  local batch, classes = rows:size(1), rows:size(2)
  local places = rows.new(1, classes):copy(torch.range(1, classes)):expandAs(rows)
  local firstZero = rows.new():ne(labels, 0):mul(classes):add(places):min(2)
  local listed = rows.new():lt(places, firstZero:expandAs(rows))
  -- Entries past the end count as class 1, with no weight.
  labels:add(-1):cmul(listed):add(1)
  local hits = rows.new(batch, classes, classes):zero()
  hits:scatter(
    3,
    shapes.indices(labels, rows):view(batch, classes, 1),
    listed:view(batch, classes, 1)
  )
  return hits:sum(2):view(batch, classes)
end

-- Returns excess[n][i][j], by which the unlisted class j violates the margin of the listed class i,
-- and the number of times that each such pair counts.
local function pairViolations(input, target, isTarget)
  target = shapes.tensor(target)
  if not input:isSize(target:size()) then mismatch('MultiLabelMarginCriterion', input, target) end
  local rows = shapes.rows(input)
  local classes, counts = rows:size(2), countLabels(rows, target)
  isTarget:gt(counts, 0):resizeAs(input)
  local unlisted = shapes.repeated(rows.new():eq(counts, 0), 2, classes)
  local excess =
    rows.new():add(shapes.repeated(rows, 2, classes), -1, shapes.repeated(rows, 3, classes))
  return excess:add(1):cmax(0), rows.new():cmul(shapes.repeated(counts, 3, classes), unlisted)
end

function kernels.MultiLabelMarginCriterion_updateOutput(input, target, output, isTarget, average)
  local excess, counts = pairViolations(input, target, isTarget)
  output:sum(excess:cmul(counts):view(-1), 1):mul(normaliser(shapes.rows(input), average))
end

function kernels.MultiLabelMarginCriterion_updateGradInput(
  input,
  target,
  gradInput,
  isTarget,
  average
)
  local excess, counts = pairViolations(input, target, isTarget)
  excess:sign():cmul(counts)
  gradInput:sum(excess, 2):add(-1, excess:sum(3)):resizeAs(input)
  gradInput:mul(normaliser(shapes.rows(input), average))
end

-- These sum over whole batches, and count classes in the type of the scores.
for name, written in pairs({
  MultiMarginCriterion_updateOutput = { 3 },
  MultiLabelMarginCriterion_updateOutput = { 3, 4 },
  MultiLabelMarginCriterion_updateGradInput = { 3, 4 },
}) do
  kernels[name] = halves.inFloats(kernels[name], unpack(written))
end

return kernels
