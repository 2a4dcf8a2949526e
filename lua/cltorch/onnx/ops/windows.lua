-- Convolution, pooling, padding, resizing and normalisation of batch x planes x axes.

local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local native = require('cltorch.load_native').nn
local reduce = require 'cltorch.onnx.ops.reduce'
local size = require 'cltorch.onnx.size'
local value = require 'cltorch.onnx.value'

---@class cltorch.onnx.Axis
---@field span integer
---@field stride integer
---@field pad integer
---@field dilation integer
---@field extra? cltorch.onnx.Size what a transposed convolution adds at the end

local windows = {}

local function column(axes, field)
  local list = {}
  for i, axis in ipairs(axes) do
    list[i] = axis[field]
  end
  return list
end

local function joined(first, second)
  for _, item in ipairs(second) do
    table.insert(first, item)
  end
  return first
end

local function nativeWindows(axes)
  local list = {}
  for _, axis in ipairs(axes) do
    joined(list, { axis.span or 1, axis.stride or 1, axis.pad or 0, axis.dilation or 1 })
  end
  return unpack(list)
end

local function reach(axis)
  return (axis.span - 1) * axis.dilation + 1
end

local function attributesOf(axes, endPads)
  local attributes = { kernel_shape = column(axes, 'span'), strides = column(axes, 'stride') }
  attributes.pads = joined(column(axes, 'pad'), endPads or column(axes, 'pad'))
  if math.max(unpack(column(axes, 'dilation'))) > 1 then
    attributes.dilations = column(axes, 'dilation')
  end
  return attributes
end

local function slidingSizes(x, planes, axes, endPads)
  local sizes = { x.sizes[1], planes }
  for i, axis in ipairs(axes) do
    local padded = x.sizes[i + 2] + axis.pad + (endPads and endPads[i] or axis.pad)
    sizes[i + 2] = size.floor((padded - reach(axis)) / axis.stride) + 1
  end
  return sizes
end

---@param axes cltorch.onnx.Axis[]
function windows.convolve(x, weight, bias, axes, groups)
  size.require(x.sizes[2], weight.sizes[2] * groups)
  local sizes, attributes = slidingSizes(x, weight.sizes[1], axes), attributesOf(axes)
  attributes.group = groups
  return value.new {
    x,
    weight,
    bias,
    sizes = sizes,
    run = function(at, input, filters, offsets)
      local output = value.allocate(x.type, at(sizes))
      native.convolve(input, output, filters, offsets, groups, nativeWindows(axes))
      return output
    end,
    emit = function(graph, ...)
      return graph:node('Conv', { ... }, attributes)
    end,
  }
end

function windows.convolveTransposed(x, weight, bias, axes, groups)
  size.require(x.sizes[2], weight.sizes[1])
  local sizes, attributes = { x.sizes[1], weight.sizes[2] * groups }, attributesOf(axes)
  for i, axis in ipairs(axes) do
    if size.record(axis.extra) then
      -- An attribute cannot vary, so take the most, and cut.
      axes = layout.with(axes, i, setmetatable({ extra = axis.stride - 1 }, { __index = axis }))
      x = windows.convolveTransposed(x, weight, bias, axes, groups)
      return layout.slice(x, i + 2, 0, x.sizes[i + 2] - axes[i].extra + axis.extra)
    end
    sizes[i + 2] = (x.sizes[i + 2] - 1) * axis.stride - 2 * axis.pad + reach(axis) + axis.extra
  end
  attributes.group, attributes.output_padding = groups, column(axes, 'extra')
  return value.new {
    x,
    weight,
    bias,
    sizes = sizes,
    run = function(at, input, filters, offsets)
      local output = value.allocate(x.type, at(sizes))
      native.convolveTransposed(output, input, filters, offsets, groups, nativeWindows(axes))
      return output
    end,
    emit = function(graph, ...)
      return graph:node('ConvTranspose', { ... }, attributes)
    end,
  }
end

local PAD_RULES = { constant = 'sum', reflect = 'reflect', edge = 'replicate' }

