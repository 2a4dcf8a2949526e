-- Kernels of nn.SparseLinear. Their input is a matrix with a row of sample, feature and value for
-- each entry. That of the legacy kernels is samples x entries x 2, with feature and value.

local shapes = require('clnn.shapes')
local sparse = require('clnn.passes.sparse')

-- An entry of value 0 is padding, whose feature may be any number. It gets that of a real entry.
local function entries(samples, keys, values)
  local real = values.new(values:size()):copy(values:ne(0))
  keys = keys:clone():cmul(real)
  keys:addcmul(real:neg():add(1), keys:max(1):cmax(1):expandAs(keys))
  return {
    samples = shapes.indices(samples, values),
    keys = shapes.indices(keys, values),
    values = values,
  }
end

local function reject(input, expected)
  error(('SparseLinear: expected %s, got size %s'):format(expected, shapes.describe(input)), 0)
end

local function fromRows(input)
  if input:dim() == 0 then return nil end
  if input:dim() ~= 2 or input:size(2) ~= 3 then reject(input, 'entries x 3') end
  return entries(input:select(2, 1), input:select(2, 2), input:select(2, 3))
end

local function fromLegacy(input)
  if input:dim() ~= 3 or input:size(3) ~= 2 then reject(input, 'samples x entries x 2') end
  local samples = shapes.repeated(input.new():range(1, input:size(1)), 2, input:size(2))
  return entries(samples, shapes.flat(input:select(3, 1)), shapes.flat(input:select(3, 2)))
end

local function kernelsFor(read)
  local set = {}

  function set.updateOutput(input, output, weight, bias)
    local batch = read(input)
    if input:dim() == 3 then output:resize(input:size(1), weight:size(1)) end
    sparse.affine(output, batch, weight:t(), bias)
  end

  function set.accGradParameters(input, gradOutput, gradWeight, gradBias, weight, _, decay, scale)
    local batch = read(input)
    gradOutput = shapes.rows(gradOutput)
    if batch then
      sparse.addRows(gradWeight:t(), batch.keys, gradOutput, batch.samples, batch.values * scale)
    end
    gradBias:add(scale, gradOutput:sum(1))
    if decay ~= 0 then gradWeight:add(decay, weight) end
  end

  function set.updateParameters(weight, bias, gradWeight, gradBias, input, rate)
    local batch = read(input)
    bias:add(-rate, gradBias)
    if not batch then return end
    -- A repeated feature writes the same column each time.
    local columns = weight:index(2, batch.keys):add(-rate, gradWeight:index(2, batch.keys))
    weight:indexCopy(2, batch.keys, columns)
  end

  function set.zeroGradParameters(gradWeight, gradBias, input)
    local batch = read(input)
    gradBias:zero()
    if batch then gradWeight:indexFill(2, batch.keys, 0) end
  end

  return set
end

local kernels = {}

for name, kernel in pairs(kernelsFor(fromRows)) do
  kernels['SparseLinear_' .. name] = kernel
end
for name, kernel in pairs(kernelsFor(fromLegacy)) do
  kernels['SparseLinear_legacy' .. name:gsub('^%l', string.upper)] = kernel
end

return kernels
