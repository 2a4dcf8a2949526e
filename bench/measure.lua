-- Interleaved timing. Times are wall time, and include the wait for the device.

local measure = {}

local ROUNDS = 9
-- Idle threads of a BLAS spin for a while, and would take cores from whatever runs next.
local SETTLE_SECONDS = 0.2

local function median(values)
  table.sort(values)
  return values[math.ceil(#values / 2)]
end

-- The median time of `run`, each time after an untimed `prepare`.
local function time(side, calls)
  sys.sleep(SETTLE_SECONDS)
  local times = {}
  for call = 1, calls do
    side.prepare()
    cltorch.synchronize()
    local timer = torch.Timer()
    side.run()
    cltorch.synchronize()
    times[call] = timer:time().real
  end
  return median(times)
end

---@class bench.Side
---@field prepare fun()
---@field run fun()

---Prints one row.
---@param row {name: string, peer: string, calls: integer, gigaflop: number}
---@param ours bench.Side
---@param theirs bench.Side
function measure.compare(row, ours, theirs)
  time(ours, 2)
  time(theirs, 2)
  local ourTimes, theirTimes, ratios = {}, {}, {}
  for round = 1, ROUNDS do
    ourTimes[round], theirTimes[round] = time(ours, row.calls), time(theirs, row.calls)
    ratios[round] = theirTimes[round] / ourTimes[round]
  end
  local ratio = median(ratios)
  local speeds = ('%.0f against %.0f GFLOP/s'):format(
    row.gigaflop / median(ourTimes),
    row.gigaflop / median(theirTimes)
  )
  print(
    ('%-24s %.2fx %s (%.2f to %.2f), %s'):format(
      row.name,
      ratio,
      row.peer,
      ratios[1],
      ratios[ROUNDS],
      speeds
    )
  )
end

return measure
