-- Times one row, in rounds that alternate between the two sides, and compares their answers.

local floats = require 'bench.floats'
local shell = require 'bench.shell'
local sides = require 'bench.sides'

-- A setting whose first call is this many times slower gets no trial.
local HOPELESS = 4

local measure = {}

---@alias bench.Spread {median: number, least: number, most: number}

---@param values number[]
---@return bench.Spread
function measure.spread(values)
  local sorted = { unpack(values) }
  table.sort(sorted)
  return { median = sorted[math.ceil(#sorted / 2)], least = sorted[1], most = sorted[#sorted] }
end

---@param ours torch.Tensor
---@param theirs torch.Tensor
---@return number difference the largest, as a share of the largest value; infinite for a NaN
function measure.difference(ours, theirs)
  if ours:nElement() ~= theirs:nElement() then return math.huge end
  local difference = (ours - theirs):abs():max() / torch.abs(theirs):max()
  return difference == difference and difference or math.huge
end

local function time(worker, calls)
  return assert(tonumber(worker:ask('time ' .. calls)))
end

-- Starts a side with each of its settings, and keeps the fastest. The trial is its warm-up too.
-- Every worker makes the same calls, so their answers must agree at the end.
local function fastest(name, row, folder, workers)
  local best
  for _, setting in ipairs(sides.settings(name, row)) do
    local worker = sides.start(name, row, setting, folder)
    workers[#workers + 1] = worker
    local side = { worker = worker, setting = setting, first = time(worker, 1), times = {} }
    local hopeless = best and side.first > HOPELESS * best.first
    side.trial = (hopeless or row.calls == 1) and side.first or time(worker, row.calls)
    if hopeless or (best and best.trial <= side.trial) then
      worker:stop()
    else
      if best then best.worker:stop() end
      best = side
    end
  end
  return best
end

local function factsOf(side, command)
  local facts = { setting = table.concat(side.setting, ' ') }
  for name, value in side.worker:ask(command):gmatch('(%w+)=(%S+)') do
    facts[name] = tonumber(value) or value
  end
  return facts
end

local function finish(side, folder)
  local facts = factsOf(side, 'finish')
  facts.seconds = measure.spread(side.times)
  return facts, floats.read(('%s/%s.answer'):format(folder, side.worker.name))
end

-- Fills the kernel cache, so that the compiler's memory is not counted.
local function rehearse(row, folder, workers)
  local rehearsal = fastest(row.side, row, folder, workers).worker
  time(rehearsal, row.calls * 2)
  rehearsal:stop()
end

local function interleave(row, folder, workers)
  if row.whole then rehearse(row, folder, workers) end
  local ours = fastest(row.side, row, folder, workers)
  local theirs = fastest(row.peer, row, folder, workers)
  local ratios = {}
  for round = 1, row.rounds do
    for _, side in ipairs(round % 2 == 1 and { ours, theirs } or { theirs, ours }) do
      side.times[round] = time(side.worker, row.calls)
    end
    ratios[round] = theirs.times[round] / ours.times[round]
  end

  local ourFacts, ourAnswer = finish(ours, folder)
  local theirFacts, theirAnswer = finish(theirs, folder)
  local difference = measure.difference(ourAnswer, theirAnswer)
  if difference > row.tolerance then
    error(('the answers differ by %.2g, and may by %.2g'):format(difference, row.tolerance), 0)
  end
  return {
    name = row.name,
    group = row.group,
    whole = row.whole,
    peer = row.peer,
    target = row.target,
    gigaflop = row.gigaflop,
    ratio = measure.spread(ratios),
    difference = difference,
    ours = ourFacts,
    theirs = theirFacts,
  }
end

---Calls the job, and then stops the workers that it listed.
---@generic T
---@param job fun(folder: string, workers: bench.Worker[]): T
---@return T
function measure.withWorkers(job)
  return shell.withFolder(function(folder)
    local workers = {}
    local ok, result = pcall(job, folder, workers)
    for _, worker in ipairs(workers) do
      worker:stop()
    end
    if not ok then error(result, 0) end
    return result
  end)
end

---Raises an error if a side fails, or if the answers differ.
---@param row bench.Row
---@return table result
function measure.row(row)
  return measure.withWorkers(function(folder, workers)
    return interleave(row, folder, workers)
  end)
end

---Compares our side of a row with the same at a larger size.
---@param small bench.Row
---@param large bench.Row
---@return {name: string, time: bench.Spread, memory: number?, compiled: boolean}
function measure.growth(small, large)
  return measure.withWorkers(function(folder, workers)
    local both, ratios, bytes, compiled = {}, {}, {}, false
    for i, row in ipairs { small, large } do
      paths.mkdir(folder .. '/' .. i)
      both[i] = fastest(row.side, row, folder .. '/' .. i, workers)
    end
    for round = 1, small.rounds do
      ratios[round] = 1 / time(both[1].worker, small.calls) * time(both[2].worker, small.calls)
    end
    for i, side in ipairs(both) do
      local facts = factsOf(side, 'facts')
      bytes[i] = facts.peakBytes and facts.peakBytes - (facts.driverBytes or 0)
      compiled = compiled or (facts.compiles or 0) > 0
    end
    local memory = bytes[1] and bytes[2] / bytes[1]
    local spread = measure.spread(ratios)
    return { name = small.name, time = spread, memory = memory, compiled = compiled }
  end)
end

return measure
