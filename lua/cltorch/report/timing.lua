-- Times work on the device by the host's clock, since not every driver's own can be trusted.

local native = require 'cltorch.load_native'

local time = {}

-- A round must outlast the wait at its end by far.
local ROUND_SECONDS = 0.05
local ROUNDS = 3

local function round(run, calls)
  local timer = torch.Timer()
  for _ = 1, calls do
    run()
    -- Otherwise the calls would fuse with each other, or replace each other's results.
    native.sendTape()
  end
  cltorch.synchronize()
  return timer:time().real
end

---@param run fun()
---@return number seconds for one call, and the wait for it
function time.once(run)
  return round(run, 1)
end

---@param run fun()
---@return number seconds for one call, in the fastest round
function time.best(run)
  -- This call compiles.
  round(run, 1)
  local calls, best = 1, round(run, 1)
  while best < ROUND_SECONDS do
    calls = calls * math.min(math.ceil(1.2 * ROUND_SECONDS / math.max(best, 1e-6)), 16)
    best = round(run, calls)
  end
  for _ = 1, ROUNDS do
    best = math.min(best, round(run, calls))
  end
  return best / calls
end

return time
