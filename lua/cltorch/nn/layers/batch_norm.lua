-- Batch normalisation of vectors, planes and volumes.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local failure = require('cltorch.nn.failure')
local kernels = require('clnn.kernels')
local shapes = require('clnn.shapes')
local sliding = require('clnn.passes.sliding')
local utils = require('cltorch.nn.utils')

---@class nn.BatchNormalization: nn.Module
---@field running_mean torch.Tensor
---@field running_var torch.Tensor
local BatchNorm, Module = class('BatchNormalization')
BatchNorm.__version, BatchNorm.nDim = 2, 2

---@param planes integer
---@param eps? number added to the variance; 1e-5 unless given
---@param momentum? number the share of a batch in the running statistics; 0.1 unless given
---@param affine? boolean whether to learn a weight and a bias; true unless given
function BatchNorm:__init(planes, eps, momentum, affine)
  Module.__init(self)
  planes = arguments.integer(planes, 'the number of planes')
  if planes < 1 then sliding.fail(self, 'the number of planes must be positive, got %s', planes) end
  if affine ~= nil and type(affine) ~= 'boolean' then
    sliding.fail(self, 'affine must be a boolean, got %s', torch.type(affine))
  end
  arguments.numbers(self, 'eps=1e-5 momentum=0.1', eps, momentum)
  self.affine, self.train = affine ~= false, true
  self.running_mean, self.running_var = torch.Tensor(planes), torch.Tensor(planes)
  if self.affine then
    self.weight, self.gradWeight = torch.Tensor(planes), torch.zeros(planes)
    self.bias, self.gradBias = torch.Tensor(planes), torch.zeros(planes)
  end
  BatchNorm.reset(self)
end

function BatchNorm:reset()
  if self.weight then self.weight:uniform() end
  if self.bias then self.bias:zero() end
  self.running_mean:zero()
  self.running_var:fill(1)
end

---A single sample is only accepted when evaluating.
---@param input torch.Tensor
function BatchNorm:checkInputDim(input)
  local sizes, planes = sliding.sizes(self, input, self.nDim - 1), self.running_mean:nElement()
  if #sizes < self.nDim and self.train ~= false then
    sliding.fail(self, 'training needs a %dD batch, got size %s', self.nDim, shapes.describe(input))
  end
  if sizes[#sizes - self.nDim + 2] ~= planes then
    sliding.fail(self, 'expected %d planes, got size %s', planes, shapes.describe(input))
  end
  sliding.expectType(self, input, 'running_mean')
end

local function asBatch(self, input)
  self:checkInputDim(input)
  return input:dim() == self.nDim and input or shapes.repeated(input, 1, 1)
end

function BatchNorm:updateOutput(input)
  local batch = asBatch(self, input)
  self.save_mean = (self.save_mean or input.new()):resizeAs(self.running_mean)
  self.save_std = (self.save_std or input.new()):resizeAs(self.running_mean)
  -- stylua: ignore
  kernels.BatchNormalization_updateOutput(batch, self.output, self.weight, self.bias,
    self.running_mean, self.running_var, self.save_mean, self.save_std, self.train, self.momentum,
    self.eps)
  return self.output
end

local function backward(self, input, gradOutput, scale, gradInput, gradWeight, gradBias)
  if not self.save_mean then sliding.fail(self, 'run the forward pass first') end
  local batch = asBatch(self, input)
  -- stylua: ignore
  kernels.BatchNormalization_backward(batch, asBatch(self, gradOutput), gradInput, gradWeight,
    gradBias, self.weight, self.running_mean, self.running_var, self.save_mean, self.save_std,
    self.train, scale or 1, self.eps)
  return self.gradInput
end

BatchNorm.backward = failure.guard('backward', function(self, input, gradOutput, scale)
  return backward(self, input, gradOutput, scale, self.gradInput, self.gradWeight, self.gradBias)
end)

function BatchNorm:updateGradInput(input, gradOutput)
  return backward(self, input, gradOutput, 1, self.gradInput)
end

function BatchNorm:accGradParameters(input, gradOutput, scale)
  backward(self, input, gradOutput, scale, nil, self.gradWeight, self.gradBias)
end

---Older versions of nn kept the inverse of the deviation, with `eps` in it.
function BatchNorm:read(file)
  Module.read(self, file)
  if self.running_std and not self.running_var then
    self.running_var, self.running_std = self.running_std:clone():pow(-2):add(-self.eps), nil
  end
end

local BUFFERS = {
  'save_mean',
  'save_std',
  -- Those of layers that Torch7 saved.
  'buffer',
  'buffer2',
  'centered',
  'std',
  'normalized',
  '_input',
  '_gradOutput',
}

function BatchNorm:clearState()
  return Module.clearState(utils.clear(self, BUFFERS))
end

function BatchNorm:__tostring__()
  return ('%s (%dD) (%d)'):format(torch.type(self), self.nDim, self.running_mean:nElement())
end

for kind, dims in pairs({ Spatial = 4, Volumetric = 5 }) do
  local Class = class(kind .. 'BatchNormalization', 'BatchNormalization')
  Class.__version, Class.nDim = 2, dims
end
