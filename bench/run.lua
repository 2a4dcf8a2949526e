-- Times cltorch beside its peers, interleaved in one run:  make bench

local root = paths.dirname(paths.dirname(paths.thisfile()))
package.path = root .. '/?.lua;' .. root .. '/?/init.lua;' .. package.path

local cjson = require 'cjson'
local cltorch = require 'cltorch'
local measure = require 'bench.measure'
local outputs = paths.dofile('../examples/support/outputs.lua')
local ranks = require 'bench.ranks'
local sides = require 'bench.sides'
local startup = require 'bench.startup'
local sweep = require 'bench.sweep'

local MEGABYTE = 2 ^ 20

local function say(format, ...)
  io.stdout:write(format:format(...), '\n')
  io.stdout:flush()
end

local function parseOptions()
  local cmd = torch.CmdLine()
  cmd:text('Times cltorch beside its peers. TORCH7, CHAR_RNN and PYTHON say where they are.')
  cmd:option('--only', '', "a Lua pattern for the rows to run, such as 'mm 1024.*OpenBLAS'")
  cmd:option('--scale', 1, "multiplies each row's arithmetic")
  cmd:option('--growth', 0, 'compare each row with itself at this many times the arithmetic')
  cmd:option('--json', root .. '/build/bench.json', 'where the results go')
  cmd:option('--chart', '', 'measure nothing, and draw the results in --json to this SVG file')
  local options = cmd:parse(arg)
  if options.scale <= 0 or options.scale ~= options.scale then
    error('--scale must be positive', 0)
  end
  if options.growth < 0 then error('--growth must be positive', 0) end
  local output = options.chart ~= '' and options.chart or options.json
  paths.mkdir(paths.dirname(output))
  outputs.expectWritable('the results', output)
  outputs.expectApart(options.chart, options.json)
  return options
end

local function writeFile(path, text)
  local file = assert(io.open(path, 'w'))
  assert(file:write(text))
  assert(file:close())
  say('Wrote %s', path)
end

local function printRow(result)
  local ratio, ours, theirs = result.ratio, result.ours, result.theirs
  local ourTime, theirTime = ours.seconds.median, theirs.seconds.median
  local speeds = result.gigaflop
      and ('%.0f : %.0f GFLOP/s'):format(result.gigaflop / ourTime, result.gigaflop / theirTime)
    or ('%.1f : %.1f ms'):format(1000 * ourTime, 1000 * theirTime)
  say(
    '%-27s %-8s %6.2fx %-16s %-11s %s',
    result.name,
    result.peer,
    ratio.median,
    ('(%.2f-%.2f)'):format(ratio.least, ratio.most),
    ('%s %gx'):format(ratio.median >= result.target and 'meets' or 'BELOW', result.target),
    speeds
  )
  if not result.whole then return end
  say(
    '  %.0f launches an iteration; %d kernels compiled with a warm cache',
    ours.launches,
    ours.compiles
  )
  if ours.peakBytes and theirs.peakBytes then
    local own = ours.peakBytes - ours.driverBytes
    say(
      "  peak memory %.0f MB and the driver's %.0f MB, against %.0f MB: %.2fx",
      own / MEGABYTE,
      ours.driverBytes / MEGABYTE,
      theirs.peakBytes / MEGABYTE,
      own / theirs.peakBytes
    )
  end
end

-- Each job has a name, may have a reason not to run, and adds to the results.
local function listJobs(results, scale)
  local jobs, rows = {}, require('bench.rows')(scale)
  for i, row in ipairs(rows) do
    jobs[i] = { name = row.name .. ' ' .. row.peer, absence = row.absence, peer = row.peer }
    jobs[i].run = function()
      local result = measure.row(row)
      table.insert(results.rows, result)
      printRow(result)
    end
  end
  local function addStartup(name, limit, time, absence)
    local function run()
      local seconds = time(rows[1])
      table.insert(results.startup, { name = name, seconds = seconds, limit = limit })
      say('%-36s %6.3f s, %s %g s', name, seconds, seconds < limit and 'under' or 'OVER', limit)
    end
    table.insert(jobs, { name = name, absence = absence, run = run })
  end
  addStartup("start: require 'cltorch'", 0.03, startup.require)
  addStartup('start: char-rnn, cold cache', 5, startup.cold, rows[1].absence)
  local function runRanks()
    results.ranks = ranks.measure(scale)
    local ratio, share = results.ranks.ratio, results.ranks.share
    local format = '%-36s %6.2fx (%.2f-%.2f)      %s 1.6x; %.0f%% of the time in MPI'
    local verdict = ratio.median >= 1.6 and 'meets' or 'BELOW'
    say(format, ranks.NAME, ratio.median, ratio.least, ratio.most, verdict, 100 * share.median)
    local exchange = results.ranks.exchange
    say(
      '  an allreduce of its %.1f MB takes %.2f ms',
      exchange.bytes / MEGABYTE,
      1000 * exchange.seconds
    )
  end
  table.insert(jobs, { name = ranks.NAME, absence = ranks.absence(), run = runRanks })
  return jobs
