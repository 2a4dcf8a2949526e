-- What the layers that slide windows have in common.
--
-- The files in this folder return sets of passes: updateOutput, updateGradInput and perhaps
-- accGradParameters. A pass reads its settings and tensors from the fields of a layer, under
-- nn's names. So it serves as a method, and as a THNN kernel whose arguments were put in a table.

local shapes = require('clnn.shapes')

local sliding = {}

---@class clnn.Passes
---@field updateOutput fun(layer: table, input: torch.Tensor): torch.Tensor
---@field updateGradInput fun(layer: table, input: torch.Tensor, gradOutput: torch.Tensor)
---@field accGradParameters? fun(layer: table, input: torch.Tensor, grad: torch.Tensor, n?: number)

---The letters that end the names of a layer's settings, outermost dimension first.
sliding.AXES = { Temporal = { 'W' }, Spatial = { 'H', 'W' }, Volumetric = { 'T', 'H', 'W' } }

---The same, in the order of a constructor's arguments.
sliding.ARGUMENT_AXES =
  { Temporal = { 'W' }, Spatial = { 'W', 'H' }, Volumetric = { 'T', 'W', 'H' } }

---@param layer table
---@param message string a format for the other arguments
function sliding.fail(layer, message, ...)
  error((layer.kernelName or torch.type(layer)) .. ': ' .. message:format(...), 0)
end

---Size, stride, padding and dilation, for one dimension after another.
---@alias clnn.Windows integer[]

---Older versions of nn saved one `padding`, or none.
---@param layer table
---@param axes string[]
---@return clnn.Windows
function sliding.windows(layer, axes)
  local windows = {}
  for i, axis in ipairs(axes) do
    local size, stride = layer['k' .. axis], layer['d' .. axis] or 1
    local pad, dilation = layer.padding or layer['pad' .. axis] or 0, layer['dilation' .. axis] or 1
    if not (size and size >= 1 and stride >= 1 and dilation >= 1 and pad >= 0) then
      local message = 'the kernel size, stride and dilation must be positive, and the padding not '
        .. 'negative; got %s, %s, %s and %s'
      sliding.fail(layer, message, size, stride, dilation, pad)
    end
    windows[4 * i - 3], windows[4 * i - 2] = math.floor(size), math.floor(stride)
    windows[4 * i - 1], windows[4 * i] = math.floor(pad), math.floor(dilation)
  end
  return windows
end

---@param windows clnn.Windows
---@param i integer
---@return integer span from the first tap to the last, with both
---@return integer stride
---@return integer pad
function sliding.window(windows, i)
  return (windows[4 * i - 3] - 1) * windows[4 * i] + 1, windows[4 * i - 2], windows[4 * i - 1]
end

---@param layer table
---@param input torch.Tensor a sample or a batch
---@param sampleDims integer
---@return integer[] sizes
function sliding.sizes(layer, input, sampleDims)
  if not torch.isTensor(input) then
    sliding.fail(layer, 'expected a tensor, got %s', torch.type(input))
  end
  local dims = input:dim()
  if dims ~= sampleDims and dims ~= sampleDims + 1 then
    local message = 'expected a %dD or %dD input, got size %s'
    sliding.fail(layer, message, sampleDims, sampleDims + 1, shapes.describe(input))
  end
  local sizes = {}
  for dim = 1, dims do
    sizes[dim] = input:size(dim)
  end
  return sizes
end

---Replaces the last sizes by what `length` makes of each.
---@param layer table
---@param sizes integer[]
---@param dims integer
---@param length fun(size: integer, i: integer): integer
---@return integer[] sizes
function sliding.resize(layer, sizes, dims, length)
  local results = { unpack(sizes) }
  for i = 1, dims do
    local dim = #sizes - dims + i
    results[dim] = length(sizes[dim], i)
    if results[dim] < 1 then
      sliding.fail(layer, 'an input of size %s is too small', table.concat(sizes, 'x'))
    end
  end
  return results
end

---@param layer table
---@param gradOutput torch.Tensor
---@param sizes integer[] of the output
function sliding.expectGradient(layer, gradOutput, sizes)
  local fits = gradOutput:dim() == #sizes
  for dim, size in ipairs(sizes) do
    fits = fits and gradOutput:size(dim) == size
  end
  if not fits then
    local message = 'expected a gradOutput of size %s, got size %s'
    sliding.fail(layer, message, table.concat(sizes, 'x'), shapes.describe(gradOutput))
  end
end

---@param layer table
---@param input torch.Tensor
---@param field string
function sliding.expectType(layer, input, field)
  if getmetatable(input) ~= getmetatable(layer[field]) then
    local message = 'the input is a %s, but the %s is a %s'
    sliding.fail(layer, message, torch.type(input), field, torch.type(layer[field]))
  end
end

---@param layer table
---@param input torch.Tensor
---@param sizes integer[]
---@return torch.Tensor output the layer's, with those sizes
function sliding.output(layer, input, sizes)
  sliding.expectType(layer, input, 'output')
  return layer.output:resize(unpack(sizes))
end

---Makes passes from a function that plans the work and two that do it. The plan's `sizes` are the
---output's.
---@generic Plan
---@param plan fun(layer: table, input: torch.Tensor): Plan
---@param forward fun(plan: Plan, layer: table, output: torch.Tensor, input: torch.Tensor)
---@param backward function takes the plan, the layer, gradInput, gradOutput and the input
---@return clnn.Passes
function sliding.passes(plan, forward, backward)
  local passes = {}

  function passes.updateOutput(layer, input)
    local planned = plan(layer, input)
    forward(planned, layer, sliding.output(layer, input, planned.sizes), input)
    return layer.output
  end

  function passes.updateGradInput(layer, input, gradOutput)
    if not layer.gradInput then return nil end
    local planned = plan(layer, input)
    sliding.expectGradient(layer, gradOutput, planned.sizes)
    backward(planned, layer, layer.gradInput:resizeAs(input), gradOutput, input)
    return layer.gradInput
  end

  return passes
end

return sliding
