-- Loader threads, and a pool under stress. It runs on cltorch and on Torch7 alike:
--   bin/clth bench/threads.lua            pictures a second that one and two threads decode
--   bin/clth bench/threads.lua stress     100,000 jobs that share and resize tensors, and fail

require 'torch'
local image = require 'image'
local threads = require 'threads'

threads.Threads.serialization('threads.sharedserialize')

local BATCH, BATCHES, ROUNDS = 8, 20, 3

-- As large as an ImageNet picture, with detail at several scales.
local function writePicture(path)
  torch.manualSeed(1)
  local picture = torch.zeros(3, 375, 500)
  for _, cells in ipairs { 4, 16, 64, 256 } do
    picture:add(0.25, image.scale(torch.rand(3, cells, cells), 500, 375))
  end
  image.save(path, picture)
end

-- Returns pictures a second, and milliseconds of processor time for each.
local function measure(pool, path)
  local timer, count, size = torch.Timer(), 0, BATCH
  for _ = 1, BATCHES do
    pool:addjob(function()
      local batch = torch.FloatTensor(size, 3, 224, 224)
      for i = 1, size do
        batch[i]:copy(require('image').load(path, 3, 'float'):sub(1, 3, 1, 224, 1, 224))
      end
      return batch
    end, function(batch)
      count = count + batch:size(1)
    end)
  end
  pool:synchronize()
  local time = timer:time()
  return count / time.real, 1000 * (time.user + time.sys) / count
end

local function decode()
  local stem = os.tmpname()
  local path, pools, best, least = stem .. '.jpg', {}, { 0, 0 }, { math.huge, math.huge }
  writePicture(path)
  for count = 1, 2 do
    pools[count] = threads.Threads(count, function()
      require 'image'
      torch.setnumthreads(1)
    end)
  end
  for _ = 1, ROUNDS do
    for count, pool in ipairs(pools) do
      local rate, cost = measure(pool, path)
      best[count], least[count] = math.max(best[count], rate), math.min(least[count], cost)
    end
  end
  os.remove(path)
  os.remove(stem)
  local line = 'pictures a second: %.0f on one thread, %.0f on two (%.2f times)'
  print(line:format(best[1], best[2], best[2] / best[1]))
  print(('processor time for a picture: %.2f ms and %.2f ms'):format(least[1], least[2]))
end

local function residentMegabytes()
  local status = assert(io.open('/proc/self/status'))
  local kilobytes = status:read('*a'):match('VmRSS:%s*(%d+)')
  status:close()
  return kilobytes / 1024
end

local function stress()
  local pool, common, timer = threads.Threads(4), torch.FloatTensor(10), torch.Timer()
  local finished, failed = 0, 0
  local function attempt(method, ...)
    while true do
      local ok, message = pcall(method, pool, ...)
      if ok then return end
      assert(message:find('planned'), message)
      failed = failed + 1
    end
  end
  for job = 1, 100000 do
    local own, size = torch.FloatTensor(), 1 + job * 7919 % 5000
    attempt(pool.addjob, function()
      common:resize(size):fill(job)
      own:resize(size):fill(1)
      assert(job % 10 ~= 0, 'planned')
      return own:narrow(1, 1, size)
    end, function(part)
      assert(own:sum() == size and part:sum() == size)
      finished = finished + 1
    end)
    if job % 20000 == 0 then
      attempt(pool.synchronize)
      local line = '%6d finished, %5d failed, %4.0f MB resident, %.1f s'
      print(line:format(finished, failed, residentMegabytes(), timer:time().real))
    end
  end
end

if arg[1] == 'stress' then
  stress()
else
  decode()
end
