-- Layers that pool and unpool.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local passes = require('clnn.passes.pooling')
local scratch = require('cltorch.nn.scratch')
local sliding = require('clnn.passes.sliding')
local utils = require('cltorch.nn.utils')
local windows = require('cltorch.nn.windows')

local Module = torch.getmetatable('nn.Module')

local SPATIAL = 'kW kH dW=kW dH=kH '
local VOLUMETRIC = 'kT kW kH dT=kT dW=kW dH=kH '
local PAD_2D, PAD_3D = 'padW=0 padH=0 ', 'padT=0 padW=0 padH=0 '

-- The fields in which a max pooling notes its input's last sizes, and an unpooling its output's.
local SIZE_FIELDS = {
  Spatial = { 'height', 'width' },
  Volumetric = { 'time', 'height', 'width' },
}

local function setter(field, value)
  return function(self)
    self[field] = value
    return self
  end
end

local function describe(self)
  return ('%s(%s, %s%s)'):format(
    torch.type(self),
    windows.describe(self, 'k'),
    windows.describe(self, 'd', 1),
    windows.describeExtras(self)
  )
end

local function clearState(self)
  return Module.clearState(utils.clear(self, 'indices', 'randomSamples'))
end

-- `prepare` runs before each forward pass.
local function declare(name, fields, parent, prepare)
  local set = passes[parent or name]
  local Class = windows.class(name, set, parent)
  Class.clearState, Class.empty = clearState, clearState
  local rounds = fields:find('kH')
  if rounds then
    Class.ceil, Class.floor = setter('ceil_mode', true), setter('ceil_mode', false)
    Class.__tostring__ = describe
  end

  function Class:__init(...)
    Module.__init(self)
    arguments.integers(self, fields, ...)
    if rounds then self.ceil_mode = false end
    if rounds and prepare then self.indices = torch.LongTensor() end
  end

  if prepare then
    function Class:updateOutput(input)
      prepare(self, input)
      return set.updateOutput(self, input)
    end
  end
  return Class
end

local function prepareIndices(self, input)
  scratch.indices(self, 'indices', input)
end

declare('TemporalMaxPooling', 'kW dW=kW', nil, prepareIndices)
declare('SpatialAdaptiveMaxPooling', 'W H', nil, prepareIndices)
declare('SpatialAdaptiveAveragePooling', 'W H')
declare('VolumetricAveragePooling', VOLUMETRIC .. PAD_3D)

