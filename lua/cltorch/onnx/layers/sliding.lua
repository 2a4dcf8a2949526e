-- What the rules of layers with planes and axes share.

local layout = require 'cltorch.onnx.ops.layout'
local number = require 'cltorch.onnx.trace.number'
local recording = require 'cltorch.onnx.recording'
local size = require 'cltorch.onnx.size'

local AXES = { Temporal = { 'W' }, Spatial = { 'H', 'W' }, Volumetric = { 'T', 'H', 'W' } }

local function axesOf(layer, kind)
  local axes = {}
  for i, name in ipairs(AXES[kind]) do
    axes[i] = {
      span = layer['k' .. name],
      stride = layer['d' .. name] or 1,
      pad = number.plain(layer.padding or layer['pad' .. name] or 0),
      dilation = number.plain(layer['dilation' .. name] or 1),
      extra = layer['adj' .. name] or 0,
    }
  end
  return axes
end

-- Makes a rule of one that takes only batch x planes x axes.
local function batched(kind, rule)
  return function(layer, x)
    local rank = #AXES[kind] + 2
    if #x.sizes ~= rank and #x.sizes ~= rank - 1 then
      recording.fail('expected a %dD or %dD input, got a %dD one', rank - 1, rank, #x.sizes)
    end
    local batch = #x.sizes == rank and x or layout.reshape(x, { 1, unpack(x.sizes) })
    local isTurned = kind == 'Temporal' and not layer.featFirst
    local result =
      rule(layer, isTurned and layout.transpose(batch, 2, 3) or batch, axesOf(layer, kind))
    if isTurned then result = layout.transpose(result, 2, 3) end
    return batch == x and result or layout.reshape(result, { unpack(result.sizes, 2) })
  end
end

-- Gives a function that adds a batched rule to `rules`, under one or more names.
local function definer(rules)
  return function(names, rule)
    for name in names:gmatch('%S+') do
      rules[name] = batched(name:match('Temporal') or name:match('Volumetric') or 'Spatial', rule)
    end
  end
end

local function filtersOf(weight, count, axes)
  local sizes = { count, 1 }
  for i, axis in ipairs(axes) do
    axis.span = axis.span or weight.sizes[i + 2]
    sizes[i + 2] = axis.span
  end
  sizes[2] = size.product(weight.sizes) / size.product(sizes)
  return layout.reshape(weight, sizes)
end

return { AXES = AXES, axesOf = axesOf, batched = batched, definer = definer, filtersOf = filtersOf }
