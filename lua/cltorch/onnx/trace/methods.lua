-- Finds the traced form of every method, operator, constructor and function of tensors.

local forms = require 'cltorch.onnx.trace.forms'
local kernels = require 'cltorch.onnx.layers.kernels'
local layout = require 'cltorch.onnx.ops.layout'
local number = require 'cltorch.onnx.trace.number'
local recording = require 'cltorch.onnx.recording'
local shapes = require 'cltorch.onnx.trace.shapes'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'
require 'cltorch.onnx.trace.arithmetic'
require 'cltorch.onnx.trace.assembly'

local methods = {}

local exclusive, direct = recording.exclusive, shapes.methods

-- These give a boolean or a table, which only a branch or a loop can use.
local READERS = { any = true, all = true, equal = true, totable = true }

-- Whatever has no traced form can still be done to constants, for real.
local function onConstants(name, original, ...)
  local arguments, owners, count = { ... }, {}, select('#', ...)
  for i = 1, count do
    local item = arguments[i]
    if tensor.is(item) then
      local content = tensor.state(item).view and tensor.read(item)
      if content and not (content.constant or READERS[name]) then
        recording.fail('it calls %s, for which there is no export', name)
      end
      arguments[i] = content and value.data(content):clone()
        or torch[tensor.state(item).type .. 'Tensor']()
      owners[arguments[i]] = item
    elseif number.is(item) then
      arguments[i] = number.plain(item)
    elseif tensor.listOf(item) then
      arguments[i] = torch.LongStorage(tensor.listOf(item))
    end
  end
  local results = { original(unpack(arguments, 1, count)) }
  for i, result in ipairs(results) do
    if owners[result] then results[i] = tensor.assign(owners[result], value.constant(result)) end
  end
  return unpack(results)
end

-- The function runs once, on numbers that stand for all the elements.
local function mapping(name, original, x, ...)
  local arguments, isConstant = { x, ... }, true
  local fn = table.remove(arguments)
  for i, item in ipairs(arguments) do
    local content = layout.reshape(tensor.read(item), tensor.sizes(x))
    arguments[i], isConstant = number.of(content), isConstant and content.constant
  end
  if isConstant then return onConstants(name, original, x, ...) end
  local result = recording.callBack(fn, unpack(arguments))
  if not number.isTraced(result) then recording.failOnReading() end
  return tensor.assign(x, number.value(result, tensor.state(x).type))
end

local MAPPINGS = { apply = true, map = true, map2 = true }

local function hasTensor(first, ...)
  return tensor.is(first) or select('#', ...) > 0 and hasTensor(...)
end

-- `torch.sqrt(2)` and `torch.uniform()` are about numbers.
local function isAboutNumbers(name, ...)
  local form = forms.rows[name] and forms.rows[name][1].form or 'S'
  return not hasTensor(...) and form:find('^S') and not direct[name]
end

---@param name string
---@param original function? the real one
---@param isMethod boolean
---@return function traced
function methods.find(name, original, isMethod)
  return exclusive(function(...)
    if direct[name] then return direct[name](...) end
    if MAPPINGS[name] then return mapping(name, original, ...) end
    if
      isAboutNumbers(name, ...)
      and number.is((...))
      and number.math[name]
      and name ~= 'random'
    then
      return number.math[name](...)
    elseif forms.rows[name] and not isAboutNumbers(name, ...) then
      return forms.call(name, isMethod, ...)
    end
    return onConstants(name, original, ...)
  end)
end

local function flattened(nested, list, sizes, depth)
  sizes[depth] = #nested
  for _, item in ipairs(nested) do
    if number.is(item) then
      table.insert(list, item)
    else
      flattened(item, list, sizes, depth + 1)
    end
  end
  return list, sizes
end

---@param word string
---@return function constructor of tensors
function methods.constructor(word)
  return exclusive(function(first, ...)
    local result = tensor.new(word)
    if type(first) == 'table' then
      local list, sizes = flattened(first, {}, {}, 1)
      return list[1] and tensor.of(layout.reshape(tensor.vector(list, word), sizes)) or result
    elseif number.is(first) or tensor.listOf(first) and word ~= 'Long' then
      return direct.resize(result, first, ...)
    end
    return direct.set(result, first, ...)
  end)
end

methods.newSizes = exclusive(function(first)
  if type(first) == 'table' then return tensor.ofSizes(shapes.listed(unpack(first))) end
  return tensor.ofSizes(tensor.listOf(first) or layout.repeated(0, number.plain(first or 0)))
end)

---@param word string
---@param name string
---@return any member of the class of traced tensors
function methods.member(word, name)
  if name == 'new' then return methods.constructor(word) end
  if name == 'THNN' then return kernels end
  local original = torch.getmetatable(('torch.%sTensor'):format(word))[name]
  if direct[name] then return methods.find(name) end
  if type(original) ~= 'function' then return original end
  -- A method that a package has added is traced through.
  local isAdded = debug.getinfo(original, 'S').what == 'Lua'
    and not (forms.rows[name] or MAPPINGS[name] or READERS[name])
  return isAdded and original or methods.find(name, original, true)
end

-- Operators -------------------------------------------------------------------------------------

local events = tensor.events.Tensor

local function call(name, ...)
  return forms.call(name, false, ...)
end

local PRODUCTS = { ['1 1'] = 'dot', ['2 1'] = 'mv', ['2 2'] = 'mm' }

for event, handler in pairs {
  len = function(x)
    return direct.size(x)
  end,
  tostring = function(x)
    return '[traced ' .. direct.type(x) .. ']'
  end,
  unm = function(x)
    return call('neg', x)
  end,
  add = function(a, b)
    return number.is(a) and call('add', b, a) or call('add', a, b)
  end,
  sub = function(a, b)
    return number.is(a) and call('add', call('neg', b), a) or call('csub', a, b)
  end,
  mul = function(a, b)
    if number.is(a) then return call('mul', b, a) end
    return call(number.is(b) and 'mul' or PRODUCTS[direct.dim(a) .. ' ' .. direct.dim(b)], a, b)
  end,
  div = function(a, b)
    return call('div', a, b)
  end,
  mod = function(a, b)
    return call('remainder', a, b)
  end,
  index = function(x, key)
    if type(key) == 'string' then return methods.member(tensor.state(x).type, key) end
    if tensor.is(key) then return call('maskedSelect', x, key) end
    local part, isElement = shapes.subscript(x, key)
    return isElement and number.of(tensor.read(part)) or part
  end,
  newindex = function(x, key, item)
    if tensor.is(key) then
      return forms.call(number.is(item) and 'maskedFill' or 'maskedCopy', true, x, key, item)
    end
    local part = shapes.subscript(x, key)
    return number.is(item) and direct.fill(part, item) or direct.copy(part, item)
  end,
} do
  events['__' .. event] = exclusive(handler)
end

return methods
