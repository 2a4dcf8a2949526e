-- Layers without windows or children.

local tools = ...
local sample = tools.sample
local snapshot = tools.snapshot
local sampleLike = tools.sampleLike
local case = tools.case
local construct = tools.construct
local declare = tools.declare
local layers = tools.layers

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
