-- Layers that convolve, in one to three dimensions.

local arguments = require('cltorch.nn.arguments')
local localPasses = require('clnn.passes.local_convolution')
local passes = require('clnn.passes.convolution')
local sliding = require('clnn.passes.sliding')
local utils = require('cltorch.nn.utils')
local windows = require('cltorch.nn.windows')

local Module = torch.getmetatable('nn.Module')

local PLANES = 'nInputPlane nOutputPlane '
local SPATIAL = 'kW kH dW=1 dH=1 padW=0 padH=padW '
local VOLUMETRIC = 'kT kW kH dT=1 dW=1 dH=1 padT=0 padW=padT padH=padW '

local function describeSteps(self)
  local strides, strided = windows.describe(self, 'd', 1)
  local _, padded = windows.describe(self, 'pad', 0)
  return ((strided or padded) and ', ' .. strides or '') .. windows.describeExtras(self)
end

local function describe(self)
  local input = self.iW and ('%dx%d, '):format(self.iW, self.iH) or ''
  return ('%s(%d -> %d, %s%s%s)%s'):format(
    torch.type(self),
    self.nInputPlane,
    self.nOutputPlane,
    input,
    windows.describe(self, 'k'),
    describeSteps(self),
    (self.bias or self.kT and not self.dilationW) and '' or ' without bias'
  )
end

local function filterSizes(self, first, second)
  if self.kT then return { first, second, self.kT, self.kH, self.kW } end
  return { first, second, self.kH, self.kW }
end

local function plainWeight(self)
  local groups = self.groups or 1
  if groups < 1 or self.nInputPlane % groups ~= 0 or self.nOutputPlane % groups ~= 0 then
    sliding.fail(self, 'the input and output planes must divide into %s groups', groups)
  end
  return filterSizes(self, self.nOutputPlane, self.nInputPlane / groups)
end

local function rowWeight(self)
  return { self.nOutputPlane, self.nInputPlane * self.kH * self.kW }
end

local function fullWeight(self)
  for _, axis in ipairs(sliding.AXES[self.kT and 'Volumetric' or 'Spatial']) do
    if self['adj' .. axis] >= self['d' .. axis] then
      sliding.fail(self, 'adj%s must be smaller than d%s', axis, axis)
    end
  end
  -- Torch7 expects these in a saved model.
  self.ones, self.finput, self.fgradInput = torch.Tensor(), torch.Tensor(), torch.Tensor()
  return filterSizes(self, self.nInputPlane, self.nOutputPlane), { self.nOutputPlane }
end

local function localWeight(self)
  self.oW = math.floor((self.iW + 2 * self.padW - self.kW) / self.dW) + 1
  self.oH = math.floor((self.iH + 2 * self.padH - self.kH) / self.dH) + 1
  if self.oW < 1 or self.oH < 1 then sliding.fail(self, 'the kernel is larger than the input') end
  return { self.oH, self.oW, unpack(plainWeight(self)) }, { self.nOutputPlane, self.oH, self.oW }
end

-- `fields` are the constructor's numbers, and `last` names an optional argument after them.
-- `weight` gives the weight's sizes, and the bias's unless it has one element for each filter.
-- A row comes after its parent.
local ROWS = {
  { 'SpatialConvolution', fields = PLANES .. SPATIAL .. 'groups?', weight = plainWeight },
  {
    'SpatialConvolutionMM',
    as = 'SpatialConvolution',
    fields = PLANES .. SPATIAL,
    weight = rowWeight,
  },
  {
    'SpatialDilatedConvolution',
    parent = 'SpatialConvolution',
    fields = PLANES .. SPATIAL .. 'dilationW=1 dilationH=1',
    weight = plainWeight,
  },
  {
    'SpatialFullConvolution',
    fields = PLANES .. 'kW kH dW=1 dH=1 padW=0 padH=0 adjW=0 adjH=0',
    weight = fullWeight,
  },
  {
    'SpatialDepthWiseConvolution',
    fields = PLANES .. SPATIAL,
    weight = function(self)
      return rowWeight(self), { self.nOutputPlane, self.nInputPlane }
    end,
  },
  { 'SpatialConvolutionLocal', fields = PLANES .. 'iW iH ' .. SPATIAL, weight = localWeight },
  { 'VolumetricConvolution', fields = PLANES .. VOLUMETRIC, weight = plainWeight },
  {
    'VolumetricDilatedConvolution',
    parent = 'VolumetricConvolution',
    fields = PLANES .. VOLUMETRIC .. 'dilationT=1 dilationW=1 dilationH=1',
    weight = plainWeight,
  },
  {
    'VolumetricFullConvolution',
    fields = PLANES .. 'kT kW kH dT=1 dW=1 dH=1 padT=0 padW=0 padH=0 adjT=0 adjW=0 adjH=0',
    weight = fullWeight,
  },
  {
    'TemporalConvolution',
    fields = 'inputFrameSize outputFrameSize kW dW=1',
    weight = function(self)
      return { self.outputFrameSize, self.inputFrameSize * self.kW }
    end,
  },
  {
    'TemporalConvolution2',
    fields = 'inputFrameSize outputFrameSize kW dW=1 padW=0',
    weight = function(self)
      return { self.outputFrameSize, self.inputFrameSize, self.kW, 1 }
    end,
  },
  {
    'TemporalRowConvolution',
    fields = 'inputFrameSize kW dW=1',
    last = 'featFirst',
    weight = function(self)
      self.featFirst = not not self.featFirst
      return { self.inputFrameSize, 1, self.kW }
    end,
  },
  {
    'SpatialSubSampling',
    fields = 'nInputPlane kW kH dW=1 dH=1',
    weight = function(self)
      return { self.nInputPlane }
    end,
  },
  {
    'TemporalSubSampling',
    fields = 'inputFrameSize kW dW=1',
    weight = function(self)
      return { self.inputFrameSize }
    end,
  },
}

