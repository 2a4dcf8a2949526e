-- Some layers of Torch7's nn would wait for the device, keep their masks and indices on the host,
-- launch far too much or, in nn's last commits, ignore the statistics of a batch of one picture.
-- For device tensors, and only for those, they run our methods instead.

local class = require('cltorch.nn.class')
local failure = require('cltorch.nn.failure')
local kernels = require('clnn.kernels')
local nested = require('cltorch.nn.nested')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')
local types = require('cltorch.types')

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
  ['layers.placement'] = { 'GPU' },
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
  -- A criterion does not note its type. For the method `type`, the input is a type's name.
  return shapes.onDevice(input)
    or shapes.isDeviceType(self._type)
    or not self._type and shapes.onDevice(nested.tensors(self.gradInput)[1])
    or shapes.isDeviceType(input)
end

local function patch(Class, method, ours)
  local theirs = Class[method]
  Class[method] = function(self, ...)
    return (onDevice(self, (...)) and ours or theirs)(self, ...)
  end
end

local THNN = require('nn.THNN')

-- Torch7's C kernels would take a device tensor for one of their own, and corrupt memory.
for _, hostKernels in pairs({
  THNN.kernels['torch.FloatTensor'],
  THNN.kernels['torch.DoubleTensor'],
}) do
  for name, kernel in pairs(hostKernels) do
    hostKernels[name] = function(...)
      for i = 1, select('#', ...) do
        if shapes.onDevice((select(i, ...))) then
          error(name .. ': invalid arguments, some on the host and some on a device', 2)
        end
      end
      return kernel(...)
    end
  end
end

for _, suffix in ipairs({ '', 'Half', 'Double' }) do
  local typeName = 'torch.Cl' .. suffix .. 'Tensor'
  THNN.kernels[typeName], THNN.kernels[types.canonical(typeName)] = kernels, kernels
end

local function patchClass(name, methods)
  for _, method in ipairs(methods) do
    -- A class that the installed nn lacks is ours already, and has no stand-in.
    local ours = class.standIns[name] and class.standIns[name][method]
    if ours then patch(torch.getmetatable('nn.' .. name), method, ours) end
  end
end

for file, names in pairs(PATCHED) do
  require('cltorch.nn.' .. file)
  for _, name in ipairs(names) do
    patchClass(name, METHODS)
  end
end

-- Torch7's nn.GPU knows only CUDA's types.
patchClass('GPU', { 'type', 'setDevice', 'apply', 'reset', 'clearState', 'getParameters' })

-- Errors that involve a device are explained as ours are.
for _, Class in ipairs({ torch.getmetatable('nn.Module'), torch.getmetatable('nn.Criterion') }) do
  for _, method in ipairs({ 'forward', 'backward' }) do
    patch(Class, method, failure.guard(method, Class[method]))
  end
end

local Container = torch.getmetatable('nn.Container')
local rethrowErrors = Container.rethrowErrors

function Container:rethrowErrors(module, index, method, ...)
  local call = onDevice(self, (...)) and failure.within or rethrowErrors
  return call(self, module, index, method, ...)
end

local Module = torch.getmetatable('nn.Module')
local clearState = Module.clearState

function Module:clearState()
  scratch.release(self)
  return clearState(self)
end
