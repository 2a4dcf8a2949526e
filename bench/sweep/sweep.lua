-- Times everyday Torch7 work, one row a line: name, seconds, and a checksum of the result.
--   clth sweep.lua cl|float|double [PATTERN]      th sweep.lua float|double [PATTERN]
-- `compare.py` runs it on both sides and prints the ratios. SWEEP_ROWS names a file of other rows.

require 'nn'
local place, only = arg[1], arg[2]
if place == 'cl' then require 'clnn' end
torch.setdefaulttensortype('torch.FloatTensor')

local function dev(x)
  return x[place](x)
end
local function random(...)
  return dev(torch.FloatTensor(...):uniform(0.1, 1))
end
local function indices(limit, ...)
  return torch.LongTensor(...):random(limit)
end
local function classes(limit, ...)
  return dev(indices(limit, ...):float())
end

local here = debug.getinfo(1, 'S').source:match('^@(.*/)') or './'
local rows = {}
local tools = {
  dev = dev,
  random = random,
  indices = indices,
  classes = classes,
  -- `prepare` returns the function to time, which returns a tensor or a number.
  row = function(name, prepare)
    rows[#rows + 1] = { name = name, prepare = prepare }
  end,
}
local own = os.getenv('SWEEP_ROWS')
for _, file in
  ipairs(own and { own } or { here .. 'tensors.lua', here .. 'layers.lua', here .. 'models.lua' })
do
  assert(loadfile(file))(tools)
end

local function seconds(run)
  local timer = torch.Timer()
  local result = run()
  if place == 'cl' then cltorch.synchronize() end
  return timer:time().real, result
end

for _, row in ipairs(rows) do
  if not only or row.name:find(only) then
    torch.manualSeed(1)
    local ok, message = pcall(function()
      local run = row.prepare()
      local least, result = seconds(run)
      local checksum = type(result) == 'number' and result or result:double():abs():sum()
      local spent = 0
      for round = 1, 12 do
        local time = seconds(run)
        least, spent = math.min(least, time), spent + time
        if round >= 3 and spent > 0.4 then break end
      end
      io.write(('%s\t%.6g\t%.6g\n'):format(row.name, least, checksum))
    end)
    if not ok then
      io.write(row.name, '\tfailed\t', tostring(message):gsub('%s+', ' '):sub(1, 100), '\n')
    end
    io.flush()
    collectgarbage()
  end
end
