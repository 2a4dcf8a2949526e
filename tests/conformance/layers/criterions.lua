-- Criterions.

local tools = ...
local criterions = tools.criterions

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
