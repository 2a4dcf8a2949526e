-- Kernels of the criterions that sum one term for each element.

local halves = require('clnn.halves')
local native = require('cltorch.load_native').nn
local shapes = require('clnn.shapes')

local kernels = {}

-- Each names the element-wise row of its terms; that of their slopes ends in 'Grad'. Squares are
-- summed without being stored.
local ROWS = {
  AbsCriterion = 'absLoss',
  BCECriterion = 'bceLoss',
  DistKLDivCriterion = 'klLoss',
  MSECriterion = 'squareLoss',
  MarginCriterion = 'marginLoss',
  SmoothL1Criterion = 'smoothL1Loss',
  SoftMarginCriterion = 'softMarginLoss',
}

-- Room for the terms of each loss, which lasts until the collector runs.
local rooms = setmetatable({}, { __mode = 'kv' })

local function checkedTarget(name, input, target)
  target = shapes.tensor(target)
  if torch.isTensor(target) and input:nElement() == target:nElement() then return target end
  local got = torch.isTensor(target) and 'size ' .. shapes.describe(target) or torch.type(target)
  local message = '%s: the input has size %s, but the target is of %s'
  error(message:format(name, shapes.describe(input), got), 0)
end

-- `extra` is the margin of MarginCriterion, or the weights of BCECriterion.
local function evaluate(row, result, input, target, extra, ...)
  if type(extra) == 'number' then return native.map(row, result, input, target, extra, ...) end
  native.map(row, result, input, target, ...)
  if extra then result:cmul(extra) end
end

for name, row in pairs(ROWS) do
  kernels[name .. '_updateOutput'] = halves.inFloats(function(input, target, output, average, extra)
    target = checkedTarget(name, input, target)
    if name == 'MSECriterion' then
      return native.squaredError(output, input, target, average and input:nElement() or 1)
    end
    local terms = rooms[output] or input.new()
    rooms[output] = terms
    evaluate(row, terms, input, target, extra)
    output[average and 'mean' or 'sum'](output, terms:view(-1), 1)
  end, 3)
  kernels[name .. '_updateGradInput'] = function(input, target, gradInput, average, extra)
    local scale = average and 1 / input:nElement() or 1
    evaluate(row .. 'Grad', gradInput, input, checkedTarget(name, input, target), extra, scale)
  end
end

function kernels.L1Cost_updateOutput(input, output)
  output:norm(shapes.flat(input), 1, 1)
end

function kernels.L1Cost_updateGradInput(input, _, gradInput)
  gradInput:sign(input)
end

return kernels
