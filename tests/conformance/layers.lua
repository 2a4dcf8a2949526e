-- Conformance suite for nn, nngraph and optim. Every case name starts with the class or
-- function it is about, so `--only '^Linear '` selects one of them.
--
-- Libraries and classes are looked up while a case runs, never while this file loads, so one
-- that is missing fails only the cases that use it.

local suite = {}

-- Sizes and shapes ---------------------------------------------------------------------------

-- All are odd, and those that meet in one tensor differ, so a swapped dimension shows.
local SIZES = {
  { 'n', 3, 5 }, -- batch
  { 'c', 7, 9 }, -- input planes, classes
  { 'p', 11, 13 }, -- output planes
  { 'h', 15, 17, 19 }, -- height, time steps
  { 'w', 21, 23, 25 }, -- width
  { 'i', 27, 31, 33, 37 }, -- input features
  { 'o', 41, 47, 63, 65 }, -- output features
  { 'big', 1025, 1031, 1279, 2049 }, -- more than one work-group
}

local function drawSizes(t)
  local s = {}
  for _, row in ipairs(SIZES) do
    s[row[1]] = row[t.int(2, #row)]
  end
  return s
end

local function uniform(t, sizes, lo, hi)
  return t.generate(sizes, function()
    return t.number(lo, hi)
  end)
end

-- Kinds of values, beyond those that `t` offers.
local VALUES = {
  wide = function(t, sizes)
    return uniform(t, sizes, -8, 8)
  end,
  moderate = function(t, sizes)
    return uniform(t, sizes, -2, 2)
  end,
  huge = function(t, sizes)
    return uniform(t, sizes, -200, 200)
  end,
  negative = function(t, sizes)
    return uniform(t, sizes, -3, -0.25)
  end,
  probability = function(t, sizes)
    return uniform(t, sizes, 0.0625, 0.9375)
  end,
  signs = function(t, sizes)
    return t.generate(sizes, function()
      return t.pick { -1, 1 }
    end)
  end,
  belowZero = function(t, sizes)
    return t.distinct(unpack(sizes)):add(-2)
  end,
  -- Indices in [1, c], as a tensor of the type under test and as a host LongTensor.
  ids = function(t, sizes, s)
    return t.generate(sizes, function()
      return t.int(1, s.c)
    end)
  end,
  longIds = function(t, sizes, s)
    return t.generate(sizes, function()
      return t.int(1, s.c)
    end)
      :float()
      :long()
  end,
}

local function tensorOf(t, s, sizes, kind)
  if VALUES[kind] then return VALUES[kind](t, sizes, s) end
  return t[kind or 'rand'](unpack(sizes))
end

-- A shape lists size names and numbers, then optionally a kind of values: 'n c 4 :positive'.
-- Commas separate the tensors of a table. A function(t, s) may stand in for a shape.
local function sample(t, s, shape)
  if type(shape) == 'function' then return shape(t, s) end
  local tensors = {}
  for part in shape:gmatch('[^,]+') do
    local sizes = {}
    for word in part:match('[^:]*'):gmatch('%S+') do
      sizes[#sizes + 1] = assert(s[word] or tonumber(word), word)
    end
    tensors[#tensors + 1] = tensorOf(t, s, sizes, part:match(':(%a+)'))
  end
  return #tensors == 1 and tensors[1] or tensors
end

local function mapTensors(value, fn)
  if torch.isTensor(value) then return fn(value) end
  local mapped = {}
  for i, item in ipairs(value) do
    mapped[i] = mapTensors(item, fn)
  end
  return mapped
end

local function snapshot(value)
  return mapTensors(value, function(tensor)
    return tensor:clone()
  end)
end

local function sampleLike(t, value, kind)
  return mapTensors(value, function(tensor)
    local sizes = {}
    for d = 1, tensor:dim() do
      sizes[d] = tensor:size(d)
    end
    return tensorOf(t, nil, sizes, kind)
  end)
end

-- Declaring cases ----------------------------------------------------------------------------

-- body receives `t` and the sizes drawn for this case.
local function case(name, body, tolerance)
  local function run(t)
    require 'nn'
    if torch.type(t.dev(torch.FloatTensor { 0 })) == 'torch.ClTensor' then require 'clnn' end
    return body(t, drawSizes(t))
  end
  local tidyName = name:gsub(' +', ' '):gsub(' $', '')
  suite[#suite + 1] = { tidyName, run, tolerance }
end

-- A row is {class, variant, arguments, shape, ...}. The arguments are a list in which size
-- names stand for sizes, or a function(t, s) that returns the finished object. The row's
-- `call` names a method to call on the new object, and its `set` holds fields to assign.
local function construct(t, s, row)
  local class = assert(nn[row[1]], 'nn.' .. row[1] .. ' is missing')
  local object
  if type(row[3]) == 'function' then
    object = row[3](t, s)
  else
    local arguments = {}
    for i, argument in ipairs(row[3]) do
      arguments[i] = s[argument] or argument
    end
    object = class(unpack(arguments))
  end
  if row.call then object[row.call](object) end
  for field, value in pairs(row.set or {}) do
    object[field] = value
  end
  return object
end

-- A shape with '[n]' in it makes two cases: one without that dimension and one with it.
local function declare(rows, run)
  for _, row in ipairs(rows) do
    local name, shape = row[1] .. ' ' .. row[2], row[4]
    local function add(suffix, input)
      case(name .. suffix, function(t, s)
        return run(t, s, row, input)
      end, row.tolerance)
    end
    if type(shape) == 'string' and shape:find('[n]', 1, true) then
      add(' single', (shape:gsub('%[n%]', '')))
      add(' batch', (shape:gsub('%[n%]', 'n')))
    else
      add('', shape)
    end
  end
end

-- Overwrites the parameters with values in [-gain, gain] and zeroes their gradients.
local function initialise(t, module, gain)
  for _, parameter in ipairs(module:parameters() or {}) do
    t.fill(parameter):mul(gain or 1)
  end
  module:zeroGradParameters()
  return module
end

local function gradients(module)
  local _, list = module:parameters()
  return list or {}
end

-- One forward and backward pass. Returns copies of the output and of gradInput.
local function pass(t, module, input, gradKind)
  local output = snapshot(module:forward(input))
  return output, snapshot(module:backward(input, sampleLike(t, output, gradKind)))
end

-- Makes two passes, so that a stale buffer or a gradient that fails to accumulate shows.
-- Returns the second output and gradInput, the parameter gradients summed over both passes,
-- and the fields named in `fields`. `before` is another shape for the first pass, and `grad`
-- is the kind of values in gradOutput.
local function runLayer(t, s, row, shape)
  local module = initialise(t, construct(t, s, row), row.gain)
  t.dev(module) -- in place: Torch7's FlattenTable:type returns nothing
  pass(t, module, sample(t, s, row.before or shape))
  local output, gradInput = pass(t, module, sample(t, s, shape), row.grad)
  local results = { output, gradInput, gradients(module) }
  for _, field in ipairs(row.fields or {}) do
    results[#results + 1] = module[field]
  end
  return unpack(results)
end

local function layers(rows)
  declare(rows, runLayer)
end

-- Returns the loss and gradInput of a second call. row[5] is the shape of the target.
local function runCriterion(t, s, row, shape)
  local criterion = t.dev(construct(t, s, row))
  local loss, gradInput
  for _ = 1, 2 do
    local input, target = sample(t, s, shape), sample(t, s, row[5])
    loss = criterion:forward(input, target)
    gradInput = criterion:backward(input, target)
  end
  return loss, gradInput
end

local function criterions(rows)
  declare(rows, runCriterion)
end

local function holding(container, ...)
  for _, module in ipairs { ... } do
    container:add(module)
  end
  return container
end

local function sequence(...)
  return holding(nn.Sequential(), ...)
end

-- Layers with weights ------------------------------------------------------------------------

layers {
  { 'Linear', '', { 'i', 'o' }, '[n] i' },
  { 'Linear', 'no bias', { 'i', 'o', false }, '[n] i' },
  { 'Linear', 'batch of one', { 'i', 'o' }, '1 i' },
  { 'Linear', 'one output', { 'i', 1 }, 'n i' },
  { 'Linear', 'large', { 'big', 131 }, 'o big' },
  { 'Linear', 'strided', { 'i', 'o' }, 'n i :transposed', grad = 'narrowed' },
  { 'Linear', 'batch shrinks', { 'i', 'o' }, 'n i', before = 'h i' },
  { 'Linear', 'batch after single', { 'i', 'o' }, 'n i', before = 'i' },
  { 'Bilinear', '', { 'c', 'p', 'h' }, 'n c, n p' },
  { 'Bilinear', 'no bias', { 'c', 'p', 'h', false }, 'n c, n p' },
  { 'Add', '', { 'i' }, '[n] i' },
  { 'Add', 'scalar', { 'c', true }, 'n c' },
  { 'Mul', '', {}, '[n] c' },
  { 'CAdd', '', { 'i' }, '[n] i' },
  { 'CAdd', 'per plane', { 1, 'c', 1, 1 }, 'n c h w' },
  { 'CMul', '', { 'i' }, '[n] i' },
  { 'CMul', 'per plane', { 1, 'c', 1, 1 }, 'n c h w' },
  { 'AddConstant', '', { 1.75 }, 'n i' },
  { 'MulConstant', '', { -2.5 }, 'n i' },
  { 'Euclidean', '', { 'c', 'p' }, '[n] c' },
  { 'Cosine', '', { 'c', 'p' }, '[n] c' },

  -- There are more indices than rows, so some repeat.
  { 'LookupTable', '', { 'c', 'i' }, '[n] h :ids' },
  { 'LookupTable', 'LongTensor input', { 'c', 'i' }, '[n] h :longIds' },
  { 'LookupTable', 'many duplicates', { 'c', 'o' }, 'big :ids' },
  { 'LookupTable', 'padding value', { 'c', 'i', 2 }, 'n w :ids' },
  { 'LookupTable', 'scaleGradByFreq', { 'c', 'i' }, 'n h :ids', call = 'scaleGradByFreq' },
  { 'LookupTable', 'max norm', { 'c', 'i', 0, 3.25, 2 }, 'n :ids', fields = { 'weight' } },
}

-- Activations --------------------------------------------------------------------------------

layers {
  { 'Abs', '', {}, 'n i' },
  { 'Clamp', '', { -0.25, 0.5 }, 'n i' },
  { 'CReLU', '', { 3 }, '[n] c 4 h' },
  { 'ELU', '', {}, 'n i :moderate' },
  { 'ELU', 'alpha', { 0.375 }, 'n i :moderate' },
  { 'Exp', '', {}, 'n i :moderate' },
  { 'GatedLinearUnit', '', { 2 }, 'n 6 i :moderate' },
  { 'GradientReversal', '', { 0.5 }, 'n i' },
  { 'HardShrink', '', {}, 'n i' },
  { 'HardShrink', 'lambda', { 0.25 }, 'n i' },
  { 'HardTanh', '', {}, 'n i :moderate' },
  { 'HardTanh', 'range', { -0.5, 0.25 }, 'n i' },
  { 'Identity', '', {}, 'n i' },
  { 'LeakyReLU', '', {}, 'n i' },
  { 'LeakyReLU', 'slope', { 0.2 }, 'n c h w' },
  { 'Log', '', {}, 'n i :positive' },
  { 'LogSigmoid', '', {}, 'n i :wide' },
  { 'Power', 'cube', { 3 }, 'n i :positive' },
  { 'Power', 'fraction', { -0.75 }, 'n i :positive' },
  { 'PReLU', 'shared slope', {}, '[n] i' },
  { 'PReLU', 'per plane', { 'c' }, 'n c h w' },
  { 'PReLU', 'per feature', { 'i' }, '[n] i' },
  { 'ReLU', '', {}, '[n] i' },
  { 'ReLU', 'at zero', {}, 'n i :bits' },
  { 'ReLU', 'strided', {}, 'n c h :transposed', grad = 'narrowed' },
  { 'ReLU6', '', {}, 'n i :wide' },
  { 'RReLU', 'evaluate', { 0.125, 0.5 }, 'n i', call = 'evaluate' },
  { 'Sigmoid', '', {}, '[n] i :wide' },
  { 'Sigmoid', 'saturated', {}, 'n big :huge' },
  { 'Sigmoid', 'strided', {}, 'n c h :narrowed', grad = 'transposed' },
  { 'SoftPlus', '', {}, 'n i :wide' },
  { 'SoftPlus', 'beta', { 2.5 }, 'n i :moderate' },
  { 'SoftPlus', 'saturated', {}, 'n i :huge' },
  { 'SoftShrink', '', {}, 'n i' },
  { 'SoftShrink', 'lambda', { 0.25 }, 'n i' },
  { 'SoftSign', '', {}, 'n i :wide' },
  { 'Sqrt', '', {}, 'n i :positive' },
  { 'Square', '', {}, 'n i' },
  { 'Tanh', '', {}, '[n] i :moderate' },
  { 'Tanh', 'saturated', {}, 'n big :huge' },
  { 'Tanh', 'strided', {}, 'n c h :transposed', grad = 'narrowed' },
  { 'TanhShrink', '', {}, 'n i :moderate' },
  { 'Threshold', '', {}, 'n i' },
  { 'Threshold', 'value', { 0.25, -3 }, 'n i' },

  { 'SoftMax', '', {}, '[n] i :moderate' },
  { 'SoftMax', 'planes', {}, '[n] c h w :moderate' },
  { 'SoftMax', 'long rows', {}, 'n big :wide' },
  { 'SoftMax', 'large inputs', {}, 'h o :huge' },
  { 'SoftMax', 'strided', {}, 'n c :transposed', grad = 'narrowed' },
  { 'SoftMin', '', {}, '[n] i :moderate' },
  { 'LogSoftMax', '', {}, '[n] i :moderate' },
  { 'LogSoftMax', 'long rows', {}, 'n big :wide' },
  { 'LogSoftMax', 'many rows', {}, 'big c :moderate' },
  { 'LogSoftMax', 'large inputs', {}, 'h o :huge' },
  { 'LogSoftMax', 'strided', {}, 'n c :transposed', grad = 'narrowed' },
  { 'SpatialSoftMax', '', {}, '[n] c h w :moderate' },
  { 'SpatialLogSoftMax', '', {}, '[n] c h w :moderate' },
}

-- These also return the input as forward left it.
declare({
  { 'AddConstant', 'in place', { 1.75, true }, 'n i' },
  { 'MulConstant', 'in place', { -2.5, true }, 'n i' },
  { 'ELU', 'in place', { 0.5, true }, 'n i :moderate' },
  { 'HardTanh', 'in place', { -0.5, 0.25, true }, 'n i' },
  { 'LeakyReLU', 'in place', { 0.2, true }, 'n i' },
  { 'ReLU', 'in place', { true }, 'n c h w' },
  { 'ReLU', 'not in place', { false }, 'n i' },
  { 'ReLU6', 'in place', { true }, 'n i :wide' },
  { 'Threshold', 'in place', { 0.25, -3, true }, 'n i' },
  { 'CAddTable', 'in place', { true }, 'n i, n i, n i' },
}, function(t, s, row, shape)
  local module, input = t.dev(construct(t, s, row)), sample(t, s, shape)
  local output, inputAfter = snapshot(module:forward(input)), snapshot(input)
  return output, module:backward(input, sampleLike(t, output)), inputAfter
end)

-- Dropout ------------------------------------------------------------------------------------

layers {
  { 'Dropout', 'evaluate', { 0.25 }, '[n] i', call = 'evaluate' },
  { 'Dropout', 'evaluate v1', { 0.25, true }, 'n i', call = 'evaluate' },
  { 'Dropout', 'zero probability', { 0 }, 'n i' },
}

for _, row in ipairs { { 'SpatialDropout', 'n c h w' }, { 'VolumetricDropout', 'n c 2 4 h' } } do
  case(row[1] .. ' evaluate', function(t, s)
    local module = t.dev(nn[row[1]](0.25))
    module:evaluate()
    return module:forward(sample(t, s, row[2]))
  end)
end

-- The mask is left to the device's generator; only its properties are recorded.
case('Dropout training', function(t, s)
  local module, ones = t.dev(nn.Dropout(0.25)), sample(t, s, 'h big'):fill(1)
  local mask = module:forward(ones):float():clone()
  local gradInput = module:backward(ones, ones):float():clone()
  local nextMask = module:forward(ones):float()
  return mask:min(),
    mask:max(),
    math.abs(mask:mean() - 1) < 0.04,
    (mask - gradInput):abs():max(),
    (mask - nextMask):abs():max()
end)

-- Normalisation ------------------------------------------------------------------------------

local RUNNING = { 'running_mean', 'running_var' }

local function trained(class)
  return function(t, s)
    local module = nn[class](s.c)
    t.fill(module.running_mean)
    t.fill(module.running_var):add(1.5)
    module:evaluate()
    return module
  end
end

for _, row in ipairs {
  { 'BatchNormalization', 'h c' },
  { 'SpatialBatchNormalization', 'n c h w' },
  { 'VolumetricBatchNormalization', 'n c 2 4 h' },
} do
  local class, shape = row[1], row[2]
  layers {
    { class, 'training', { 'c' }, shape .. ':positive', fields = RUNNING },
    { class, 'evaluate', trained(class), shape, fields = RUNNING },
    { class, 'eps and momentum', { 'c', 0.125, 0.375 }, shape, fields = RUNNING },
    { class, 'not affine', { 'c', 1e-5, 0.1, false }, shape, fields = RUNNING },
    { class, 'strided', { 'c' }, shape .. ':transposed', grad = 'narrowed', fields = RUNNING },
  }
  case(class .. ' evaluate after training', function(t, s)
    local module = t.dev(initialise(t, nn[class](s.c)))
    for _ = 1, 4 do
      module:forward(sample(t, s, shape .. ':positive'))
    end
    module:evaluate()
    return module:forward(sample(t, s, shape)), module.running_mean, module.running_var
  end)
end

layers {
  { 'BatchNormalization', 'large batch', { 'c' }, 'big c', fields = RUNNING },
  { 'SpatialBatchNormalization', 'many planes', { 'o' }, 'h o 1 1', fields = RUNNING },
  { 'SpatialCrossMapLRN', '', { 5 }, '[n] c h w :wide' },
  { 'SpatialCrossMapLRN', 'alpha beta k', { 3, 0.5, 0.625, 2 }, '[n] c h w :moderate' },
  {
    'SpatialCrossMapLRN',
    'window as deep as the input',
    { 5, 0.75, 0.75, 1 },
    'n 5 h w :moderate',
  },
  { 'Normalize', 'L1', { 1 }, '[n] c' },
  { 'Normalize', 'L2', { 2 }, '[n] i' },
  { 'Normalize', 'L3', { 3 }, 'n i' },
  { 'Normalize', 'max', { math.huge }, 'n i :distinct' },
}

-- Convolution --------------------------------------------------------------------------------
-- Arguments give the width before the height: kW, kH, dW, dH, padW, padH.

for _, class in ipairs { 'SpatialConvolution', 'SpatialConvolutionMM' } do
  layers {
    { class, '3x3', { 'c', 'p', 3, 3 }, '[n] c h w' },
    { class, '3x3 padded', { 'c', 'p', 3, 3, 1, 1, 1, 1 }, 'n c h w' },
    { class, 'uneven', { 'c', 'p', 5, 2, 3, 2, 2, 1 }, '[n] c h w' },
    { class, 'no bias', { 'c', 'p', 2, 3 }, 'n c h w', call = 'noBias' },
  }
end

layers {
  { 'SpatialConvolution', '1x1', { 'i', 'o', 1, 1 }, 'n i c p' },
  { 'SpatialConvolution', '1x1 stride 2', { 'c', 'p', 1, 1, 2, 2 }, 'n c h w' },
  { 'SpatialConvolution', '7x7 stride 2', { 3, 'p', 7, 7, 2, 2, 3, 3 }, 'n 3 i o' },
  { 'SpatialConvolution', '11x11 stride 4', { 3, 'p', 11, 11, 4, 4, 2, 2 }, 'n 3 i o' },
  { 'SpatialConvolution', 'kernel as large as the input', { 'c', 'p', 'w', 'h' }, 'n c h w' },
  { 'SpatialConvolution', 'padding beyond the kernel', { 'c', 'p', 2, 2, 1, 1, 3, 4 }, 'n c h w' },
  { 'SpatialConvolution', 'padH defaults to padW', { 'c', 'p', 3, 3, 1, 1, 2 }, 'n c h w' },
  { 'SpatialConvolution', 'one plane', { 1, 1, 3, 3 }, '1 1 h w' },
  { 'SpatialConvolution', 'many planes', { 67, 131, 3, 3, 1, 1, 1, 1 }, '2 67 c p' },
  { 'SpatialConvolution', 'strided', { 'c', 'p', 3, 3 }, 'n c h w :narrowed', grad = 'transposed' },
  { 'SpatialConvolution', 'size changes', { 'c', 'p', 3, 3 }, 'n c h w', before = '2 c w i' },

  { 'SpatialFullConvolution', '3x3', { 'c', 'p', 3, 3 }, '[n] c h w' },
  { 'SpatialFullConvolution', '4x4 stride 2', { 'c', 'p', 4, 4, 2, 2, 1, 1 }, 'n c h w' },
  { 'SpatialFullConvolution', 'uneven', { 'c', 'p', 5, 3, 3, 2, 2, 1, 2, 1 }, '[n] c h w' },
  { 'SpatialFullConvolution', 'from one pixel', { 'i', 'p', 4, 4 }, 'n i 1 1' },
  { 'SpatialFullConvolution', 'no bias', { 'c', 'p', 3, 3, 2, 2 }, 'n c h w', call = 'noBias' },
  { 'SpatialDilatedConvolution', '3x3', { 'c', 'p', 3, 3, 1, 1, 2, 2, 2, 2 }, '[n] c h w' },
  { 'SpatialDilatedConvolution', 'uneven', { 'c', 'p', 3, 2, 2, 3, 1, 2, 4, 3 }, '[n] c h w' },
  { 'SpatialDilatedConvolution', 'no dilation', { 'c', 'p', 3, 3 }, 'n c h w' },

  { 'TemporalConvolution', '', { 'c', 'p', 3 }, '[n] h c' },
  { 'TemporalConvolution', 'stride', { 'c', 'p', 4, 3 }, '[n] w c' },
  { 'TemporalConvolution', 'stride beyond the kernel', { 'c', 'p', 1, 2 }, 'n h c' },

  -- kT, kW, kH, dT, dW, dH, padT, padW, padH
  { 'VolumetricConvolution', '', { 2, 4, 3, 3, 3 }, '[n] 2 c p h' },
  { 'VolumetricConvolution', 'uneven', { 2, 4, 2, 4, 3, 1, 3, 2, 1, 2, 0 }, '[n] 2 c p h' },
  { 'VolumetricFullConvolution', '', { 2, 4, 3, 3, 3, 2, 2, 2, 1, 1, 1 }, '[n] 2 4 c p' },
  { 'VolumetricDilatedConvolution', '', { 2, 4, 2, 3, 2, 1, 2, 1, 0, 1, 2, 3, 2, 1 }, 'n 2 c p h' },
}

-- Pooling ------------------------------------------------------------------------------------

local function averagePooling(...)
  local arguments = { ... }
  return function()
    return nn.SpatialAveragePooling(unpack(arguments)):setCountExcludePad()
  end
end

local function unpooling(kind, ...)
  local arguments = { ... }
  return function()
    local pooling = nn[kind .. 'MaxPooling'](unpack(arguments))
    return sequence(pooling, nn[kind .. 'MaxUnpooling'](pooling))
  end
end

layers {
  { 'SpatialMaxPooling', '2x2', { 2, 2, 2, 2 }, '[n] c h w :distinct' },
  { 'SpatialMaxPooling', 'default stride', { 3, 2 }, 'n c h w :distinct' },
  { 'SpatialMaxPooling', 'overlapping', { 3, 3, 2, 2 }, 'n c h w :distinct' },
  { 'SpatialMaxPooling', 'padded', { 3, 3, 1, 1, 1, 1 }, 'n c h w :belowZero' },
  { 'SpatialMaxPooling', 'uneven', { 5, 2, 3, 1, 2, 1 }, '[n] c h w :distinct' },
  { 'SpatialMaxPooling', 'ceil', { 2, 4, 2, 2 }, '[n] c h w :belowZero', call = 'ceil' },
  { 'SpatialMaxPooling', 'ceil padded', { 2, 4, 2, 2, 1, 1 }, 'n c h w :distinct', call = 'ceil' },
  { 'SpatialMaxPooling', 'ties go to the first', { 3, 2, 2, 2 }, 'n c h w :bits' },
  { 'SpatialDilatedMaxPooling', '', { 3, 2, 2, 1, 1, 1, 2, 3 }, '[n] c h w :distinct' },

  { 'SpatialAveragePooling', '2x2', { 2, 2, 2, 2 }, '[n] c h w' },
  { 'SpatialAveragePooling', 'default stride', { 3, 2 }, 'n c h w' },
  { 'SpatialAveragePooling', 'global', { 'w', 'h', 1, 1 }, 'n c h w :positive' },
  { 'SpatialAveragePooling', 'uneven', { 5, 2, 3, 1, 2, 1 }, '[n] c h w' },
  { 'SpatialAveragePooling', 'ceil', { 2, 4, 2, 2 }, 'n c h w', call = 'ceil' },
  { 'SpatialAveragePooling', 'ceil padded', { 2, 4, 2, 2, 1, 1 }, 'n c h w', call = 'ceil' },
  { 'SpatialAveragePooling', 'padding excluded', averagePooling(3, 3, 2, 2, 1, 1), 'n c h w' },
  {
    'SpatialAveragePooling',
    'ceil, padding excluded',
    averagePooling(4, 4, 2, 2, 1, 1),
    'n c h w',
    call = 'ceil',
  },

  { 'SpatialAdaptiveMaxPooling', '', { 6, 4 }, '[n] c h w :distinct' },
  { 'SpatialAdaptiveMaxPooling', 'global', { 1, 1 }, 'n c h w :distinct' },
  { 'SpatialAdaptiveAveragePooling', '', { 6, 4 }, '[n] c h w' },
  { 'SpatialAdaptiveAveragePooling', 'larger than the input', { 'w', 'h' }, 'n 2 c p' },
  { 'SpatialLPPooling', '', { 'c', 2, 3, 2, 2, 2 }, '[n] c h w :positive' },
  { 'SpatialSubSampling', '', { 'c', 3, 2, 2, 2 }, '[n] c h w' },
  { 'SpatialMaxUnpooling', '', unpooling('Spatial', 2, 2, 2, 2), '[n] c h w :distinct' },
  { 'SpatialMaxUnpooling', 'uneven', unpooling('Spatial', 3, 2, 3, 2, 1, 0), 'n c h w :distinct' },

  { 'TemporalMaxPooling', '', { 2 }, '[n] h c :distinct' },
  { 'TemporalMaxPooling', 'overlapping', { 4, 2 }, '[n] w c :belowZero' },
  { 'TemporalSubSampling', '', { 'c', 3, 2 }, 'h c' },

  { 'VolumetricMaxPooling', '', { 2, 2, 2 }, '[n] 2 c p h :distinct' },
  { 'VolumetricMaxPooling', 'uneven', { 2, 4, 3, 1, 3, 2, 1, 2, 0 }, 'n 2 c p h :belowZero' },
  { 'VolumetricMaxPooling', 'ceil', { 2, 2, 2, 2, 2, 2 }, 'n 2 c p h :distinct', call = 'ceil' },
  { 'VolumetricAveragePooling', '', { 2, 2, 2, 2, 2, 2 }, '[n] 2 c p h' },
  { 'VolumetricAveragePooling', 'uneven', { 2, 4, 3, 1, 3, 2 }, 'n 2 c p h' },
  { 'VolumetricMaxUnpooling', '', unpooling('Volumetric', 2, 2, 2), 'n 2 c p h :distinct' },
}

-- Resampling and padding ---------------------------------------------------------------------

local function bilinearTo(height, width)
  return function(_, s)
    return nn.SpatialUpSamplingBilinear { oheight = s[height], owidth = s[width] }
  end
end

layers {
  { 'SpatialUpSamplingNearest', 'by 2', { 2 }, '[n] c h w' },
  { 'SpatialUpSamplingNearest', 'by 3', { 3 }, 'n 2 c p' },
  { 'SpatialUpSamplingBilinear', 'by 2', { 2 }, '[n] 2 c p' },
  { 'SpatialUpSamplingBilinear', 'by 3', { 3 }, 'n 2 c p' },
  { 'SpatialUpSamplingBilinear', 'to a size', bilinearTo('h', 'i'), 'n 2 c p' },
  { 'SpatialUpSamplingBilinear', 'to the same size', bilinearTo('c', 'p'), 'n 2 c p' },
  { 'PixelShuffle', '', { 2 }, '[n] 12 c p' },

  -- left, right, top, bottom
  { 'SpatialZeroPadding', '', { 1, 2, 3, 0 }, '[n] 2 c p' },
  { 'SpatialZeroPadding', 'cropping', { -1, 2, 1, -3 }, 'n 2 c p' },
  { 'SpatialReflectionPadding', '', { 1, 2, 4, 3 }, '[n] 2 c p' },
  { 'SpatialReflectionPadding', 'cropping', { -1, 2, 1, -3 }, 'n 2 c p' },
  { 'SpatialReplicationPadding', '', { 1, 2, 4, 3 }, '[n] 2 c p' },
  { 'SpatialReplicationPadding', 'cropping', { -1, 2, 1, -3 }, 'n 2 c p' },
  { 'VolumetricReplicationPadding', '', { 1, 2, 0, 3, 2, 1 }, 'n 2 4 c p' },
  { 'Padding', 'after', { 1, 3, 1 }, '[n] c' },
  { 'Padding', 'before, with a value', { 2, -2, 3, 0.5 }, '[n] 2 c p' },
}

-- Shapes and reductions ----------------------------------------------------------------------

local function indexed(t, s)
  return { t.rand(s.c, s.p), t.indices(s.h, s.c) }
end

layers {
  { 'View', '', { 'p', 'c' }, '[n] c p' },
  { 'View', 'inferred size', { -1, 'c' }, 'n c p' },
  {
    'View',
    'setNumInputDims',
    function()
      return nn.View(-1):setNumInputDims(2)
    end,
    '[n] c p',
  },
  {
    'View',
    'batch of one',
    function(_, s)
      return nn.View(s.c * s.p):setNumInputDims(2)
    end,
    '1 c p',
  },
  { 'Reshape', '', { 'p', 'c' }, '[n] c p' },
  { 'Reshape', 'batch of one', { 'p', 'c', true }, '1 c p' },
  { 'Reshape', 'strided', { 'p', 'c' }, 'n c p :transposed', grad = 'narrowed' },
  { 'Transpose', '', { { 1, 2 } }, 'c p' },
  { 'Transpose', 'two swaps', { { 2, 4 }, { 1, 2 } }, 'n c p h' },
  { 'Narrow', '', { 2, 3, 4 }, 'n c p' },
  { 'Narrow', 'negative length', { 3, 2, -3 }, 'n c p' },
  { 'Narrow', 'negative dimension', { -1, 4, 2 }, 'n c p' },
  { 'Select', '', { 2, 3 }, 'n c p' },
  { 'Select', 'negative index', { 1, -1 }, 'n c p' },
  { 'Replicate', '', { 4 }, 'c p' },
  { 'Replicate', 'inner dimension', { 4, 2, 2 }, '[n] c p' },
  { 'Squeeze', '', {}, 'n 1 c 1' },
  { 'Squeeze', 'one dimension', { 1, 3 }, '[n] 1 c 1' },
  { 'Unsqueeze', '', { 2 }, 'c p' },
  { 'Unsqueeze', 'input dimensions given', { 1, 2 }, 'n c p' },
  { 'Contiguous', '', {}, 'n c p :transposed', grad = 'transposed' },
  { 'Index', '', { 1 }, indexed },

  { 'Sum', '', {}, 'c p' },
  { 'Sum', 'vector', { 1 }, 'i :positive' },
  { 'Sum', 'middle dimension', { 2 }, 'n c p' },
  { 'Sum', 'input dimensions given', { 2, 2 }, '[n] c p' },
  { 'Sum', 'sizeAverage', { 1, 2, true }, 'n c p' },
  { 'Mean', '', {}, 'c p' },
  { 'Mean', 'last dimension', { 3 }, 'n c p' },
  { 'Mean', 'input dimensions given', { 1, 2 }, '[n] c p' },
  { 'Max', '', { 1 }, 'c p :distinct' },
  { 'Max', 'long rows', { 2 }, 'n big :belowZero' },
  { 'Max', 'input dimensions given', { 1, 2 }, '[n] c p :distinct' },
  { 'Min', '', { 1 }, 'c p :distinct' },
  { 'Min', 'last dimension', { 3 }, 'n c p :distinct' },
  { 'Min', 'input dimensions given', { 1, 2 }, '[n] c p :distinct' },
}

-- Tables -------------------------------------------------------------------------------------

local function nested(t, s)
  return { t.rand(s.c), { t.rand(s.n, s.c), { t.rand(s.p) } }, t.rand(s.n) }
end

local function experts(t, s)
  return { t.positive(s.n, 3), { t.rand(s.n, s.c), t.rand(s.n, s.c), t.rand(s.n, s.c) } }
end

layers {
  { 'MM', '', {}, '[n] c p, [n] p h' },
  { 'MM', 'first transposed', { true, false }, '[n] p c, [n] p h' },
  { 'MM', 'second transposed', { false, true }, '[n] c p, [n] h p' },
  { 'MM', 'both transposed', { true, true }, '[n] p c, [n] h p' },
  { 'MV', '', {}, '[n] c p, [n] p' },
  { 'MV', 'transposed', { true }, '[n] p c, [n] p' },
  { 'DotProduct', '', {}, '[n] i, [n] i' },
  { 'CosineDistance', '', {}, '[n] i, [n] i' },
  { 'PairwiseDistance', 'L1', { 1 }, 'n i, n i' },
  { 'PairwiseDistance', 'L2', { 2 }, '[n] i, [n] i' },

  { 'CAddTable', '', {}, '[n] i, [n] i, [n] i' },
  { 'CAddTable', 'fewer tensors', {}, 'n i, n i', before = 'n i, n i, n i' },
  { 'CSubTable', '', {}, 'n i, n i' },
  { 'CMulTable', '', {}, '[n] i, [n] i' },
  { 'CMulTable', 'three tensors, with zeros', {}, 'n i, n i :bits, n i' },
  { 'CDivTable', '', {}, 'n i, n i :positive' },
  { 'CMaxTable', '', {}, 'n i, n i, n i' },
  { 'CMinTable', '', {}, 'n i, n i, n i' },
  { 'JoinTable', '', { 1 }, 'n i, c i, 1 i' },
  { 'JoinTable', 'planes', { 2 }, 'n 2 c p, n 4 c p' },
  { 'JoinTable', 'input dimensions given', { 1, 1 }, '[n] c, [n] p' },
  { 'SplitTable', '', { 2 }, 'c n p' },
  { 'SplitTable', 'negative dimension', { -1 }, 'c p n' },
  { 'SplitTable', 'input dimensions given', { 1, 2 }, '[n] 4 c' },
  { 'SelectTable', '', { 2 }, 'n c, n p, h' },
  { 'SelectTable', 'negative index', { -1 }, 'n c, n p, h' },
  { 'SelectTable', 'nested', { 2 }, nested },
  { 'NarrowTable', '', { 2, 2 }, 'n c, n p, h, c' },
  { 'FlattenTable', '', {}, nested },
  { 'MixtureTable', '', {}, experts },
  { 'Identity', 'table', {}, nested },
}

-- Containers ---------------------------------------------------------------------------------

local function perceptron(_, s)
  return sequence(nn.Linear(s.i, s.p), nn.Tanh(), nn.Linear(s.p, s.c))
end

-- It has no ReLU: among thousands of sums, one would round to the other side of zero.
local function convnet(_, s)
  return sequence(
    nn.SpatialConvolution(3, 4, 3, 3, 1, 1, 1, 1):noBias(),
    nn.SpatialBatchNormalization(4),
    nn.Tanh(),
    nn.SpatialAveragePooling(2, 2, 2, 2),
    nn.SpatialConvolution(4, 6, 3, 3),
    nn.Tanh(),
    nn.SpatialAdaptiveAveragePooling(2, 2),
    nn.View(24),
    nn.Linear(24, s.c),
    nn.LogSoftMax()
  )
end

layers {
  { 'Sequential', 'perceptron', perceptron, '[n] i', gain = 0.25 },
  { 'Sequential', 'convnet', convnet, 'n 3 p h', gain = 0.5 },
  {
    'Sequential',
    'ReLU in place',
    function(_, s)
      return sequence(nn.Linear(s.i, s.p), nn.ReLU(true), nn.Linear(s.p, s.c))
    end,
    'n i',
    gain = 0.5,
  },
  {
    'Sequential',
    'insert and remove',
    function(t, s)
      local net = perceptron(t, s)
      net:remove(2)
      net:insert(nn.Sigmoid(), 2)
      net:insert(nn.Tanh(), 1)
      return net
    end,
    'n i',
    gain = 0.25,
  },
  {
    'Sequential',
    'shortcut',
    function(_, s)
      local branch = sequence(nn.Linear(s.c, s.p), nn.Tanh(), nn.Linear(s.p, s.c))
      return sequence(holding(nn.ConcatTable(), branch, nn.Identity()), nn.CAddTable(true))
    end,
    'n c',
    gain = 0.5,
  },
  {
    'Concat',
    'features',
    function(_, s)
      return holding(nn.Concat(2), nn.Linear(s.i, s.c), nn.Tanh(), nn.Linear(s.i, s.p))
    end,
    'n i',
  },
  {
    'Concat',
    'planes',
    function(_, s)
      return holding(
        nn.Concat(2),
        nn.SpatialConvolution(s.c, 2, 1, 1),
        nn.SpatialConvolution(s.c, 4, 3, 3, 1, 1, 1, 1)
      )
    end,
    'n c p h',
  },
  {
    'DepthConcat',
    '',
    function(_, s)
      return holding(
        nn.DepthConcat(2),
        nn.SpatialConvolution(s.c, 2, 1, 1),
        nn.SpatialConvolution(s.c, 4, 4, 3)
      )
    end,
    'n c p h',
  },
  {
    'Parallel',
    '',
    function(_, s)
      return holding(nn.Parallel(1, 2), nn.Linear(s.c, s.p), nn.Tanh(), nn.Linear(s.c, 2))
    end,
    '3 n c',
  },
  {
    'ConcatTable',
    '',
    function(_, s)
      return holding(nn.ConcatTable(), nn.Linear(s.i, s.c), nn.Identity(), nn.Tanh())
    end,
    '[n] i',
  },
  {
    'ConcatTable',
    'table input',
    function()
      return holding(nn.ConcatTable(), nn.CAddTable(), nn.CMulTable(), nn.Identity())
    end,
    'n c, n c',
  },
  {
    'ParallelTable',
    '',
    function(_, s)
      return holding(nn.ParallelTable(), nn.Linear(s.i, s.c), nn.Tanh())
    end,
    '[n] i, [n] p',
  },
  {
    'MapTable',
    '',
    function(_, s)
      return nn.MapTable(nn.Linear(s.c, s.p))
    end,
    'n c, 2 c, c',
  },
  {
    'Bottle',
    '',
    function(_, s)
      return nn.Bottle(nn.Linear(s.c, s.p))
    end,
    'n 2 h c',
  },
}

-- Criterions ---------------------------------------------------------------------------------

local SUMMED = { sizeAverage = false }

local function weighted(class, sizeAverage)
  return function(t, s)
    return nn[class](t.host(s.c):add(1.5), sizeAverage)
  end
end

local function classNumber(t, s)
  return t.int(1, s.c)
end

-- Each row lists two different classes, and zeros after them.
local function labelSets(t, s)
  local labels = torch.FloatTensor(s.n, s.c):zero()
  for row = 1, s.n do
    labels[row]:narrow(1, 1, 2):copy(t.uniqueIndices(2, s.c))
  end
  return t.dev(labels)
end

local function everyOtherIs(id)
  return function(t, s)
    return t.generate({ s.h }, function(i)
      return i % 2 == 0 and id or t.int(1, s.c)
    end)
  end
end

criterions {
  { 'MSECriterion', '', {}, 'n c', 'n c' },
  { 'MSECriterion', 'summed', { false }, 'n c h w', 'n c h w' },
  { 'MSECriterion', 'sizeAverage field', {}, 'n c', 'n c', set = SUMMED },
  { 'MSECriterion', 'strided', { false }, 'n c p :transposed', 'n c p :narrowed' },
  { 'AbsCriterion', '', {}, 'n c', 'n c' },
  { 'AbsCriterion', 'summed', { false }, 'n big', 'n big' },
  { 'SmoothL1Criterion', '', {}, 'n c :moderate', 'n c' },
  { 'SmoothL1Criterion', 'summed', { false }, 'n i :moderate', 'n i' },
  { 'WeightedMSECriterion', '', weighted('WeightedMSECriterion'), 'n c', 'n c' },

  { 'ClassNLLCriterion', '', {}, 'h c :negative', 'h :ids' },
  { 'ClassNLLCriterion', 'LongTensor target', {}, 'h c :negative', 'h :longIds' },
  { 'ClassNLLCriterion', 'number target', {}, 'c :negative', classNumber },
  { 'ClassNLLCriterion', 'summed', {}, 'big c :negative', 'big :ids', set = SUMMED },
  { 'ClassNLLCriterion', 'weights', weighted('ClassNLLCriterion'), 'h c :negative', 'h :ids' },
  {
    'ClassNLLCriterion',
    'weights summed',
    weighted('ClassNLLCriterion', false),
    'h c :negative',
    'h :ids',
    set = SUMMED,
  },
  {
    'ClassNLLCriterion',
    'weights, number target',
    weighted('ClassNLLCriterion'),
    'c :negative',
    classNumber,
  },
  {
    'ClassNLLCriterion',
    'ignoreIndex',
    function()
      return nn.ClassNLLCriterion(nil, true, 2)
    end,
    'h c :negative',
    everyOtherIs(2),
  },
  { 'CrossEntropyCriterion', '', {}, 'h c :moderate', 'h :ids' },
  { 'CrossEntropyCriterion', 'LongTensor target', {}, 'h c :moderate', 'h :longIds' },
  { 'CrossEntropyCriterion', 'number target', {}, 'c :moderate', classNumber },
  { 'CrossEntropyCriterion', 'large inputs', {}, 'h c :huge', 'h :ids' },
  { 'CrossEntropyCriterion', 'summed', {}, 'h c :moderate', 'h :ids', set = SUMMED },
  { 'CrossEntropyCriterion', 'weights', weighted('CrossEntropyCriterion'), 'h c', 'h :ids' },
  { 'SpatialClassNLLCriterion', '', {}, 'n c 2 4 :negative', 'n 2 4 :ids' },
  { 'SpatialClassNLLCriterion', 'summed', {}, 'n c p h :negative', 'n p h :ids', set = SUMMED },
  {
    'SpatialClassNLLCriterion',
    'weights',
    weighted('SpatialClassNLLCriterion'),
    'n c 2 4 :negative',
    'n 2 4 :ids',
  },

  { 'BCECriterion', '', {}, 'n c :probability', 'n c :bits' },
  { 'BCECriterion', 'soft targets', {}, 'i :probability', 'i :probability' },
  { 'BCECriterion', 'summed', {}, 'n i :probability', 'n i :bits', set = SUMMED },
  { 'BCECriterion', 'weights', weighted('BCECriterion'), 'n c :probability', 'n c :bits' },
  { 'DistKLDivCriterion', '', {}, 'n c :negative', 'n c :probability' },
  { 'DistKLDivCriterion', 'summed, zero targets', {}, 'n c :negative', 'n c :bits', set = SUMMED },
  { 'MultiLabelSoftMarginCriterion', '', {}, 'n c :moderate', 'n c :bits' },

  { 'MarginCriterion', '', {}, 'i :moderate', 'i :signs' },
  { 'MarginCriterion', 'margin, summed', { 0.5 }, 'n c', 'n c :signs', set = SUMMED },
  { 'SoftMarginCriterion', '', {}, 'n c :moderate', 'n c :signs' },
  { 'MultiMarginCriterion', '', {}, 'n c', 'n :ids' },
  { 'MultiMarginCriterion', 'squared', { 2 }, 'n c', 'n :ids' },
  { 'MultiMarginCriterion', 'number target', {}, 'c', classNumber },
  {
    'MultiMarginCriterion',
    'weights and margin',
    function(t, s)
      return nn.MultiMarginCriterion(1, t.host(s.c):add(1.5), 0.5)
    end,
    'n c',
    'n :ids',
  },
  { 'MultiLabelMarginCriterion', '', {}, 'n c', labelSets },
  { 'HingeEmbeddingCriterion', '', { 1.25 }, 'i :positive', 'i :signs' },
  {
    'L1HingeEmbeddingCriterion',
    'similar',
    {},
    'c, c',
    function()
      return 1
    end,
  },
  {
    'L1HingeEmbeddingCriterion',
    'dissimilar',
    { 20 },
    'c, c',
    function()
      return -1
    end,
  },
  { 'CosineEmbeddingCriterion', '', { 0.125 }, 'h c, h c', 'h :signs' },
  { 'MarginRankingCriterion', '', { 0.25 }, 'h, h', 'h :signs' },
  {
    'L1Cost',
    '',
    {},
    'n c',
    function()
      return nil
    end,
  },

  {
    'MultiCriterion',
    '',
    function()
      return nn.MultiCriterion():add(nn.MSECriterion(), 0.5):add(nn.AbsCriterion(), 2)
    end,
    'n c',
    'n c',
  },
  {
    'ParallelCriterion',
    '',
    function()
      return nn.ParallelCriterion():add(nn.ClassNLLCriterion(), 0.5):add(nn.MSECriterion())
    end,
    'n c :negative, n p',
    'n :ids, n p',
  },
  {
    'ParallelCriterion',
    'repeatTarget',
    function()
      return nn.ParallelCriterion(true):add(nn.AbsCriterion()):add(nn.MSECriterion(), 3)
    end,
    'n c, n c',
    'n c',
  },
}

-- Methods of every module --------------------------------------------------------------------

local function newPerceptron(t, s)
  return t.dev(initialise(t, perceptron(t, s), 0.25))
end

local function parameters(module)
  return (module:parameters())
end

-- The parameter gradients are scaled; gradInput is not.
declare({
  { 'Linear', 'backward with a scale', { 'i', 'o' }, '[n] i' },
  { 'CMul', 'backward with a scale', { 'i' }, 'n i' },
  { 'LookupTable', 'backward with a scale', { 'c', 'i' }, 'h :ids' },
  { 'SpatialConvolution', 'backward with a scale', { 'c', 'p', 3, 3 }, 'n c h w' },
  { 'SpatialFullConvolution', 'backward with a scale', { 'c', 'p', 3, 3 }, 'n c h w' },
  { 'SpatialBatchNormalization', 'backward with a scale', { 'c' }, 'n c h w' },
  { 'TemporalConvolution', 'backward with a scale', { 'c', 'p', 3 }, 'n h c' },
  { 'Sequential', 'backward with a scale', perceptron, 'n i', gain = 0.25 },
}, function(t, s, row, shape)
  local module, input = t.dev(initialise(t, construct(t, s, row), row.gain)), sample(t, s, shape)
  return module:backward(input, sampleLike(t, module:forward(input)), -0.375), gradients(module)
end)

case('updateGradInput leaves the parameter gradients alone', function(t, s)
  local net, input = t.dev(initialise(t, convnet(t, s), 0.5)), sample(t, s, 'n 3 p h')
  return net:updateGradInput(input, sampleLike(t, net:forward(input))), gradients(net)
end)

case('accGradParameters after updateGradInput', function(t, s)
  local net, input, gradOutput = newPerceptron(t, s), t.rand(s.n, s.i), t.rand(s.n, s.c)
  net:forward(input)
  net:updateGradInput(input, gradOutput)
  net:accGradParameters(input, gradOutput, 0.5)
  return gradients(net)
end)

case('accUpdateGradParameters', function(t, s)
  local net, input, gradOutput = newPerceptron(t, s), t.rand(s.n, s.i), t.rand(s.n, s.c)
  net:forward(input)
  net:updateGradInput(input, gradOutput)
  net:accUpdateGradParameters(input, gradOutput, 0.125)
  return parameters(net)
end)

case('updateParameters', function(t, s)
  local net = newPerceptron(t, s)
  pass(t, net, t.rand(s.n, s.i))
  net:updateParameters(0.125)
  return parameters(net)
end)

case('zeroGradParameters', function(t, s)
  local net = newPerceptron(t, s)
  pass(t, net, t.rand(s.n, s.i))
  net:zeroGradParameters()
  return gradients(net)
end)

case('getParameters order', function(t, s)
  local net = t.dev(initialise(t, convnet(t, s), 0.5))
  local flat, flatGradients = net:getParameters()
  pass(t, net, sample(t, s, 'n 3 p h'))
  return flat, flatGradients
end)

case('getParameters aliases the layers', function(t, s)
  local net = newPerceptron(t, s)
  local flat = net:getParameters()
  t.fill(flat):mul(0.25)
  net:get(3).bias:fill(2)
  return net:forward(t.rand(s.n, s.i)), net:get(1).weight, flat
end)

case('getParameters counts shared weights once', function(t, s)
  local first = t.dev(initialise(t, nn.Linear(s.c, s.c), 0.5))
  local second = first:clone('weight', 'bias', 'gradWeight', 'gradBias')
  local net = sequence(first, t.dev(nn.Tanh()), second)
  local flat, flatGradients = net:getParameters()
  pass(t, net, t.rand(s.n, s.c))
  flat:add(-0.125, flatGradients)
  return flat, flatGradients, second.weight
end)

case('clone is independent', function(t, s)
  local net, input = newPerceptron(t, s), t.rand(s.n, s.i)
  local copy = net:clone()
  initialise(t, net, 0.25)
  return copy:forward(input), net:forward(input)
end)

case('clone sharing weights', function(t, s)
  local net = newPerceptron(t, s)
  local copy = net:clone('weight', 'bias')
  initialise(t, net, 0.25)
  local output = pass(t, copy, t.rand(s.n, s.i))
  return output, gradients(copy), gradients(net)
end)

case('clone sharing weights and gradients', function(t, s)
  local net = newPerceptron(t, s)
  local copy = net:clone('weight', 'bias', 'gradWeight', 'gradBias')
  pass(t, net, t.rand(s.n, s.i))
  pass(t, copy, t.rand(s.h, s.i))
  return net.output, copy.output, gradients(net)
end)

case('share', function(t, s)
  local net, other = newPerceptron(t, s), newPerceptron(t, s)
  other:share(net, 'weight')
  net:get(1).weight:mul(-1)
  return parameters(other)
end)

case('type keeps sharing', function(t, s)
  local first = initialise(t, nn.Linear(s.c, s.c))
  local net = t.dev(sequence(first, first:clone('weight', 'bias')))
  t.fill(net:get(1).weight)
  return net:get(2).weight, net:forward(t.rand(s.n, s.c))
end)

case('type round trip', function(t, s)
  local net = newPerceptron(t, s)
  pass(t, net, t.rand(s.n, s.i))
  net:double()
  local output = net:forward(t.host(s.n, s.i):double()):clone()
  return torch.type(output), output, t.dev(net):forward(t.rand(s.n, s.i)), gradients(net)
end)

case('clearState', function(t, s)
  local net = t.dev(initialise(t, convnet(t, s), 0.5))
  pass(t, net, sample(t, s, 'n 3 p h'))
  net:clearState()
  local left = 0
  for _, module in ipairs(net:listModules()) do
    left = left + module.output:nElement() + module.gradInput:nElement()
  end
  local output, gradInput = pass(t, net, sample(t, s, '2 3 h w'))
  return left, output, gradInput, gradients(net), net:get(2).running_var
end)

case('serialize a network', function(t, s)
  local net = t.dev(initialise(t, convnet(t, s), 0.5))
  pass(t, net, sample(t, s, 'n 3 p h'))
  net:evaluate()
  return torch.deserialize(torch.serialize(net)):forward(sample(t, s, 'n 3 p h'))
end)

case('evaluate and training reach nested modules', function(t)
  local dropout = nn.Dropout()
  local net = t.dev(sequence(holding(nn.ConcatTable(), sequence(dropout))))
  net:evaluate()
  local afterEvaluate = dropout.train
  net:training()
  return afterEvaluate, dropout.train
end)

local function classNames(modules)
  local names = {}
  for i, module in ipairs(modules) do
    names[i] = torch.type(module)
  end
  return names
end

case('listModules', function(t, s)
  return classNames(sequence(perceptron(t, s), nn.ReLU()):listModules())
end)

case('findModules', function(t, s)
  local found, containers = sequence(perceptron(t, s), nn.Linear(s.c, 2)):findModules('nn.Linear')
  return #found, found[#found].weight:size(1), containers[1]:size(), containers[#found]:size()
end)

case('apply', function(t, s)
  local visited = {}
  sequence(perceptron(t, s), nn.ReLU()):apply(function(module)
    visited[#visited + 1] = module
  end)
  return classNames(visited)
end)

case('replace', function(t, s)
  local net = newPerceptron(t, s):replace(function(module)
    return torch.type(module) == 'nn.Tanh' and t.dev(nn.Sigmoid()) or module
  end)
  return net:forward(t.rand(s.n, s.i))
end)

-- Input that must raise an error -------------------------------------------------------------

declare({
  { 'Linear', 'rejects the wrong width', { 'i', 'o' }, '[n] o' },
  { 'SpatialConvolution', 'rejects the wrong planes', { 'c', 'p', 3, 3 }, 'n p h w' },
  { 'SpatialConvolution', 'rejects a small input', { 'c', 'p', 5, 5 }, 'n c 2 2' },
  { 'SpatialBatchNormalization', 'rejects the wrong planes', { 'c' }, 'n p h w' },
  { 'SpatialMaxPooling', 'rejects a matrix', { 2, 2, 2, 2 }, 'h w' },
  { 'View', 'rejects the wrong size', { 4 }, 'n c' },
  { 'LookupTable', 'rejects a large index', { 2, 'i' }, 'big :ids' },
}, function(t, s, row, shape)
  local module, input = t.dev(construct(t, s, row)), sample(t, s, shape)
  return t.raises(function()
    return module:forward(input)
  end)
end)

-- Initial weights ----------------------------------------------------------------------------

-- The draw that follows shows how many random numbers the constructor used.
declare({
  { 'Linear', 'initial weights', { 'i', 'o' } },
  { 'Bilinear', 'initial weights', { 'c', 'p', 'n' } },
  { 'LookupTable', 'initial weights', { 'o', 'i' } },
  { 'SpatialConvolution', 'initial weights', { 'c', 'p', 3, 5 } },
  { 'SpatialConvolutionMM', 'initial weights', { 'c', 'p', 3, 5 } },
  { 'SpatialFullConvolution', 'initial weights', { 'c', 'p', 3, 5 } },
  { 'SpatialBatchNormalization', 'initial weights', { 'c' } },
  { 'TemporalConvolution', 'initial weights', { 'c', 'p', 3 } },
  { 'VolumetricConvolution', 'initial weights', { 'n', 'c', 2, 3, 4 } },
  { 'PReLU', 'initial weights', { 'c' } },
  { 'Sequential', 'initial weights', convnet },
}, function(t, s, row)
  torch.manualSeed(t.int(1, 1e6))
  return parameters(t.dev(construct(t, s, row))), torch.uniform()
end)

declare({
  { 'Linear', 'reset with a deviation', { 'i', 'o' } },
  { 'LookupTable', 'reset with a deviation', { 'o', 'i' } },
  { 'SpatialConvolution', 'reset with a deviation', { 'c', 'p', 3, 5 } },
}, function(t, s, row)
  local module = construct(t, s, row)
  torch.manualSeed(t.int(1, 1e6))
  module:reset(0.25)
  return parameters(module)
end)

-- nngraph ------------------------------------------------------------------------------------

-- build(s, keep) returns a gModule and passes each layer with weights through keep. These are
-- filled and reported in that order, whatever order the graph visits its nodes in.
local function graphCase(name, shape, build)
  case('gModule ' .. name, function(t, s)
    require 'nngraph'
    local kept = {}
    local graph = t.dev(build(s, function(module)
      kept[#kept + 1] = initialise(t, module, 0.375)
      return module
    end))
    pass(t, graph, sample(t, s, shape))
    local output, gradInput = pass(t, graph, sample(t, s, shape))
    for i, module in ipairs(kept) do
      kept[i] = gradients(module)
    end
    return output, gradInput, kept
  end)
end

local function lstmCell(s, keep)
  local x, cell, hidden = nn.Identity()(), nn.Identity()(), nn.Identity()()
  local sums = nn.CAddTable() {
    keep(nn.Linear(s.c, 4 * s.p))(x):annotate { name = 'input' },
    keep(nn.Linear(s.p, 4 * s.p))(hidden):annotate { name = 'recurrent' },
  }
  local admit, retain, emit, candidate = nn.SplitTable(2)(nn.Reshape(4, s.p)(sums)):split(4)
  local function gated(gate, value)
    return nn.CMulTable() { nn.Sigmoid()(gate), value }
  end
  local nextCell = nn.CAddTable() { gated(retain, cell), gated(admit, nn.Tanh()(candidate)) }
  return nn.gModule({ x, cell, hidden }, { nextCell, gated(emit, nn.Tanh()(nextCell)) })
end

graphCase('LSTM cell', 'n c, n p, n p', lstmCell)

graphCase('GRU cell', 'n c, n p', function(s, keep)
  local x, hidden = nn.Identity()(), nn.Identity()()
  local function mix(state, size)
    return nn.CAddTable() { keep(nn.Linear(s.c, size))(x), keep(nn.Linear(s.p, size))(state) }
  end
  local gates = nn.Sigmoid()(mix(hidden, 2 * s.p))
  local update, reset = nn.Narrow(2, 1, s.p)(gates), nn.Narrow(2, s.p + 1, s.p)(gates)
  local candidate = nn.Tanh()(mix(nn.CMulTable() { reset, hidden }, s.p))
  local change = nn.CMulTable() { update, nn.CSubTable() { candidate, hidden } }
  return nn.gModule({ x, hidden }, { nn.CAddTable() { hidden, change } })
end)

graphCase('residual block', 'n 4 c p', function(_, keep)
  local function convolve(node)
    local convolution = keep(nn.SpatialConvolution(4, 4, 3, 3, 1, 1, 1, 1):noBias())
    return keep(nn.SpatialBatchNormalization(4))(convolution(node))
  end
  local x = nn.Identity()()
  local branch = convolve(nn.Tanh()(convolve(nn.ReLU()(x))))
  return nn.gModule({ x }, { nn.CAddTable() { branch, x } })
end)

graphCase('minus operator', 'n i', function(s, keep)
  local input = -keep(nn.Linear(s.i, s.p))
  return nn.gModule({ input }, { input - nn.Tanh() - keep(nn.Linear(s.p, s.c)) })
end)

graphCase('output that feeds another output', 'i', function(s, keep)
  local input = nn.Identity()()
  local hidden = keep(nn.Linear(s.i, s.p))(input)
  return nn.gModule({ input }, { nn.Tanh()(hidden), hidden, keep(nn.Linear(s.p, s.c))(hidden) })
end)

graphCase('nested', 'n c, n p, n p', function(s, keep)
  local inputs = { nn.Identity()(), nn.Identity()(), nn.Identity()() }
  local cell, hidden = lstmCell(s, keep)(inputs):split(2)
  return nn.gModule(inputs, { nn.JoinTable(2) { hidden, cell } })
end)

local function newLstmCell(t, s)
  require 'nngraph'
  return t.dev(lstmCell(s, function(module)
    return initialise(t, module, 0.375)
  end))
end

local function nodeNamed(graph, name)
  for _, node in ipairs(graph.forwardnodes) do
    if node.data.annotations.name == name then return node end
  end
end

case('gModule unrolled with shared clones', function(t, s)
  local prototype, steps = newLstmCell(t, s), 4
  local _, flatGradients = prototype:getParameters()
  local clones, inputs, state = {}, {}, sample(t, s, 'n p, n p')
  for step = 1, steps do
    clones[step] = prototype:clone('weight', 'bias', 'gradWeight', 'gradBias')
    inputs[step] = { t.rand(s.n, s.c), state[1], state[2] }
    state = clones[step]:forward(inputs[step])
  end
  local gradState = sampleLike(t, state)
  for step = steps, 1, -1 do
    local gradInput = clones[step]:backward(inputs[step], gradState)
    gradState = { gradInput[2], gradInput[3] }
  end
  return state,
    gradState,
    flatGradients:nElement(),
    flatGradients:norm(),
    nodeNamed(prototype, 'recurrent').data.module.gradWeight
end)

-- Programs fill the flat parameters from a seed, so their results depend on this order.
case('gModule getParameters order', function(t, s)
  return (newLstmCell(t, s):getParameters())
end)

case('gModule clearState and serialize', function(t, s)
  local graph = newLstmCell(t, s)
  pass(t, graph, sample(t, s, 'n c, n p, n p'))
  graph:clearState()
  return pass(t, torch.deserialize(torch.serialize(graph)), sample(t, s, 'h c, h p, h p'))
end)

case('gModule rejects too few inputs', function(t, s)
  local graph, input = newLstmCell(t, s), sample(t, s, 'n c, n p')
  return t.raises(function()
    return graph:forward(input)
  end)
end)

-- optim --------------------------------------------------------------------------------------

-- A smooth convex bowl, and a start from which every coordinate is 1 to 2 away from its bottom.
local function bowl(t, s)
  local start, curvature = t.rand(s.i), t.positive(s.i)
  local bottom = uniform(t, { s.i }, 1, 2):cmul(sample(t, s, 'i :signs')):add(start)
  return start,
    function(x)
      local offset = x:clone():add(-1, bottom)
      local slope = offset:clone():cmul(curvature)
      local cube = offset:clone():cmul(offset):cmul(offset)
      return offset:dot(slope) / 2 + offset:dot(cube) / 16, slope:add(0.25, cube)
    end
end

-- A row is {method, variant, configuration}; the configuration may be a function(t, s).
-- Returns the final point and the losses that each call reported.
local function optimisers(rows)
  for _, row in ipairs(rows) do
    case(row[1] .. ' ' .. row[2], function(t, s)
      require 'optim'
      local method = assert(optim[row[1]], 'optim.' .. row[1] .. ' is missing')
      local x, objective = bowl(t, s)
      local config, state, losses = {}, row.ownState and {} or nil, {}
      for key, value in pairs(type(row[3]) == 'function' and row[3](t, s) or row[3]) do
        config[key] = value
      end
      for call = 1, row.calls or 6 do
        losses[call] = select(2, method(objective, x, config, state))
      end
      return x, losses
    end, row.tolerance)
  end
end

optimisers {
  { 'sgd', 'defaults', {} },
  { 'sgd', 'plain', { learningRate = 0.1 } },
  { 'sgd', 'momentum', { learningRate = 0.1, momentum = 0.9 } },
  { 'sgd', 'momentum without dampening', { learningRate = 0.05, momentum = 0.9, dampening = 0 } },
  { 'sgd', 'nesterov', { learningRate = 0.05, momentum = 0.8, dampening = 0, nesterov = true } },
  { 'sgd', 'weightDecay', { learningRate = 0.1, weightDecay = 0.25 } },
  { 'sgd', 'learningRateDecay', { learningRate = 0.2, learningRateDecay = 0.5 } },
  { 'sgd', 'own state', { learningRate = 0.1, momentum = 0.5 }, ownState = true },
  {
    'sgd',
    'per-parameter rates and decays',
    function(t, s)
      return {
        learningRate = 0.05,
        learningRates = t.positive(s.i),
        weightDecays = t.positive(s.i),
      }
    end,
  },
  { 'asgd', '', { eta0 = 0.1, lambda = 0.05, t0 = 2 } },
  { 'nag', 'defaults', {} },
  {
    'nag',
    'tuned',
    { learningRate = 0.05, momentum = 0.7, weightDecay = 0.1, learningRateDecay = 0.1 },
  },
  { 'rmsprop', 'defaults', {} },
  { 'rmsprop', 'tuned', { learningRate = 0.03, alpha = 0.9, epsilon = 0.125, weightDecay = 0.05 } },
  { 'rmsprop', 'initialMean', { learningRate = 0.05, initialMean = 1 } },
  { 'adam', 'defaults', {} },
  { 'adam', 'tuned', { learningRate = 0.1, beta1 = 0.5, beta2 = 0.9, epsilon = 0.125 } },
  { 'adam', 'decays', { learningRate = 0.1, weightDecay = 0.05, learningRateDecay = 0.25 } },
  { 'adam', 'own state', { learningRate = 0.1 }, ownState = true },
  { 'adamax', 'defaults', {} },
  { 'adamax', 'tuned', { learningRate = 0.1, beta1 = 0.5, beta2 = 0.9, weightDecay = 0.05 } },
  { 'adagrad', 'defaults', {} },
  { 'adagrad', 'tuned', { learningRate = 0.2, learningRateDecay = 0.25, weightDecay = 0.05 } },
  { 'adadelta', 'defaults', {} },
  { 'adadelta', 'tuned', { rho = 0.7, eps = 0.01, weightDecay = 0.05 } },
  { 'rprop', 'defaults', {}, calls = 12 },
  {
    'rprop',
    'tuned',
    {
      stepsize = 0.25,
      etaplus = 1.5,
      etaminus = 0.25,
      stepsizemax = 0.5,
      stepsizemin = 0.0625,
      niter = 4,
    },
    calls = 2,
  },
  { 'lbfgs', '', { maxIter = 5, maxEval = 10 }, calls = 1 },
  { 'lbfgs', 'short history', { maxIter = 6, nCorrection = 2, learningRate = 0.5 }, calls = 1 },
  { 'lbfgs', 'resumed', { maxIter = 2, learningRate = 0.5 }, calls = 3 },
  -- The steps overshoot, so the search interpolates; its extrapolation is ill-conditioned.
  {
    'lbfgs',
    'lswolfe',
    function()
      return {
        maxIter = 4,
        maxEval = 20,
        learningRate = 2.5,
        lineSearchOptions = { c2 = 0.99 },
        lineSearch = assert(optim.lswolfe, 'optim.lswolfe is missing'),
      }
    end,
    calls = 1,
  },
  { 'cg', '', { maxIter = 10, maxEval = 8 }, calls = 1, tolerance = 2e-3 },
}

for _, method in ipairs { 'sgd', 'adam' } do
  case(method .. ' trains a classifier', function(t, s)
    require 'optim'
    local net, criterion = newPerceptron(t, s), t.dev(nn.CrossEntropyCriterion())
    local input, target = t.rand(s.h, s.i), sample(t, s, 'h :ids')
    local flat, flatGradients = net:getParameters()
    local function objective()
      flatGradients:zero()
      local loss = criterion:forward(net:forward(input), target)
      net:backward(input, criterion:backward(net.output, target))
      return loss, flatGradients
    end
    -- The large epsilon keeps adam from magnifying rounding errors in tiny gradients.
    local config, losses = { learningRate = 0.05, momentum = 0.5, epsilon = 0.01 }, {}
    for step = 1, 8 do
      losses[step] = select(2, optim[method](objective, flat, config))
    end
    return losses, flat
  end)
end

case('ConfusionMatrix', function(t, s)
  require 'optim'
  local matrix = optim.ConfusionMatrix(s.c)
  matrix:batchAdd(t.distinct(s.o, s.c), sample(t, s, 'o :ids'))
  matrix:add(t.distinct(s.c), t.int(1, s.c))
  matrix:updateValids()
  return matrix.mat, matrix.totalValid, matrix.averageValid
end)

return suite
