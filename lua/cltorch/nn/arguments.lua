-- Reading the arguments of layers.

local arguments = {}

---@param value any
---@param default any
---@return any value or the default if it is nil
function arguments.default(value, default)
  if value == nil then return default end
  return value
end

---@param value any
---@param name string
---@param default? number
---@return number value which is not NaN
function arguments.number(value, name, default)
  value = value or default
  if type(value) == 'number' and value == value then return value end
  error(
    ('%s must be a number, got %s'):format(name, value ~= value and 'NaN' or torch.type(value)),
    0
  )
end

---A fraction is cut off, as it is on its way into Torch7's kernels.
---@param value any
---@param name string
---@param default? integer
---@return integer
function arguments.integer(value, name, default)
  value = arguments.number(value, name, default)
  if math.abs(value) > 2 ^ 53 then error(('%s is out of range: %s'):format(name, value), 0) end
  return (math.modf(value))
end

---For a tensor method's last operand, without which the method would work on its receiver.
---@generic T
---@param value? T
---@return T value
function arguments.present(value)
  return value or error('expected a tensor, got nil', 0)
end

local omitted = setmetatable({}, { __mode = 'k' })

local function configure(read, layer, fields, ...)
  local position = 0
  for field, optional, default in fields:gmatch('([%w_]+)(%??)=?(%S*)') do
    position = position + 1
    local value = select(position, ...) or tonumber(default) or rawget(layer, default)
    layer[field] = value and read(value, ('%s: %s'):format(torch.type(layer), field))
    if not value and optional == '' then omitted[layer] = omitted[layer] or field end
  end
end

---Sets fields from a constructor's arguments. As in Torch7, one that is left out may be set later.
---@param layer table
---@param fields string such as 'kW kH dW=kW pad=0 dims?'; a default may be an earlier field
---@param ... integer?
function arguments.integers(layer, fields, ...)
  configure(arguments.integer, layer, fields, ...)
end

---The same, for fields that need not be whole or finite.
---@param layer table
---@param fields string
---@param ... number?
function arguments.numbers(layer, fields, ...)
  configure(arguments.number, layer, fields, ...)
end

---@param layer table
---@return string? field the first that its constructor needed, if that is still not set
function arguments.missing(layer)
  local field = omitted[layer]
  return field and layer[field] == nil and field or nil
end

---Makes a method that sets one field, and returns the layer.
---@param read function `arguments.integers` or `arguments.numbers`
---@param field string as those take it
---@return function
function arguments.setter(read, field)
  return function(layer, value)
    read(layer, field, value)
    return layer
  end
end

---@param value any
---@return boolean
function arguments.inPlace(value)
  if value == nil or type(value) == 'boolean' then return value or false end
  error(('the in-place flag must be a boolean, got %s'):format(torch.type(value)), 3)
end

---@param ... integer|torch.LongStorage numbers, or one storage of them
---@return torch.LongStorage sizes a new storage
function arguments.sizes(...)
  if torch.isStorage((...)) then return torch.LongStorage((...):totable()) end
  local sizes = { ... }
  for i, size in ipairs(sizes) do
    sizes[i] = arguments.integer(size, 'a size')
  end
  return torch.LongStorage(sizes)
end

---Finds the dimension of a tensor that a layer's setting means.
---@param input torch.Tensor
---@param dim integer counts from the end if negative
---@param sampleDims? integer the dimensions of one sample; with one more, the input is a batch
---@return integer
function arguments.dimension(input, dim, sampleDims)
  local actual = dim
  if dim < 0 then
    actual = input:dim() + dim + 1
  elseif sampleDims and input:dim() == sampleDims + 1 then
    actual = dim + 1
  end
  if not (actual >= 1 and actual <= input:dim()) then
    error(('dimension %s is out of range for a %dD input'):format(dim, input:dim()), 0)
  end
  return actual
end

---The bound of the uniform distribution that `reset` draws from.
---@param deviation? number a standard deviation
---@param fanIn number decides when no deviation is given
---@return number
function arguments.bound(deviation, fanIn)
  return deviation and arguments.number(deviation, 'the deviation') * math.sqrt(3)
    or 1 / math.sqrt(fanIn)
end

return arguments
