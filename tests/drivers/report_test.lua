-- `clth --report`. `make check-kit` runs the whole of it on a sound device.

local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)
local report = require 'cltorch.report'

-- Returns the file's text, and the command's output and status.
local function written(assignments, words)
  local text, output, status
  check.withFolder(function(folder)
    local command = 'cd %s && %s %s %s </dev/null'
    output, status = check.shell(
      command:format(check.quote(folder), fake.environment(assignments), check.clth, words)
    )
    text = check.readFile(folder .. '/cltorch-report.md')
  end)
  return text, output, status
end

test('a driver that crashes still gets a report', function()
  local text, output, status = written('FAKE_CRASH=clEnqueueNDRangeKernel', '--report')
  check.matches(text, '^# cltorch report\n.*\n| Doctor | FAILED: 1 problem')
  check.matches(text, '\n| Self%-test | FAILED[^|]*SIGSEGV.*\n| Benchmark | FAILED[^|]*SIGSEGV')
  check.matches(text, '\n## Doctor\n\n```text\nLua .*PROBLEM +device 1')
  check.matches(text, '\n## Self%-test\n.*\nelementwise: [%w ]+:\n```\n')
  check.matches(output, '\nWrote cltorch%-report%.md\n$')
  check.equal(status, 1)
end)

test('a driver that hangs is given up on', function()
  local code = "assert(require('cltorch.report').write(nil, { seconds = 2 }) == false)"
  local text = written('FAKE_HANG=clGetPlatformIDs', '-e ' .. check.quote(code))
  check.matches(text, 'no answer in 1 seconds.*\n## Benchmark')
end)

test("the benchmark gives each speed beside the device's peak", function()
  local code = [[
    local report = require 'cltorch.report'
    assert(report.write(nil, { sections = { report.SECTIONS[3] } }))]]
  local text = written('FAKE_DEVICE=laptop FAKE_DRY=1', '-e ' .. check.quote(code))
  local peaks = { text:match('peaks of %*%*([%d.]+ GFLOP/s)%*%* and %*%*([%d.]+ GB/s)%*%*') }
  for i, row in ipairs { 'mm [%dx]+ NN', 'y:add%(0.5, x%)' } do
    local speed, peak, share =
      text:match('\n| ' .. row .. ' |[^|]+| (%S+) [^|]+| ([^|]+) | (%d+)%%')
    check.equal(peak, peaks[i])
    assert(math.abs(100 * speed / peak:match('%S+') - share) < 1 + share / 50, share)
  end
end)

test("the user's home is left out, and a driver's words stay in their block", function()
  local code = [[
    local report = require 'cltorch.report'
    local function run() return 'Done', report.verbatim('in /home/a.b/x, not /home/a.bc\n```') end
    report.write(nil, { sections = { { title = 'Part', seconds = 1, run = run } } })]]
  local text = written('HOME=/home/a.b', '-e ' .. check.quote(code))
  check.matches(text, '\n````text\nin ~/x, not /home/a%.bc\n```\n````\n$')
end)

test('a bad command line is refused before any work', function()
  check.raises('cannot write the report: /dev/null/x', report.write, '/dev/null/x')
  for words, stray in pairs { ['a.md b.md'] = 'b.md', ['--help'] = '--help' } do
    local message = ("clth: --report takes one file's name, and not '%s'\n"):format(stray)
    check.equal({ fake.clth('', '--report ' .. words) }, { message, 1 })
  end
end)
