-- What the image functions share: an optional destination, and work on the host.

local types = require 'cltorch.types'

local forms = {}

---@param message string
function forms.fail(message, ...)
  error(message:format(...), 0)
end

---@param value any
---@param what string
---@return number
function forms.number(value, what)
  local number = tonumber(value)
  if number and math.abs(number) < math.huge then return number end
  return forms.fail('%s must be a finite number, not %s', what, tostring(value))
end

---@param value any
---@param what string
---@return integer size with its fraction cut off
function forms.size(value, what)
  if forms.number(value, what) < 1 then forms.fail('%s must be at least 1, not %s', what, value) end
  return math.floor(value)
end

---@param tensor torch.Tensor
---@return integer height
---@return integer width
function forms.frame(tensor)
  local rank = tensor:dim()
  if rank ~= 2 and rank ~= 3 then forms.fail('expected a 2D or 3D picture, got %dD', rank) end
  return tensor:size(rank - 1), tensor:size(rank)
end

---An undefined picture with the type and channels of `like`.
---@param like torch.Tensor
---@param height integer
---@param width integer
---@return torch.Tensor
function forms.blank(like, height, width)
  if like:dim() == 2 then return like.new(height, width) end
  return like.new(like:size(1), height, width)
end

forms.onHost = types.toHost

local function finish(name, done, result, ...)
  if done then return result, ... end
  -- Replaces a native function's name, or the name of a function that this one called.
  local cause = tostring(result):gsub('^[^\n]-:%d+: ', ''):gsub('^[%w.]+: ', '')
  error(('image.%s: %s'):format(name, cause), 0)
end

---Puts each function's name before its errors.
---@generic T: table
---@param functions T
---@return T
function forms.named(functions)
  local named = {}
  for name, fn in pairs(functions) do
    named[name] = function(...)
      return finish(name, pcall(fn, ...))
    end
  end
  return named
end

---Makes `f([dst,] src, ...)` from `compute(src, dst, ...)`, which gets `src` on the host and
---returns a new tensor. It may look at the size of `dst`, which is otherwise resized.
---@param compute fun(src: torch.Tensor, dst: torch.Tensor?, ...): torch.Tensor
---@param operands? integer the number of tensors before the other arguments, without `dst`
---@return fun(...): torch.Tensor
function forms.transform(compute, operands)
  local function run(dst, src, ...)
    if not torch.isTensor(src) then forms.fail('expected a tensor, got %s', torch.type(src)) end
    local result = compute(forms.onHost(src), dst, ...)
    if dst then return dst:resize(result:size()):copy(result) end
    return types.onDevice(src) and result:typeAs(src) or result
  end
  return function(...)
    if ... == nil then return run(...) end
    for position = 1, (operands or 1) + 1 do
      if not torch.isTensor((select(position, ...))) then return run(nil, ...) end
    end
    return run(...)
  end
end

---The height and width of `dst`, or those given when it has none.
---@param dst torch.Tensor?
---@param height integer
---@param width integer
---@return integer height
---@return integer width
function forms.frameOr(dst, height, width)
  if dst and dst:dim() > 0 then return forms.frame(dst) end
  return height, width
end

---Reads arguments that come either in order or in one table, by name.
---@param names string in order, with spaces between
---@return table<string, any>
function forms.options(names, ...)
  local first, options, position = ..., {}, 0
  local named = select('#', ...) == 1 and type(first) == 'table' and first[1] == nil
  for name in names:gmatch('%S+') do
    position = position + 1
    local value = select(position, ...)
    if named then value = first[name] end
    if value ~= value then forms.fail('%s is NaN', name) end
    options[name] = value
  end
  return options
end

return forms
