-- The passes of the layers that pool and unpool, by the name of their class. An index counts from
-- 1 through one plane of the pooled input.

local native = require('cltorch.load_native').nn
local shapes = require('clnn.shapes')
local sliding = require('clnn.passes.sliding')

local AXES = sliding.AXES

local function slidingPlan(layer, sizes, windows)
  local dims, padded = #windows / 4, false
  for i = 1, dims do
    local size, pad = windows[4 * i - 3], windows[4 * i - 1]
    if 2 * pad > size then
      sliding.fail(
        layer,
        'the pad should be smaller than half the kernel, got %d for %d',
        pad,
        size
      )
    end
    padded = padded or pad > 0
  end
  local round = layer.ceil_mode and math.ceil or math.floor
  sizes = sliding.resize(layer, sizes, dims, function(size, i)
    local span, stride, pad = sliding.window(windows, i)
    local moves = round((size + 2 * pad - span) / stride)
    -- As in Torch7, only a padded layer drops a last window that starts beyond the input.
    return padded and moves * stride >= size + pad and moves or moves + 1
  end)
  return { sizes = sizes, windows = windows, rule = 'sum' }
end

local function planner(axes)
  return function(layer, input)
    return slidingPlan(layer, sliding.sizes(layer, input, #axes + 1), sliding.windows(layer, axes))
  end
end

-- Frames are pooled as the rows of a plane.
local function temporalPlan(layer, input)
  local size, stride = unpack(sliding.windows(layer, AXES.Temporal))
  return slidingPlan(layer, sliding.sizes(layer, input, 2), { size, stride, 0, 1, 1, 1, 0, 1 })
end

local function adaptivePlanner(rule)
  return function(layer, input)
    local lengths = { layer.H, layer.W }
    local sizes = sliding.resize(layer, sliding.sizes(layer, input, 3), 2, function(_, i)
      return lengths[i]
    end)
    return { sizes = sizes, windows = { 1, 1, 0, 1, 1, 1, 0, 1 }, rule = rule }
  end
end

local function indicesOf(layer)
  if layer.indices and layer.indices:dim() > 0 then return layer.indices end
  sliding.fail(layer, 'there are no indices; run the forward pass of the pooling first')
end

local function findLargest(plan, layer, output, input)
  native.largest(output, input, plan.rule, layer.indices, unpack(plan.windows))
end

local function route(plan, layer, gradInput, gradOutput)
  native.largestGrad(gradInput, gradOutput, plan.rule, indicesOf(layer), unpack(plan.windows))
end

local function averagePooling(makePlan)
  local function run(primitive)
    return function(plan, layer, result, source)
      local rule = plan.rule
      if rule == 'sum' then rule = layer.count_include_pad == false and 'meanInside' or 'mean' end
      primitive(result, source, rule, unpack(plan.windows))
    end
  end
  return sliding.passes(makePlan, run(native.resample), run(native.resampleGrad))
end

-- Each plane's random samples shift its windows.
local function fractionalPooling(axes)
  local function makePlan(layer, input)
    local windows = {}
    local sizes = sliding.resize(
      layer,
      sliding.sizes(layer, input, #axes + 1),
      #axes,
      function(size, i)
        local poolSize, ratio = layer['poolSize' .. axes[i]], layer['ratio' .. axes[i]]
        local count = ratio and math.floor(size * ratio) or layer['out' .. axes[i]]
        for j, value in ipairs({ poolSize, 1, 0, 1 }) do
          windows[4 * (i - 1) + j] = value
        end
        return count + poolSize - 1 <= size and count or 0
      end
    )
    return { sizes = sizes, windows = windows, rule = 'fractional' }
  end

  local function forward(plan, layer, output, input)
    local samples = layer.randomSamples:contiguous():view(-1, #axes)
    native.largestShifted(output, input, plan.rule, layer.indices, samples, unpack(plan.windows))
  end

  return sliding.passes(makePlan, forward, route)
end

local function unpooling(fields)
  local function makePlan(layer, input)
    local indices, given = indicesOf(layer), sliding.sizes(layer, input, #fields + 1)
    if table.concat(given, 'x') ~= shapes.describe(indices) then
      local message = 'the input has size %s, but the pooling gave %s'
      sliding.fail(layer, message, shapes.describe(input), shapes.describe(indices))
    end
    local planes = shapes.product(given, 1, #given - #fields)
    local sizes = sliding.resize(layer, given, #fields, function(_, i)
      return layer[fields[i]]
    end)
    return { sizes = sizes, planes = planes, at = shapes.indices(indices, input):view(planes, -1) }
  end

  return sliding.passes(makePlan, function(plan, _, output, input)
    output
      :zero()
      :view(plan.planes, -1)
      :scatter(2, plan.at, input:contiguous():view(plan.planes, -1))
  end, function(plan, _, gradInput, gradOutput)
    gradInput
      :view(plan.planes, -1)
      :gather(gradOutput:contiguous():view(plan.planes, -1), 2, plan.at)
  end)
end

-- The features are pooled as the rows of a plane.
local function featurePlan(layer, input)
  local dim, sizes = layer.batch_mode and 2 or 1, input:size():totable()
  if #sizes < dim or #sizes > dim + 2 then
    local message = 'expected %d to %d dimensions, got size %s'
    sliding.fail(layer, message, dim, dim + 2, shapes.describe(input))
  end
  local planes = { shapes.product(sizes, 1, dim - 1), sizes[dim], shapes.product(sizes, dim + 1) }
  local plan = slidingPlan(layer, planes, { layer.width, layer.stride, 0, 1, 1, 1, 0, 1 })
  sizes[dim] = plan.sizes[2]
  plan.inputPlanes, plan.outputPlanes, plan.sizes = planes, plan.sizes, sizes
  return plan
end

local featurePooling = sliding.passes(featurePlan, function(plan, layer, output, input)
  local powers = input.new():pow(input, layer.power):view(unpack(plan.inputPlanes))
  native.resample(output:view(unpack(plan.outputPlanes)), powers, 'sum', unpack(plan.windows))
  output:pow(1 / layer.power)
end, function(plan, layer, gradInput, gradOutput, input)
  local shares = input.new():pow(layer.output, 1 - layer.power):cmul(gradOutput)
  -- Where nothing flows back, an output of zero must not give NaN.
  native.map('shrink', shares, shares, gradOutput, 0)
  local sums = gradInput:view(unpack(plan.inputPlanes))
  native.resampleGrad(sums, shares:view(unpack(plan.outputPlanes)), 'sum', unpack(plan.windows))
  gradInput:cmul(input.new():pow(input, layer.power - 1))
end)

return {
  TemporalMaxPooling = sliding.passes(temporalPlan, findLargest, route),
  SpatialMaxPooling = sliding.passes(planner(AXES.Spatial), findLargest, route),
  VolumetricMaxPooling = sliding.passes(planner(AXES.Volumetric), findLargest, route),
  SpatialAdaptiveMaxPooling = sliding.passes(
    adaptivePlanner('adaptiveLargest'),
    findLargest,
    route
  ),
  SpatialAveragePooling = averagePooling(planner(AXES.Spatial)),
  VolumetricAveragePooling = averagePooling(planner(AXES.Volumetric)),
  SpatialAdaptiveAveragePooling = averagePooling(adaptivePlanner('adaptive')),
  SpatialFractionalMaxPooling = fractionalPooling(AXES.Spatial),
  -- This layer alone has time as its last dimension.
  VolumetricFractionalMaxPooling = fractionalPooling({ 'H', 'W', 'T' }),
  SpatialMaxUnpooling = unpooling({ 'oheight', 'owidth' }),
  VolumetricMaxUnpooling = unpooling({ 'otime', 'oheight', 'owidth' }),
  FeatureLPPooling = featurePooling,
}