for kind, fields in pairs({ Spatial = SPATIAL .. PAD_2D, Volumetric = VOLUMETRIC .. PAD_3D }) do
  local name, sizeFields = kind .. 'MaxPooling', SIZE_FIELDS[kind]

  local function prepare(self, input)
    local sizes = sliding.sizes(self, input, #sizeFields + 1)
    for i, field in ipairs(sizeFields) do
      self['i' .. field] = sizes[#sizes - #sizeFields + i]
    end
    prepareIndices(self, input)
  end

  local MaxPooling = declare(name, fields, nil, prepare)
  if kind == 'Volumetric' then MaxPooling.__version = 2 end
  local dilations = (kind == 'Volumetric' and 'dilationT=1 ' or '') .. 'dilationW=1 dilationH=1'
  declare(kind .. 'DilatedMaxPooling', fields .. dilations, name, prepare)

  local Unpooling = class(kind .. 'MaxUnpooling')
  Unpooling.empty = Module.clearState

  ---@param pooling nn.Module a max pooling whose windows touch and do not overlap
  function Unpooling:__init(pooling)
    Module.__init(self)
    if torch.type(pooling) ~= 'nn.' .. name then
      sliding.fail(self, 'expected an nn.%s, got %s', name, torch.type(pooling))
    end
    if pooling.kT ~= pooling.dT or pooling.kH ~= pooling.dH or pooling.kW ~= pooling.dW then
      sliding.fail(self, "the pooling's kernel size must equal its stride")
    end
    self.pooling = pooling
  end

  function Unpooling:setParams()
    self.indices = self.pooling.indices
    for _, field in ipairs(sizeFields) do
      self['o' .. field] = self.pooling['i' .. field]
    end
  end

  for method, pass in pairs(passes[kind .. 'MaxUnpooling']) do
    Unpooling[method] = function(self, ...)
      self:setParams()
      return pass(self, ...)
    end
  end

  function Unpooling:__tostring__()
    return ('%s associated to %s'):format(torch.type(self), self.pooling)
  end
end

---@class nn.SpatialAveragePooling: nn.Module
---@field divide boolean if false, the output is multiplied by the kernel's area
local Average = declare('SpatialAveragePooling', 'kW kH dW=1 dH=1 ' .. PAD_2D)
local initAverage = Average.__init

function Average:__init(...)
  initAverage(self, ...)
  self.count_include_pad, self.divide = true, true
end

Average.setCountIncludePad = setter('count_include_pad', true)
Average.setCountExcludePad = setter('count_include_pad', false)

for method, pass in pairs(passes.SpatialAveragePooling) do
  Average[method] = function(self, ...)
    local result = pass(self, ...)
    return result and not self.divide and result:mul(self.kW * self.kH) or result
  end
end

for _, kind in ipairs({ 'Spatial', 'Volumetric' }) do
  local axes = sliding.ARGUMENT_AXES[kind]

  local function fieldsOf(prefix)
    return prefix .. table.concat(axes, ' ' .. prefix) .. ' '
  end

  local function sampleSizes(self, input)
    local sizes = sliding.sizes(self, input, #axes + 1)
    return torch.LongStorage({ #sizes > #axes + 1 and sizes[1] or 1, sizes[#sizes - #axes], #axes })
  end

  local function drawSamples(self, input)
    local sizes = sampleSizes(self, input)
    self.randomSamples = self.randomSamples or input.new()
    if not (self.newRandomPool and self.randomSamples:isSize(sizes)) then
      self.randomSamples:resize(sizes):uniform()
    end
  end

  local Fractional = declare(kind .. 'FractionalMaxPooling', '', nil, function(self, input)
    drawSamples(self, input)
    prepareIndices(self, input)
  end)

  Fractional.getBufferSize_, Fractional.initSampleBuffer_ = sampleSizes, drawSamples

  ---@param input torch.Tensor
  ---@return integer ... in the constructor's order, which is that of the last dimensions, reversed
  function Fractional:getOutputSizes_(input)
    local sizes = {}
    for i, axis in ipairs(axes) do
      local ratio = self['ratio' .. axis]
      sizes[i] = ratio and math.floor(input:size(input:dim() + 1 - i) * ratio)
        or self['out' .. axis]
    end
    return unpack(sizes)
  end

  ---Takes the windows' sizes, and then the output's sizes or its ratios to the input's.
  function Fractional:__init(...)
    Module.__init(self)
    arguments.integers(self, fieldsOf('poolSize'), ...)
    local prefix = (select(#axes + 1, ...) or 1) < 1 and 'ratio' or 'out'
    local read = prefix == 'ratio' and arguments.numbers or arguments.integers
    read(self, fieldsOf(prefix), select(#axes + 1, ...))
    for _, axis in ipairs(axes) do
      local size = self[prefix .. axis] or 0
      if (self['poolSize' .. axis] or 0) < 2 or size <= 0 or (size < 1) ~= (prefix == 'ratio') then
        sliding.fail(self, 'expected windows of 2 or more, and all sizes or all ratios in (0, 1)')
      end
    end
    self.newRandomPool = false
  end

  ---@param fixed? boolean true unless given: later passes keep the same windows
  ---@return self
  function Fractional:fixPoolingRegions(fixed)
    self.newRandomPool = fixed ~= false
    return self
  end

  function Fractional:__tostring__()
    local sizes, pools = {}, {}
    for i, axis in ipairs(axes) do
      sizes[i], pools[i] = self['out' .. axis] or self['ratio' .. axis], self['poolSize' .. axis]
    end
    return ('%s(%s, %s)'):format(
      torch.type(self),
      table.concat(sizes, 'x'),
      table.concat(pools, ',')
    )
  end
end

---@class nn.FeatureLPPooling: nn.Module
local FeatureLPPooling = windows.class('FeatureLPPooling', passes.FeatureLPPooling)

---@param width integer 2 to 16
---@param stride integer 1 to 4
---@param power number
---@param batchMode? boolean whether the features are the second dimension, and not the first
function FeatureLPPooling:__init(width, stride, power, batchMode)
  Module.__init(self)
  arguments.integers(self, 'width=0 stride=0', width, stride)
  self.power, width, stride = arguments.number(power, 'the power'), self.width, self.stride
  if width < 2 or width > 16 or stride < 1 or stride > 4 then
    sliding.fail(self, 'the width must be within 2 to 16, and the stride within 1 to 4')
  end
  self.batch_mode = batchMode
end

function FeatureLPPooling:__tostring__()
  local text = '%s(w%d s%d power %s batch %s)'
  return text:format(
    torch.type(self),
    self.width,
    self.stride,
    self.power,
    self.batch_mode or false
  )
end

---@class nn.SpatialLPPooling: nn.Sequential
local LPPooling, Sequential = class('SpatialLPPooling', 'Sequential')

---Takes the planes, which are not needed, the norm's power, and kW, kH, dW and dH.
function LPPooling:__init(_, power, ...)
  Sequential.__init(self)
  arguments.integers(self, SPATIAL, ...)
  self:add(power == 2 and nn.Square() or nn.Power(power))
  self:add(nn.SpatialAveragePooling(self.kW, self.kH, self.dW, self.dH))
  self:add(nn.MulConstant(self.kW * self.kH))
  self:add(power == 2 and nn.Sqrt() or nn.Power(1 / power))
end

---Keeps each feature's k largest frames, in their order. k is `factor` times the frames, or `minK`.
---@class nn.TemporalDynamicKMaxPooling: nn.Module
local KMax = class('TemporalDynamicKMaxPooling')

function KMax:__init(minK, factor)
  Module.__init(self)
  arguments.integers(self, 'minK', minK)
  arguments.numbers(self, 'factor=0', factor)
end

function KMax:updateOutput(input)
  local sizes = sliding.sizes(self, input, 2)
  local dim = #sizes - 1
  local k = math.max(self.minK, math.ceil(self.factor * sizes[dim]))
  if k > sizes[dim] then sliding.fail(self, '%d frames are too few to keep %d', sizes[dim], k) end
  local _, largest = input:topk(k, dim, true)
  self.indices = largest:sort(dim)
  return self.output:gather(input, dim, self.indices)
end

function KMax:updateGradInput(input, gradOutput)
  if not self.gradInput then return nil end
  return self.gradInput:resizeAs(input):zero():scatter(input:dim() - 1, self.indices, gradOutput)
end

KMax.clearState = clearState
