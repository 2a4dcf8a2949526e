-- Kernels, and filters that convolve with them.

local forms = require 'cltorch.image.forms'
local frames = require 'cltorch.image.frames'

local filters = {}

local KERNEL_OPTIONS = 'size sigma amplitude normalize width height sigma_horz sigma_vert'
  .. ' mean_horz mean_vert tensor'

-- Half of each position's squared distance from the mean, in standard deviations.
local function energies(size, sigma, mean)
  local positions = torch.DoubleTensor():range(1, forms.size(size, 'the size'))
  positions:add(-(mean or 0.5) * size - 0.5)
  return positions:div(sigma * size):pow(2):div(2)
end

local function planeEnergies(options, defaultSigma)
  local size, sigma = options.size or 3, options.sigma or defaultSigma
  local height, width = options.height or size, options.width or size
  if options.tensor then
    height, width = forms.frame(options.tensor)
  end
  height, width = forms.size(height, 'the height'), forms.size(width, 'the width')
  local down = energies(height, options.sigma_vert or sigma, options.mean_vert):view(-1, 1)
  local across = energies(width, options.sigma_horz or sigma, options.mean_horz):view(1, -1)
  return down:expand(height, width) + across:expand(height, width)
end

local function deliver(values, options)
  values:mul(options.amplitude or 1)
  if options.normalize then values:div(values:sum()) end
  if torch.type(options.tensor) == 'torch.ByteTensor' then values:round():clamp(0, 255) end
  return (options.tensor or torch.Tensor(values:size())):copy(values)
end

---`(size, sigma, amplitude, normalize, width, height, sigma_horz, sigma_vert, mean_horz,
---mean_vert, tensor)`, in order or by name. Sigmas and means are fractions of the size.
---@return torch.Tensor
function filters.gaussian(...)
  local options = forms.options(KERNEL_OPTIONS, ...)
  return deliver(planeEnergies(options, 0.25):neg():exp(), options)
end

---`(size, sigma, amplitude, normalize, mean, tensor)`, in order or by name.
---@return torch.Tensor
function filters.gaussian1D(...)
  local options = forms.options('size sigma amplitude normalize mean tensor', ...)
  local size = options.tensor and options.tensor:nElement() or options.size or 3
  return deliver(energies(size, options.sigma or 0.25, options.mean):neg():exp(), options)
end

---The Laplacian of a Gaussian, with the arguments of `gaussian`.
---@return torch.Tensor
function filters.laplacian(...)
  local options = forms.options(KERNEL_OPTIONS, ...)
  local exponents = planeEnergies(options, 0.1):neg()
  return deliver((exponents + 1):cmul(exponents:exp()), options)
end

local function kernelLike(src, kernel)
  if not torch.isTensor(kernel) then forms.fail('the kernel is a %s', torch.type(kernel)) end
  forms.frame(kernel)
  return src.new(kernel:size()):copy(kernel)
end

local function convolve(src, _, kernel, mode)
  local height, width = forms.frame(src)
  local shape = ({ valid = 'V', full = 'F', same = 'F' })[mode or 'valid']
  if not shape then forms.fail('the mode is valid, full or same, not %s', tostring(mode)) end
  kernel = kernelLike(src, kernel)
  local kernelHeight, kernelWidth = forms.frame(kernel)
  if src:dim() > kernel:dim() then kernel = kernel:repeatTensor(src:size(1), 1, 1) end
  if src:dim() < kernel:dim() then src = src:repeatTensor(kernel:size(1), 1, 1) end
  local result = torch.conv2(src, kernel, shape)
  if mode ~= 'same' then return result end
  local x, y = math.ceil(kernelWidth / 2) - 1, math.ceil(kernelHeight / 2) - 1
  return frames.crop(result, x, y, x + width, y + height)
end

---`([dst,] src, kernel [, 'valid'|'full'|'same'])`
filters.convolve = forms.transform(convolve, 2)

-- Counts the kernel's ones that meet a one, with `padding` around the picture.
local function hits(src, kernel, padding)
  local height, width = forms.frame(src)
  kernel = kernelLike(torch.DoubleTensor(), kernel or torch.DoubleTensor(3, 3):fill(1))
  local extraHeight, extraWidth = kernel:size(kernel:dim() - 1) - 1, kernel:size(kernel:dim()) - 1
  if extraHeight % 2 + extraWidth % 2 > 0 then forms.fail("the kernel's sizes must be odd") end
  local padded = forms.blank(src, height + extraHeight, width + extraWidth):double():fill(padding)
  local rank = src:dim()
  padded
    :narrow(rank - 1, extraHeight / 2 + 1, height)
    :narrow(rank, extraWidth / 2 + 1, width)
    :copy(src)
  return convolve(padded, nil, kernel), kernel:sum()
end

---`(src [, kernel, padding])`, for pictures of zeros and ones.
filters.erode = forms.transform(function(src, _, kernel, padding)
  local counts, most = hits(src, kernel, padding or 1)
  return counts:eq(most):typeAs(src)
end, 2)

---`(src [, kernel, padding])`, for pictures of zeros and ones.
filters.dilate = forms.transform(function(src, _, kernel, padding)
  kernel = kernel and frames.hflip(frames.vflip(kernel))
  return hits(src, kernel, padding or 0):gt(0):typeAs(src)
end, 2)

---`(src [, kernel])`: local contrast normalisation. The result lacks the kernel's margins.
filters.lcn = forms.transform(function(src, _, kernel)
  if src:dim() == 3 and src:size(1) == 1 then src = src[1] end
  if src:dim() ~= 2 then forms.fail('expected one channel') end
  kernel =
    kernelLike(src, kernel or filters.gaussian { size = 9, sigma = 1.591 / 9, normalize = true })
  local standard = (src - src:mean()):div(src:std())
  local mean = convolve(standard, nil, kernel)
  local meanSquare = convolve(torch.cmul(standard, standard), nil, kernel)
  local deviation = meanSquare:addcmul(-1, mean, mean):cmax(0):sqrt():cmax(1)
  return frames.crop(standard, 'c', mean:size(2), mean:size(1)):csub(mean):cdiv(deviation)
end, 2)

---`([dst,] src, scales)`: a list of ever smaller pictures, each from the last one blurred.
---@return torch.Tensor[]
function filters.gaussianpyramid(...)
  local levels, src, scales = ...
  if torch.isTensor(levels) then
    levels, src, scales = {}, ...
  end
  if not torch.isTensor(src) or type(scales) ~= 'table' then
    forms.fail('expected a tensor and a list of scales')
  end
  local height, width = forms.frame(src)
  local blur = filters.gaussian { normalize = true }
  for i, scale in ipairs(scales) do
    local level = frames.scale(src, width * scale, height * scale, 'simple')
    levels[i] = levels[i] and levels[i]:resizeAs(level):copy(level) or level
    src = filters.convolve(level, blur, 'same')
  end
  return levels
end

return forms.named(filters)
