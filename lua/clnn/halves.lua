-- What layers in half precision must not do in halves, which count exactly only to 2048 and
-- overflow beyond 65504.

local types = require('cltorch.types')

local halves = {}

---@param value any
---@return boolean
function halves.isHalf(value)
  local deviceType = types.of(value)
  return deviceType ~= nil and deviceType.element == 'Half'
end

---@param value any
---@return any value a copy in floats, if it is a tensor of halves on a device
function halves.widened(value)
  return halves.isHalf(value) and value:cl() or value
end

---Makes a kernel compute in floats when its first argument holds halves.
---@param kernel function
---@param ... integer the positions of the arguments that it writes
---@return function
function halves.inFloats(kernel, ...)
  local written = { ... }
  return function(...)
    if not halves.isHalf((...)) then return kernel(...) end
    local given, wide, count = { ... }, {}, select('#', ...)
    for i = 1, count do
      wide[i] = halves.widened(given[i])
    end
    kernel(unpack(wide, 1, count))
    for _, i in ipairs(written) do
      given[i]:resize(wide[i]:size()):copy(wide[i])
    end
  end
end

---Makes a class keep some fields as longs when it is converted to halves.
---@param Class table
---@param fields string[] those that hold indices
function halves.keepIndices(Class, fields)
  local convert = Class.type
  function Class:type(typeName, cache)
    local exact = {}
    if types.canonical(typeName) == torch.ClHalfTensor.__typename then
      for _, field in ipairs(fields) do
        exact[field] = self[field]:clLong()
      end
    end
    local result = convert(self, typeName, cache)
    for field, indices in pairs(exact) do
      self[field] = indices
    end
    return result
  end
end

return halves
