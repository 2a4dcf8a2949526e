-- The kit's report: that of `clth --report`, the comparison with PyTorch, and the device's tests.

local report = require 'cltorch.report'
local shellWord = require 'cltorch.shell_word'

local ROOT = paths.dirname(paths.thisfile())
-- The statuses of `timeout`.
local TIMED_OUT = { [124] = true, [137] = true }

local cmd = torch.CmdLine()
cmd:text('Usage: run [options]')
cmd:option('--output', 'cltorch-report.md', 'where the report goes')
cmd:option('--seconds', 580, 'the most that it may take')
local options = cmd:parse(arg)

-- Starts clth in the kit's folder. Returns a function that waits for its output and its status.
local function start(seconds, words)
  local command = 'cd %s && CLTORCH_QUIET=1 timeout -k 2 %d bin/clth %s 2>&1 </dev/null; echo " $?"'
  local pipe = assert(io.popen(command:format(shellWord(ROOT), seconds, words)))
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

-- Those that need nothing but a device, with the ones that say most first.
local function suites()
  local list = {
    { "Torch7's answers for layers", 'tests/conformance/run.lua check cl layers' },
    { "Torch7's answers for tensors", 'tests/conformance/run.lua check cl tensor' },
  }
  for _, folder in ipairs { 'tests/cases', 'tests/engine', 'tests/nn', 'tests/optim' } do
    for name in paths.files(ROOT .. '/' .. folder, '_test%.lua$') do
      local file = folder .. '/' .. name
      table.insert(list, { file, 'tests/run.lua ' .. shellWord(file) })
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
  local deadline, list, waits = os.time() + seconds, suites(), {}
  -- Compiling takes most of the time, on one core for each suite.
  local atOnce = math.min(torch.getnumthreads(), 6)
  local lines = { '| Suite | Result |\n|---|---|' }
  local tally, started = { passed = 0, failed = 0, unfinished = 0, details = {} }, 0
  for i, suite in ipairs(list) do
    while started < math.min(#list, i + atOnce - 1) and os.time() < deadline do
      started = started + 1
      waits[started] = start(math.max(deadline - os.time(), 1), list[started][2])
    end
    local result = 'Not reached'
    if waits[i] then
      local output, status = waits[i]()
      result = judge(suite[1], output, status, tally)
    end
    table.insert(lines, ('| %s | %s |'):format(suite[1], result))
  end
  local unfinished = tally.unfinished + #list - started
  local verdict = ('%s%d passed, %d failed%s'):format(
    tally.failed > 0 and 'FAILED: ' or '',
    tally.passed,
    tally.failed,
    unfinished > 0 and ('; no time for %d of %d suites'):format(unfinished, #list) or ''
  )
  return verdict, table.concat(lines, '\n') .. '\n' .. table.concat(tally.details)
end

local sections = { unpack(report.SECTIONS) }
table.insert(sections, { title = 'Beside PyTorch', seconds = options.seconds / 3, run = compare })
table.insert(sections, { title = 'Tests', seconds = options.seconds, run = test })
os.exit(report.write(options.output, { sections = sections, seconds = options.seconds }) and 0 or 1)
