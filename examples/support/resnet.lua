-- ResNet-18, with its layers under the names that timm and torchvision give them.

require('nn')

local STAGE_PLANES = { 64, 128, 256, 512 }

---@param classes integer
---@return nn.Sequential model
---@return table<string, nn.Module> layers those that have weights
return function(classes)
  local layers = {}

  local function convolve(names, inputs, outputs, size, stride)
    local pad = (size - 1) / 2
    layers[names[1]] = nn.SpatialConvolution(inputs, outputs, size, size, stride, stride, pad, pad)
      :noBias()
    layers[names[2]] = nn.SpatialBatchNormalization(outputs)
    return nn.Sequential():add(layers[names[1]]):add(layers[names[2]])
  end

  local function block(name, inputs, outputs)
    local stride = outputs / inputs
    local detour = nn.Sequential()
      :add(convolve({ name .. 'conv1', name .. 'bn1' }, inputs, outputs, 3, stride))
      :add(nn.ReLU(true))
      :add(convolve({ name .. 'conv2', name .. 'bn2' }, outputs, outputs, 3, 1))
    local shortcut = stride == 1 and nn.Identity()
      or convolve({ name .. 'downsample.0', name .. 'downsample.1' }, inputs, outputs, 1, stride)
    return nn.Sequential()
      :add(nn.ConcatTable():add(detour):add(shortcut))
      :add(nn.CAddTable(true))
      :add(nn.ReLU(true))
  end

  local planes = STAGE_PLANES[1]
  local model = convolve({ 'conv1', 'bn1' }, 3, planes, 7, 2)
  model:add(nn.ReLU(true)):add(nn.SpatialMaxPooling(3, 3, 2, 2, 1, 1))
  for stage, outputs in ipairs(STAGE_PLANES) do
    for position = 0, 1 do
      model:add(block(('layer%d.%d.'):format(stage, position), planes, outputs))
      planes = outputs
    end
  end
  layers.fc = nn.Linear(planes, classes)
  model:add(nn.View(planes, -1):setNumInputDims(3)):add(nn.Mean(2, 2)):add(layers.fc)
  return model, layers
end
