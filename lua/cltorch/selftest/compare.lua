-- Runs one case of the self-test on both sides.

local inputs = require 'cltorch.selftest.inputs'
local safeRead = require 'cltorch.safe_read'

-- Of each element's own magnitude, or of 1 if that is more. Integers must be equal.
local TOLERANCES = { Half = 4e-3, Float = 1e-4, Double = 1e-11 }

local function agree(expected, actual, tolerance)
  return expected == actual
    or math.abs(expected - actual) / math.max(1, math.abs(expected)) <= tolerance
    or (expected ~= expected and actual ~= actual)
end

local function shapeOf(value)
  if not torch.isTensor(value) then return 'a ' .. type(value) end
  if value:dim() == 0 then return 'an empty tensor' end
  return 'size ' .. table.concat(value:size():totable(), 'x')
end

local function mismatch(position, actual, expected)
  return ('element %d is %s, expected %s'):format(position, tostring(actual), tostring(expected))
end

local function readLong(longs, i)
  return longs[i]
end

local function firstDifference(expected, actual, tolerance)
  -- A double would lose the low bits of a large long.
  local isLong = tolerance == 0 and torch.type(expected) == 'torch.LongTensor'
  local Host = isLong and torch.LongTensor or torch.DoubleTensor
  local count = expected:nElement()
  local sides = { Host(count):copy(expected), Host(count):copy(actual) }
  local read, cells = isLong and readLong or safeRead.double, { sides[1]:data(), sides[2]:data() }
  for i = 0, count - 1 do
    local wanted, got = read(cells[1], i), read(cells[2], i)
    if got ~= wanted and (isLong or not agree(wanted, got, tolerance)) then
      return mismatch(i + 1, got, wanted), sides
    end
  end
  -- Returning them keeps the tensors alive while their memory is read.
  return nil, sides
end

-- Returns how the device's result differs from the host's, if it does.
local function difference(expected, actual, tolerance)
  if shapeOf(expected) ~= shapeOf(actual) then
    return ('%s, expected %s'):format(shapeOf(actual), shapeOf(expected))
  end
  if torch.isTensor(expected) then
    return expected:dim() > 0 and (firstDifference(expected, actual, tolerance))
  end
  local agrees = expected == actual
    or (type(expected) == 'number' and agree(expected, actual, tolerance))
  return not agrees and mismatch(1, actual, expected)
end

---Raises an error unless `body` gives the same results on the host and on the device.
---@param body fun(new: cltorch.Inputs): ...
---@param seed? integer
---@param element? string the operands' type; 'Float' by default
return function(body, seed, element)
  element = element or 'Float'
  local expected = { body(inputs(false, element, seed or 1)) }
  local actual = { body(inputs(true, element, seed or 1)) }
  assert(#expected > 0 and #actual == #expected, 'the case must return its results')
  for i = 1, #expected do
    local problem = difference(expected[i], actual[i], TOLERANCES[element] or 0)
    if problem then error(('result %d: %s'):format(i, problem), 0) end
  end
end
