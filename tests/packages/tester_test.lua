local test, check = ...

local function raise()
  error('raised', 0)
end

local function cycle(value)
  local node = { value = value }
  node.next = node
  return node
end

local pair, inf = torch.Tensor({ 1, 2 }), math.huge

-- { whether it holds, assertion, its arguments... }
local ASSERTIONS = {
  { true, 'assert', true },
  { false, 'assert', false, 'message' },
  { true, 'assertlt', 1, 2 },
  { false, 'assertlt', 2, 2 },
  { false, 'assertlt', 0 / 0, 2 },
  { true, 'assertle', 2, 2 },
  { false, 'assertgt', 2, 2 },
  { true, 'assertge', 2, 2 },
  { true, 'asserteq', 'a', 'a' },
  { false, 'asserteq', {}, {} },
  { true, 'assertne', 1, 2 },
  { true, 'assertalmosteq', 1, 1.05, 'message', 0.1 },
  { false, 'assertalmosteq', 1, 1.05, 0.01, 'message' },
  { true, 'assertTensorEq', pair, pair:view(2, 1) },
  { true, 'assertTensorEq', pair, pair + 0.5, 0.5 },
  { true, 'assertTensorNe', pair, pair + 0.5, 0.4 },
  { false, 'assertTensorEq', pair, pair:float() },
  { false, 'assertTensorEq', pair, torch.Tensor({ 1, 0 / 0 }), inf },
  { true, 'assertTensorEq', torch.Tensor({ inf }), torch.Tensor({ inf }) },
  { true, 'assertTensorEq', torch.ByteTensor({ 1 }), torch.ByteTensor({ 2 }), 1 },
  { true, 'eq', torch.Tensor(), torch.Tensor() },
  { false, 'eq', pair, pair:view(2, 1) },
  { true, 'eq', { a = { pair }, 1 }, { a = { pair + 0.01 }, 1.01 }, 0.1 },
  { true, 'eq', pair:storage(), pair:clone():storage() },
  { false, 'eq', torch.LongStorage({ 1 }), torch.LongStorage({ 2 }) },
  { true, 'eq', cycle(1), cycle(1) },
  { true, 'ne', cycle(1), cycle(2) },
  { false, 'assertTableEq', { 1 }, { 1, false } },
  { true, 'assertTableNe', { 1, 2 }, { 1 } },
  { true, 'assertError', raise },
  { false, 'assertError', os.time },
  { false, 'assertNoError', raise },
  { true, 'assertErrorMsg', raise, 'raised' },
  { false, 'assertErrorMsg', raise, 'rai' },
  { true, 'assertErrorPattern', raise, '^rai' },
  { false, 'assertErrorObj', raise, tonumber },
}

for i, case in ipairs(ASSERTIONS) do
  test(('assertion %d, %s'):format(i, case[2]), function()
    local tester = torch.Tester()
    check.equal(tester[case[2]](tester, unpack(case, 3)), case[1])
    check.equal({ tester.countasserts, #tester.errors }, { 1, case[1] and 0 or 1 })
  end)
end

test('compares ClTensors', function()
  local tester = torch.Tester()
  check.equal(tester:assertTensorEq(pair:cl(), pair:cl()), true)
  check.equal(tester:eq(pair:cl(), (pair + 1):cl(), 0.5), false)
end)

test('misuse is an error', function()
  local tester, suite = torch.Tester(), torch.TestSuite()
  suite.a = raise
  check.raises('Test a is already defined', function()
    suite.a = raise
  end)
  check.raises('Test a is already defined', tester.add, tester:add(suite), raise, 'a')
  check.raises('Second argument should be a Tensor', tester.assertTensorEq, tester, pair, 1)
  check.raises('Unexpected arguments', tester.assert, tester, true, 'a', 'b')
  check.raises("no test is named 'b'", tester.disable, tester, 'b')
  check.raises("no test matches 'b'", tester.run, tester, 'b')
end)

local SUITE = [[
local tester, suite, log = torch.Tester(), torch.TestSuite(), {}
function suite.crashes() error('oops') end
function suite.fails() tester:eq(1, 2, 'my words') tester:assert(true) end
function suite.passes() tester:assert(true) end
function suite.skipped() error('never') end
function suite._setUp(name) log[#log + 1] = name end
function suite._tearDown() log[#log + 1] = ';' end
tester:add(suite):disable('skipped')
]]

test('run reports each test, and then raises', function()
  local output, status = check.script(SUITE .. 'tester:run()')
  check.matches(output, '^Running 4 tests\n1/4 crashes %.+ %[ERROR%]\n2/4 fails %.+ %[FAIL%]\n')
  check.matches(output, 'passes %.+ %[PASS%]\n4/4 skipped %.+ %[SKIP%]\n')
  check.matches(output, 'Completed 3 asserts in 4 tests with 1 failure and 1 error and 1 disabled')
  check.matches(
    output,
    '\nfails\nmy words\n[^\n]*1 and 2 differ.-\nstack traceback:\n\t%(command line%):3:'
  )
  check.matches(output, 'An error was found while running tests!')
  check.equal(status, 1)
end)

test('run selects by pattern, between the hooks', function()
  local output, status = check.script(SUITE .. "tester:run({ 'pass', '^s' }) print(unpack(log))")
  check.matches(output, '^Running 2 tests\n.*\npasses\t;\n$')
  check.equal(status, 0)
end)

test('early abort, summary only and rethrow', function()
  local settings = 'tester:setEarlyAbort(true) tester:setSummaryOnly(true) '
  local output = check.script(SUITE .. settings .. 'pcall(tester.run, tester) print(unpack(log))')
  check.matches(output, '1 error and 1 disabled\ncrashes\t;\n$')
  check.matches(
    check.script(SUITE .. 'tester:setRethrowErrors(true) tester:run()'),
    'clth: .-: oops'
  )
end)

test('every assertion passes through _assert_sub', function()
  local tester, verdicts = torch.Tester(), {}
  function tester._assert_sub(_, held)
    table.insert(verdicts, held)
  end
  tester:eq(1, 1)
  tester:assertlt(2, 1)
  check.equal(verdicts, { true, false })
  check.raises('negative or NaN', tester.eq, tester, 1, 2, 0 / 0)
end)

test('a subclass sees every assertion, and the counts of each test', function()
  local output = check.script([[
    local Tally, Tester = torch.class('Tallier', 'torch.Tester')
    function Tally:_assert_sub(held, message)
      io.write(' ', self._currentTestName, '=', tostring(held))
      return Tester._assert_sub(self, held, message)
    end
    function Tally:_run(tests)
      Tester._run(self, tests)
      print('counts', self.assertionPass.two, self.assertionFail.two, self.testError.two)
    end
    local tally = Tallier()
    tally:add(function() tally:eq(1, 1); tally:assertlt(2, 1) end, 'two')
    assert(tally:_getTests('^t').two and not pcall(tally.run, tally))
  ]])
  check.matches(output, ' two=true two=false.*counts%s1%s1%s0')
end)
