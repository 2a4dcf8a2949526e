-- Some layers of Torch7's nn would wait for the device, keep their masks and indices on the host,
-- launch far too much or, in nn's last commits, ignore the statistics of a batch of one picture.
-- For ClTensors, and only for those, they run our methods instead.

local class = require('cltorch.nn.class')
local kernels = require('clnn.kernels')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

-- The classes to patch, by the file of ours that defines them.
local PATCHED = {
  ['criterions.classes'] = {
    'ClassNLLCriterion',
    'MultiLabelMarginCriterion',
    'MultiMarginCriterion',
    'SpatialClassNLLCriterion',
  },
  ['criterions.elements'] = {
    'ClassSimplexCriterion',
    'MultiLabelSoftMarginCriterion',
    'WeightedMSECriterion',
  },
  ['criterions.pairs'] = {
    'CosineEmbeddingCriterion',
    'HingeEmbeddingCriterion',
    'L1HingeEmbeddingCriterion',
    'MarginRankingCriterion',
  },
  ['layers.affine'] = { 'Add', 'CAdd', 'CMul', 'Mul' },
  ['layers.batch_norm'] = { 'BatchNormalization' },
  ['layers.centres'] = { 'Cosine', 'Euclidean', 'Kmeans', 'WeightedEuclidean' },
  ['layers.decorators'] = { 'Bottle' },
  ['layers.convolutions'] = { 'SpatialConvolution' },
  ['layers.local_norm'] = {
    'SpatialCrossMapLRN',
    'SpatialDivisiveNormalization',
    'SpatialSubtractiveNormalization',
  },
  ['layers.pooling'] = {
    'SpatialAdaptiveMaxPooling',
    'SpatialDilatedMaxPooling',
    'SpatialFractionalMaxPooling',
    'SpatialMaxPooling',
    'TemporalMaxPooling',
    'VolumetricDilatedMaxPooling',
    'VolumetricFractionalMaxPooling',
    'VolumetricMaxPooling',
  },
  ['layers.products'] = { 'CosineDistance', 'DotProduct', 'MixtureTable', 'PairwiseDistance' },
  ['layers.reductions'] = { 'Max', 'Min', 'Normalize' },
  ['layers.slices'] = { 'Index', 'MaskedSelect' },
  ['layers.linear'] = { 'Bilinear', 'Linear', 'PartialLinear' },
  ['layers.lookup'] = { 'LookupTable', 'OneHot' },
  ['layers.table_math'] = { 'CAddTable', 'CMaxTable', 'CMinTable', 'CMulTable' },
  ['layers.table_shapes'] = { 'SplitTable' },
}

local METHODS = { 'updateOutput', 'updateGradInput', 'accGradParameters', 'backward' }

local function onDevice(self, input)
  while type(input) == 'table' do
    input = input[1]
  end
  return shapes.onDevice(input) or self._type == 'torch.ClTensor'
end

local function patch(Class, method, ours)
  local theirs = Class[method]
  Class[method] = function(self, input, ...)
    return (onDevice(self, input) and ours or theirs)(self, input, ...)
  end
end

require('nn.THNN').kernels['torch.ClTensor'] = kernels

for file, names in pairs(PATCHED) do
  require('cltorch.nn.' .. file)
  for _, name in ipairs(names) do
    for _, method in ipairs(METHODS) do
      -- A class that the installed nn lacks is ours already, and has no stand-in.
      local ours = class.standIns[name] and class.standIns[name][method]
      if ours then patch(torch.getmetatable('nn.' .. name), method, ours) end
    end
  end
end

local Module = torch.getmetatable('nn.Module')
local clearState = Module.clearState

function Module:clearState()
  scratch.release(self)
  return clearState(self)
end
