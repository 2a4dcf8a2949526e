-- Runs the sweep's rows on the device, on the host and in the peers. Each row goes round all sides
-- before the next begins, so that a change in the machine's speed meets them alike.

local measure = require 'bench.measure'
local shell = require 'bench.shell'
local sides = require 'bench.sides'

local FOLDER = paths.dirname(paths.thisfile()) .. '/'
local CHECKSUM_TOLERANCE = 5e-3
-- All models but the one that takes 200 single samples.
local BATCHED = '^model/%D*$'
-- These draw their own random numbers on a device.
local UNCHECKED = { 'bernoulli', 'Dropout', 'fractional' }

---@class bench.Comparison
---@field name string
---@field place string
---@field peer string
---@field only? string a pattern for its rows
---@field mean number the target for the geometric mean
---@field floor number and for the worst row

---@alias bench.SweepRow {name: string, ratios: table<string, number>}

local sweep = {}

---@type bench.Comparison[]
sweep.COMPARISONS = {
  { name = 'device', place = 'cl', peer = 'Torch7', mean = 2.5, floor = 0.5 },
  { name = 'float', place = 'float', peer = 'Torch7', mean = 1.5, floor = 0.8 },
  { name = 'double', place = 'double', peer = 'Torch7', mean = 1.5, floor = 0.8 },
  { name = 'PyTorch', place = 'cl', peer = 'PyTorch', only = BATCHED, mean = 1.5, floor = 1.1 },
}

---@return string[] names of all rows
function sweep.names()
  local names = {}
  for name in shell.output({ sides.CLTH, FOLDER .. 'sweep.lua', 'list' }):gmatch('[^\n]+') do
    names[#names + 1] = name
  end
  return names
end

local function parse(reply)
  local seconds, checksum = reply:match('([^\t]*)\t([^\t]*)$')
  return { seconds = tonumber(seconds) or error(reply, 0), checksum = tonumber(checksum) }
end

-- Gives a function that times a row on one side, and starts that side's processes at first use.
local function timer(folder, workers)
  local started = {}
  return function(side, place, name)
    if side == 'PyTorch' then
      return parse(shell.output { sides.PYTHON, FOLDER .. 'pytorch.py', '^' .. name .. '$' })
    end
    local best
    for i, setting in ipairs(sides.sweepSettings(side)) do
      local key = side .. place .. i
      if not started[key] then
        local words = { 'env', 'CLTORCH_QUIET=1', unpack(setting) }
        for _, word in ipairs { sides.interpreter(side), FOLDER .. 'sweep.lua', place, '-' } do
          words[#words + 1] = word
        end
        started[key] = shell.start(side, words, folder)
        workers[#workers + 1] = started[key]
      end
      local time = parse(started[key]:ask(name))
      if not best or time.seconds < best.seconds then best = time end
    end
    return best
  end
end

local function agree(name, ours, theirs)
  for _, word in ipairs(UNCHECKED) do
    if name:find(word) then return true end
  end
  local expected = theirs.checksum
  return expected ~= expected
    or not expected
    or math.abs(ours.checksum - expected) <= CHECKSUM_TOLERANCE * math.abs(expected)
end

local function measureRow(name, comparisons, time)
  local row, times = { name = name, ratios = {}, seconds = {} }, {}
  local function once(side, place)
    local key = side .. ' ' .. place
    times[key] = times[key] or time(side, place, name)
    row.seconds[key] = times[key].seconds
    return times[key]
  end
  for _, comparison in ipairs(comparisons) do
    if name:find(comparison.only or '') then
      local ours = once('cltorch', comparison.place)
      local theirs = once(comparison.peer, comparison.place == 'cl' and 'float' or comparison.place)
      if not agree(name, ours, theirs) then
        error(('the answers differ on the %s side'):format(comparison.name), 0)
      end
      row.ratios[comparison.name] = theirs.seconds / ours.seconds
    end
  end
  return row
end

---Calls `report` with each row's result, or with its name and why it failed.
---@param names string[]
---@param comparisons bench.Comparison[]
---@param report fun(row: bench.SweepRow?, name: string, problem: string?)
function sweep.run(names, comparisons, report)
  measure.withWorkers(function(folder, workers)
    local time = timer(folder, workers)
    for _, name in ipairs(names) do
      local ok, result = pcall(measureRow, name, comparisons, time)
      report(ok and result or nil, name, not ok and result or nil)
    end
  end)
end

---@param rows bench.SweepRow[]
---@param comparison bench.Comparison
---@return {mean: number, count: integer, slower: integer, worst: number, worstRow: string}?
function sweep.summary(rows, comparison)
  local summary, logs = { count = 0, slower = 0, worst = math.huge }, 0
  for _, row in ipairs(rows) do
    local ratio = row.ratios[comparison.name]
    if ratio then
      logs, summary.count = logs + math.log(ratio), summary.count + 1
      summary.slower = summary.slower + (ratio < 0.9 and 1 or 0)
      if ratio < summary.worst then
        summary.worst, summary.worstRow = ratio, row.name
      end
    end
  end
  summary.mean = math.exp(logs / summary.count)
  return summary.count > 0 and summary or nil
end

return sweep
