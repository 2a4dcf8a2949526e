-- Layers that draw random numbers while training.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local kernels = require('clnn.kernels')
local utils = require('cltorch.nn.utils')

local Module = torch.getmetatable('nn.Module')

local function noisyClass(name)
  local Class = class(name)
  function Class:clearState()
    return Module.clearState(utils.clear(self, 'noise'))
  end
  return Class
end

local function prepare(self)
  Module.__init(self)
  self.train, self.noise = true, torch.Tensor()
end

local function dropoutClass(name)
  local Class = noisyClass(name)
  function Class:setp(p)
    p = arguments.number(p, 'the dropout probability', 0.5)
    -- Only a layer that scales what it keeps has to keep something.
    if p < 0 or p > 1 or p == 1 and self.v2 then
      error(('the dropout probability must be at least 0 and below 1, got %g'):format(p), 2)
    end
    self.p = p
  end
  function Class:__tostring__()
    return ('%s(%f)'):format(torch.type(self), self.p)
  end
  return Class
end

---@class nn.Dropout: nn.Module
local Dropout = dropoutClass('Dropout')

---@param p? number the probability of dropping an element, 0.5 unless given
---@param v1? boolean scale when evaluating, rather than when training
---@param inPlace? boolean
---@param stochasticInference? boolean drop when evaluating too
function Dropout:__init(p, v1, inPlace, stochasticInference)
  prepare(self)
  self.v2, self.inplace, self.stochastic_inference = not v1, inPlace, stochasticInference or false
  self:setp(p)
end

local function applyMask(self, result, source, masked)
  if self.inplace then result:set(source) end
  if masked then return result:cmul(source, self.noise) end
  if not self.v2 and self.p > 0 then return result:mul(source, 1 - self.p) end
  return self.inplace and result or result:resizeAs(source):copy(source)
end

function Dropout:updateOutput(input)
  local masked = self.p > 0 and (self.train or self.stochastic_inference)
  if masked then
    self.noise:resizeAs(input):bernoulli(1 - self.p)
    if self.v2 then self.noise:div(1 - self.p) end
  end
  return applyMask(self, self.output, arguments.present(input), masked)
end

function Dropout:updateGradInput(_, gradOutput)
  return applyMask(self, self.gradInput, arguments.present(gradOutput), self.p > 0 and self.train)
end

-- These drop whole planes, and scale when evaluating.
for name, planeDims in pairs({ SpatialDropout = 2, VolumetricDropout = 3 }) do
  local Class = dropoutClass(name)

  function Class:__init(p, stochasticInference)
    prepare(self)
    self:setp(p)
    self.stochastic_inference = stochasticInference or false
  end

  function Class:updateOutput(input)
    if not (self.train or self.stochastic_inference) then
      return self.output:mul(arguments.present(input), 1 - self.p)
    end
    local sizes, leading = input:size(), input:dim() - planeDims
    if leading ~= 1 and leading ~= 2 then
      error(('%s: input must be %dD or %dD'):format(name, planeDims + 1, planeDims + 2), 2)
    end
    for d = leading + 1, input:dim() do
      sizes[d] = 1
    end
    return self.output:cmul(input, self.noise:resize(sizes):bernoulli(1 - self.p):expandAs(input))
  end

  function Class:updateGradInput(input, gradOutput)
    if not self.train then return self.gradInput:mul(arguments.present(gradOutput), 1 - self.p) end
    return self.gradInput:cmul(gradOutput, self.noise:expandAs(input))
  end
end

---@class nn.WhiteNoise: nn.Module
local WhiteNoise = noisyClass('WhiteNoise')

---@param mean? number 0 unless given
---@param std? number 0.1 unless given
function WhiteNoise:__init(mean, std)
  prepare(self)
  arguments.numbers(self, 'mean=0 std=0.1', mean, std)
end

function WhiteNoise:updateOutput(input)
  if self.train == false then return self.output:add(arguments.present(input), self.mean) end
  return self.output:add(input, self.noise:resizeAs(input):normal(self.mean, self.std))
end

function WhiteNoise:updateGradInput(_, gradOutput)
  return self.gradInput:resizeAs(gradOutput):copy(gradOutput)
end

function WhiteNoise:__tostring__()
  return ('%s mean: %f, std: %f'):format(torch.type(self), self.mean, self.std)
end

---@class nn.RReLU: nn.Module
local RReLU = noisyClass('RReLU')

---@param lower? number the least slope, 1/8 unless given
---@param upper? number the greatest slope, 1/3 unless given
---@param inPlace? boolean
function RReLU:__init(lower, upper, inPlace)
  prepare(self)
  self.lower = arguments.number(lower, 'the lower slope', 1 / 8)
  self.upper = arguments.number(upper, 'the upper slope', 1 / 3)
  self.inplace = inPlace and true or false
  if self.lower < 0 or self.lower > self.upper then error('RReLU: need 0 <= lower <= upper', 2) end
end

function RReLU:updateOutput(input)
  kernels.RReLU_updateOutput(
    input,
    self.output,
    self.noise,
    self.lower,
    self.upper,
    self.train,
    self.inplace
  )
  return self.output
end

function RReLU:updateGradInput(input, gradOutput)
  kernels.RReLU_updateGradInput(
    input,
    gradOutput,
    self.gradInput,
    self.noise,
    self.lower,
    self.upper,
    self.train,
    self.inplace
  )
  return self.gradInput
end

function RReLU:__tostring__()
  return ('%s (l:%f, u:%f)'):format(torch.type(self), self.lower, self.upper)
end
