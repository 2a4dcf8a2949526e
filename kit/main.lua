-- The kit's report: that of `clth --report`, the comparison with PyTorch, and the device's tests.

local report = require 'cltorch.report'
local shellWord = require 'cltorch.shell_word'

local ROOT = paths.dirname(paths.thisfile())
-- `timeout` ends all that its command started. For that it leaves the group that Ctrl-C reaches.
local COMMAND = [[
cd %s || exit
CLTORCH_QUIET=1 timeout -k 2 %d bin/clth %s 2>&1 </dev/null &
trap 'kill $!; exit' INT TERM HUP
wait $! 2>/dev/null
echo " $?"]]
-- The statuses of `timeout`.
local TIMED_OUT = { [124] = true, [137] = true }

local cmd = torch.CmdLine()
cmd:text('Usage: run [options]')
cmd:option('--output', 'cltorch-report.md', 'where the report goes')
cmd:option('--seconds', 580, 'the most that it may take')
local options = cmd:parse(arg)

-- Starts clth in the kit's folder. Returns a function that waits for its output and its status.
local function start(seconds, words)
  local pipe = assert(io.popen(COMMAND:format(shellWord(ROOT), seconds, words)))
  return function()
    local output, status = pipe:read('*a'):match('^(.*) (%d+)\n$')
    pipe:close()
    -- Ctrl-C ends the shell before it can say anything.
    if not status then error('interrupted!', 0) end
    return output, tonumber(status)
  end
end

local function compare(seconds)
  local output, status = start(seconds, 'bench/pytorch.lua')()
  if output:find('^Skipped') then return 'Skipped: no PyTorch for the device', output end
  if TIMED_OUT[status] then return 'Stopped when its time ran out', output end
  if status == 0 then return 'Done', output end
  local done, rest = output:match('^(.*|\n)(.*)$')
  return 'FAILED', (done or '') .. '\n' .. report.verbatim(rest or output)
end

local LONG_SUITES = {
  { name = "Torch7's answers for layers", words = 'tests/conformance/run.lua check cl layers' },
  { name = "Torch7's answers for tensors", words = 'tests/conformance/run.lua check cl tensor' },
}

local function shortSuites()
  local list = {}
  for _, folder in ipairs { 'tests/cases', 'tests/engine', 'tests/nn', 'tests/optim' } do
    for name in paths.files(ROOT .. '/' .. folder, '_test%.lua$') do
      local file = folder .. '/' .. name
      table.insert(list, { name = file, words = 'tests/run.lua ' .. shellWord(file) })
    end
  end
  return list
end

local function judge(name, output, status, tally)
  local passed, failed, rest = output:match('(%d+) passed, (%d+) failed([^\n]*)\n$')
  local result = passed and ('%d passed, %d failed%s'):format(passed, failed, rest)
  local hasFailed = status ~= 0
  if TIMED_OUT[status] then
    result, hasFailed = 'Stopped when the time ran out', ('\n' .. output):find('\nFAIL ')
    tally.unfinished = tally.unfinished + 1
  end
  tally.passed = tally.passed + (passed or 0)
  if hasFailed then
    tally.failed = tally.failed + math.max(tonumber(failed) or 0, 1)
    table.insert(
      tally.details,
      ('\n### %s\n\n%s'):format(name, report.verbatim(output:sub(1, 6000)))
    )
  end
  return result or ('Ended with status %d'):format(status)
end

local function test(seconds)
  local deadline, waits, lines = os.time() + seconds, {}, { '| Suite | Result |\n|---|---|' }
  local tally = { passed = 0, failed = 0, unfinished = 0, details = {} }
  local function begin(suite)
    local left = deadline - os.time()
    waits[suite] = waits[suite] or (left > 0 and start(left, suite.words))
  end
  local function finish(suite)
    local result = 'Not reached'
    if waits[suite] then
      local output, status = waits[suite]()
      result = judge(suite.name, output, status, tally)
    else
      tally.unfinished = tally.unfinished + 1
    end
    table.insert(lines, ('| %s | %s |'):format(suite.name, result))
  end

  -- Compiling takes most of the time, on one core for each suite. The long ones run throughout.
  local short, atOnce = shortSuites(), math.max(1, math.min(torch.getnumthreads() - 2, 6))
  for _, suite in ipairs(LONG_SUITES) do
    begin(suite)
  end
  for i, suite in ipairs(short) do
    for ahead = i, math.min(i + atOnce - 1, #short) do
      begin(short[ahead])
    end
    finish(suite)
  end
  for _, suite in ipairs(LONG_SUITES) do
    finish(suite)
  end

  local shortfall = ('; no time for %d of %d suites'):format(
    tally.unfinished,
    #short + #LONG_SUITES
  )
  local verdict = ('%s%d passed, %d failed%s'):format(
    tally.failed > 0 and 'FAILED: ' or '',
    tally.passed,
    tally.failed,
    tally.unfinished > 0 and shortfall or ''
  )
  return verdict, table.concat(lines, '\n') .. '\n' .. table.concat(tally.details)
end

local sections = { unpack(report.SECTIONS) }
table.insert(sections, { title = 'Beside PyTorch', seconds = options.seconds / 3, run = compare })
table.insert(sections, { title = 'Tests', seconds = options.seconds, run = test })
os.exit(report.write(options.output, { sections = sections, seconds = options.seconds }) and 0 or 1)