local function reset(self, deviation)
  local planes = self.weight:dim() == 1 and 1 or self.nInputPlane or self.inputFrameSize
  local bound = arguments.bound(deviation, planes * self.kW * (self.kH or 1) * (self.kT or 1))
  self.weight:uniform(-bound, bound)
  if self.bias then self.bias:uniform(-bound, bound) end
  return self
end

local function noBias(self)
  self.bias, self.gradBias = nil, nil
  return self
end

-- Layers that Torch7 saved bring its buffers along.
local function clearState(self)
  return Module.clearState(utils.clear(self, 'finput', 'fgradInput', '_input', '_gradOutput'))
end

local classes = {}

for _, row in ipairs(ROWS) do
  local name, _, count = row[1], row.fields:gsub('%S+', '')
  local Class =
    windows.class(name, localPasses[name] or passes[row.as or row.parent or name], row.parent)
  Class.reset, Class.noBias, Class.clearState = reset, noBias, clearState
  if row.fields:find(PLANES) then Class.__tostring__ = describe end
  classes[name] = Class

  function Class:__init(...)
    Module.__init(self)
    arguments.integers(self, row.fields, ...)
    windows.expectSettings(self)
    if row.last then self[row.last] = select(count + 1, ...) end
    local weight, bias = row.weight(self)
    bias = bias or { weight[1] }
    self.weight, self.gradWeight = torch.Tensor(unpack(weight)), torch.Tensor(unpack(weight)):zero()
    self.bias, self.gradBias = torch.Tensor(unpack(bias)), torch.Tensor(unpack(bias)):zero()
    self:reset()
  end
end

classes.TemporalConvolution.sharedAccUpdateGradParameters = Module.defaultAccUpdateGradParameters

function classes.TemporalRowConvolution:__tostring__()
  local text = '%s(%d, %d%s)%s'
  local bias = self.bias and '' or ' without bias'
  return text:format(torch.type(self), self.inputFrameSize, self.kW, describeSteps(self), bias)
end

-- A full convolution also takes {input, target}, and then gives an output as large as the target.
for _, kind in ipairs({ 'Spatial', 'Volumetric' }) do
  local Class, axes = classes[kind .. 'FullConvolution'], sliding.AXES[kind]
  local plain = passes[kind .. 'FullConvolution']

  ---Early versions of nn had no adjustment, and for volumes other names and another layout.
  function Class:backCompatibility()
    if kind == 'Volumetric' and not self.adjW then
      self.weight = self.weight:transpose(1, 2):contiguous()
      self.gradWeight = self.gradWeight and self.gradWeight:transpose(1, 2):contiguous()
    end
    for _, axis in ipairs(axes) do
      self['pad' .. axis] = self['pad' .. axis] or self['p' .. axis] or 0
      self['adj' .. axis] = self['adj' .. axis] or 0
    end
  end

  function Class:read(file)
    Module.read(self, file)
    self:backCompatibility()
  end

  -- Returns a layer and an input for the plain passes.
  local function aimed(self, input)
    if torch.type(input) ~= 'table' then return self, input end
    local layer, target =
      setmetatable({ kernelName = torch.type(self) }, { __index = self }), input[2]
    for i, axis in ipairs(axes) do
      local length = target:size(target:dim() - #axes + i) + 2 * self['pad' .. axis]
      layer['adj' .. axis] = (length - self['k' .. axis]) % self['d' .. axis]
    end
    return layer, input[1]
  end

  function Class:updateOutput(input)
    return plain.updateOutput(aimed(self, input))
  end

  function Class:updateGradInput(input, gradOutput)
    if torch.type(self.gradInput) == 'table' then
      self.gradInput = self.gradInput[1] or gradOutput.new()
    end
    local layer, planes = aimed(self, input)
    if plain.updateGradInput(layer, planes, gradOutput) and layer ~= self then
      local zero = input[2].new(torch.LongStorage(input[2]:dim()):fill(1)):zero()
      self.gradInput = { self.gradInput, zero:expandAs(input[2]) }
    end
    return self.gradInput
  end

  function Class:accGradParameters(input, gradOutput, scale)
    local layer, planes = aimed(self, input)
    plain.accGradParameters(layer, planes, gradOutput, scale)
  end
end
