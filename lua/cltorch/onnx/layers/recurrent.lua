-- Rules for clnn's and cudnn's recurrent layers. `init.lua` says what a rule is.

local cells = require 'clnn.cells'
local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local recording = require 'cltorch.onnx.recording'
local reduce = require 'cltorch.onnx.ops.reduce'
local size = require 'cltorch.onnx.size'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'

local rules = {}

local read = tensor.read

-- ONNX's operator for each cell, its order of gates, and its attributes.
local KINDS = {
  LSTM = { 'LSTM', { 'input', 'output', 'forget', 'candidate' }, {} },
  GRU = { 'GRU', { 'update', 'reset', 'candidate' }, { linear_before_reset = 1 } },
  Tanh = { 'RNN', { 'sum' }, {} },
  ReLU = { 'RNN', { 'sum' }, { activations = { 'Relu' } } },
}

local function byGate(sums, names)
  local gates = {}
  for i, part in ipairs(sums:chunk(#names, 2)) do
    gates[names[i]] = part
  end
  return gates
end

-- Gives the hidden state of every step, and the last cell.
local function unroll(kind, isReversed, steps, input, recurrent, bias, hidden, cell)
  local names, biases = KINDS[kind][2], bias:contiguous():view(2, 1, -1)
  local outputs = steps.new(steps:size(1), 1, hidden:size(2), hidden:size(3))
  local state = { hidden = hidden[1]:clone(), cell = cell and cell[1]:clone() }
  local function sums(rows, weight, offsets)
    local products = torch.mm(rows, weight[1]:t())
    return products:add(offsets:expandAs(products))
  end
  for i = 1, steps:size(1) do
    local time = isReversed and steps:size(1) + 1 - i or i
    local own, shared =
      sums(steps[time], input, biases[1]), sums(state.hidden, recurrent, biases[2])
    local step = { before = state, after = { hidden = outputs[time][1], cell = state.cell } }
    step.gates = byGate(cells[kind].apart and own or own:add(shared), names)
    step.recurrent, step.squashed = byGate(shared, names), own.new()
    cells[kind].forward(step)
    state = step.after
  end
  return outputs, cell and state.cell:view(cell:size())
end

-- One layer in one direction. `part` has its weights and biases with a row for each gate's unit,
-- in the order of `gates`, and the states to start from.
local function recur(kind, gates, x, part, isReversed)
  local operator, names, settings = unpack(KINDS[kind])
  local width, batch = part.hidden.sizes[2], x.sizes[2]
  size.require(x.sizes[3], part.input.sizes[2])
  local function reordered(weight)
    local blocks = {}
    for position, name in ipairs(names) do
      for stored, gate in ipairs(gates) do
        if gate == name then
          blocks[position] = layout.slice(weight, 1, (stored - 1) * width, width)
        end
      end
    end
    return layout.reshape(layout.concat(blocks, 1), { 1, unpack(weight.sizes) })
  end
  local hiddenBias = part.hiddenBias or layout.filled(0, x.type, part.bias.sizes)
  local operands = { x, reordered(part.input), reordered(part.hidden) }
  operands[4] = layout.concat({ reordered(part.bias), reordered(hiddenBias) }, 2)
  for i in ipairs(cells[kind].states) do
    local first = part.states[i] or layout.filled(0, x.type, { 1, batch, width })
    operands[4 + i] = layout.reshape(first, { 1, batch, width })
  end
  local attributes = { hidden_size = width, direction = isReversed and 'reverse' or 'forward' }
  for name, setting in pairs(settings) do
    attributes[name] = setting
  end
  local function result(position, output, sizes)
    local fields = { sizes = sizes, unpack(operands) }
    function fields.run(_, ...)
      return (select(position, unroll(kind, isReversed, ...)))
    end
    function fields.emit(graph, ...)
      local inputs = { ... }
      table.insert(inputs, 5, '')
      return (select(output, graph:node(operator, inputs, attributes, output)))
    end
    return value.new(fields)
  end
  local outputs =
    layout.reshape(result(1, 1, { x.sizes[1], 1, batch, width }), layout.with(x.sizes, 3, width))
  local last = layout.slice(outputs, 1, isReversed and 0 or x.sizes[1] - 1, 1)
  return outputs, { last, kind == 'LSTM' and result(2, 3, last.sizes) or nil }
end

rules['clnn.Recurrent'] = function(layer, x)
  local weight, bias, inputs =
    layout.transpose(read(layer.weight), 1, 2), read(layer.bias), layer.inputSize
  local units, cell = weight.sizes[1], cells[layer.kind]
  if #x.sizes == 2 then
    local positions = layout.reshape(reduce.positions(x, inputs), layout.with(x.sizes, 3, 1))
    x = layout.cast(maths.eq(positions, maths.steps(inputs, 1, 3, 3)), weight.type)
  end
  local part = {
    input = layout.slice(weight, 2, 0, inputs),
    hidden = layout.slice(weight, 2, inputs, layer.hiddenSize),
    bias = layout.slice(bias, 1, 0, units),
    hiddenBias = cell.apart and layout.slice(bias, 1, units, units),
    states = {},
  }
  for i, name in ipairs(layer.rememberState and layer.hidden and cell.states or {}) do
    part.states[i] = read(layer[name])
  end
  return (recur(layer.kind, layer.order or cell.gates, x, part))
end

local MODES =
  { CUDNN_LSTM = 'LSTM', CUDNN_GRU = 'GRU', CUDNN_RNN_TANH = 'Tanh', CUDNN_RNN_RELU = 'ReLU' }

local function cutWeights(layer, units)
  local flat, parts, start = read(layer.weight), {}, 0
  local function take(...)
    start = start + size.product { ... }
    return layout.reshape(
      layout.slice(flat, 1, start - size.product { ... }, size.product { ... }),
      { ... }
    )
  end
  for i = 1, layer.numLayers * layer.numDirections do
    local inputs = i <= layer.numDirections and layer.inputSize
      or layer.hiddenSize * layer.numDirections
    parts[i] = { input = take(units, inputs), states = {} }
    parts[i].hidden = take(units, layer.hiddenSize)
  end
  for _, part in ipairs(parts) do
    part.bias = take(units)
    part.hiddenBias = take(units)
  end
  return parts
end

rules['clnn.RecurrentStack'] = function(layer, x)
  if not x then recording.fail('packed sequences cannot be exported') end
  local kind, outputs, lasts = MODES[layer.mode], {}, { {}, {} }
  local states = cells[kind].states
  x = layer.batchFirst and layout.transpose(x, 1, 2) or x
  for i, part in ipairs(cutWeights(layer, #cells[kind].gates * layer.hiddenSize)) do
    for j, name in ipairs(states) do
      local first = layer[name .. (layer.rememberStates and 'Output' or 'Input')]
      part.states[j] = first and tensor.state(first).view and layout.slice(read(first), 1, i - 1, 1)
        or nil
    end
    local direction = (i - 1) % layer.numDirections + 1
    local output, last = recur(kind, cells[kind].gates, x, part, direction == 2)
    outputs[direction], lasts[1][i], lasts[2][i] = output, last[1], last[2]
    if direction == layer.numDirections then x = layout.concat(outputs, 3) end
  end
  for j, name in ipairs(states) do
    layer[name .. 'Output'] = tensor.of(layout.concat(lasts[j], 1))
  end
  return layer.batchFirst and layout.transpose(x, 1, 2) or x
end

return rules
