-- Lua's operators and subscripts on tensors.

local native = require 'cltorch.load_native'

local functions, methods = native.torch, native.tensor
local index, assign = native.index, native.assign

local operators = {}

local function isScalar(value)
  return tonumber(value) ~= nil
end

local PRODUCTS = { ['1 1'] = functions.dot, ['2 1'] = functions.mv, ['2 2'] = functions.mm }

local function multiply(a, b)
  if isScalar(a) then return functions.mul(b, a) end
  if not (torch.isTensor(a) and torch.isTensor(b)) or native.isPoint(b) then
    return functions.mul(a, b)
  end
  local product = PRODUCTS[a:dim() .. ' ' .. b:dim()]
  if not product then
    error(('cannot multiply a %dD tensor by a %dD tensor'):format(a:dim(), b:dim()), 2)
  end
  return product(a, b)
end

operators.metamethods = {
  __add = function(a, b)
    if isScalar(a) then return functions.add(b, a) end
    return functions.add(a, b)
  end,
  __sub = function(a, b)
    if isScalar(a) then return functions.neg(b):add(a) end
    return functions.csub(a, b)
  end,
  __unm = function(a)
    return functions.neg(a)
  end,
  __mul = multiply,
  __div = functions.div,
  __mod = functions.remainder,
  __len = function(a)
    return methods.size(a)
  end,
  __tostring = function(a)
    if native.isPoint(a) then return ('%s\n[%s point]\n'):format(a:s(), a:type()) end
    return require('cltorch.format').tensor(a)
  end,
}

local function isMask(key)
  return type(key) == 'userdata' and torch.isTensor(key)
end

---`tensor[key]`
function operators.get(tensor, key)
  if isMask(key) then return tensor:maskedSelect(key) end
  return index(tensor, key)
end

---`tensor[key] = value`
function operators.set(tensor, key, value)
  if not isMask(key) then return assign(tensor, key, value) end
  if isScalar(value) then return tensor:maskedFill(key, value) end
  return tensor:maskedCopy(key, value)
end

return operators
