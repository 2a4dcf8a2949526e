-- One row for each way of using a layer or a criterion: {class, arguments, input, target}.
--
-- The arguments may be a function that builds the object. In a shape, commas part the tensors
-- of a table, and a letter picks the values: p in (0.1, 0.9), s for signs, i for 1 to 3.
-- A row marked `inexact` does not give the gradient of its output, and one that `waits` says so
-- in the manual.

local cases = {}

local function holding(container, ...)
  for _, module in ipairs({ ... }) do
    container:add(module)
  end
  return container
end

local function evaluating(name, ...)
  local arguments = { ... }
  return function()
    local module = nn[name](unpack(arguments))
    module:evaluate()
    return module
  end
end

local function branching(name, ...)
  local arguments = { ... }
  return function()
    return holding(nn[name](unpack(arguments)), nn.Linear(4, 2), nn.Tanh(), nn.Linear(4, 3))
  end
end

local function wrapping(name, ...)
  local arguments = { ... }
  return function()
    return nn[name](nn.Linear(4, 2), unpack(arguments))
  end
end

local function weighted(name)
  return function()
    return nn[name](torch.Tensor({ 0.5, 2, 1 }))
  end
end

local VALUES = {
  [''] = function(tensor)
    return tensor:uniform(-2, 2)
  end,
  p = function(tensor)
    return tensor:uniform(0.1, 0.9)
  end,
  s = function(tensor)
    return tensor:uniform(-1, 1):sign()
  end,
  i = function(tensor)
    return tensor:uniform(0.01, 2.99):ceil()
  end,
}

