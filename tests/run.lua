-- Runs test files:  clth tests/run.lua [--only PATTERN] FILE...
-- A file receives `test(name, body)` and the helpers of support/check.lua.

require 'cltorch'

local root = arg[0]:match('^(.*[/\\])') or './'
local check = assert(loadfile(root .. 'support/check.lua'))(root .. '../')

local files, only = { unpack(arg) }, ''
if files[1] == '--only' then
  table.remove(files, 1)
  only = table.remove(files, 1)
end

local counts = { passed = 0, failed = 0, skipped = 0 }

local function report(outcome, word, label, text)
  counts[outcome] = counts[outcome] + 1
  io.stdout:write(word, ' ', label, ': ', tostring(text), '\n')
  io.stdout:flush()
end

-- Returns whether the body ran to its end.
local function attempt(label, body)
  local ok, problem = xpcall(body, debug.traceback)
  if ok then return true end
  if type(problem) == 'table' and problem.skipped then
    report('skipped', 'SKIP', label, problem.skipped)
  else
    report('failed', 'FAIL', label, problem)
  end
end

-- Code under test must not end the run early, least of all with a status of success.
local exit = os.exit
function os.exit() -- luacheck: ignore 122
  error('os.exit was called', 2)
end

for _, file in ipairs(files) do
  local declared = false
  local function test(name, body)
    declared = true
    if name:find(only) and attempt(file .. ': ' .. name, body) then
      counts.passed = counts.passed + 1
    end
  end
  attempt(file, function()
    assert(loadfile(file))(test, check)
    assert(declared, 'the file has no test')
  end)
end

local summary = '%d passed, %d failed, %d skipped\n'
io.stdout:write(summary:format(counts.passed, counts.failed, counts.skipped))
exit(counts.failed == 0 and counts.passed + counts.skipped > 0 and 0 or 1)
