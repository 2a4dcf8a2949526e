-- Times torch.save and torch.load beside Torch7's, in turns, each in a new process:
--   TORCH7=path/to/th clth bench/files.lua [ROUNDS]
-- The files go to the folder that TMPDIR names, and are read from the system's cache.

package.path = paths.thisfile('../?.lua') .. ';' .. package.path
local measure = require 'bench.measure'
local shell = require 'bench.shell'

local ROUNDS = tonumber(arg[1]) or 5
local SIDES = { paths.thisfile('../bin/clth'), os.getenv('TORCH7') }

local VALUES = {
  {
    '100,000 tensors',
    'local value = {} for i = 1, 1e5 do value[i] = torch.FloatTensor(3, 4):fill(i) end',
  },
  { 'one of 1 GB', 'local value = torch.FloatTensor(2 ^ 28):fill(1)', isLarge = true },
}

-- In this order: each step meets the file that the last one left.
local STEPS = {
  { 'save', 'torch.save(path, value)', needsValue = true },
  { 'save over', 'torch.save(path, value)', needsValue = true },
  { 'load', 'torch.load(path)' },
}

local PROGRAM = [[
  local path = %q
  %s
  collectgarbage()
  local timer = torch.Timer()
  %s
  local time = timer:time()
  io.write(time.real, ' ', time.user + time.sys)
]]

local function run(side, path, value, step)
  -- Otherwise a step would pay for writing out the pages of the one before.
  shell.output { 'sync' }
  -- A virtual machine may take seconds to hand over memory that has lain free for a while.
  if value.isLarge then shell.output { SIDES[1], '-e', 'torch.ByteTensor(3 * 2 ^ 30):fill(1)' } end
  local code = PROGRAM:format(path, step.needsValue and value[2] or '', step[2])
  local wall, processor = shell.output({ side, '-e', code }):match('(%S+) (%S+)$')
  return { wall = assert(tonumber(wall), side .. ' failed'), processor = tonumber(processor) }
end

local function median(samples, clock)
  local seconds = {}
  for i, sample in ipairs(samples) do
    seconds[i] = sample[clock]
  end
  return measure.spread(seconds).median
end

local function sample(value, folder)
  local samples = {}
  for round = 1, ROUNDS do
    for turn = 1, #SIDES do
      local side = SIDES[(round + turn) % #SIDES + 1]
      for _, step in ipairs(STEPS) do
        local key = side .. step[1]
        samples[key] = samples[key] or {}
        samples[key][round] = run(side, folder .. '/value.t7', value, step)
      end
      os.remove(folder .. '/value.t7')
    end
  end
  return samples
end

print(('Median seconds of %d rounds: wall (processor), for cltorch and Torch7'):format(ROUNDS))
for _, value in ipairs(VALUES) do
  local samples = shell.withFolder(function(folder)
    return sample(value, folder)
  end)
  for _, step in ipairs(STEPS) do
    local line = ('%-16s %-10s'):format(value[1], step[1])
    for _, side in ipairs(SIDES) do
      local own = samples[side .. step[1]]
      line = line .. ('  %6.3f (%6.3f)'):format(median(own, 'wall'), median(own, 'processor'))
    end
    print(line)
  end
end
