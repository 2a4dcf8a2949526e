-- The values of a trace. Each says how it follows from others twice: as Torch operations, which
-- fold constants and check the export, and as ONNX nodes. No value ever changes.

local arrays = require 'cltorch.t7.arrays'
local recording = require 'cltorch.onnx.recording'
local size = require 'cltorch.onnx.size'

---@class cltorch.onnx.Value
---@field [integer] cltorch.onnx.Value its operands
---@field type string the word of a host type, such as 'Float'
---@field sizes cltorch.onnx.Size[] at least one
---@field run? fun(at: function, ...: torch.Tensor): torch.Tensor `at` makes numbers of sizes
---@field formula? cltorch.onnx.Value in place of `run`: the same, from `parameters` that
---stand for the operands
---@field emit? fun(graph: cltorch.onnx.Graph, ...: string): string
---@field uses? cltorch.onnx.Size[] the sizes that it depends on, other than its own
---@field kind? string for those that later operations simplify
---@field constant boolean
---@field data? torch.Tensor a constant's elements, once they are known
---@field length? table the atom of its length, if only its operands' values decide that
---@field refusal? cltorch.onnx.Problem why no graph can compute it

local value = {}

local count = 0

---@param fields table all but `constant`. The first operand gives the default type and sizes.
---@return cltorch.onnx.Value
function value.new(fields)
  count = count + 1
  fields.id, fields.path = count, recording.path
  fields.type, fields.sizes = fields.type or fields[1].type, fields.sizes or fields[1].sizes
  fields.constant = (fields.run or fields.formula) ~= nil
  for _, operand in ipairs(fields) do
    fields.constant = fields.constant and operand.constant
  end
  for _, list in ipairs { fields.sizes, fields.uses } do
    for _, length in ipairs(list) do
      local record = size.record(length)
      if record then
        fields.constant, fields.after = false, fields.after or record.source
      end
    end
  end
  return fields
end

---The host type for each method that converts. Everything is exported from the host.
value.CONVERSIONS = { cl = 'Float', cuda = 'Float' }
for word in ('Byte Char Short Int Long Half Float Double'):gmatch('%a+') do
  for _, name in ipairs { word:lower(), 'cl' .. word, 'cuda' .. word } do
    value.CONVERSIONS[name] = word == 'Half' and 'Float' or word
  end
end

---@param name string of any class of tensors
---@return string? word of the host type that stands for it, such as 'Float'
function value.hostWord(name)
  return arrays[name] and value.CONVERSIONS[arrays[name].element:lower()]
end

---@param tensor torch.Tensor
---@return string word
function value.typeOf(tensor)
  return value.hostWord(torch.type(tensor))
end

---@param word string
---@return boolean
function value.isReal(word)
  return word == 'Float' or word == 'Double'
end

---@param word string
---@param sizes integer[]
---@return torch.Tensor
function value.allocate(word, sizes)
  return torch[word .. 'Tensor']():resize(torch.LongStorage(sizes))
end

---@param tensor torch.Tensor on the host, and not empty. It is never written to.
---@return cltorch.onnx.Value
function value.constant(tensor)
  local result = value.new { type = value.typeOf(tensor), sizes = tensor:size():totable() }
  result.constant, result.data = true, tensor
  return result
end

---@param number cltorch.onnx.Size
---@param word string
---@return cltorch.onnx.Value vector of one element
function value.number(number, word)
  return value.new {
    type = word,
    sizes = { 1 },
    uses = { number },
    run = function(at)
      return value.allocate(word, { 1 }):fill(at(number))
    end,
    emit = function(graph)
      return graph:cast(graph:size(number), word)
    end,
  }
end

---Lets one operator stand for a formula, which still does the computing.
---@param operator string
---@param fields table the operands, and the operator's `attributes`
---@param formula fun(...: cltorch.onnx.Value): cltorch.onnx.Value
---@return cltorch.onnx.Value
function value.operator(operator, fields, formula)
  for name, setting in pairs(fields.attributes or {}) do
    fields.attributes[name] = size.hint(setting)
    size.require(setting, size.hint(setting))
  end
  fields.parameters = {}
  for i, operand in ipairs(fields) do
    fields.parameters[i] = value.new { type = operand.type, sizes = operand.sizes }
  end
  fields.formula = formula(unpack(fields.parameters))
  fields.type, fields.sizes = fields.formula.type, fields.formula.sizes
  function fields.emit(graph, ...)
    return graph:node(operator, { ... }, fields.attributes or {})
  end
  return value.new(fields)
end

---@param outputs cltorch.onnx.Value[]
---@param isLeaf fun(value: cltorch.onnx.Value): any whether to leave out what it is made from
---@return cltorch.onnx.Value[] order all that the outputs need, each after its operands
function value.order(outputs, isLeaf)
  local order, seen = {}, {}
  local function visit(item)
    if not seen[item] then table.insert(order, item) end
    seen[item] = true
  end
  for _, output in ipairs(outputs) do
    visit(output)
  end
  for _, item in ipairs(order) do
    for _, operand in ipairs(isLeaf(item) and {} or item) do
      visit(operand)
    end
    if item.after then visit(item.after) end
  end
  table.sort(order, function(a, b)
    return a.id < b.id
  end)
  return order
end

local function compute(item, results, known)
  local function at(sizes)
    if type(sizes) ~= 'table' then return size.evaluate(sizes, known) end
    local numbers = {}
    for i, length in ipairs(sizes) do
      numbers[i] = size.evaluate(length, known)
    end
    return numbers
  end
  -- Torch has no sizes for a tensor without elements.
  if not item.length and size.product(at(item.sizes)) == 0 then
    return torch[item.type .. 'Tensor']()
  end
  local operands, given = {}, {}
  for i, operand in ipairs(item) do
    operands[i], given[(item.parameters or item)[i]] = results[operand], results[operand]
  end
  local result = item.formula and value.evaluate({ item.formula }, given, known)[1]
    or item.run(at, unpack(operands))
  if item.length then known[item.length] = result:nElement() end
  assert(result:dim() == 0 or result:isSize(torch.LongStorage(at(item.sizes))), 'wrong size')
  return result
end

---@param outputs cltorch.onnx.Value[]
---@param results table<cltorch.onnx.Value, torch.Tensor> the inputs. It is used up.
---@param known table the number for each variable dimension
---@return torch.Tensor[]
function value.evaluate(outputs, results, known)
  local lastUser, tensors = {}, {}
  local order = value.order(outputs, function(item)
    return item.data or results[item]
  end)
  for _, item in ipairs(order) do
    for _, operand in ipairs(item) do
      lastUser[operand] = item
    end
  end
  for _, output in ipairs(outputs) do
    lastUser[output] = nil
  end
  for _, item in ipairs(order) do
    results[item] = results[item] or item.data or compute(item, results, known)
    for _, operand in ipairs(item) do
      if lastUser[operand] == item then results[operand] = nil end
    end
  end
  for i, output in ipairs(outputs) do
    tensors[i] = results[output]
  end
  return tensors
end

---@param item cltorch.onnx.Value
---@return torch.Tensor elements of a constant, which the caller must not change
function value.data(item)
  if not item.constant then recording.failOnReading() end
  item.data = item.data or value.evaluate({ item }, {}, {})[1]
  return item.data
end

return value
