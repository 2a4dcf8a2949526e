-- Layers that normalise each pixel by its neighbours, in the plane or across the planes.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local kernels = require('clnn.kernels')
local native = require('cltorch.load_native').nn
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')
local sliding = require('clnn.passes.sliding')
local utils = require('cltorch.nn.utils')
local windows = require('cltorch.nn.windows')

local Module = torch.getmetatable('nn.Module')

for _, name in ipairs({ 'SoftMax', 'LogSoftMax' }) do
  local Class = class('Spatial' .. name)

  function Class:updateOutput(input)
    kernels[name .. '_updateOutput'](input, self.output)
    return self.output
  end

  function Class:updateGradInput(input, gradOutput)
    kernels[name .. '_updateGradInput'](input, gradOutput, self.gradInput, self.output)
    return self.gradInput
  end
end

local function crossMapPlan(self, input)
  local before = math.floor((self.size - 1) / 2)
  return {
    sizes = sliding.sizes(self, input, 3),
    windows = { self.size, 1, before, 1, 1, 1, 0, 1, 1, 1, 0, 1 },
  }
end

local crossMap = sliding.passes(crossMapPlan, function(plan, self, output, input)
  self.scale = (self.scale or input.new()):resizeAs(input)
  native.resample(self.scale, output:cmul(input, input), 'sum', unpack(plan.windows))
  native.map('damp', output, input, self.scale:mul(self.alpha / self.size):add(self.k), -self.beta)
end, function(plan, self, gradInput, gradOutput, input)
  local buffer = scratch.tensor(self, 'buffer', input)
  local factor = -2 * self.alpha * self.beta / self.size
  native.map('dampGrad', buffer, gradOutput, self.output, self.scale, factor)
  native.resampleGrad(gradInput, buffer, 'sum', unpack(plan.windows))
  native.map('damp', buffer, gradOutput, self.scale, -self.beta)
  gradInput:addcmul(buffer, gradInput, input)
end)

---Divides by (k + alpha * the mean square over `size` neighbouring planes) ^ beta.
---@class nn.SpatialCrossMapLRN: nn.Module
local CrossMap = windows.class('SpatialCrossMapLRN', crossMap)

function CrossMap:__init(size, alpha, beta, k)
  Module.__init(self)
  arguments.integers(self, 'size', size)
  arguments.numbers(self, 'alpha=1e-4 beta=0.75 k=1', alpha, beta, k)
end

function CrossMap:clearState()
  return Module.clearState(utils.clear(self, 'scale', 'paddedRatio', 'accumRatio'))
end

local function initNeighbourhood(self, planes, kernel, threshold, value)
  Module.__init(self)
  arguments.integers(self, 'nInputPlane=1', planes)
  if threshold then arguments.numbers(self, 'threshold thresval=threshold', threshold, value) end
  kernel = kernel or torch.ones(9, 9)
  local dims = kernel:dim()
  if dims < 1 or dims > 2 or kernel:size(1) % 2 == 0 or kernel:size(dims) % 2 == 0 then
    sliding.fail(
      self,
      'the kernel must be 1D or 2D with odd sizes, got %s',
      shapes.describe(kernel)
    )
  end
  -- The weights of all neighbours in all planes add up to one. A vector is applied twice.
  local total = kernel:sum() * self.nInputPlane ^ (dims / 2)
  self.kernel = torch.Tensor(kernel:size()):copy(kernel):div(total)
end

