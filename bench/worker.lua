-- One side of one row, in a process of its own, under clth or Torch7's th:
--
--   worker.lua SIDE FOLDER WORK ARGUMENT...
--
-- It reads commands, and answers each with a line that starts with @, as work/pytorch.py does:
--
--   time N     makes N calls, and answers with their median in seconds
--   finish     writes the result to FOLDER/SIDE.answer as raw floats, answers with NAME=VALUE
--              facts, and exits
--   facts      the same, without the result

local root = arg[0]:match('^(.*[/\\])') or './'
package.path = root .. '../?.lua;' .. package.path

local floats = require 'bench.floats'
local settle = require 'bench.settle'

local MODULES = {
  cltorch = { 'tensors', 'networks', 'scripts' },
  host = { 'tensors', 'networks', 'scripts' },
  Torch7 = { 'tensors', 'networks', 'scripts' },
  OpenBLAS = { 'openblas' },
  CLBlast = { 'clblast' },
}

---@class bench.Work
---@field run fun() the timed call
---@field prepare? fun() comes before each call, untimed
---@field answer fun(): torch.Tensor
---@field isScript? boolean its set-up is part of its memory
---@field wait? fun() returns once the device is idle

---@class bench.Side
---@field name string
---@field folder string shared by the sides of a row
---@field root string the project's folder
---@field place fun(value: any): any moves a tensor or a module to where this side computes
---@field facts table<string, number|string>

local side = { name = arg[1], folder = arg[2], root = root .. '../', facts = {} }
local onDevice = side.name == 'cltorch'

function side.place(value)
  return onDevice and value:cl() or value
end

-- `field` is VmHWM for the peak, or VmRSS for the present.
local function residentBytes(field)
  local status = io.open('/proc/self/status')
  if not status then return nil end
  local kilobytes = status:read('*a'):match(field .. ':%s*(%d+)')
  status:close()
  return kilobytes and 1024 * kilobytes
end

-- The host's copies of the operands are garbage by now, and are not the work's memory.
local function restartPeak()
  collectgarbage()
  local control = io.open('/proc/self/clear_refs', 'w')
  if not control then return end
  control:write('5')
  control:close()
end

local function openWork(name, words)
  for i, word in ipairs(words) do
    words[i] = tonumber(word) or word
  end
  for _, module in ipairs(MODULES[side.name]) do
    local open = require('bench.work.' .. module)[name]
    if open then return open(side, unpack(words)) end
  end
  error(('%s has no work called %s'):format(side.name, name))
end

local function reply(text)
  io.stdout:write('\n@', text, '\n')
  io.stdout:flush()
end

local function time(work, calls)
  local wait = work.wait or (onDevice and cltorch.synchronize) or function() end
  local before, times = onDevice and cltorch.getStats(), {}
  for call = 1, calls do
    if work.prepare then work.prepare() end
    wait()
    local timer = torch.Timer()
    work.run()
    wait()
    times[call] = timer:time().real
  end
  if onDevice then
    local after = cltorch.getStats()
    side.facts.compiles = after.compiles
    if not work.prepare then side.facts.launches = (after.launches - before.launches) / calls end
  end
  table.sort(times)
  return times[math.ceil(calls / 2)]
end

local function finish(work)
  side.facts.peakBytes = residentBytes('VmHWM')
  if work then floats.write(('%s/%s.answer'):format(side.folder, side.name), work.answer()) end
  local words = {}
  for name, value in pairs(side.facts) do
    words[#words + 1] = name .. '=' .. value
  end
  return table.concat(words, ' ')
end

torch.setdefaulttensortype('torch.FloatTensor')
if onDevice then
  require 'cltorch'
  local before = residentBytes('VmRSS')
  torch.ClTensor(1):fill(1):sum()
  side.facts.driverBytes = before and residentBytes('VmRSS') - before
end
torch.manualSeed(1)

local work = openWork(arg[3], { unpack(arg, 4) })
if not work.isScript then restartPeak() end
reply('ready')
for line in io.stdin:lines() do
  local calls = tonumber(line:match('^time (%d+)'))
  if not calls then
    if line ~= 'stop' then reply(finish(line == 'finish' and work)) end
    break
  end
  local seconds = time(work, calls)
  settle()
  reply(seconds)
end