-- Draws the DoubleTensors that a shape describes.
function cases.draw(shape)
  if type(shape) == 'function' then return shape() end
  if type(shape) ~= 'string' then return shape end
  local tensors = {}
  for part in shape:gmatch('[^,]+') do
    local sizes = {}
    for size in part:gmatch('%d+') do
      sizes[#sizes + 1] = tonumber(size)
    end
    tensors[#tensors + 1] = VALUES[part:match('%a') or ''](torch.DoubleTensor(unpack(sizes)))
  end
  return #tensors == 1 and tensors[1] or tensors
end

function cases.build(row)
  return type(row[2]) == 'function' and row[2]() or nn[row[1]](unpack(row[2]))
end

-- Returns a value nested like the given one, with fn(tensor) for each tensor.
function cases.map(value, fn)
  if torch.isTensor(value) then return fn(value) end
  if type(value) ~= 'table' then return value end
  local mapped = {}
  for i, item in ipairs(value) do
    mapped[i] = cases.map(item, fn)
  end
  return mapped
end

local function valuesAnd(selector)
  return function()
    return { cases.draw('3'), selector }
  end
end

local function oneAndMany(one, many)
  return function()
    return { cases.draw(one), cases.draw(many) }
  end
end

cases.layers = {
  { 'Abs', {}, '3 4' },
  { 'Add', { 4 }, '3 4' },
  { 'Add', { 4, true }, '3 4' },
  { 'AddConstant', { 2 }, '3 4' },
  { 'Bilinear', { 4, 2, 5 }, '3 4, 3 2' },
  { 'Bottle', wrapping('Bottle'), '2 3 4' },
  { 'CAdd', { 1, 3, 1 }, '2 3 4' },
  { 'CAddTable', {}, '3 4, 3 4, 3 4' },
  { 'CAddTensorTable', {}, oneAndMany('3 4', '3 4, 3 4') },
  { 'CDivTable', {}, '3 4, 3 4 p' },
  { 'CMaxTable', {}, '3 4, 3 4, 3 4' },
  { 'CMinTable', {}, '3 4, 3 4' },
  { 'CMul', { 3, 4 }, '2 3 4' },
  { 'CMulTable', {}, '3 4, 3 4, 3 4' },
  { 'CReLU', { 2 }, '3 4' },
  { 'CSubTable', {}, '3 4, 3 4' },
  { 'Clamp', { -1, 0.5 }, '3 4' },
  { 'Collapse', { 2 }, '2 3 4' },
  { 'Concat', branching('Concat', 2), '3 4' },
  { 'ConcatTable', branching('ConcatTable'), '3 4' },
  { 'Constant', { 2.5, 1 }, '3 4' },
  { 'Contiguous', {}, '3 4' },
  { 'Convert', { 'bhw', 'wbh' }, '2 3 4' },
  { 'Convert', { 'hw', 'f' }, '2 3 4' },
  { 'Copy', { nil, nil, true }, '3 4' },
  { 'Cosine', { 4, 2 }, '3 4' },
  { 'CosineDistance', {}, '3 4, 3 4' },
  { 'Decorator', wrapping('Decorator'), '3 4' },
  { 'DepthConcat', branching('DepthConcat', 1), '3 4' },
  { 'DontCast', wrapping('DontCast', true), '3 4', waits = true },
  { 'DotProduct', {}, '3 4, 3 4' },
  { 'Dropout', evaluating('Dropout', 0.25, true), '3 4' },
  { 'ELU', { 0.5 }, '3 4' },
  { 'Euclidean', { 4, 2 }, '3 4' },
  { 'Euclidean', { 4, 2 }, '4' },
  { 'Exp', {}, '3 4' },
  { 'FlattenTable', {}, oneAndMany('2', '3 4, 5') },
  { 'GatedLinearUnit', {}, '3 4' },
  { 'GradientReversal', { 2 }, '3 4', inexact = true },
  { 'HardShrink', {}, '3 4' },
  { 'HardTanh', {}, '3 4' },
  { 'Identity', {}, '3 4' },
  { 'Index', { 1 }, valuesAnd(torch.LongTensor({ 3, 1, 3 })) },
  { 'JoinTable', { 1, 1 }, '3 4, 3 2' },
  { 'Kmeans', { 3, 4 }, '6 4', inexact = true, waits = true },
  { 'L1Penalty', { 0.5, true }, '3 4', inexact = true, waits = true },
  { 'LayerNormalization', { 4, 0.5 }, '3 4' },
  { 'LeakyReLU', { 0.2 }, '3 4' },
  { 'Linear', { 4, 2 }, '3 4' },
  { 'Linear', { 4, 2, false }, '4' },
  { 'LinearWeightNorm', { 4, 2 }, '3 4' },
  { 'Log', {}, '3 4 p' },
  { 'LogSigmoid', {}, '3 4' },
  { 'LogSoftMax', {}, '3 4' },
  { 'LookupTable', { 3, 4 }, '2 5 i', indices = true },
  { 'LookupTable', { 3, 4, 2, 1.5 }, '5 i', inexact = true },
  {
    'LookupTable',
    function()
      return nn.LookupTable(3, 4):scaleGradByFreq()
    end,
    '7 i',
    inexact = true,
  },
  { 'MM', { true, true }, '2 4 3, 2 5 4' },
  { 'MV', { true }, '4 3, 4' },
  { 'MapTable', wrapping('MapTable'), '3 4, 4' },
  { 'MaskedSelect', {}, valuesAnd(torch.ByteTensor({ 1, 0, 1 })), waits = true },
  { 'Max', { 1, 2 }, '2 3 4' },
  { 'Maxout', { 4, 2, 3 }, '3 4' },
  { 'Mean', { 2 }, '3 4' },
  { 'Min', { 1 }, '4' },
  { 'MixtureTable', {}, oneAndMany('3 2', '3 4, 3 4') },
  { 'MixtureTable', { 3 }, '3 2, 3 4 2' },
  { 'Mul', {}, '3 4' },
  { 'MulConstant', { -2 }, '3 4' },
  { 'NaN', wrapping('NaN'), '3 4', waits = true },
  { 'Narrow', { 2, 2, -1 }, '3 4' },
  { 'NarrowTable', { 2, 1 }, '2, 3, 4' },
  { 'Normalize', { 3 }, '3 4' },
  { 'Normalize', { math.huge }, '3 4' },
  { 'OneHot', { 3 }, '2 4 i', indices = true },
  { 'PReLU', { 3 }, '2 3 4' },
  { 'Padding', { 1, 2, 1, 7, 2 }, '3 4' },
  { 'PairwiseDistance', { 3 }, '3 4, 3 4' },
  { 'Parallel', branching('Parallel', 1, 2), '3 2 4' },
  { 'ParallelTable', branching('ParallelTable'), '4, 2, 3 4' },
  { 'PartialLinear', { 4, 3 }, '2 4' },
  { 'Power', { 1.5 }, '3 4 p' },
  { 'Profile', wrapping('Profile', 1e9), '3 4', waits = true },
  { 'RReLU', evaluating('RReLU'), '3 4' },
  { 'ReLU', {}, '3 4' },
  { 'ReLU6', {}, '3 4' },
  { 'Replicate', { 2, 2 }, '3 4' },
  { 'Reshape', { 2, 2 }, '3 4' },
  { 'Select', { -1, 2 }, '3 4' },
  { 'SelectTable', { -1 }, '2, 3 4' },
  {
    'Sequential',
    function()
      return holding(nn.Sequential(), nn.Linear(4, 3), nn.Tanh())
    end,
    '3 4',
  },
  { 'Sigmoid', {}, '3 4' },
  { 'SoftMax', {}, '2 3 2 2' },
  { 'SoftMin', {}, '3 4' },
  { 'SoftPlus', { 2 }, '3 4' },
  { 'SoftShrink', {}, '3 4' },
  { 'SoftSign', {}, '3 4' },
  { 'SplitTable', { 2 }, '3 2' },
  { 'Sqrt', {}, '3 4 p' },
  { 'Square', {}, '3 4' },
  { 'Squeeze', { nil, 2 }, '1 1 4' },
  { 'Sum', { 2, nil, false, false }, '3 4' },
  { 'Tanh', {}, '3 4' },
  { 'TanhShrink', {}, '3 4' },
  { 'Threshold', { 0.5, -1 }, '3 4' },
  { 'Transpose', { { 1, 3 }, { 1, 2 } }, '2 3 4' },
  { 'Unsqueeze', { 2, 1 }, '3 4' },
  { 'View', { -1, 2 }, '3 4' },
  { 'WeightNorm', wrapping('WeightNorm'), '3 4' },
  { 'WeightNorm', wrapping('WeightNorm', 2), '3 4' },
  { 'WeightedEuclidean', { 4, 2 }, '3 4' },
  { 'WhiteNoise', evaluating('WhiteNoise', 0.5), '3 4' },
  { 'ZeroGrad', {}, '3 4', inexact = true },
  { 'ZipTable', {}, oneAndMany('2, 3', '4, 5') },
  { 'ZipTableOneToMany', {}, oneAndMany('2', '4, 5') },
}

local function labelSets()
  return torch.DoubleTensor({ { 3, 1, 0, 2 }, { 4, 0, 0, 0 }, { 1, 2, 4, 3 } })
end

local function twoLosses(name)
  return function()
    return nn[name]():add(nn.MSECriterion(), 0.5):add(nn.AbsCriterion())
  end
end

cases.criterions = {
  { 'AbsCriterion', {}, '3 4', '3 4' },
  { 'BCECriterion', weighted('BCECriterion'), '4 3 p', '4 3 p' },
  { 'ClassNLLCriterion', weighted('ClassNLLCriterion'), '4 3', '4 i' },
  { 'ClassNLLCriterion', { nil, false, 2 }, '4 3', '4 i' },
  { 'ClassNLLCriterion', {}, '3', 2 },
  { 'ClassSimplexCriterion', { 3 }, '4 3', '4 i' },
  { 'CosineEmbeddingCriterion', { -0.25 }, '4 3, 4 3', '4 s' },
  { 'CrossEntropyCriterion', {}, '4 3', '4 i' },
  { 'DistKLDivCriterion', {}, '3 4', '3 4 p' },
  { 'DistanceRatioCriterion', { true }, '4 1, 4 1' },
  { 'HingeEmbeddingCriterion', { 0.5 }, '12', '12 s' },
  { 'L1Cost', {}, '3 4' },
  { 'L1HingeEmbeddingCriterion', { 20 }, '4, 4', -1 },
  { 'MSECriterion', { false }, '3 4', '3 4' },
  { 'MarginCriterion', { 0.5 }, '3 4', '3 4 s' },
  { 'MarginRankingCriterion', { 0.5 }, '12, 12', '12 s' },
  {
    'ModuleCriterion',
    function()
      return nn.ModuleCriterion(nn.MSECriterion(), nn.Tanh(), nn.Abs())
    end,
    '3 4',
    '3 4',
  },
  { 'MultiCriterion', twoLosses('MultiCriterion'), '3 4', '3 4' },
  { 'MultiLabelMarginCriterion', {}, '3 4', labelSets },
  { 'MultiLabelSoftMarginCriterion', weighted('MultiLabelSoftMarginCriterion'), '4 3', '4 3 p' },
  { 'MultiMarginCriterion', { 2 }, '4 3', '4 i' },
  { 'ParallelCriterion', twoLosses('ParallelCriterion'), '3 4, 2', '3 4, 2' },
  { 'SmoothL1Criterion', {}, '3 4', '3 4' },
  { 'SoftMarginCriterion', {}, '3 4', '3 4 s' },
  { 'SpatialAutoCropMSECriterion', {}, '2 2 3', '2 5 6' },
  { 'SpatialClassNLLCriterion', weighted('SpatialClassNLLCriterion'), '2 3 2 2', '2 2 2 i' },
  { 'WeightedMSECriterion', weighted('WeightedMSECriterion'), '4 3', '4 3' },
}

return cases
