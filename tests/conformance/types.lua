-- Runs a conformance suite on the device's other element types, and compares every result with that
-- of the host type of the same element. Halves are compared with floats.
--
-- A case is skipped where the host raises an error, as for the logarithm of integers.

local USAGE = 'usage: clth types.lua (tensor|layers) [TYPE...] [--only PATTERN] [--every N]'

require 'clnn'

local root = arg[0]:match('^(.*[/\\])') or './'
local inputs = dofile(root .. 'support/inputs.lua')
local elementTypes = dofile(root .. 'support/element_types.lua')

local MIN_MAGNITUDE = 0.1 -- results that cancel to nearly zero keep some absolute slack

local function parseArguments()
  local options, i = { suite = arg[1], types = {}, only = '', every = 1 }, 2
  while arg[i] do
    local key = arg[i]:match('^%-%-(.+)')
    if key == 'only' or key == 'every' then
      options[key], i = assert(arg[i + 1], USAGE), i + 1
    else
      table.insert(options.types, elementTypes[arg[i]] and arg[i] or error(USAGE, 0))
    end
    i = i + 1
  end
  options.every = assert(tonumber(options.every), USAGE)
  if not options.types[1] then
    options.types = assert(elementTypes.bySuite[options.suite], USAGE)
  end
  return options
end

-- Results as plain data. A tensor becomes its sizes and its values in row-major order.
local function read(value)
  if torch.isTensor(value) then
    local values = value:dim() > 0 and value:double():contiguous():view(-1):totable() or {}
    return { sizes = table.concat(value:size():totable(), 'x'), values = values }
  end
  if type(value) == 'number' then return { sizes = 'number', values = { value } } end
  if type(value) ~= 'table' then return tostring(value) end
  local list = {}
  for i = 1, #value do
    list[i] = read(value[i])
  end
  return list
end

local function valuesDiffer(expected, actual, tolerance, elementType)
  local peak = MIN_MAGNITUDE
  for _, x in ipairs(expected) do
    if x - x == 0 then peak = math.max(peak, math.abs(x)) end
  end
  for i, x in ipairs(expected) do
    local y = actual[i]
    local overflows = math.abs(x) > (elementType.largest or math.huge) and y == x * math.huge
    if not (x == y or x ~= x and y ~= y or math.abs(x - y) <= tolerance * peak or overflows) then
      return ('[%d]: expected %.17g, actual %.17g'):format(i, x, y)
    end
  end
end

-- Returns where and how two results differ, or nothing.
local function difference(expected, actual, ...)
  if type(expected) == 'string' or type(actual) == 'string' then
    return expected ~= actual and (': expected %s, actual %s'):format(expected, actual) or nil
  end
  if expected.sizes ~= actual.sizes or #expected ~= #actual then
    return (': expected size %s, actual %s'):format(
      expected.sizes or #expected,
      actual.sizes or #actual
    )
  end
  if expected.values then return valuesDiffer(expected.values, actual.values, ...) end
  for i = 1, #expected do
    local found = difference(expected[i], actual[i], ...)
    if found then return ('[%d]%s'):format(i, found) end
  end
end

local function evaluate(case, conversion, elementType)
  torch.manualSeed(1)
  return pcall(function()
    return read({ case[2](inputs(conversion, 1, case[1], elementType.fit)) })
  end)
end

-- Returns 'passed', 'skipped', or 'failed' and why.
local function judge(case, name)
  local elementType = elementTypes[name]
  for _, pattern in ipairs(elementType.unfit) do
    if case[1]:find(pattern) then return 'skipped' end
  end
  local isDefined, expected = evaluate(case, elementType.host, elementType)
  if not isDefined then return 'skipped' end
  local ran, actual = evaluate(case, 'cl' .. name, elementType)
  if not ran then return 'failed', 'raised ' .. tostring(actual):gsub('%s+', ' '):sub(1, 400) end
  local found = difference(expected, actual, elementType.tolerance, elementType)
  return found and 'failed' or 'passed', found and 'result' .. found
end

local options = parseArguments()
local suite = dofile(root .. options.suite .. '.lua')
local counts = { passed = 0, failed = 0, skipped = 0 }
local hasDouble = cltorch.getDeviceProperties().hasDouble

for offset, name in ipairs(options.types) do
  for i, case in ipairs(suite) do
    -- Each type takes another sample.
    if case[1]:find(options.only) and (i + offset) % options.every == 0 then
      local outcome, problem = 'skipped', nil
      if name ~= 'Double' or hasDouble then
        outcome, problem = judge(case, name)
      end
      counts[outcome] = counts[outcome] + 1
      if problem then print(('FAIL %s %s: %s'):format(name, case[1], problem)) end
      io.stdout:flush()
    end
  end
end

print(('%d passed, %d failed, %d skipped'):format(counts.passed, counts.failed, counts.skipped))
os.exit(counts.failed == 0 and counts.passed > 0 and 0 or 1)
