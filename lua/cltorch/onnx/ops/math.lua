-- Element-wise operations on values, under Torch's names. Operands broadcast as ONNX's do.

local layout = require 'cltorch.onnx.ops.layout'
local value = require 'cltorch.onnx.value'

-- A row has an operator or a function that emits nodes, and `run` unless a method of its name does
-- the work in place.
local ROWS = {}

for name, operator in
  ([[
  abs=Abs neg=Neg sign=Sign sqrt=Sqrt cinv=Reciprocal exp=Exp log=Log ceil=Ceil floor=Floor
  sigmoid=Sigmoid tanh=Tanh sin=Sin cos=Cos tan=Tan asin=Asin acos=Acos atan=Atan sinh=Sinh
  cosh=Cosh add=Add csub=Sub cmul=Mul cdiv=Div cpow=Pow cmax=Max cmin=Min
]]):gmatch('(%a+)=(%a+)')
do
  ROWS[name] = { operator }
end

local function truncated(graph, a)
  return graph.Mul(graph.Sign(a), graph.Floor(graph.Abs(a)))
end

for name, emit in pairs {
  trunc = truncated,
  rsqrt = function(graph, a)
    return graph.Reciprocal(graph.Sqrt(a))
  end,
  log1p = function(graph, a)
    return graph.Log(graph.Add(a, 1))
  end,
  frac = function(graph, a)
    return graph.Sub(a, truncated(graph, a))
  end,
  -- ONNX's Round takes halves to the even side.
  round = function(graph, a)
    return graph.Mul(graph.Sign(a), graph.Floor(graph.Add(graph.Abs(a), 0.5)))
  end,
  cfmod = function(graph, a, b)
    return graph.Mod(a, b, { fmod = 1 })
  end,
  cremainder = function(graph, a, b)
    if graph.type == 'Long' then return graph.Mod(a, b) end
    return graph.Sub(a, graph.Mul(b, graph.Floor(graph.Div(a, b))))
  end,
  atan2 = function(graph, y, x)
    local slope = graph.Where(graph.Equal(y, 0), 0, graph.Atan(graph.Div(y, x)))
    local turn = graph.Where(graph.Less(y, 0), -math.pi, math.pi)
    return graph.Add(slope, graph.Where(graph.Less(x, 0), turn, 0))
  end,
} do
  ROWS[name] = { emit }
end

for name, operator in pairs {
  lt = 'Less',
  le = 'LessOrEqual',
  gt = 'Greater',
  ge = 'GreaterOrEqual',
  eq = 'Equal',
  ne = 'Equal',
} do
  ROWS[name] = {
    function(graph, a, b)
      local holds = graph[operator](a, b)
      return graph:mask(name == 'ne' and graph.Not(holds) or holds)
    end,
    type = 'Byte',
    run = function(a, b)
      return a[name](a, b)
    end,
  }
end

-- Its last operand is the mask.
ROWS.where = {
  function(graph, a, b, mask)
    return graph.Where(graph:condition(mask), a, b)
  end,
  run = function(a, b, mask)
    local result = b:clone()
    if mask:any() then result:maskedCopy(mask, a:maskedSelect(mask)) end
    return result
  end,
}

local NARROW = { Byte = true, Char = true, Short = true, Int = true }
local OVERFLOWS = { add = true, csub = true, cmul = true, neg = true }

-- Repeats are left to the operator, or to a later one if all operands share them.
local function unexpanded(operands)
  local bare, full, least = {}, { 1 }, { 1 }
  local function widen(sizes, by)
    if #sizes < #by then sizes = layout.repeated(1, #by) end
    for i, length in ipairs(#by == #sizes and by or {}) do
      sizes[i] = rawequal(sizes[i], 1) and length or sizes[i]
    end
    return sizes
  end
  for i, operand in ipairs(operands) do
    bare[i] = operand.kind == 'expand' and operand[1] or operand
    full, least = widen(full, operand.sizes), widen(least, bare[i].sizes)
  end
  return bare, least, full
end

---@param name string
---@param first cltorch.onnx.Value
---@param ... cltorch.onnx.Value|cltorch.onnx.Size numbers take the first operand's type
---@return cltorch.onnx.Value
local function map(name, first, ...)
  local row, operands = ROWS[name], { first }
  for i, operand in ipairs { ... } do
    operands[i + 1] = type(operand) == 'table' and operand or value.number(operand, first.type)
  end
  local fields, least, full = unexpanded(operands)
  fields.sizes, fields.type = least, row.type
  function fields.run(at, ...)
    local tensors, shape = { ... }, torch.LongStorage(at(least))
    for i, tensor in ipairs(tensors) do
      if tensor:dim() < #least then tensor = tensor:view(torch.LongStorage(#least):fill(1)) end
      tensors[i] = tensor:expand(shape)
    end
    if row.run then return row.run(unpack(tensors)) end
    local result = tensors[1]:clone()
    return name == 'atan2' and result:atan2(unpack(tensors))
      or result[name](result, unpack(tensors, 2))
  end
  function fields.emit(graph, ...)
    local result = type(row[1]) == 'string' and graph[row[1]](...) or row[1](graph, ...)
    return NARROW[first.type] and OVERFLOWS[name] and graph:cast(result, first.type) or result
  end
  return layout.expand(value.new(fields), full)
end

---`math.add(a, b)`, and so on for every row.
---@type table<string, fun(...): cltorch.onnx.Value>
local ops = {}
for name in pairs(ROWS) do
  ops[name] = function(...)
    return map(name, ...)
  end
end

function ops.scale(x, factor)
  return rawequal(factor, 1) and x or ops.cmul(x, factor)
end

function ops.power(x, exponent)
  if rawequal(exponent, 1) then return x end
  if rawequal(exponent, 2) then return ops.cmul(x, x) end
  return rawequal(exponent, 0.5) and ops.sqrt(x) or ops.cpow(x, exponent)
end

---@param low cltorch.onnx.Value one element
---@param high cltorch.onnx.Value
function ops.clamp(x, low, high)
  local clamped = value.operator('Clip', { x, low, high }, function(a, least, most)
    return ops.cmin(ops.cmax(a, least), most)
  end)
  function clamped.emit(graph, a, least, most)
    local function bound(item, name)
      return item.constant and value.data(item)[1] or graph.Squeeze(name)
    end
    return graph.Clip(a, bound(low, least), bound(high, most))
  end
  return clamped
end

---@return cltorch.onnx.Value longs 0, `step`, ... along one of `rank` dimensions
function ops.steps(count, step, dim, rank)
  return layout.along(ops.scale(layout.range(count), step), dim, rank)
end

return ops
