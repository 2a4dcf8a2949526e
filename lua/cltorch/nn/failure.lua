-- Errors in a pass say which layer failed, where it is in the model, and what would cure it.
-- A pass that succeeds pays for one protected call: all looking is done afterwards.

local diagnosis = require('cltorch.nn.diagnosis')

local failure = {}

-- It also marks a message as explained.
local TRACE_NOTE = '\n\nWARNING: If you see a stack trace below, it does not point to the place '
  .. 'where this error occurred. Please use only the one above.'

-- An error that no layer has taken the blame for yet.
local Fresh = {}

-- Error objects pass through as they are, and so does Ctrl-C, which is no layer's fault.
local function passesThrough(message)
  return type(message) ~= 'string' or message:find('interrupted!$')
end

---The message handler of a pass, for `xpcall`. Its result goes to `failure.explain`.
---@param message any
---@return any
function failure.catch(message)
  if passesThrough(message) or message:find(TRACE_NOTE, 1, true) then return message end
  return setmetatable({ cause = message, trace = debug.traceback('', 2) }, Fresh)
end

---@param caught any from `failure.catch`
---@param layer any the module or criterion that was running, or nil to blame none
---@param method? string
---@param input? any
---@param second? any the gradient of the output, or a criterion's target
---@return any message
function failure.explain(caught, layer, method, input, second)
  if getmetatable(caught) ~= Fresh then return caught end
  local ok, text = pcall(diagnosis.describe, caught.cause, layer, method, input, second)
  return (method and ok and text or caught.cause) .. caught.trace .. TRACE_NOTE
end

---@param place string such as '2 module of nn.Sequential'
---@param message any
function failure.raiseIn(place, message)
  if passesThrough(message) then error(message, 0) end
  error(('\nIn %s:\n%s'):format(place, (message:gsub('^\n', ''))), 0)
end

local function settle(layer, method, input, second, ok, ...)
  if ok then return ... end
  error(failure.explain((...), layer, method, input, second), 0)
end

---Wraps a method of a module or criterion, so that its errors are explained.
---@generic F: function
---@param method string
---@param body F
---@return F
function failure.guard(method, body)
  return function(layer, input, second, scale)
    return settle(
      layer,
      method,
      input,
      second,
      xpcall(body, failure.catch, layer, input, second, scale)
    )
  end
end

---Calls a method of a layer inside another, and adds the layer's position to any error.
---@param holder nn.Module|nn.Criterion
---@param layer nn.Module|nn.Criterion
---@param index integer
---@param method string
---@return any
function failure.within(holder, layer, index, method, ...)
  local ok, result = xpcall(type(layer) == 'table' and layer[method], failure.catch, layer, ...)
  if ok then return result end
  local kind = torch.isTypeOf(holder, 'nn.Criterion') and 'criterion' or 'module'
  local place = ('%s %s of %s'):format(index, kind, torch.type(holder))
  failure.raiseIn(place, failure.explain(result, layer, method, ...))
end

return failure