local function neighbourhoodPlan(self, input)
  local sizes, kernel = sliding.sizes(self, input, 3), self.kernel
  local dim = #sizes - 2
  if sizes[dim] ~= self.nInputPlane then
    sliding.fail(self, 'expected %d planes, got size %s', self.nInputPlane, shapes.describe(input))
  end
  if kernel:dim() == 1 then kernel = kernel.new():ger(kernel, kernel) end
  local height, width = kernel:size(1), kernel:size(2)
  local window = { height, 1, (height - 1) / 2, 1, width, 1, (width - 1) / 2, 1 }
  local filter, plan = kernel:contiguous():view(1, -1), { sizes = sizes }

  ---The weighted sum over each pixel's neighbours in all planes, as one plane.
  function plan.blur(planes)
    local sums = planes:sum(dim)
    local result = sums.new(sums:size())
    native.convolve(sums, result, filter, nil, 1, unpack(window))
    return result
  end

  ---The gradient of `blur`.
  function plan.spread(plane)
    local result = plane.new(plane:size())
    native.convolveTransposed(result, plane, filter, nil, 1, unpack(window))
    return result:expandAs(input)
  end

  -- Less of the kernel lies inside the image near its edges.
  plan.coverage = plan.blur(input.new(input:narrow(dim, 1, 1):size()):fill(self.nInputPlane))
  plan.dim = dim
  return plan
end

local subtractive = sliding.passes(neighbourhoodPlan, function(plan, _, output, input)
  output:add(input, -1, plan.blur(input):cdiv(plan.coverage):expandAs(input))
end, function(plan, _, gradInput, gradOutput)
  gradInput:add(gradOutput, -1, plan.spread(gradOutput:sum(plan.dim):cdiv(plan.coverage)))
end)

---Subtracts the weighted mean of each pixel's neighbours.
---@class nn.SpatialSubtractiveNormalization: nn.Module
local Subtractive = windows.class('SpatialSubtractiveNormalization', subtractive)

---@param planes? integer
---@param kernel? torch.Tensor a matrix, or a vector for both directions; 9x9 ones unless given
function Subtractive:__init(planes, kernel)
  initNeighbourhood(self, planes, kernel)
end

local function deviations(plan, self, input)
  local roots = plan.blur(input.new():cmul(input, input)):sqrt()
  local plain, divisors = input.new():cdiv(roots, plan.coverage), input.new()
  native.map('threshold', divisors, plain, self.threshold, self.thresval)
  return divisors, plain, roots
end

local divisive = sliding.passes(neighbourhoodPlan, function(plan, self, output, input)
  output:cdiv(input, deviations(plan, self, input):expandAs(input))
end, function(plan, self, gradInput, gradOutput, input)
  local divisors, plain, roots = deviations(plan, self, input)
  local slopes = gradInput:cmul(gradOutput, input):sum(plan.dim):cdiv(divisors):cdiv(divisors)
  native.map('thresholdGrad', slopes, slopes, plain, self.threshold)
  native.map('sqrtGrad', slopes, slopes:cdiv(plan.coverage), roots)
  gradInput:cdiv(gradOutput, divisors:expandAs(input)):addcmul(-2, input, plan.spread(slopes))
end)

---Divides by the weighted deviation of each pixel's neighbours.
---@class nn.SpatialDivisiveNormalization: nn.Module
local Divisive = windows.class('SpatialDivisiveNormalization', divisive)

---@param planes? integer
---@param kernel? torch.Tensor
---@param threshold? number deviations up to this are replaced; 1e-4 unless given
---@param value? number what replaces them; the threshold unless given
function Divisive:__init(planes, kernel, threshold, value)
  initNeighbourhood(self, planes, kernel, threshold or 1e-4, value)
end

---A subtractive and then a divisive normalisation.
---@class nn.SpatialContrastiveNormalization: nn.Module
local Contrastive = class('SpatialContrastiveNormalization')

function Contrastive:__init(planes, kernel, threshold, value)
  initNeighbourhood(self, planes, kernel, threshold or 1e-4, value)
  self.normalizer = nn.Sequential()
    :add(nn.SpatialSubtractiveNormalization(planes, kernel))
    :add(nn.SpatialDivisiveNormalization(planes, kernel, threshold, value))
end

function Contrastive:updateOutput(input)
  self.output = self.normalizer:updateOutput(input)
  return self.output
end

function Contrastive:updateGradInput(input, gradOutput)
  self.gradInput = self.normalizer:updateGradInput(input, gradOutput)
  return self.gradInput
end

function Contrastive:clearState()
  self.normalizer:clearState()
  return Module.clearState(self)
end