---@param sides integer[][] before and after each axis; negative ones crop
---@param mode 'constant'|'reflect'|'edge'
function windows.pad(x, sides, mode)
  local sizes, pads, axes, rank =
    { unpack(x.sizes) }, layout.repeated(0, 2 * #x.sizes), {}, #x.sizes
  for i, side in ipairs(sides) do
    local dim = rank - #sides + i
    pads[dim], pads[rank + dim] = math.max(side[1], 0), math.max(side[2], 0)
    sizes[dim], axes[i] = sizes[dim] + pads[dim] + pads[rank + dim], { pad = pads[dim] }
  end
  local padded = layout.sameSizes(sizes, x.sizes) and x
    or value.new {
      x,
      sizes = sizes,
      run = function(at, input)
        local output = value.allocate(x.type, at(sizes))
        native.resample(output, input, PAD_RULES[mode], nativeWindows(axes))
        return output
      end,
      emit = function(graph, input)
        return graph.Pad(input, graph:sizes(pads), { mode = mode })
      end,
    }
  for i, side in ipairs(sides) do
    local dim = rank - #sides + i
    padded = layout.slice(padded, dim, math.max(-side[1], 0), x.sizes[dim] + side[1] + side[2])
  end
  return padded
end

-- Pooling ---------------------------------------------------------------------------------------

-- Runtimes disagree about the last window of `ceil_mode`, and not about more padding at the end.
local function endPadsOf(axes, roundsUp)
  local pads = column(axes, 'pad')
  for i, axis in ipairs(roundsUp and axes or {}) do
    pads[i] = math.min(axis.pad + axis.stride - 1, reach(axis) - 1)
  end
  return pads
end

---@return cltorch.onnx.Value largest
---@return cltorch.onnx.Value positions of those in their planes
function windows.maxPool(x, axes, roundsUp)
  local endPads, rank = endPadsOf(axes, roundsUp), #x.sizes
  local sizes = slidingSizes(x, x.sizes[2], axes, endPads)
  local function run(at, input)
    local output, indices = value.allocate(x.type, at(sizes)), torch.LongTensor()
    native.largest(output, input, 'sum', indices, nativeWindows(axes))
    return output, indices
  end
  local function emit(graph, input, count)
    -- ONNX Runtime takes no more padding than the kernel has taps, however far apart they are.
    local pads, rest = layout.repeated(0, 2 * rank), {}
    for i, axis in ipairs(axes) do
      rest[i] = math.min(endPads[i], axis.span - 1)
      pads[rank + 2 + i] = endPads[i] - rest[i]
    end
    -- It also folds zeros that a Pad has added into the pooling's own padding, which never wins.
    if math.max(unpack(pads)) > 0 or graph.makers[input] and graph.makers[input][1] == 'Pad' then
      input = graph.Pad(input, graph:sizes(pads), -math.huge)
    end
    return graph:node('MaxPool', { input }, attributesOf(axes, rest), count)
  end
  local positions = value.new {
    x,
    type = 'Long',
    sizes = sizes,
    run = function(at, input)
      return select(2, run(at, input)) - 1
    end,
    emit = function(graph, input)
      return graph.Mod(select(2, emit(graph, input, 2)), graph:size(size.product(x.sizes, 3)))
    end,
  }
  return value.new { x, sizes = sizes, run = run, emit = emit }, positions
end

function windows.averagePool(x, axes, roundsUp, countsPadding)
  local endPads = endPadsOf(axes, roundsUp)
  local sizes, attributes = slidingSizes(x, x.sizes[2], axes, endPads), attributesOf(axes, endPads)
  -- What rounding up adds never counts, so padding that does count becomes part of the input.
  if countsPadding and roundsUp and math.max(unpack(column(axes, 'pad'))) > 0 then
    local sides, bare = {}, {}
    for i, axis in ipairs(axes) do
      sides[i], bare[i] = { axis.pad, axis.pad }, setmetatable({ pad = 0 }, { __index = axis })
    end
    x = windows.averagePool(windows.pad(x, sides, 'constant'), bare, true, false)
    for dim, length in ipairs(sizes) do
      x = layout.slice(x, dim, 0, length)
    end
    return x
  end
  attributes.count_include_pad = countsPadding and not roundsUp and 1 or 0
  return value.new {
    x,
    sizes = sizes,
    run = function(at, input)
      local output = value.allocate(x.type, at(sizes))
      native.resample(output, input, countsPadding and 'mean' or 'meanInside', nativeWindows(axes))
      return output
    end,
    emit = function(graph, input)
      return graph.AveragePool(input, attributes)
    end,
  }
end

-- Each window is read as long as the longest can be, with its last element repeated.
local function adaptAxis(x, dim, count, name)
  local length, windowsAt = x.sizes[dim], maths.steps(count, x.sizes[dim], 1, 2)
  if rawequal(count, 1) then return reduce[name](x, dim) end
  local starts = maths.cdiv(windowsAt, count)
  local ends = maths.cdiv(maths.add(windowsAt, length + count - 1), count)
  local wanted = maths.add(starts, maths.steps(size.floor(length / count) + 2, 1, 2, 2))
  local taken = reduce.index(x, dim, maths.cmin(wanted, maths.csub(ends, 1)))
  local sizes = layout.with(x.sizes, dim, count)
  if name == 'max' then return layout.reshape(reduce.max(taken, dim + 1), sizes) end
  local inside = layout.cast(maths.lt(wanted, ends), x.type)
  local shape = layout.with(layout.repeated(1, #taken.sizes), dim, count)
  shape[dim + 1] = wanted.sizes[2]
  local shares = layout.reshape(maths.cdiv(inside, reduce.sum(inside, 2)), shape)
  return layout.reshape(reduce.sum(maths.cmul(taken, shares), dim + 1), sizes)
end

---@param name 'max'|'mean'
function windows.adaptivePool(x, counts, name)
  local function pool(pooled)
    for i, count in ipairs(counts) do
      pooled = adaptAxis(pooled, i + 2, count, name)
    end
    return pooled
  end
  if size.record(size.product(counts)) or size.product(counts) > 1 then return pool(x) end
  return value.operator(name == 'max' and 'GlobalMaxPool' or 'GlobalAveragePool', { x }, pool)
end

---@param mode 'nearest'|'linear'
---@param lengths cltorch.onnx.Size[]|integer of the axes, or the factor of them all
function windows.resize(x, mode, lengths)
  local sizes, scales, axes = { x.sizes[1], x.sizes[2] }, { 1, 1 }, {}
  for dim = 3, #x.sizes do
    scales[dim], axes[dim - 2] = type(lengths) == 'number' and lengths or nil, {}
    sizes[dim] = scales[dim] and x.sizes[dim] * lengths or lengths[dim - 2]
  end
  local attributes = { mode = mode, coordinate_transformation_mode = 'align_corners' }
  if mode == 'nearest' then
    attributes.coordinate_transformation_mode, attributes.nearest_mode = 'asymmetric', 'floor'
  end
  return value.new {
    x,
    sizes = sizes,
    run = function(at, input)
      local output = value.allocate(x.type, at(sizes))
      native.resample(output, input, mode, nativeWindows(axes))
      return output
    end,
    emit = function(graph, input)
      if scales[3] then
        return graph.Resize(input, '', graph:literal(scales, 'Float'), attributes)
      end
      return graph.Resize(input, '', '', graph:sizes(sizes), attributes)
    end,
  }
end

return windows
