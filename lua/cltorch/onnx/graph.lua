-- Turns values into ONNX nodes and initializers. Inside a graph every real type is float and every
-- other is int64, because runtimes have few operators for the rest.

local size = require 'cltorch.onnx.size'
local value = require 'cltorch.onnx.value'
local weights = require 'cltorch.interchange.weights'

---`graph.Add(a, b)` adds a node and gives its output's name. A number among its inputs is a
---constant of the current value's type, and a table holds the attributes.
---@class cltorch.onnx.Graph
---@field nodes table[] as `native.onnxGraph` takes them
---@field initializers {name: string, tensor: torch.Tensor, type: string, sizes: integer[]}[]
local Graph = {}

---ONNX's number for each type.
Graph.ELEMENTS =
  { Float = 1, Byte = 2, Char = 3, Short = 5, Int = 6, Long = 7, Bool = 9, Double = 11 }

local REAL_ATTRIBUTES = { alpha = true, beta = true, bias = true, epsilon = true, lambd = true }

---@param word string
---@return string word the type that stands for it inside a graph
function Graph.carrier(word)
  return value.isReal(word) and 'Float' or 'Long'
end

function Graph.__index(graph, key)
  if Graph[key] or not key:find('^%u') then return Graph[key] end
  return function(...)
    local inputs = { ... }
    return graph:node(key, inputs, type(inputs[#inputs]) == 'table' and table.remove(inputs) or {})
  end
end

function Graph:unique(name)
  local given = name
  while self.taken[name] do
    self.taken[given] = self.taken[given] + 1
    name = given .. '_' .. self.taken[given]
  end
  self.taken[name] = 1
  return name
end

local function encodeAttributes(attributes)
  local list = {}
  for name, item in pairs(attributes) do
    local kind = type(item) == 'string' and 's' or REAL_ATTRIBUTES[name] and 'f' or 'i'
    if type(item) == 'table' then kind = type(item[1]) == 'string' and 'strings' or 'ints' end
    table.insert(list, { name, kind, item })
  end
  table.sort(list, function(a, b)
    return a[1] < b[1]
  end)
  return list
end

---@param operator string
---@param inputs (string|number)[]
---@param attributes table
---@param count? integer how many outputs it has
---@return string ... their names
function Graph:node(operator, inputs, attributes, count)
  for i, input in ipairs(inputs) do
    inputs[i] = type(input) == 'number' and self:literal({ input }, self.type, true) or input
  end
  local name = self:unique(self.path == '' and operator or self.path .. '/' .. operator)
  local outputs = { name }
  for i = 2, count or 1 do
    outputs[i] = self:unique(name)
  end
  local node = { operator, name, inputs, outputs, encodeAttributes(attributes) }
  table.insert(self.nodes, node)
  self.makers[name] = node
  return unpack(outputs)
end

function Graph:initializer(key, name, tensor, word, sizes)
  if not self.known[key] then
    self.known[key] = self:unique(name)
    local entry = { name = self.known[key], tensor = tensor, type = word, sizes = sizes }
    table.insert(self.initializers, entry)
  end
  return self.known[key]
end

---@param numbers number[]
---@param word string
---@param isScalar? boolean
---@return string
function Graph:literal(numbers, word, isScalar)
  local key = word .. tostring(isScalar) .. (' %.17g'):rep(#numbers):format(unpack(numbers))
  local sizes = isScalar and {} or { #numbers }
  return self:initializer(key, 'constant', torch.DoubleTensor(numbers), word, sizes)
end

-- Weights that share their elements are stored once.
function Graph:constant(item)
  local tensor = value.data(item)
  local place = weights.placeOf(tensor)
  local shape = table.concat(item.sizes, 'x') .. '/' .. table.concat(tensor:stride():totable(), ',')
  local name = self.weightNames[place] or (item.path == '' and '' or item.path .. '/') .. 'constant'
  return self:initializer(place .. shape, name, tensor, Graph.carrier(item.type), item.sizes)
end

---Converts to a type's carrier, and wraps round as that type would.
function Graph:cast(name, word)
  if not value.isReal(word) and word ~= 'Long' then
    name = self.Cast(self:cast(name, 'Long'), { to = Graph.ELEMENTS[word] })
  end
  return self.Cast(name, { to = Graph.ELEMENTS[Graph.carrier(word)] })
end

---@param condition string booleans
---@return string mask zeros and ones
function Graph:mask(condition)
  local name = self:cast(condition, 'Long')
  self.conditions[name] = condition
  return name
end

function Graph:condition(mask)
  return self.conditions[mask] or self.Cast(mask, { to = Graph.ELEMENTS.Bool })
end

-- Sizes -----------------------------------------------------------------------------------------

local function sizeAs(graph, word, length)
  if not size.record(length) then return graph:literal({ length }, word) end
  local name = graph:size(length)
  return size.isWhole(length) and graph.Cast(name, { to = Graph.ELEMENTS[word] }) or name
end

local function emitAtom(graph, atom)
  if not atom.name then
    local axis = atom.axis or 1
    return graph.Shape(graph.names[atom.source or atom.input], { start = axis - 1, ['end'] = axis })
  elseif atom.name == 'quotient' then
    return graph.Div(graph:size(atom[1]), graph:size(atom[2]))
  end
  local inputs = { sizeAs(graph, 'Double', atom[1]) }
  if not ('floor sqrt exp log'):find(atom.name) then
    inputs[2] = sizeAs(graph, 'Double', atom[2])
  end
  local name = graph:node(atom.name:gsub('^%l', string.upper), inputs, {})
  return atom.real and name or graph:cast(name, 'Long')
end

local function emitPolynomial(graph, record)
  local total
  for _, term in ipairs(record.terms) do
    local product = (term.factor ~= 1 or #term == 0) and graph:literal({ term.factor }, 'Long')
    for _, atom in ipairs(term) do
      graph.known[atom] = graph.known[atom] or emitAtom(graph, atom)
      product = product and graph.Mul(graph.known[atom], product) or graph.known[atom]
    end
    total = total and graph.Add(total, product) or product
  end
  if record.denominator == 1 then return total end
  total = graph.Cast(total, { to = Graph.ELEMENTS.Double })
  return graph.Div(total, graph:literal({ record.denominator }, 'Double'))
end

---@param length cltorch.onnx.Size
---@return string vector of one int64, or of one double if it may have a fraction
function Graph:size(length)
  local record = size.record(length)
  if not record then return self:literal({ length }, 'Long') end
  self.known[record] = self.known[record] or emitPolynomial(self, record)
  return self.known[record]
end

---@param lengths cltorch.onnx.Size[]
---@return string vector
function Graph:sizes(lengths)
  local parts, varies = {}, false
  for i, length in ipairs(lengths) do
    parts[i], varies = self:size(length), varies or size.record(length)
  end
  if not varies then return self:literal(lengths, 'Long') end
  return #parts == 1 and parts[1] or self:node('Concat', parts, { axis = 0 })
end

-- The whole -------------------------------------------------------------------------------------

-- A repeated constant is smaller as a node.
local function isStored(item)
  return item.constant and item.kind ~= 'expand'
end

-- Drops what no output needs, and gives the outputs their names.
local function finish(graph, renamed)
  local needed, nodes, initializers = {}, {}, {}
  for i = #graph.nodes, 1, -1 do
    local node, isNeeded = graph.nodes[i], false
    for j, name in ipairs(node[4]) do
      node[4][j], isNeeded = renamed[name] or name, isNeeded or needed[name] or renamed[name]
    end
    for j, name in ipairs(isNeeded and node[3] or {}) do
      node[3][j], needed[name] = renamed[name] or name, true
    end
    needed[node] = isNeeded
  end
  for _, node in ipairs(graph.nodes) do
    if needed[node] then table.insert(nodes, node) end
  end
  for _, entry in ipairs(graph.initializers) do
    if needed[entry.name] then table.insert(initializers, entry) end
  end
  graph.nodes, graph.initializers = nodes, initializers
  return graph
end

---@param inputs cltorch.onnx.Port[]
---@param outputs cltorch.onnx.Port[]
---@param weightNames table<string, string> by a tensor's storage and offset
---@return cltorch.onnx.Graph
function Graph.build(inputs, outputs, weightNames)
  local graph = { nodes = {}, initializers = {}, path = '', weightNames = weightNames }
  graph.names, graph.taken, graph.known, graph.makers, graph.conditions = {}, {}, {}, {}, {}
  setmetatable(graph, Graph)
  local results, renamed = {}, {}
  for i, port in ipairs(outputs) do
    results[i], port.name = port.value, graph:unique(port.name)
  end
  for _, port in ipairs(inputs) do
    port.name = graph:unique(port.name)
    local isCarried = port.element == Graph.carrier(port.element)
    graph.names[port.value] = isCarried and port.name or graph:cast(port.name, 'Long')
  end
  for _, item in ipairs(value.order(results, isStored)) do
    local operands = {}
    for i, operand in ipairs(item) do
      operands[i] = graph.names[operand]
    end
    graph.path, graph.type = item.path, Graph.carrier((item[#item] or item).type)
    graph.names[item] = graph.names[item]
      or isStored(item) and graph:constant(item)
      or item.emit(graph, unpack(operands))
  end
  graph.path = ''
  for _, port in ipairs(outputs) do
    local name = graph.names[port.value]
    if port.element ~= Graph.carrier(port.element) then
      name = graph.Cast(name, { to = Graph.ELEMENTS[port.element] })
    end
    renamed[graph.makers[name] and not renamed[name] and name or graph.Identity(name)] = port.name
  end
  return finish(graph, renamed)
end

return Graph
