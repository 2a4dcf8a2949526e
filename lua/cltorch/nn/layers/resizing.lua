-- Layers that pad, upsample and rearrange planes.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local passes = require('clnn.passes.resizing')
local sliding = require('clnn.passes.sliding')
local windows = require('cltorch.nn.windows')

local Module = torch.getmetatable('nn.Module')

local PLANE_SIDES = 'pad_l pad_r=pad_l pad_t=pad_l pad_b=pad_l'
local VOLUME_SIDES = 'pleft pright=pleft ptop=pleft pbottom=pleft pfront=pleft pback=pleft'

for name, sides in pairs({
  SpatialZeroPadding = PLANE_SIDES,
  SpatialReflectionPadding = PLANE_SIDES,
  SpatialReplicationPadding = PLANE_SIDES,
  VolumetricReplicationPadding = VOLUME_SIDES,
}) do
  local Padding = windows.class(name, passes[name])

  ---Takes the padding of each side. Negative padding crops.
  function Padding:__init(...)
    Module.__init(self)
    arguments.integers(self, sides, ...)
  end

  function Padding:__tostring__()
    local parts = {}
    for field in sides:gmatch('([%w_]+)%S*') do
      parts[#parts + 1] = ('%s=%d'):format(field:match('^pad_(.)') or field:sub(2), self[field])
    end
    return ('%s(%s)'):format(torch.type(self), table.concat(parts, ', '))
  end
end

---@param size integer|{odepth?: integer, oheight: integer, owidth: integer} a factor, or the sizes
local function initUpSampling(self, size)
  Module.__init(self)
  if type(size) == 'table' and self.mode ~= 'nearest' then
    arguments.integers(self, 'oheight owidth odepth?', size.oheight, size.owidth, size.odepth)
  elseif type(size) == 'number' and size >= 1 and size % 1 == 0 then
    self.scale_factor = size
  else
    sliding.fail(self, 'the scale factor must be a positive integer, got %s', size)
  end
  -- Torch7's layers need these when they load one of ours.
  self.inputSize, self.outputSize = torch.LongStorage(5):fill(0), torch.LongStorage(5):fill(0)
end

local Nearest = windows.class('SpatialUpSamplingNearest', passes.SpatialUpSamplingNearest)

---@param factor integer
function Nearest:__init(factor)
  initUpSampling(self, arguments.number(factor, 'the scale factor'))
end

local Bilinear = windows.class('SpatialUpSamplingBilinear', passes.SpatialUpSamplingBilinear)
Bilinear.__init = initUpSampling

---Notes the sizes of an input and its output, in `inputSize` and `outputSize`.
---@param input torch.Tensor
function Bilinear:setSize(input)
  self.inputSize, self.outputSize = input:size(), input:size()
  for dim, given in pairs({ [input:dim() - 1] = 'oheight', [input:dim()] = 'owidth' }) do
    self.outputSize[dim] = self.scale_factor and self.scale_factor * input:size(dim) or self[given]
  end
end

function Bilinear:__tostring__()
  local size = self.scale_factor or ('%d, %d'):format(self.oheight, self.owidth)
  return ('%s(%s)'):format(torch.type(self), size)
end

---Upsamples a batch of planes or of volumes.
---@class nn.UpSampling: nn.Module
local UpSampling = class('UpSampling')

local UP_SAMPLINGS = {
  nearest = { [4] = passes.SpatialUpSamplingNearest, [5] = passes.VolumetricUpSamplingNearest },
  linear = { [4] = passes.SpatialUpSamplingBilinear, [5] = passes.VolumetricUpSamplingTrilinear },
}

---@param size integer|table
---@param mode? 'nearest'|'linear'|'bilinear'|'trilinear'
function UpSampling:__init(size, mode)
  self.mode = tostring(mode):find('linear$') and 'linear' or 'nearest'
  initUpSampling(self, size)
end

for _, method in ipairs({ 'updateOutput', 'updateGradInput' }) do
  UpSampling[method] = function(self, input, gradOutput)
    return UP_SAMPLINGS[self.mode][#sliding.sizes(self, input, 4)][method](self, input, gradOutput)
  end
end

function UpSampling:__tostring__()
  local size = self.scale_factor and self.scale_factor .. 'x'
    or (self.odepth and self.odepth .. 'x' or '') .. self.oheight .. 'x' .. self.owidth
  return ('%s(%s, %s)'):format(torch.type(self), size, self.mode)
end

local function shufflePlan(self, input)
  local sizes, factor = sliding.sizes(self, input, 3), self.upscaleFactor
  local planes, height, width = unpack(sizes, #sizes - 2)
  if planes % factor ^ 2 ~= 0 then
    sliding.fail(self, 'the planes must be a multiple of %d, got %d', factor ^ 2, planes)
  end
  sizes[#sizes - 2], sizes[#sizes - 1], sizes[#sizes] =
    planes / factor ^ 2, height * factor, width * factor
  -- Views an output in the order of the input.
  local function unshuffled(output)
    return output:view(-1, height, factor, width, factor):permute(1, 3, 5, 2, 4)
  end
  return { sizes = sizes, unshuffled = unshuffled }
end

local shuffle = sliding.passes(shufflePlan, function(plan, _, output, input)
  plan.unshuffled(output):copy(input)
end, function(plan, _, gradInput, gradOutput)
  gradInput:copy(plan.unshuffled(gradOutput:contiguous()))
end)

---Turns each group of factor x factor planes into one plane that many times as large.
---@class nn.PixelShuffle: nn.Module
local PixelShuffle = windows.class('PixelShuffle', shuffle)

---@param factor integer
function PixelShuffle:__init(factor)
  Module.__init(self)
  self.upscaleFactor = arguments.integer(factor, 'the scale factor')
  self.upscaleFactorSquared = self.upscaleFactor ^ 2
end
