-- Convolutional networks of the usual kinds, whose first layer has `planes` planes.

require('clnn')

local networks = {}

local function sequence(...)
  local net = nn.Sequential()
  for _, module in ipairs({ ... }) do
    net:add(module)
  end
  return net
end

local function convolution(from, to, size, stride)
  local pad = (size - 1) / 2
  return nn.SpatialConvolution(from, to, size, size, stride or 1, stride or 1, pad, pad)
end

local function normalised(from, to, size, stride)
  return sequence(convolution(from, to, size, stride):noBias(), nn.SpatialBatchNormalization(to))
end

local function residual(branch, shortcut, inPlace)
  return sequence(nn.ConcatTable():add(branch):add(shortcut), nn.CAddTable(inPlace))
end

-- Two of ResNet-50's blocks: one that halves the picture, and one that keeps it.
function networks.bottleneck(planes)
  local function block(from, to, stride)
    local branch = sequence(
      normalised(from, planes, 1),
      nn.ReLU(true),
      normalised(planes, planes, 3, stride),
      nn.ReLU(true),
      normalised(planes, to, 1)
    )
    local shortcut = stride == 1 and nn.Identity() or normalised(from, to, 1, stride)
    return residual(branch, shortcut, true):add(nn.ReLU(true))
  end
  return sequence(block(planes, 4 * planes, 2), block(4 * planes, 4 * planes, 1))
end

-- Each sum is normalised afterwards, and nothing works in place.
function networks.preactivated(planes)
  local function activation()
    return sequence(nn.SpatialBatchNormalization(planes), nn.ReLU())
  end
  local branch = sequence(activation(), convolution(planes, planes, 3))
  return sequence(convolution(planes, planes, 3), residual(branch, nn.Identity()), activation())
end

function networks.vgg(planes)
  return sequence(
    convolution(planes, planes, 3),
    nn.ReLU(true),
    convolution(planes, planes, 3),
    nn.LeakyReLU(0.1, true),
    nn.SpatialMaxPooling(2, 2, 2, 2),
    convolution(planes, 2 * planes, 3),
    nn.ReLU(true)
  )
end

return networks
