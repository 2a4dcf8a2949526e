-- Rules for containers and views whose own code traces badly. `init.lua` says what a rule is.

local layout = require 'cltorch.onnx.ops.layout'
local methods = require('cltorch.onnx.trace.shapes').methods
local recording = require 'cltorch.onnx.recording'
local size = require 'cltorch.onnx.size'
local tensor = require 'cltorch.onnx.trace.tensor'

local rules = {}

-- Its own code would take an image of another size for a batch of another size.
function rules.View(layer, x, input)
  local wanted, count = tensor.listOf(layer.size), layer.numElements
  local leading = math.max(0, #x.sizes - (layer.numInputDims or #x.sizes))
  local batch = size.product(x.sizes, 1, leading)
  if size.hint(size.product(wanted)) > 0 then
    local samples = math.max(leading, 1)
    if size.hint(size.product(x.sizes, samples + 1)) ~= size.hint(count) then samples = 0 end
    batch = samples > 0 and size.product(x.sizes, 1, samples)
      or size.floor(size.product(x.sizes) / count)
    if samples == 0 and size.hint(batch) == 1 then batch = 1 end
  end
  if leading > 0 or batch > 1 then table.insert(wanted, 1, batch) end
  return methods.view(methods.contiguous(input), unpack(wanted))
end

-- Smaller outputs are centred on zeros.
function rules.DepthConcat(layer, _, input)
  local parts, largest = {}, {}
  for i, module in ipairs(layer.modules) do
    parts[i] = recording.callBack(module.updateOutput, module, input)
    for dim, length in ipairs(tensor.sizes(parts[i])) do
      largest[dim] = math.max(largest[dim] or length, length)
    end
  end
  for i, output in ipairs(parts) do
    parts[i] = tensor.read(output)
    for dim, length in ipairs(parts[i].sizes) do
      local zeros = layout.filled(0, parts[i].type, layout.with(parts[i].sizes, dim, largest[dim]))
      local start = size.floor((largest[dim] - length) / 2)
      if dim ~= layer.dimension then parts[i] = layout.update(zeros, dim, start, parts[i]) end
    end
  end
  return layout.concat(parts, layer.dimension)
end

function rules.NaN(layer, _, input)
  return recording.callBack(layer.modules[1].updateOutput, layer.modules[1], input)
end

function rules.PrintSize(_, _, input)
  return input
end

rules.Profile, rules.GPU, rules['clnn.DataParallelTable'] = rules.NaN, rules.NaN, rules.NaN

return rules
