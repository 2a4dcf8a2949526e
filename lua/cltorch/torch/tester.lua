-- torch.Tester and torch.TestSuite: collecting tests, running them, and the report.

local WIDTH = 80
local RULE = ('-'):rep(WIDTH) .. '\n'
local HOOKS = { _setUp = true, _tearDown = true }

local function counted(count, noun)
  return ('%d %s%s'):format(count, noun, count == 1 and '' or 's')
end

local function asList(names)
  return type(names) == 'table' and names or { names }
end

local function sortedNames(tests)
  local names = {}
  for name in pairs(tests) do
    names[#names + 1] = name
  end
  table.sort(names)
  return names
end

-- The stack from the assertion that failed up to the test function.
local function testTraceback()
  local lines = {}
  for line in debug.traceback('', 2):gmatch('\n(\t[^\n]*)') do
    if line:find("in function 'xpcall'", 1, true) then break end
    if not line:find('torch[/\\]tester[%w_]*%.lua:') then table.insert(lines, line) end
  end
  return 'stack traceback:\n' .. table.concat(lines, '\n')
end

local function explain(problem)
  return tostring(problem) .. '\n' .. testTraceback()
end

local function addError(tester, text)
  table.insert(tester.errors, ('%s\n%s\n'):format(tester._currentTestName, text))
end

local function tally(tester, counts)
  local name = tester._currentTestName
  counts[name] = (counts[name] or 0) + 1
  tester.countasserts = tester.countasserts + 1
end

local function attempt(tester, fn, ...)
  if not fn then return true end
  if tester.rethrow then
    fn(...)
    return true
  end
  local ok, problem = xpcall(fn, explain, ...)
  if not ok then addError(tester, 'Function call failed\n' .. problem) end
  return ok
end

local function runTest(tester, name, test)
  if tester.disabledTests[name] then return 'SKIP' end
  tester._currentTestName, tester.curtestname = name, name
  local errorCount = #tester.errors
  local ok = attempt(tester, tester._setUp, name) and attempt(tester, test)
  ok = attempt(tester, tester._tearDown, name) and ok
  tester._currentTestName, tester.curtestname = '', ''
  tester.testError[name] = ok and 0 or 1
  if not ok then return 'ERROR' end
  return #tester.errors > errorCount and 'FAIL' or 'PASS'
end

local function report(tester, tests)
  local testCount, outcomes = 0, { FAIL = 0, ERROR = 0, SKIP = 0 }
  for name in pairs(tests) do
    testCount = testCount + 1
    outcomes.ERROR = outcomes.ERROR + tester.testError[name]
    outcomes.FAIL = outcomes.FAIL + math.min(tester.assertionFail[name], 1)
    outcomes.SKIP = outcomes.SKIP + (tester.disabledTests[name] and 1 or 0)
  end
  local summary = ('Completed %s in %s with %s and %s'):format(
    counted(tester.countasserts, 'assert'),
    counted(testCount, 'test'),
    counted(outcomes.FAIL, 'failure'),
    counted(outcomes.ERROR, 'error')
  )
  if #tester.warnings > 0 then
    summary = summary .. ' and ' .. counted(#tester.warnings, 'warning')
  end
  if outcomes.SKIP > 0 then summary = ('%s and %d disabled'):format(summary, outcomes.SKIP) end
  io.write(summary .. '\n')

  if tester.summaryOnly or #tester.errors + #tester.warnings == 0 then return end
  for _, entries in ipairs({ tester.errors, tester.warnings }) do
    for _, entry in ipairs(entries) do
      io.write(RULE .. entry .. '\n')
    end
  end
  io.write(RULE)
end

local Suite = {}

function Suite:__index(name)
  return self.__tests[name]
end

function Suite:__newindex(name, test)
  if test ~= nil and self.__tests[name] ~= nil then
    error(('Test %s is already defined.'):format(name), 2)
  end
  self.__tests[name] = test
end

return function(torch)
  ---A table for tests that refuses a second one of the same name.
  ---@return table<string, function>
  function torch.TestSuite()
    return setmetatable({ __tests = {}, __isTestSuite = true }, Suite)
  end

  ---@class torch.Tester
  ---@field tests table<string, function>
  ---@field errors string[] a report for each failed assertion and each error
  ---@field warnings string[]
  ---@field countasserts integer
  ---@field assertionPass table<string, integer> by test, as are the next two
  ---@field assertionFail table<string, integer>
  ---@field testError table<string, integer> 1 if the test raised an error, else 0
  local Tester = torch.class('torch.Tester')

  function Tester:__init()
    self.tests = {}
    self.disabledTests = {}
    self.errors = {}
    self.warnings = {}
    self.countasserts = 0
    self.assertionPass, self.assertionFail, self.testError = {}, {}, {}
    self._currentTestName, self.curtestname = '', ''
    self._warned = {}
    self._assertTensorEqIgnoresDims = true
  end

  ---@param earlyAbort boolean whether to stop after the first test that fails
  function Tester:setEarlyAbort(earlyAbort)
    self.earlyAbort = earlyAbort
  end

  ---@param rethrow boolean whether an error in a test ends the run, uncaught
  function Tester:setRethrowErrors(rethrow)
    self.rethrow = rethrow
  end

  ---@param summaryOnly boolean whether to leave the failures' messages out of the report
  function Tester:setSummaryOnly(summaryOnly)
    self.summaryOnly = summaryOnly
  end

  function Tester:_success()
    tally(self, self.assertionPass)
    return true
  end

  function Tester:_failure(message)
    if self.rethrow then error(message, 0) end
    tally(self, self.assertionFail)
    addError(self, explain(message))
    return false
  end

  -- Every assertion passes through here, and subclasses such as totem's replace it.
  function Tester:_assert_sub(held, message)
    if held then return self:_success() end
    return self:_failure(message)
  end

  function Tester:_warning(message)
    if self._warned[message] then return end
    self._warned[message] = true
    table.insert(self.warnings, ('%s\n%s\n'):format(self._currentTestName, explain(message)))
  end

  local function addSuite(tester, suite)
    if not rawget(suite, '__isTestSuite') then
      tester:_warning('to catch repeated names, use TestSuite rather than plain lua table')
    end
    for name, test in pairs(rawget(suite, '__tests') or suite) do
      if type(test) == 'table' then error('Nested sets of tests are not supported', 3) end
      tester:add(test, name)
    end
  end

  ---Adds tests. Functions named `_setUp` and `_tearDown` run around each test, with its name.
  ---@param test function|table<string, function>|string a test, a suite, or a file that returns one
  ---@param name? string for a single test
  ---@return torch.Tester self
  function Tester:add(test, name)
    if type(test) == 'string' then return self:add(dofile(test), name) end
    if type(test) == 'table' then
      addSuite(self, test)
    elseif type(test) ~= 'function' then
      error('Tester:add: expected a function or a table of functions, got ' .. type(test), 2)
    elseif HOOKS[name] then
      if self[name] then error(('Only one %s function is allowed'):format(name), 2) end
      self[name] = test
    else
      name = tostring(name or 'unknown')
      if self.tests[name] then error(('Test %s is already defined.'):format(name), 2) end
      self.tests[name] = test
    end
    return self
  end

  ---@param names string|string[] tests to report as skipped
  ---@return torch.Tester self
  function Tester:disable(names)
    for _, name in ipairs(asList(names)) do
      if not self.tests[name] then error(("no test is named '%s'"):format(name), 2) end
      self.disabledTests[name] = true
    end
    return self
  end

  -- `run` is `_getTests`, `_run` and `_report`, which subclasses also call and replace.
  function Tester:_getTests(patterns)
    local chosen = {}
    for _, pattern in ipairs(asList(patterns or '')) do
      local found = false
      for name, test in pairs(self.tests) do
        if name == pattern or name:find(pattern) then
          chosen[name], found = test, true
        end
      end
      if patterns and not found then error(("no test matches '%s'"):format(pattern), 3) end
    end
    return chosen
  end

  function Tester:_run(tests)
    local names = sortedNames(tests)
    local heading = '%' .. #tostring(#names) .. 'd/%d %s '
    io.write(('Running %s\n'):format(counted(#names, 'test')))
    for i, name in ipairs(names) do
      local line = heading:format(i, #names, name)
      io.write(line .. ('.'):rep(WIDTH - #line - #' [PASS]'))
      io.flush()
      io.write((' [%s]\n'):format(runTest(self, name, tests[name])))
      if self.earlyAbort and #self.errors > 0 then
        io.write('Stopped at the first failure\n')
        break
      end
    end
  end

  Tester._report = report

  ---Runs tests in the order of their names, prints a report, and raises an error if any failed.
  ---@param patterns? string|string[] which tests to run; all by default
  ---@return integer zero
  function Tester:run(patterns)
    local tests = self:_getTests(patterns)
    self.countasserts, self.errors = 0, {}
    for name in pairs(tests) do
      self.assertionPass[name], self.assertionFail[name], self.testError[name] = 0, 0, 0
    end
    self:_run(tests)
    self:_report(tests)
    if #self.errors > 0 then error('An error was found while running tests!', 2) end
    return 0
  end

  require('cltorch.torch.tester_asserts')(Tester, torch)
end
