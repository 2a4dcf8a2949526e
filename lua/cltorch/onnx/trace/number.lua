-- A number that the model has read from a traced tensor. It may be computed with, and go back into
-- a tensor. It may not be compared, since a graph would keep only one branch.

local ffi = require 'ffi'
local layout = require 'cltorch.onnx.ops.layout'
local maths = require 'cltorch.onnx.ops.math'
local recording = require 'cltorch.onnx.recording'
local size = require 'cltorch.onnx.size'
local value = require 'cltorch.onnx.value'

local type = type

local number = {}

local values = setmetatable({}, { __mode = 'k' })
local Number

---@param item any
---@return boolean
function number.isTraced(item)
  return type(item) == 'cdata' and values[item] ~= nil
end

---@param item any
---@return boolean isNumber whether it is a plain number, a size or a traced number
function number.is(item)
  return type(item) == 'number' or size.record(item) ~= nil or number.isTraced(item)
end

---@param content cltorch.onnx.Value one element, or all of those that `apply` visits
---@return any number a plain one if the element is known
function number.of(content)
  if content.constant and size.product(content.sizes) == 1 then return value.data(content):sum() end
  local item = Number()
  values[item] = layout.cast(content, 'Double')
  return item
end

---@return cltorch.onnx.Value
function number.value(item, word)
  return values[item] and layout.cast(values[item], word) or value.number(item, word)
end

---@return cltorch.onnx.Size size for a position or a length, which Torch rounds down
function number.size(item)
  if values[item] then recording.failOnReading() end
  if not number.is(item) then recording.fail('expected a number, got %s', type(item)) end
  return size.floor(item)
end

---@return number number for a setting that a graph cannot vary, such as a dimension
function number.plain(item)
  if values[item] then recording.failOnReading() end
  size.require(item, size.hint(item))
  return size.hint(item)
end

local function apply(name, a, b)
  return number.of(maths[name](number.value(a, 'Double'), b and number.value(b, 'Double')))
end

local operators = { __lt = recording.failOnReading, __le = recording.failOnReading }

for event, name in
  ('add=add sub=csub mul=cmul div=cdiv mod=cremainder pow=cpow'):gmatch('(%a+)=(%a+)')
do
  operators['__' .. event] = recording.exclusive(function(a, b)
    if number.is(a) and number.is(b) then return apply(name, a, b) end
    return debug.getmetatable(number.is(a) and b or a)['__' .. event](a, b)
  end)
end

function operators.__eq(a, b)
  return number.is(a) and number.is(b) and not rawequal(a, b) and recording.failOnReading()
    or rawequal(a, b)
end

function operators.__unm(a)
  return a * -1
end

function operators.__tostring()
  return 'a traced number'
end

function operators.__concat(a, b)
  return tostring(a) .. tostring(b)
end

Number = ffi.metatype('struct { char unused; }', operators)

function size.mixed(event, a, b)
  return operators['__' .. event](a, b)
end

-- Lua's `math` ----------------------------------------------------------------------------------

local ON_SIZES = { floor = size.floor }
for name in ('sqrt exp log pow min max'):gmatch('%a+') do
  ON_SIZES[name] = function(a, b)
    return size.apply(name, a, b)
  end
end

function ON_SIZES.ceil(x)
  return -size.floor(-x)
end

function ON_SIZES.abs(x)
  return size.apply('max', x, -x)
end

function ON_SIZES.fmod(a, b)
  return a >= 0 and a % b or -(-a % b)
end

local ON_VALUES = { pow = 'cpow', min = 'cmin', max = 'cmax', fmod = 'cfmod' }

---What stands in for the functions of `math` while a model is traced.
---@type table<string, function>
number.math = {}
for name, original in pairs(math) do
  local onValues = ON_VALUES[name] or maths[name] and name
  local combine = recording.exclusive(function(a, b)
    if name == 'log' and b then return math.log(a) / math.log(b) end
    if onValues and (values[a] or values[b]) then
      return apply(onValues, a, b)
    elseif ON_SIZES[name] and not (values[a] or values[b]) then
      return ON_SIZES[name](a, b)
    end
    return original(number.plain(a), b and number.plain(b))
  end)
  number.math[name] = type(original) == 'function'
      and function(...)
        local a, b = ...
        if select('#', ...) > 2 then return math[name](math[name](a, b), select(3, ...)) end
        if type(a) == 'cdata' or type(b) == 'cdata' then return combine(a, b) end
        return original(...)
      end
    or nil
end

local modf = math.modf
function number.math.modf(x)
  if type(x) ~= 'cdata' then return modf(x) end
  local whole = x - math.fmod(x, 1)
  return whole, x - whole
end

return number
