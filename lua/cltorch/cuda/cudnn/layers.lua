-- cudnn's layers, with its arguments, fields and methods. Most are subclasses of nn's.

local convolution = require 'clnn.passes.convolution'
local models = require 'clnn.cudnn_models'
local sliding = require 'clnn.passes.sliding'
local unmatched = require 'clnn.cudnn_models.unmatched'
local windows = require 'cltorch.nn.windows'

local Module = torch.getmetatable('nn.Module')

for name, constructor in pairs(unmatched) do
  cudnn[name] = constructor
end

local function itself(self)
  return self
end

-- These made and dropped the library's descriptors.
local LIBRARY_METHODS = 'clearDesc createIODescriptors resetWeightDescriptors resetPoolDescriptors'
  .. ' resetDescriptors'

-- These choose among the library's algorithms.
local choices = {}

function choices:fastest(on)
  self.fastest_mode = on ~= false
  return self
end

function choices:setMode(forward, backward, filter)
  self.fmode, self.bdmode = forward or self.fmode, backward or self.bdmode
  self.bwmode = filter or self.bwmode
  return self
end

function choices:resetMode()
  self.fmode, self.bdmode, self.bwmode = nil, nil, nil
  return self
end

local function declare(name, row)
  local Class, Parent = torch.class('cudnn.' .. name, 'nn.' .. (row.class or name))
  Class.__version = Parent.__version
  -- Given cudnn's version number, Torch7's max pooling would forget to round up.
  local read = name:find('Pooling') and Module.read or Parent.read
  function Class:read(...)
    read(self, ...)
    models.complete(self, name)
  end
end

local classes, parents = {}, {}

for name, row in pairs(models.layers) do
  if not unmatched[name] then declare(name, row) end
  local Class = torch.getmetatable('cudnn.' .. name)
  classes[name], parents[name] = Class, torch.getmetatable('nn.' .. (row.class or name))
  for method in LIBRARY_METHODS:gmatch('%S+') do
    Class[method] = itself
  end
  for method, choose in pairs(choices) do
    Class[method] = choose
  end
end

-- Convolutions ----------------------------------------------------------------------------------

local PLANAR = 'nInputPlane nOutputPlane kW kH dW=1 dH=1 padW=0 padH=0 '

local function reset(self, deviation)
  local taps = self.kW * self.kH * self.nInputPlane
  local bound = deviation and deviation * math.sqrt(3) or 1 / math.sqrt(taps)
  self.weight:uniform(-bound, bound)
  if self.bias then self.bias:uniform(-bound, bound) end
  return self
end

local function noBias(self)
  self.bias, self.gradBias = nil, nil
  return self
end

local function initParameters(self, ...)
  self.weight, self.gradWeight = torch.Tensor(...), torch.Tensor(...):zero()
  self.bias, self.gradBias = torch.Tensor(self.nOutputPlane), torch.zeros(self.nOutputPlane)
  self:reset()
end

for name, fields in pairs {
  SpatialConvolution = PLANAR .. 'groups=1',
  SpatialDilatedConvolution = PLANAR .. 'dilationW=1 dilationH=1 groups=1',
  SpatialFullConvolution = PLANAR .. 'adjW=0 adjH=0 groups=1',
} do
  local Class, Parent, isFull = classes[name], parents[name], name == 'SpatialFullConvolution'

  function Class:__init(...)
    Module.__init(self)
    windows.configure(self, fields, ...)
    local first, second, groups = self.nOutputPlane, self.nInputPlane, self.groups
    if not (groups >= 1 and first % groups == 0 and second % groups == 0) then
      sliding.fail(self, 'the input and output planes must divide into %s groups', groups)
    end
    if isFull then
      first, second = second, first
    end
    initParameters(self, first, second / groups, self.kH, self.kW)
  end

  -- Torch7's layers know no groups.
  for method, pass in pairs(convolution[isFull and name or 'SpatialConvolution']) do
    Class[method] = function(self, ...)
      return ((self.groups or 1) > 1 and pass or Parent[method])(self, ...)
    end
  end
end

function classes.TemporalConvolution:__init(...)
  Module.__init(self)
  windows.configure(self, 'inputFrameSize outputFrameSize kH dH=1 padH=0', ...)
  self.kW, self.dW, self.padW, self.groups = self.inputFrameSize, 1, 0, 1
  self.nInputPlane, self.nOutputPlane = 1, self.outputFrameSize
  initParameters(self, self.outputFrameSize, self.inputFrameSize * self.kH)
end

classes.TemporalConvolution.reset, classes.TemporalConvolution.noBias = reset, noBias

-- Pooling and normalisation ---------------------------------------------------------------------

for name, fields in pairs {
  SpatialAveragePooling = 'kW kH dW=kW dH=kH padW=0 padH=0',
  VolumetricAveragePooling = 'kT kW kH dT=kT dW=kW dH=kH padT=0 padW=0 padH=0',
  SpatialCrossMapLRN = 'size=5 alpha=1e-4 beta=0.75 k=1',
} do
  classes[name].__init = function(self, ...)
    Module.__init(self)
    windows.configure(self, fields, ...)
    models.complete(self, name)
  end
end

for _, name in ipairs { 'VolumetricAveragePooling', 'VolumetricMaxPooling' } do
  classes[name].ceil, classes[name].floor = nn.SpatialMaxPooling.ceil, nn.SpatialMaxPooling.floor
end

-- Activations -----------------------------------------------------------------------------------

function classes.ReLU:__init(inplace)
  parents.ReLU.__init(self, not not inplace)
end

function classes.ClippedReLU:__init(ceiling, inplace)
  windows.configure(self, 'ceiling', ceiling)
  parents.ClippedReLU.__init(self, 0, ceiling, not not inplace)
end

function classes.ClippedReLU:updateOutput(input)
  self.max_val = self.ceiling
  return parents.ClippedReLU.updateOutput(self, input)
end

for _, name in ipairs { 'Sigmoid', 'Tanh' } do
  local Class, Parent = classes[name], parents[name]

  function Class:__init(inplace)
    Parent.__init(self)
    self.inplace = inplace or false
  end

  function Class:updateOutput(input)
    if self.inplace then self.output:set(input) end
    return Parent.updateOutput(self, input)
  end

  function Class:updateGradInput(input, gradOutput)
    if self.inplace then self.gradInput:set(gradOutput) end
    return Parent.updateGradInput(self, input, gradOutput)
  end
end

local function takesLog(self)
  return self.algorithm == 'CUDNN_SOFTMAX_LOG'
end

for name, algorithm in pairs { SpatialSoftMax = 'ACCURATE', SpatialLogSoftMax = 'LOG' } do
  classes[name].__init = function(self)
    Module.__init(self)
    self.mode, self.algorithm = 'CUDNN_SOFTMAX_MODE_CHANNEL', 'CUDNN_SOFTMAX_' .. algorithm
  end
end

for _, method in ipairs { 'updateOutput', 'updateGradInput' } do
  classes.SpatialSoftMax[method] = function(self, ...)
    return parents[takesLog(self) and 'SpatialLogSoftMax' or 'SpatialSoftMax'][method](self, ...)
  end
end
