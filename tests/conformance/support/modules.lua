-- Declares the cases of layers/, and adds them to the suite that it is given.

local suite = ...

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
    -- Shifted before the conversion, so that rounding makes the same ties on host and device.
    local values = t.distinct(unpack(sizes)):float():add(-2):storage()
    return t.generate(sizes, function(i)
      return values[i]
    end)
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

local function perceptron(_, s)
  return sequence(nn.Linear(s.i, s.p), nn.Tanh(), nn.Linear(s.p, s.c))
end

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

local function newPerceptron(t, s)
  return t.dev(initialise(t, perceptron(t, s), 0.25))
end

return {
  newPerceptron = newPerceptron,
  uniform = uniform,
  sample = sample,
  snapshot = snapshot,
  sampleLike = sampleLike,
  case = case,
  construct = construct,
  declare = declare,
  initialise = initialise,
  gradients = gradients,
  pass = pass,
  layers = layers,
  criterions = criterions,
  holding = holding,
  sequence = sequence,
  perceptron = perceptron,
  convnet = convnet,
}
