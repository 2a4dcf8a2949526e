-- Kernels of the criterions that sum one term for each element.

local halves = require('clnn.halves')
local map = require('cltorch.load_native').nn.map
local shapes = require('clnn.shapes')

local kernels = {}

-- Each names the element-wise row of its terms; that of their slopes ends in 'Grad'.
local ROWS = {
  AbsCriterion = 'absLoss',
  BCECriterion = 'bceLoss',
  DistKLDivCriterion = 'klLoss',
  MSECriterion = 'squareLoss',
  MarginCriterion = 'marginLoss',
  SmoothL1Criterion = 'smoothL1Loss',
  SoftMarginCriterion = 'softMarginLoss',
}

-- `extra` is the margin of MarginCriterion, or the weights of BCECriterion.
local function evaluate(name, row, result, input, target, extra)
  target = shapes.tensor(target)
  if not torch.isTensor(target) or input:nElement() ~= target:nElement() then
    local got = torch.isTensor(target) and 'size ' .. shapes.describe(target) or torch.type(target)
    error(
      ('%s: the input has size %s, but the target is of %s'):format(
        name,
        shapes.describe(input),
        got
      ),
      0
    )
  end
  if type(extra) == 'number' then
    map(row, result, input, target, extra)
  else
    map(row, result, input, target)
    if extra then result:cmul(extra) end
  end
  return result
end

for name, row in pairs(ROWS) do
  kernels[name .. '_updateOutput'] = halves.inFloats(function(input, target, output, average, extra)
    output:sum(evaluate(name, row, input.new(), input, target, extra):view(-1), 1)
    if average then output:div(input:nElement()) end
  end, 3)
  kernels[name .. '_updateGradInput'] = function(input, target, gradInput, average, extra)
    evaluate(name, row .. 'Grad', gradInput, input, target, extra)
    if average then gradInput:mul(1 / input:nElement()) end
  end
end

function kernels.L1Cost_updateOutput(input, output)
  output:norm(shapes.flat(input), 1, 1)
end

function kernels.L1Cost_updateGradInput(input, _, gradInput)
  gradInput:sign(input)
end

return kernels
