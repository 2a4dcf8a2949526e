-- Kernels of nn.Linear and nn.LookupTable.

local halves = require('clnn.halves')
local shapes = require('clnn.shapes')

local kernels = {}

function kernels.Linear_updateOutput(input, output, weight, bias)
  local dims, outputs = input:dim(), weight:size(1)
  if dims == 0 or dims > 2 or input:size(dims) ~= weight:size(2) then
    local message = 'Linear: size mismatch, expected a vector or matrix of width %d, got size %s'
    error(message:format(weight:size(2), shapes.describe(input)), 0)
  end
  if dims == 1 and bias then
    output:resize(outputs):addmv(1, bias, 1, weight, input)
  elseif dims == 1 then
    output:resize(outputs):zero():addmv(weight, input)
  elseif bias then
    local rows = bias.new(
      bias:storage(),
      bias:storageOffset(),
      input:size(1),
      0,
      outputs,
      bias:stride(bias:dim())
    )
    output:resize(input:size(1), outputs):addmm(1, rows, 1, input, weight:t())
  else
    output:resize(input:size(1), outputs):addmm(0, output, 1, input, weight:t())
  end
end

function kernels.Linear_updateGradInput(input, gradOutput, gradInput, weight)
  gradInput:resizeAs(input)
  if input:dim() == 1 then
    gradInput:zero():addmv(weight:t(), gradOutput)
  else
    gradInput:addmm(0, gradInput, 1, gradOutput, weight)
  end
end

function kernels.Linear_accGradParameters(
  input,
  gradOutput,
  _,
  _,
  bias,
  gradWeight,
  gradBias,
  ones,
  scale
)
  if input:dim() == 1 then
    gradWeight:addr(scale, gradOutput, input)
    if bias then gradBias:add(scale, gradOutput) end
    return
  end
  local transposed = gradOutput:t()
  gradWeight:addmm(scale, transposed, input)
  if bias then gradBias:addmv(scale, transposed, shapes.ones(ones, input:size(1))) end
end

function kernels.LookupTable_accGradParameters(
  input,
  gradOutput,
  gradWeight,
  _,
  _,
  _,
  byFrequency,
  padding,
  scale
)
  local indices = shapes.indices(input, gradWeight)
  local count = indices:nElement()
  local rows = gradOutput:contiguous():view(count, gradWeight:size(2))
  if byFrequency or padding > 0 then
    local factors = halves.widened(rows.new(count)):fill(1)
    if byFrequency then
      local uses = factors.new(gradWeight:size(1)):zero()
      uses:indexAdd(1, indices, factors)
      factors:cdiv(uses:index(1, indices))
    end
    if padding > 0 then factors:cmul(factors.new(count):copy(indices:ne(padding))) end
    rows = rows.new():cmul(rows, factors:mul(scale):typeAs(rows):view(count, 1):expandAs(rows))
  elseif scale ~= 1 then
    rows = rows.new():mul(rows, scale)
  end
  gradWeight:indexAdd(1, indices, rows)
end

function kernels.LookupTable_renorm(input, weight, maxNorm, normType)
  if normType <= 0 then error('LookupTable: the norm type must be positive', 0) end
  local indices = shapes.indices(input, weight)
  -- A repeated index writes the same row each time.
  weight:indexCopy(1, indices, weight:index(1, indices):renorm(normType, 1, maxNorm))
end

return kernels
