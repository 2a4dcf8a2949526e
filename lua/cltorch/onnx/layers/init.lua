-- The layers that become ONNX operators of their own. All others are traced.
--
-- A rule takes the layer, the value of its input if that is a tensor, and the input itself. It
-- gives the value of the output and whether that replaces the input, or else the output itself.

local recording = require 'cltorch.onnx.recording'
local tensor = require 'cltorch.onnx.trace.tensor'

local layers = {}

---By the name of the class.
---@type table<string, function>
layers.rules = {}
for file in
  ('activations convolution linear normalization recurrent resampling structure'):gmatch('%a+')
do
  for name, rule in pairs(require('cltorch.onnx.layers.' .. file)) do
    layers.rules[name:find('%.') and name or 'nn.' .. name] = rule
  end
end

---Does what the layer's `updateOutput` would.
---@type fun(rule: function, layer: table, input: any): any
layers.apply = recording.exclusive(function(rule, layer, input)
  local result, isInPlace = rule(layer, tensor.is(input) and tensor.read(input) or nil, input)
  if type(result) ~= 'table' or not result.sizes then
    layer.output = result
    return result
  end
  if not tensor.is(layer.output) or tensor.state(layer.output).type ~= result.type then
    layer.output = tensor.new(result.type)
  end
  if isInPlace then tensor.state(layer.output).view = tensor.view(input) end
  return tensor.assign(layer.output, result)
end)

return layers