end

local function listGrowthJobs(results, scale, factor)
  local jobs, seen, larger = {}, {}, require('bench.rows')(scale * factor)
  for i, row in ipairs(require('bench.rows')(scale)) do
    local function run()
      local growth = measure.growth(row, larger[i])
      -- The compiler's memory must not count.
      if growth.compiled then growth = measure.growth(row, larger[i]) end
      table.insert(results.growth, growth)
      local format, time = '%-27s time %5.1fx (%.1f-%.1f), memory %.1fx', growth.time
      say(format, row.name, time.median, time.least, time.most, growth.memory or 0 / 0)
    end
    -- A row can have several peers.
    if not seen[row.name] then
      table.insert(jobs, { name = row.name, absence = row.absence, run = run })
    end
    seen[row.name] = true
  end
  return jobs
end

local function printSummary(comparison, summary)
  local meets = summary.mean >= comparison.mean and summary.worst >= comparison.floor
  say(
    '%-8s over %-8s mean %.2fx, %d of %d rows under 0.9x, worst %.2fx (%s): %s %gx and %gx',
    comparison.place,
    comparison.peer,
    summary.mean,
    summary.slower,
    summary.count,
    summary.worst,
    summary.worstRow,
    meets and 'meets' or 'BELOW',
    comparison.mean,
    comparison.floor
  )
end

local function skip(results, name, reason)
  results.skipped[reason] = results.skipped[reason] or {}
  table.insert(results.skipped[reason], name)
end

-- Returns whether any row matched.
local function runSweep(results, pattern)
  local names, comparisons, heading = {}, {}, ''
  for _, name in ipairs(sweep.names()) do
    if ('sweep ' .. name):find(pattern) then names[#names + 1] = name end
  end
  for _, comparison in ipairs(#names > 0 and sweep.COMPARISONS or {}) do
    local absence = sides.absence(comparison.peer)
    if absence then
      skip(results, "the sweep's column " .. comparison.name, absence)
    else
      comparisons[#comparisons + 1], heading =
        comparison, heading .. ('%9s'):format(comparison.name)
    end
  end
  if #comparisons == 0 then return #names > 0 end

  say('\n%-46s%s', 'The sweep', heading)
  sweep.run(names, comparisons, function(row, name, problem)
    results.failed['sweep ' .. name] = problem
    if not row then return say('FAILED %s: %s', name, problem) end
    table.insert(results.sweep, row)
    local line = ('%-46s'):format(name)
    for _, comparison in ipairs(comparisons) do
      local ratio = row.ratios[comparison.name]
      line = line .. (ratio and ('%7.2fx%s'):format(ratio, ratio < 0.9 and '!' or ' ') or '')
    end
    say('%s', line)
  end)
  for _, comparison in ipairs(comparisons) do
    local summary = sweep.summary(results.sweep, comparison)
    results.summaries[comparison.name] = summary
    if summary then printSummary(comparison, summary) end
  end
  return true
end

local function runJobs(options)
  local device = cltorch.getDeviceProperties(cltorch.getDevice())
  local results = { rows = {}, startup = {}, growth = {}, skipped = {}, failed = {} }
  results.sweep, results.summaries = {}, {}
  results.device, results.platform = device.deviceName, device.platformVersion
  results.cores, results.scale = sides.cores, options.scale
  say('Device: %s, %d cores\n%s', results.device, results.cores, results.platform)
  local compared = options.growth > 0 and "the larger size's cost over the smaller's"
    or "our speed over the peer's"
  say('Each ratio is %s: the median of the rounds, and their range.\n', compared)

  local matched = false
  local list = options.growth > 0 and listGrowthJobs or listJobs
  for _, job in ipairs(list(results, options.scale, options.growth)) do
    if job.name:find(options.only) then
      matched = true
      local absence = job.absence or (job.peer and sides.absence(job.peer))
      if absence then
        skip(results, job.name, absence)
      else
        local ok, problem = pcall(job.run)
        results.failed[job.name] = not ok and problem or nil
        if not ok then say('FAILED %s: %s', job.name, problem) end
      end
    end
  end
  -- The sweep has one size.
  local isPlain = options.growth == 0 and options.scale == 1
  matched = (isPlain and runSweep(results, options.only)) or matched
  if not matched then error(("no row matches '%s'"):format(options.only), 0) end
  return results
end

local options = parseOptions()
if options.chart ~= '' then
  local file = assert(io.open(options.json))
  writeFile(options.chart, require('bench.chart')(cjson.decode(file:read('*a'))))
  return
end

local results = runJobs(options)
say('')
for reason, names in pairs(results.skipped) do
  say('Skipped %s, because %s.', #names > 1 and #names .. ' rows' or names[1], reason)
end
writeFile(options.json, cjson.encode(results) .. '\n')
os.exit(next(results.failed) and 1 or 0)
