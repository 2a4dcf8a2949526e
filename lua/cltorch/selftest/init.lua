-- `cltorch.test()`: runs each case on FloatTensors and on ClTensors, and compares the results.

local inputs = require 'cltorch.selftest.inputs'

local selftest = {}

local TOPICS = { 'elementwise', 'reductions', 'products', 'indexing', 'memory' }
-- Of each element's own magnitude, or of 1 if that is more.
local TOLERANCE = 1e-4

local function numbersOf(value)
  if not torch.isTensor(value) then return { value }, 'a value' end
  if value:dim() == 0 then return {}, 'an empty tensor' end
  local shape = 'size ' .. table.concat(value:size():totable(), 'x')
  return value:double():contiguous():view(-1):totable(), shape
end

local function agree(expected, actual)
  if expected == actual or (expected ~= expected and actual ~= actual) then return true end
  return type(expected) == 'number'
    and type(actual) == 'number'
    and math.abs(expected - actual) / math.max(1, math.abs(expected)) <= TOLERANCE
end

-- Returns how the device's result differs from the host's, if it does.
local function difference(fromHost, fromDevice)
  local expected, expectedShape = numbersOf(fromHost)
  local actual, actualShape = numbersOf(fromDevice)
  if expectedShape ~= actualShape then
    return ('%s, expected %s'):format(actualShape, expectedShape)
  end

  for i = 1, #expected do
    if not agree(expected[i], actual[i]) then
      return ('element %d is %s, expected %s'):format(i, tostring(actual[i]), tostring(expected[i]))
    end
  end
end

---Raises an error unless `body` gives the same results on the host and on the device.
---@param body fun(new: cltorch.Inputs): ...
---@param seed? integer
function selftest.compare(body, seed)
  local expected = { body(inputs('torch.FloatTensor', seed or 1)) }
  local actual = { body(inputs('torch.ClTensor', seed or 1)) }
  assert(#expected > 0 and #actual == #expected, 'the case must return its results')
  for i = 1, #expected do
    local problem = difference(expected[i], actual[i])
    if problem then error(('result %d: %s'):format(i, problem), 0) end
  end
end

local function say(format, ...)
  io.stdout:write(format:format(...))
  io.stdout:flush()
end

local function runTopic(topic, failures)
  local count = 0
  say('%-12s ', topic)
  require('cltorch.selftest.' .. topic)(function(name, body)
    local ok, message = pcall(selftest.compare, body)
    if not ok then
      failures[#failures + 1] = ('%s: %s: %s'):format(topic, name, tostring(message))
    end
    count = count + 1
    say(ok and '.' or 'F')
  end)
  say('\n')
  return count
end

---@return boolean passed
function selftest.run()
  local failures, count = {}, 0
  local usable, message = pcall(torch.ClTensor)
  if usable then
    local device = cltorch.getDeviceProperties(cltorch.getDevice())
    say('Testing device %d, the %s %s\n', cltorch.getDevice(), device.deviceType, device.deviceName)
    for _, topic in ipairs(TOPICS) do
      count = count + runTopic(topic, failures)
    end
  else
    failures, count = { message }, 1
  end
  for _, failure in ipairs(failures) do
    say('FAIL %s\n', failure)
  end
  say('%d passed, %d failed\n', count - #failures, #failures)
  return #failures == 0
end

return selftest
