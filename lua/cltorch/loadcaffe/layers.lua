-- For each type of Caffe layer, a function that makes its module. It takes the layer's message and
-- a cltorch.CaffeSource, and raises an error for a setting that the module cannot follow.

local message = require 'cltorch.loadcaffe.message'

local get = message.get

---@class cltorch.CaffeSource
---@field backend table `nn` or `cudnn`
---@field fill fun(tensor: torch.Tensor, blob: table)

local layers = {}

local function expect(condition, problem, ...)
  if not condition then error(problem:format(...), 0) end
end

local function expectDefault(settings, name, default)
  local value = get(settings, name, default)
  expect(value == default, '%s %s is not supported', name, value)
end

-- The width and height from `NAME_w` and `NAME_h`, or else from a list that has the height first.
local function pair(settings, name, listName, default, least)
  local list = settings[listName] or { default }
  expect(#list <= 2, 'only two spatial dimensions are supported')
  local width, height = get(settings, name .. '_w', 0), get(settings, name .. '_h', 0)
  if width == 0 and height == 0 then
    width, height = list[#list], list[1]
  end
  local fits = math.min(width, height) >= least and math.max(width, height) < 2 ^ 31
  expect(fits, 'the %s is %.0fx%.0f', name, width, height)
  return width, height
end

local function window(settings)
  local kW, kH = pair(settings, 'kernel', 'kernel_size', 0, 1)
  local dW, dH = pair(settings, 'stride', 'stride', 1, 1)
  return { kW, kH, dW, dH, pair(settings, 'pad', 'pad', 0, 0) }
end

-- Parameters ------------------------------------------------------------------------------------

-- The blobs of the weight and of any bias, the number of outputs, and the weights for each.
local function blobsOf(layer, settings)
  local weight, bias = unpack(layer.blobs or {}, 1, 2)
  expect(weight, 'it has no weights')
  expect(bias or get(settings, 'bias_term', 1) == 0, 'it has no bias')
  local sizes = message.shapeOf(weight)
  local outputs, count = get(settings, 'num_output', sizes[1] or 1), get(weight, 'count')
  expect(outputs > 0 and count % outputs == 0, '%d weights do not fit %.0f outputs', count, outputs)
  return weight, bias, outputs, count / outputs
end

-- A constructor fills its gradients, which would double the memory in use. So a module is made at
-- its smallest, and then gets parameters of the full size.
local function smallest(Class, ...)
  local state = torch.getRNGState()
  local module = Class(...)
  torch.setRNGState(state)
  return module
end

local function setParameters(module, sizes, weight, bias, source)
  sizes = torch.LongStorage(sizes)
  module.weight, module.gradWeight = torch.Tensor(sizes), torch.Tensor(sizes)
  module.bias, module.gradBias = torch.Tensor(sizes[1]), torch.zeros(sizes[1])
  -- It draws what the constructor would have, so a seeded script goes on with Torch7's numbers.
  module:reset()
  source.fill(module.weight, weight)
  if not bias then return module:noBias() end
  source.fill(module.bias, bias)
  return module
end

-- nn has no groups, so each takes its share of the planes in a branch of its own.
local function splitGroups(whole, groups)
  local inputs, outputs = whole.nInputPlane / groups, whole.nOutputPlane / groups
  local branches = nn.ConcatTable()
  for group = 1, groups do
    local part = torch.factory(torch.type(whole))()
    for field, value in pairs(whole) do
      local isParameter = torch.isTensor(value) and value:dim() > 0
      part[field] = isParameter and value:narrow(1, (group - 1) * outputs + 1, outputs) or value
    end
    part.nInputPlane, part.nOutputPlane = inputs, outputs
    part.output, part.gradInput = torch.Tensor(), torch.Tensor()
    branches:add(nn.Sequential():add(nn.Narrow(-3, (group - 1) * inputs + 1, inputs)):add(part))
  end
  return nn.Sequential():add(branches):add(nn.JoinTable(1, 3))
end

function layers.Convolution(layer, source)
  local settings = get(layer, 'convolution_param', {})
  expectDefault(settings, 'axis', 1)
  local weight, bias, outputs, each = blobsOf(layer, settings)
  local arguments, groups = window(settings), math.max(get(settings, 'group', 1), 1)
  local kW, kH = arguments[1], arguments[2]
  local inputs = each / (kW * kH)
  expect(inputs % 1 == 0, 'its weights do not fit a %dx%d kernel', kW, kH)
  expect(outputs % groups == 0, '%d outputs do not divide into %.0f groups', outputs, groups)

  local Class = source.backend.SpatialConvolution
  local dilationW, dilationH = pair(settings, 'dilation', 'dilation', 1, 1)
  if dilationW * dilationH > 1 then
    Class, arguments[7], arguments[8] = nn.SpatialDilatedConvolution, dilationW, dilationH
  end
  local module = smallest(Class, 1, 1, unpack(arguments))
  module.nInputPlane, module.nOutputPlane = inputs * groups, outputs
  setParameters(module, { outputs, inputs, kH, kW }, weight, bias, source)
  if groups == 1 then return module end
  if not torch.type(module):find('^cudnn') then return splitGroups(module, groups) end
  module.groups = groups
  return module
end

function layers.InnerProduct(layer, source)
  local settings = get(layer, 'inner_product_param', {})
  expectDefault(settings, 'axis', 1)
  local weight, bias, outputs, inputs = blobsOf(layer, settings)
  local module = setParameters(smallest(nn.Linear, 1, 1), { outputs, inputs }, weight, bias, source)
  if get(settings, 'transpose', 0) ~= 0 then
    module.weight = module.weight:view(inputs, outputs):t():contiguous()
  end
  return module
end

-- Layers without parameters ---------------------------------------------------------------------

local POOLS = { [0] = 'Max', 'Average' }
local FLOOR = 1

function layers.Pooling(layer, source)
  local settings = get(layer, 'pooling_param', {})
  local pool = POOLS[get(settings, 'pool', 0)]
  expect(pool, 'only MAX and AVE pooling are supported')
  if get(settings, 'global_pooling', 0) ~= 0 then
    return nn['SpatialAdaptive' .. pool .. 'Pooling'](1, 1)
  end
  local module = source.backend['Spatial' .. pool .. 'Pooling'](unpack(window(settings)))
  return get(settings, 'round_mode') == FLOOR and module or module:ceil()
end

function layers.LRN(layer, source)
  local settings = get(layer, 'lrn_param', {})
  expect(get(settings, 'norm_region', 0) == 0, 'only ACROSS_CHANNELS is supported')
  local size, alpha = get(settings, 'local_size', 5), get(settings, 'alpha', 1)
  local beta, k = get(settings, 'beta', 0.75), get(settings, 'k', 1)
  return source.backend.SpatialCrossMapLRN(size, alpha, beta, k)
end

function layers.ReLU(layer, source)
  local slope = get(get(layer, 'relu_param', {}), 'negative_slope', 0)
  return slope == 0 and source.backend.ReLU(true) or nn.LeakyReLU(slope, slope > 0)
end

function layers.Sigmoid(_, source)
  return source.backend == nn and nn.Sigmoid() or source.backend.Sigmoid(true)
end

function layers.TanH(_, source)
  return source.backend == nn and nn.Tanh() or source.backend.Tanh(true)
end

function layers.Dropout(layer)
  return nn.Dropout(get(get(layer, 'dropout_param', {}), 'dropout_ratio', 0.5))
end

function layers.Flatten(layer)
  local settings = get(layer, 'flatten_param', {})
  expectDefault(settings, 'axis', 1)
  expectDefault(settings, 'end_axis', -1)
  return nn.View(-1):setNumInputDims(3)
end

function layers.Softmax(layer, source)
  expectDefault(get(layer, 'softmax_param', {}), 'axis', 1)
  return source.backend.SoftMax()
end

layers.SoftmaxWithLoss = layers.Softmax

return layers
