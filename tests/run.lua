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

local passed, failed = 0, 0

local function attempt(label, body, ...)
  local ok, message = xpcall(body, debug.traceback, ...)
  if not ok then
    failed = failed + 1
    io.stdout:write('FAIL ', label, ': ', tostring(message), '\n')
    io.stdout:flush()
  end
  return ok
end

for _, file in ipairs(files) do
  local function test(name, body)
    if name:find(only) and attempt(file .. ': ' .. name, body) then passed = passed + 1 end
  end
  attempt(file, function()
    assert(loadfile(file))(test, check)
  end)
end

io.stdout:write(('%d passed, %d failed\n'):format(passed, failed))
os.exit(failed == 0 and passed > 0 and 0 or 1)
