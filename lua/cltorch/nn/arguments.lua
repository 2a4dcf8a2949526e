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
---@return number
function arguments.number(value, name, default)
  value = value or default
  if type(value) == 'number' then return value end
  error(('%s must be a number, got %s'):format(name, torch.type(value)), 3)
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
  return torch.LongStorage({ ... })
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
  if actual < 1 or actual > input:dim() then
    error(('dimension %d is out of range for a %dD input'):format(dim, input:dim()), 3)
  end
  return actual
end

---The bound of the uniform distribution that `reset` draws from.
---@param deviation? number a standard deviation
---@param fanIn number decides when no deviation is given
---@return number
function arguments.bound(deviation, fanIn)
  return deviation and deviation * math.sqrt(3) or 1 / math.sqrt(fanIn)
end

return arguments
