-- `clth --report`: one Markdown file that says how a device fares. Drivers run in child processes,
-- and the file is written after each section, so a crash or a hang still leaves a report. This
-- module loads even where cltorch does not.

local child = require 'cltorch.doctor.child'
local doctor = require 'cltorch.doctor'

local report = {}

local DEFAULT_PATH = 'cltorch-report.md'
local TEST = 'os.exit(cltorch.test { verbose = true } and 0 or 1, true)'

---@class cltorch.ReportSection
---@field title string
---@field seconds number the most that it may take
---@field run fun(seconds: number): string, string gives its verdict and its Markdown. A verdict
---that starts with FAILED fails the report.

---@param text string
---@return string markdown that shows the text as it is
function report.verbatim(text)
  local fence = '```'
  while text:find(fence, 1, true) do
    fence = fence .. '`'
  end
  return ('%stext\n%s\n%s\n'):format(fence, text:gsub('%s+$', ''), fence)
end

---Sorts out what a process wrote, whose Markdown is the lines that start with `@`.
---@param output string
---@param failure? string how the process ended, if that was not well
---@return string verdict
---@return string markdown
function report.fromProcess(output, failure)
  local own, others = {}, {}
  for line in output:gmatch('[^\n]+') do
    table.insert(line:find('^@') and own or others, (line:gsub('^@', '')))
  end
  if #others > 0 then table.insert(own, '\n' .. report.verbatim(table.concat(others, '\n'))) end
  return failure and ('FAILED (%s)'):format(failure) or 'Done', table.concat(own, '\n')
end

local function examine(seconds)
  local parts = {}
  local function write(text)
    table.insert(parts, text)
  end
  -- A second driver, or the same one again, may hang too.
  local healthy = doctor.run { seconds = seconds / 2, write = write }
  local text = table.concat(parts)
  return (healthy and '' or 'FAILED: ') .. text:match('([^\n]*)%.\n$'), report.verbatim(text)
end

local function test(seconds)
  local output, failure = child(TEST, seconds)
  -- After a crash or a hang, the last line names the case.
  output = output:gsub('[^\n]*: ok\n', '')
  local counts, failed = output:match('(%d+ passed, (%d+) failed)\n')
  local verdict = counts
  if failed ~= '0' or failure then
    verdict = 'FAILED: ' .. (failed ~= '0' and counts or failure or 'it gave no result')
  end
  return verdict, report.verbatim(output)
end

local function measure(seconds)
  local code = "os.exit(require('cltorch.report.benchmark')() and 0 or 1, true)"
  return report.fromProcess(child(code, seconds))
end

---@type cltorch.ReportSection[]
report.SECTIONS = {
  { title = 'Doctor', seconds = 120, run = examine },
  { title = 'Self-test', seconds = 900, run = test },
  { title = 'Benchmark', seconds = 300, run = measure },
}

-- The file is meant to be sent, and a home folder holds its owner's name.
local function withoutHome(text)
  local home = (os.getenv('HOME') or ''):gsub('/+$', '')
  if home == '' then return text end
  return (text:gsub('([%s=\'"(])' .. home:gsub('%p', '%%%0') .. '%f[^%w_.-]', '%1~'))
end

local function render(sections, results, started)
  local lines = {
    '# cltorch report\n',
    os.date('!Made on %Y-%m-%d at %H:%M UTC.\n', started),
    '| Part | Result | Seconds |\n|---|---|--:|',
  }
  for i, section in ipairs(sections) do
    local result = results[i] or { verdict = 'Not reached', seconds = '' }
    table.insert(lines, ('| %s | %s | %s |'):format(section.title, result.verdict, result.seconds))
  end
  for i, result in ipairs(results) do
    table.insert(lines, ('\n## %s\n\n%s'):format(sections[i].title, result.text:gsub('%s+$', '')))
  end
  return withoutHome(table.concat(lines, '\n') .. '\n')
end

local function save(path, text)
  local file, problem = io.open(path, 'w')
  if file then
    local _, writing = file:write(text)
    local _, closing = file:close()
    problem = (writing or closing) and path .. ': ' .. (writing or closing)
  end
  if problem then error('cannot write the report: ' .. problem, 0) end
end

local function resultOf(section, secondsLeft)
  if secondsLeft < 1 then
    return { verdict = 'Skipped: no time was left', text = '', seconds = 0 }
  end
  local started = os.time()
  local ok, verdict, text = pcall(section.run, math.min(section.seconds, secondsLeft))
  if not ok then
    if tostring(verdict):find('interrupted!$') then error(verdict, 0) end
    verdict, text = 'FAILED', report.verbatim(tostring(verdict))
  end
  return { verdict = verdict, text = text, seconds = os.time() - started }
end

---Writes the report on the current device, and prints its progress.
---@param path? string cltorch-report.md by default
---@param options? {sections: cltorch.ReportSection[]?, seconds: number?} what it holds, and the
---most that all of it may take
---@return boolean passed
function report.write(path, options)
  path, options = path or DEFAULT_PATH, options or {}
  local sections, results, started, passed =
    options.sections or report.SECTIONS, {}, os.time(), true
  save(path, render(sections, results, started))
  for i, section in ipairs(sections) do
    io.stdout:write(('%-16s'):format(section.title))
    io.stdout:flush()
    results[i] = resultOf(section, (options.seconds or math.huge) - (os.time() - started))
    passed = passed and not results[i].verdict:find('^FAILED')
    save(path, render(sections, results, started))
    io.stdout:write(('%s (%d s)\n'):format(results[i].verdict, results[i].seconds))
  end
  io.stdout:write('Wrote ', path, '\n')
  return passed
end

return report
