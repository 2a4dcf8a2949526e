-- The passes of every layer that is a convolution, by the name of its class.

local native = require('cltorch.load_native').nn
local shapes = require('clnn.shapes')
local sliding = require('clnn.passes.sliding')

local AXES = sliding.AXES

local function same(_, tensor)
  return tensor
end

---How a layer's tensors map to those of a plain convolution.
---@class clnn.ConvolutionKind
---@field axes string[]
---@field transposed? boolean
---@field framesFirst? fun(layer: table): boolean whether the planes are the last dimension
---@field groups? fun(layer: table, weight: torch.Tensor, taps: integer): integer
---@field filters? fun(layer: table, weight: torch.Tensor, plan: table): torch.Tensor
---@field bias? fun(layer: table, bias: torch.Tensor): torch.Tensor a vector
---@field fold? fun(gradWeight: torch.Tensor, sums: torch.Tensor) for filters that are not a view
---@field foldBias? fun(gradBias: torch.Tensor, sums: torch.Tensor)

local function outputLength(kind, layer, windows, size, i)
  local span, stride, pad = sliding.window(windows, i)
  if not kind.transposed then return math.floor((size + 2 * pad - span) / stride) + 1 end
  local extra = layer['adj' .. kind.axes[i]] or 0
  if extra < 0 or extra >= math.max(stride, windows[4 * i]) then
    sliding.fail(layer, 'the adjustment must be below the stride or the dilation, got %s', extra)
  end
  return (size - 1) * stride - 2 * pad + span + extra
end

local function swapLast(sizes)
  sizes[#sizes - 1], sizes[#sizes] = sizes[#sizes], sizes[#sizes - 1]
end

local function makePlan(kind, layer, input, field)
  local dims, weight = #kind.axes, layer[field]
  local sizes = sliding.sizes(layer, input, dims + 1)
  sliding.expectType(layer, input, field)
  local windows, taps = sliding.windows(layer, kind.axes), 1
  for i = 1, dims do
    taps = taps * windows[4 * i - 3]
  end
  local plan = { windows = windows, turned = kind.framesFirst and kind.framesFirst(layer) }
  plan.groups = kind.groups and kind.groups(layer, weight, taps) or layer.groups or 1
  plan.filters = (kind.filters or same)(layer, weight, plan)

  local outputs = plan.filters:size(1)
  local planes = plan.filters:nElement() / (outputs * taps) * plan.groups
  if kind.transposed then
    planes, outputs = outputs, planes
  end
  if plan.turned then swapLast(sizes) end
  if sizes[#sizes - dims] ~= planes then
    local message = 'expected %s input planes, got %d in size %s'
    sliding.fail(layer, message, planes, sizes[#sizes - dims], shapes.describe(input))
  end
  plan.sizes = sliding.resize(layer, sizes, dims, function(size, i)
    return outputLength(kind, layer, windows, size, i)
  end)
  plan.sizes[#sizes - dims] = outputs
  if plan.turned then swapLast(plan.sizes) end
  return plan
end

local function planesFirst(plan, tensor)
  return plan.turned and tensor:transpose(tensor:dim() - 1, tensor:dim()) or tensor
end

---@param kind clnn.ConvolutionKind
---@return clnn.Passes
local function convolution(kind)
  local forward, backward = native.convolve, native.convolveTransposed
  if kind.transposed then
    forward, backward = backward, forward
  end

  -- The primitives take the side that the windows slide over first.
  local function run(primitive, plan, input, output, filters, extra)
    if kind.transposed then
      input, output = output, input
    end
    input, output = planesFirst(plan, input), planesFirst(plan, output)
    primitive(input, output, filters, extra, plan.groups, unpack(plan.windows))
  end

  local passes = sliding.passes(function(layer, input)
    return makePlan(kind, layer, input, 'weight')
  end, function(plan, layer, output, input)
    local bias = layer.bias and (kind.bias or same)(layer, layer.bias)
    run(forward, plan, input, output, plan.filters, bias)
  end, function(plan, _, gradInput, gradOutput)
    run(backward, plan, gradInput, gradOutput, plan.filters, nil)
  end)

  function passes.accGradParameters(layer, input, gradOutput, scale)
    local plan = makePlan(kind, layer, input, 'gradWeight')
    sliding.expectGradient(layer, gradOutput, plan.sizes)
    local sums = kind.fold and input.new(plan.filters:size()):zero() or plan.filters
    run(native.accumulateFilters, plan, input, gradOutput, sums, scale or 1)
    if kind.fold then kind.fold(layer.gradWeight, sums) end

    if not layer.gradBias then return end
    sums = kind.foldBias and input.new(layer.gradBias:nElement()):zero() or layer.gradBias
    native.accumulateBias(sums, planesFirst(plan, gradOutput), #kind.axes, scale or 1)
    if kind.foldBias then kind.foldBias(layer.gradBias, sums) end
  end

  return passes
end

local function always()
  return true
end

local function groupPerFilter(_, weight)
  return weight:size(1)
end

-- All of a plane's taps have the same weight.
local function subSampling(axes, framesFirst)
  return convolution({
    axes = axes,
    framesFirst = framesFirst,
    groups = groupPerFilter,
    filters = function(_, weight, plan)
      local filters = shapes.repeated(weight, 2, 1)
      for i = 1, #axes do
        filters = shapes.repeated(filters, 2 + i, plan.windows[4 * i - 3])
      end
      return filters
    end,
    fold = function(gradWeight, sums)
      gradWeight:add(sums:view(sums:size(1), -1):sum(2))
    end,
  })
end

-- The weight is filters x planes x taps, and the output has each plane's filters side by side.
local DEPTH_WISE = {
  axes = AXES.Spatial,
  groups = function(_, weight, taps)
    return weight:nElement() / (weight:size(1) * taps)
  end,
  filters = function(_, weight, plan)
    local byPlane = weight:contiguous():view(weight:size(1), plan.groups, -1):transpose(1, 2)
    return byPlane:contiguous():view(weight:size(1) * plan.groups, -1)
  end,
  bias = function(_, bias)
    return shapes.flat(bias:t())
  end,
  fold = function(gradWeight, sums)
    gradWeight:add(sums:view(-1, gradWeight:size(1), sums:size(2)):transpose(1, 2))
  end,
  foldBias = function(gradBias, sums)
    gradBias:add(sums:view(-1, gradBias:size(1)):t())
  end,
}

return {
  SpatialConvolution = convolution({ axes = AXES.Spatial }),
  VolumetricConvolution = convolution({ axes = AXES.Volumetric }),
  SpatialFullConvolution = convolution({ axes = AXES.Spatial, transposed = true }),
  VolumetricFullConvolution = convolution({ axes = AXES.Volumetric, transposed = true }),
  SpatialDepthWiseConvolution = convolution(DEPTH_WISE),
  SpatialSubSampling = subSampling(AXES.Spatial),
  TemporalSubSampling = subSampling(AXES.Temporal, always),
  TemporalConvolution = convolution({
    axes = AXES.Temporal,
    framesFirst = always,
    filters = function(layer, weight)
      local planes = weight:size(2) / layer.kW
      return weight:unfold(2, planes, planes):transpose(2, 3)
    end,
  }),
  TemporalConvolution2 = convolution({
    axes = AXES.Temporal,
    framesFirst = always,
    filters = function(_, weight)
      return weight:dim() == 4 and weight:select(4, 1) or weight
    end,
  }),
  TemporalRowConvolution = convolution({
    axes = AXES.Temporal,
    framesFirst = function(layer)
      return not layer.featFirst
    end,
    groups = groupPerFilter,
  }),
}
