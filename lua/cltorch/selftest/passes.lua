-- Runs layers without nn, which a real Torch7 may lack: a plain table stands for the layer.

local kernels = require 'clnn.kernels'

local PASSES = {}
for _, file in ipairs { 'convolution', 'pooling', 'resizing' } do
  for class, set in pairs(require('clnn.passes.' .. file)) do
    PASSES[class] = set
  end
end

local passes = {}

---@param new cltorch.Inputs
---@param class string
---@param fields table the layer's settings. `weight` holds sizes, and `bias` a length.
---@return table layer
function passes.layer(new, class, fields)
  local like = new.dense(1)
  local layer = { kernelName = class, output = like.new(), gradInput = like.new() }
  for name, value in pairs(fields) do
    layer[name] = value
  end
  -- One number serves for each axis that has none of its own.
  for name, default in pairs { k = 1, d = 1, pad = 0 } do
    for axis in ('TWH'):gmatch('.') do
      layer[name .. axis] = layer[name .. axis] or layer[name] or default
    end
  end
  layer.indices = new.onDevice and new.as('Long', like) or torch.LongTensor()
  if fields.weight then
    -- This keeps the outputs near 1, where the tolerance is meant to apply.
    local terms = torch.LongTensor(fields.weight):prod() / fields.weight[1]
    local bound = 2 / math.sqrt(terms)
    layer.weight = new.between(-bound, bound, unpack(fields.weight))
    layer.gradWeight = new.dense(unpack(fields.weight))
  end
  if fields.bias then
    layer.bias, layer.gradBias = new.dense(fields.bias), new.dense(fields.bias)
  end
  return layer
end

---@return torch.Tensor output
function passes.forward(layer, input)
  PASSES[layer.kernelName].updateOutput(layer, input)
  return layer.output
end

---@return torch.Tensor gradInput, torch.Tensor? gradWeight, torch.Tensor? gradBias
function passes.backward(layer, input, gradOutput)
  local own = PASSES[layer.kernelName]
  own.updateGradInput(layer, input, gradOutput)
  if not layer.weight then return layer.gradInput end
  local terms = gradOutput:nElement() / gradOutput:size(2)
  own.accGradParameters(layer, input, gradOutput, 1 / math.sqrt(terms))
  return layer.gradInput, layer.gradWeight, layer.gradBias
end

---@param new cltorch.Inputs
---@param tensor torch.Tensor
---@return torch.Tensor values of the same sizes
function passes.gradient(new, tensor)
  return new.dense(unpack(tensor:size():totable()))
end

---@param class string
---@param fields table as for `layer`
---@param ... integer the input's sizes
---@return function body of a case, which runs forwards and backwards
function passes.both(class, fields, ...)
  local sizes = { ... }
  return function(new)
    local layer, input = passes.layer(new, class, fields), new.dense(unpack(sizes))
    local output = passes.forward(layer, input)
    return output, passes.backward(layer, input, passes.gradient(new, output))
  end
end

---@param new cltorch.Inputs
---@param planes integer
---@param train boolean
---@return table layer with `forward(input)` and `backward(input, gradOutput)`
function passes.batchNorm(new, planes, train)
  local weight, bias = new.positive(planes), new.dense(planes)
  local mean, variance = new.dense(planes), new.positive(planes)
  local saved = { new.dense(planes), new.dense(planes) }
  local layer = { mean = mean, variance = variance }

  function layer.forward(input)
    local output = input.new()
    -- stylua: ignore
    kernels.BatchNormalization_updateOutput(input, output, weight, bias, mean, variance,
      saved[1], saved[2], train, 0.1, 1e-5)
    return output
  end

  function layer.backward(input, gradOutput)
    local gradInput, gradWeight, gradBias = input.new(), new.dense(planes), new.dense(planes)
    local scale = math.sqrt(planes / input:nElement())
    -- stylua: ignore
    kernels.BatchNormalization_backward(input, gradOutput, gradInput, gradWeight, gradBias,
      weight, mean, variance, saved[1], saved[2], train, scale, 1e-5)
    return gradInput, gradWeight, gradBias
  end

  return layer
end

return passes
