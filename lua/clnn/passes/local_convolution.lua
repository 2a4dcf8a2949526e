-- The passes of nn.SpatialConvolutionLocal, which has its own filters at each place. They are
-- batched products, with a matrix of patches for each place.

local getDeviceProperties = require('cltorch.load_native').cltorch.getDeviceProperties
local native = require('cltorch.load_native').nn
local shapes = require('clnn.shapes')
local sliding = require('clnn.passes.sliding')

local function makePlan(layer, input, field)
  local sizes, weight = sliding.sizes(layer, input, 3), layer[field or 'weight']
  local windows, first = sliding.windows(layer, sliding.AXES.Spatial), #sizes - 2
  local places, planes = layer.oH * layer.oW, sizes[first]
  local outputs = layer.nOutputPlane or weight:size(2)
  local fits = sizes[first + 1] == layer.iH and sizes[first + 2] == layer.iW
  if not fits or weight:nElement() ~= places * outputs * planes * layer.kH * layer.kW then
    sliding.fail(layer, 'an input of size %s is inconsistent with it', shapes.describe(input))
  end
  sizes[first], sizes[first + 1], sizes[first + 2] = outputs, layer.oH, layer.oW
  return {
    sizes = sizes,
    windows = windows,
    batch = first == 2 and sizes[1] or 1,
    planes = planes,
    filters = weight:view(places, outputs, -1),
  }
end

-- Patches are cut, and added back, by a convolution in which each filter picks one tap.
local function movePatches(primitive, plan, layer, planes, patches)
  local taps = layer.kH * layer.kW
  local picks = planes.new(taps, taps):zero()
  picks:view(-1):unfold(1, 1, taps + 1):fill(1)
  patches = patches:view(-1, taps, layer.oH, layer.oW)
  primitive(planes:view(-1, 1, layer.iH, layer.iW), patches, picks, nil, 1, unpack(plan.windows))
end

local function newPatches(plan, like)
  return like.new(plan.batch, plan.filters:size(3), plan.filters:size(1))
end

-- A batch of planes as places x planes x batch.
local function byPlace(plan, tensor)
  return tensor:contiguous():view(plan.batch, -1, plan.filters:size(1)):transpose(1, 3)
end

local function patchesOf(plan, layer, input)
  local patches = newPatches(plan, input)
  movePatches(native.convolve, plan, layer, input:contiguous(), patches)
  return byPlace(plan, patches)
end

-- Calls `run` with a plan and the two tensors' samples, for as many at a time as a device can hold
-- the patches of.
local function inPieces(plan, first, second, run)
  local most = plan.batch
  if shapes.onDevice(first) then
    local bytes = getDeviceProperties(first:getDevice()).maxMemAllocSizeMB * 2 ^ 20
    local sample = plan.filters:size(1) * math.max(plan.filters:size(2), plan.filters:size(3))
    most = math.max(1, math.floor(bytes / math.max(first:elementSize(), 4) / sample))
  end
  if most >= plan.batch then return run(plan, first, second) end
  for start = 1, plan.batch, most do
    local piece = setmetatable(
      { batch = math.min(most, plan.batch - start + 1) },
      { __index = plan }
    )
    run(piece, first:narrow(1, start, piece.batch), second:narrow(1, start, piece.batch))
  end
end

local passes = sliding.passes(makePlan, function(whole, layer, outputs, inputs)
  inPieces(whole, outputs, inputs, function(plan, output, input)
    output:copy(input.new():bmm(plan.filters, patchesOf(plan, layer, input)):transpose(1, 3))
    output:add(shapes.repeated(layer.bias, 1, plan.batch))
  end)
end, function(whole, layer, gradInputs, gradOutputs)
  inPieces(whole, gradInputs, gradOutputs, function(plan, gradInput, gradOutput)
    local products = gradOutput.new():bmm(plan.filters:transpose(2, 3), byPlace(plan, gradOutput))
    local patches = newPatches(plan, gradOutput):copy(products:transpose(1, 3))
    movePatches(native.convolveTransposed, plan, layer, gradInput, patches)
  end)
end)

function passes.accGradParameters(layer, inputs, gradOutputs, scale)
  local whole = makePlan(layer, inputs, 'gradWeight')
  sliding.expectGradient(layer, gradOutputs, whole.sizes)
  inPieces(whole, inputs, gradOutputs, function(plan, input, gradOutput)
    local patches = patchesOf(plan, layer, input):transpose(2, 3)
    plan.filters:baddbmm(scale or 1, byPlace(plan, gradOutput), patches)
    layer.gradBias:add(scale or 1, gradOutput:contiguous():view(plan.batch, -1):sum(1))
  end)
end

return { SpatialConvolutionLocal = passes }
