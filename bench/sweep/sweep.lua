-- Times everyday Torch7 work, one row a line: name, seconds, and a checksum of the result.
--   clth sweep.lua cl|float|double [PATTERN]      th sweep.lua float|double [PATTERN]
-- With `-` for a pattern it serves `init.lua`, which names a row on each line of the input, and
-- `sweep.lua list` prints the names. SWEEP_ROWS names a file of other rows.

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

local function measure(row)
  torch.manualSeed(1)
  local run = row.prepare()
  local least, result = seconds(run)
  local checksum = type(result) == 'number' and result or result:double():abs():sum()
  local spent = 0
  for round = 1, 12 do
    local time = seconds(run)
    least, spent = math.min(least, time), spent + time
    if round >= 3 and spent > 0.4 then break end
  end
  return ('%.6g\t%.6g'):format(least, checksum)
end

local function lineOf(row)
  local ok, text = pcall(measure, row)
  collectgarbage()
  return row.name
    .. '\t'
    .. (ok and text or 'failed\t' .. tostring(text):gsub('%s+', ' '):sub(1, 100))
end

local function say(line)
  io.stdout:write(line, '\n')
  io.stdout:flush()
end

local byName = {}
for _, row in ipairs(rows) do
  byName[row.name] = row
  if place == 'list' then
    say(row.name)
  elseif only ~= '-' and row.name:find(only or '') then
    say(lineOf(row))
  end
end

if only == '-' then
  local settle = dofile(here .. '../settle.lua')
  say('@ready')
  for name in io.stdin:lines() do
    if not byName[name] then break end
    local line = lineOf(byName[name])
    settle()
    say('@' .. line)
  end
end
