-- Changes the tensor type of modules and criterions.

local scratch = require('cltorch.nn.scratch')
local utils = require('cltorch.nn.utils')

local conversion = {}

---@generic T: table
---@param object T
---@param typeName string
---@param cache? table
---@return T object
function conversion.ofFields(object, typeName, cache)
  if not torch.getconstructortable(typeName) then
    error(("'%s' is not a tensor type"):format(tostring(typeName)), 3)
  end
  cache = cache or {}
  cache[object] = object
  for field, value in pairs(object) do
    object[field] = utils.recursiveType(value, typeName, cache)
  end
  scratch.release(object)
  return object
end

---Gives a class the methods that stand for `type` with a type's name.
---@param Class table
function conversion.defineShortcuts(Class)
  for _, kind in ipairs({ 'Float', 'Double', 'Cuda', 'CudaDouble', 'CudaHalf' }) do
    local method = kind:sub(1, 1):lower() .. kind:sub(2)
    Class[method] = function(self, cache)
      self:type('torch.' .. kind .. 'Tensor', cache)
      return self
    end
  end
end

return conversion
