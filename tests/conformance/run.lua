-- Records the results of a conformance suite, or checks them against a recording.
--
-- SUITE.lua, beside this file, returns an array of {name, function(t) ... end, tolerance?}
-- and may set a default in its `tolerance` field. support/inputs.lua describes `t`. A case
-- returns numbers, booleans, strings, tensors or nested arrays of those.

local USAGE = 'usage: luajit run.lua (record|check) (float|cl) SUITE'
  .. ' [--seed N] [--expected FILE] [--only PATTERN]'
local DEFAULT_TOLERANCE = 1e-4

local root = arg[0]:match('^(.*[/\\])') or './'
local inputs = dofile(root .. 'support/inputs.lua')
local summarise = dofile(root .. 'support/summary.lua')
local difference = dofile(root .. 'support/compare.lua')
local records = dofile(root .. 'support/records.lua')

local function parseArguments()
  local options = { mode = arg[1], device = arg[2], suite = arg[3] }
  for i = 4, #arg, 2 do
    local key = arg[i]:match('^%-%-(.+)')
    local known = key == 'seed' or key == 'expected' or key == 'only'
    if not (known and arg[i + 1]) then error(USAGE, 0) end
    options[key] = arg[i + 1]
  end
  options.seed = tonumber(options.seed or 1)
  local valid = (options.mode == 'record' or options.mode == 'check')
    and (options.device == 'float' or options.device == 'cl')
    and options.suite
    and options.seed
  if not valid then error(USAGE, 0) end
  if options.mode == 'record' and options.only and not options.expected then
    error('record --only needs --expected, so that the full recording is not lost', 0)
  end
  options.expected = options.expected or root .. 'expected/' .. options.suite .. '.txt'
  return options
end

local function isSelected(name, options)
  return not options.only or name:find(options.only) ~= nil
end

local function loadCases(options)
  local suite = dofile(root .. options.suite .. '.lua')
  local cases, seen = {}, {}
  for _, entry in ipairs(suite) do
    local name = entry[1]
    assert(not seen[name], 'duplicate case name: ' .. name)
    assert(not name:find('%c'), 'control character in case name: ' .. name)
    seen[name] = true
    if isSelected(name, options) then
      local tolerance = entry[3] or entry.tolerance or suite.tolerance or DEFAULT_TOLERANCE
      cases[#cases + 1] = { name = name, body = entry[2], tolerance = tolerance }
    end
  end
  return cases
end

-- Returns the summary of a case's results, or nil and the error it raised.
local function evaluate(case, options)
  local ok, result = pcall(function()
    return summarise(case.body(inputs(options.device, options.seed, case.name)))
  end)
  if ok then return result end
  local message = tostring(result):gsub('\nstack traceback:.*', ''):gsub('%s+', ' ')
  return nil, message
end

-- Writes nothing unless every case runs to its end.
local function record(cases, options, fail)
  local lines = {}
  for _, case in ipairs(cases) do
    local summary, message = evaluate(case, options)
    if not summary then
      fail(case.name, 'raised ' .. message)
    elseif #summary == 0 then
      fail(case.name, 'returned nothing')
    else
      lines[#lines + 1] = records.line(case.name, summary, case.tolerance)
    end
  end
  if #lines > 0 and #lines == #cases then
    local file = assert(io.open(options.expected, 'wb'))
    assert(file:write(table.concat(lines)))
    assert(file:close())
  end
  return #lines
end

-- Returns what is wrong with a case, or nothing.
local function judge(case, expected, options)
  if not expected then return 'not recorded in ' .. options.expected end
  local function show(value)
    return records.format(value, case.tolerance)
  end
  local actual, message = evaluate(case, options)
  if not actual then return ('expected %s, actual error: %s'):format(show(expected), message) end
  local position, wanted, found = difference(expected, actual, case.tolerance)
  if position then
    return ('result%s expected %s, actual %s'):format(position, show(wanted), show(found))
  end
end

local function check(cases, options, fail)
  local expected, names = records.load(options.expected)
  local passed, ran = 0, {}
  for _, case in ipairs(cases) do
    ran[case.name] = true
    local problem = judge(case, expected[case.name], options)
    if problem then
      fail(case.name, problem)
    else
      passed = passed + 1
    end
  end
  for _, name in ipairs(names) do
    if isSelected(name, options) and not ran[name] then
      fail(name, 'recorded, but missing from the suite')
    end
  end
  return passed
end

local function main()
  local options = parseArguments()
  if options.device == 'cl' or not pcall(require, 'torch') then require 'cltorch' end

  local failed = 0
  local function fail(name, problem)
    failed = failed + 1
    io.stdout:write('FAIL ', name, ': ', problem, '\n')
    io.stdout:flush()
  end

  local cases = loadCases(options)
  if #cases == 0 then fail(options.suite, 'no case ran') end
  local recording = options.mode == 'record'
  local count = (recording and record or check)(cases, options, fail)
  io.stdout:write(count, recording and ' recorded, ' or ' passed, ', failed, ' failed\n')
  return failed == 0
end

-- Code under test must not end the run early, least of all with a status of success.
local exit = os.exit
function os.exit() -- luacheck: ignore 122
  error('os.exit was called', 2)
end

local ok, result = pcall(main)
if not ok then io.stderr:write(tostring(result), '\n') end
exit(ok and result and 0 or 1)
