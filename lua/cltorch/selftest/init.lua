-- `cltorch.test()`: runs each case on the host and on the device, and compares the results.

local compare = require 'cltorch.selftest.compare'
local native = require 'cltorch.load_native'
local suspects = require 'cltorch.selftest.suspects'

local selftest = { compare = compare, suspects = suspects }

-- Each is a file in cases/, which returns a function of `case`, `quick` and the device's
-- properties. The first two both declare a case. The quick cases are small enough for a
-- simulator, and between them reach every kernel.
local TOPICS = {
  'elementwise',
  'reductions',
  'products',
  'indexing',
  'sorting',
  'sampling',
  'layers',
  'convolutions',
  'types',
  'memory',
  'custom',
}

---@class cltorch.CaseOptions
---@field element? string the operands' type, such as 'Long'; 'Float' by default
---@field ownKernels? boolean element-wise work gets its own kernels, as if it had earned them
---@field winograd? boolean convolutions take Winograd's method, however small they are

---@class cltorch.Outcome
---@field name string the topic's and the case's
---@field problem? string
---@field kernels {name: string, build: string}[] those that the case launched

---@class cltorch.TestOptions
---@field quick? boolean runs only the small cases, which still reach every kernel
---@field verbose? boolean names each case before it runs
---@field seed? integer of the operands; 1 by default
---@field only? string|string[] Lua patterns, of which a case's name must match one

local function isWanted(name, only)
  for _, pattern in ipairs(type(only) == 'table' and only or { only or '' }) do
    if type(pattern) ~= 'string' then
      error('cltorch.test: `only` takes Lua patterns, not a ' .. type(pattern), 0)
    end
    if name:find(pattern) then return true end
  end
end

local function casesOf(topic, device, options)
  local cases = {}
  local function quick(name, body, settings)
    name, settings = topic .. ': ' .. name, settings or {}
    local canRun = settings.element ~= 'Double' or device.hasDouble
    if canRun and isWanted(name, options.only) then
      table.insert(cases, { name = name, body = body, settings = settings })
    end
  end
  require('cltorch.selftest.cases.' .. topic)(
    options.quick and function() end or quick,
    quick,
    device
  )
  return cases
end

local function outcomeOf(case, seed)
  native.setOwnKernels(case.settings.ownKernels or false)
  local winograd = cltorch.getWinograd()
  cltorch.setWinograd(case.settings.winograd and 'always' or winograd)
  local ok, problem = pcall(compare, case.body, seed, case.settings.element)
  -- What a case leaves queued must not fail in the next one.
  local finished, late = pcall(cltorch.synchronize)
  native.setOwnKernels(false)
  cltorch.setWinograd(winograd)
  if ok and not finished then problem = late end
  problem = problem and tostring(problem)
  if problem and problem:find('interrupted!') then error(problem, 0) end
  return { name = case.name, problem = problem, kernels = native.takeLaunched() }
end

---Runs cases on the current device.
---@param options cltorch.TestOptions
---@param progress? fun(text: string)
---@return cltorch.Outcome[]
function selftest.check(options, progress)
  progress = progress or function() end
  local device, outcomes = cltorch.getDeviceProperties(cltorch.getDevice()), {}
  cltorch.synchronize()
  native.takeLaunched()
  for _, topic in ipairs(TOPICS) do
    local cases = casesOf(topic, device, options)
    for i, case in ipairs(cases) do
      progress(options.verbose and case.name .. ': ' or i == 1 and ('%-12s '):format(topic) or '')
      local outcome = outcomeOf(case, options.seed)
      table.insert(outcomes, outcome)
      if options.verbose then
        progress((outcome.problem or 'ok') .. '\n')
      else
        progress((outcome.problem and 'F' or '.') .. (i == #cases and '\n' or ''))
      end
    end
  end
  return outcomes
end

-- The distinct values of one field of the kernels that these cases ran, sorted.
local function distinct(outcomes, field)
  local values, seen = {}, {}
  for _, outcome in ipairs(outcomes) do
    for _, kernel in ipairs(outcome.kernels) do
      if not seen[kernel[field]] then table.insert(values, kernel[field]) end
      seen[kernel[field]] = true
    end
  end
  table.sort(values)
  return values
end

---@param outcomes cltorch.Outcome[]
---@return string[] failures each with the kernels that its case ran
function selftest.failures(outcomes)
  local failures = {}
  for _, outcome in ipairs(outcomes) do
    if outcome.problem then
      local names = table.concat(distinct({ outcome }, 'name'), ', ')
      local suffix = names == '' and '' or (' (it ran %s)'):format(names)
      table.insert(failures, ('%s: %s%s'):format(outcome.name, outcome.problem, suffix))
    end
  end
  return failures
end

local function say(text)
  io.stdout:write(text)
  io.stdout:flush()
end

local function testDevice(options)
  local number = cltorch.getDevice()
  local device = cltorch.getDeviceProperties(number)
  say(('Testing device %d, the %s %s\n'):format(number, device.deviceType, device.deviceName))
  local outcomes = selftest.check(options, say)
  if #outcomes == 0 then error('cltorch.test: `only` matches no case', 0) end
  if not device.hasDouble then say('Skipped doubles, which the device lacks\n') end
  local kernels, builds = distinct(outcomes, 'name'), distinct(outcomes, 'build')
  say(('Ran %d kernels, in %d builds\n'):format(#kernels, #builds))
  return selftest.failures(outcomes), #outcomes, suspects(outcomes)
end

---@param options? cltorch.TestOptions anything else, such as cutorch's list of tests, is ignored
---@return boolean passed
function selftest.run(options)
  local usable, message = pcall(torch.ClTensor)
  local failures, count, blamed = { message }, 1, {}
  if usable then
    failures, count, blamed = testDevice(type(options) == 'table' and options or {})
  end
  for _, failure in ipairs(failures) do
    say(('FAIL %s\n'):format(failure))
  end
  if #blamed > 0 then say(('Suspect kernels: %s\n'):format(table.concat(blamed, ', '))) end
  say(('%d passed, %d failed\n'):format(count - #failures, #failures))
  return #failures == 0
end

return selftest
