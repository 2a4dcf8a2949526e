-- The cudnn classes that can do what no class of nn does. Stored models need them too, so they
-- exist without `require 'cudnn'`.

require 'nn'

local convolution = require 'clnn.passes.convolution'
local pooling = require 'clnn.passes.pooling'
local scratch = require 'cltorch.nn.scratch'
local shapes = require 'clnn.shapes'
local sliding = require 'clnn.passes.sliding'

local constructors = {}

-- A script's own class of that name wins.
local function class(name, parent)
  if torch.getmetatable('cudnn.' .. name) then return {}, torch.getmetatable(parent) end
  return torch.class('cudnn.' .. name, parent, constructors)
end

-- A view in which dimensions `first` to `last` are one.
local function merged(self, name, tensor, first, last)
  local sizes = tensor:size():totable()
  sizes[first] = shapes.product(sizes, first, last)
  for _ = first + 1, last do
    table.remove(sizes, first + 1)
  end
  return scratch.contiguous(self, name, tensor):view(unpack(sizes))
end

-- Makes `Class` run `passes` on views. `fold` gives the dimensions of an input to merge, and the
-- layer whose passes run.
local function folded(Class, fold)
  function Class:updateOutput(input)
    local first, last, layer, passes = fold(self, input)
    local output = passes.updateOutput(layer, merged(self, 'input', input, first, last))
    self.output = layer == self and output:resizeAs(input) or output:viewAs(input)
    return self.output
  end

  function Class:updateGradInput(input, gradOutput)
    local first, last, layer, passes = fold(self, input)
    local rows = merged(self, 'input', input, first, last)
    gradOutput = scratch.contiguous(self, 'gradOutput', gradOutput):viewAs(rows)
    layer.output:resizeAs(rows)
    local gradInput = passes.updateGradInput(layer, rows, gradOutput)
    self.output:resizeAs(input)
    self.gradInput = layer == self and gradInput:resizeAs(input) or gradInput:viewAs(input)
    return self.gradInput
  end
end

for name, algorithm in pairs { SoftMax = 'ACCURATE', LogSoftMax = 'LOG' } do
  -- These normalise each sample as a whole, where nn's normalise each position.
  local Whole, Plain = class(name, 'nn.' .. name)

  function Whole:__init()
    Plain.__init(self)
    self.mode, self.algorithm = 'CUDNN_SOFTMAX_MODE_INSTANCE', 'CUDNN_SOFTMAX_' .. algorithm
  end

  folded(Whole, function(self, input)
    local dims = #sliding.sizes(self, input, input:dim() > 2 and 3 or 1)
    return dims % 2 == 0 and 2 or 1, dims, self, Plain
  end)

  local Volumetric, Module = class('Volumetric' .. name, 'nn.Module')

  function Volumetric:__init()
    Module.__init(self)
    self.ssm = cudnn['Spatial' .. name]()
  end

  function Volumetric:clearState()
    self.ssm:clearState()
    return Module.clearState(self)
  end

  folded(Volumetric, function(self, input)
    local dims = #sliding.sizes(self, input, 4)
    return dims - 2, dims - 1, self.ssm, self.ssm
  end)
end

---The log-softmax across planes, and its negative log-likelihood at each pixel.
---@class cudnn.SpatialCrossEntropyCriterion: nn.Criterion
local Pixels, Criterion = class('SpatialCrossEntropyCriterion', 'nn.Criterion')

---@param weights? torch.Tensor one for each class
function Pixels:__init(weights)
  Criterion.__init(self)
  self.slsm, self.nll = cudnn.SpatialLogSoftMax(), nn.SpatialClassNLLCriterion(weights)
  self.sizeAverage = true
end

function Pixels:updateOutput(input, target)
  self.nll.sizeAverage = self.sizeAverage
  self.output = self.nll:updateOutput(self.slsm:updateOutput(input), target)
  return self.output
end

function Pixels:updateGradInput(input, target)
  local gradient = self.nll:updateGradInput(self.slsm.output, target)
  self.gradInput = self.slsm:updateGradInput(input, gradient)
  return self.gradInput
end

---The same at each voxel.
---@class cudnn.VolumetricCrossEntropyCriterion: nn.Criterion
local Voxels = class('VolumetricCrossEntropyCriterion', 'nn.Criterion')

---@param weights? torch.Tensor one for each class
function Voxels:__init(weights)
  Criterion.__init(self)
  self.scec = cudnn.SpatialCrossEntropyCriterion(weights)
end

local function asPictures(self, input, target)
  if input:dim() ~= 5 or not target:isSameSizeAs(input:select(2, 1)) then
    local message = 'expected scores of size NxCxTxHxW and classes of size NxTxHxW, got %s and %s'
    sliding.fail(self, message, shapes.describe(input), shapes.describe(target))
  end
  return merged(self, 'input', input, 3, 4), merged(self, 'target', target, 2, 3)
end

function Voxels:updateOutput(input, target)
  self.output = self.scec:updateOutput(asPictures(self, input, target))
  return self.output
end

function Voxels:updateGradInput(input, target)
  self.gradInput = self.scec:updateGradInput(asPictures(self, input, target)):viewAs(input)
  return self.gradInput
end

-- cudnn slides a kernel as wide as a frame down a picture of frames, so H stands for time.
local Temporal = class('TemporalConvolution', 'nn.TemporalConvolution')

for method, pass in pairs(convolution.TemporalConvolution) do
  Temporal[method] = function(self, ...)
    local inTime = { kernelName = torch.type(self), kW = self.kH, dW = self.dH, padW = self.padH }
    return pass(setmetatable(inTime, { __index = self }), ...)
  end
end

-- Torch7's layer has no padding.
local Average = class('VolumetricAveragePooling', 'nn.VolumetricAveragePooling')

for method, pass in pairs(pooling.VolumetricAveragePooling) do
  Average[method] = pass
end

return constructors
