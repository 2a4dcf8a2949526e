-- What a script pays before its work starts.

local measure = require 'bench.measure'
local shell = require 'bench.shell'
local sides = require 'bench.sides'

-- Torch's own timer is part of what is timed.
local REQUIRE = [[
  local ffi = require 'ffi'
  ffi.cdef 'typedef struct { long s; int us; } moment; int gettimeofday(moment *, void *);'
  local before, after = ffi.new('moment'), ffi.new('moment')
  ffi.C.gettimeofday(before, nil)
  require 'cltorch'
  ffi.C.gettimeofday(after, nil)
  print(tonumber(after.s - before.s) + (after.us - before.us) / 1e6)
]]

local startup = {}

---@return number seconds for `require 'cltorch'` in plain LuaJIT
function startup.require()
  local modules = paths.dirname(sides.CLTH) .. '/../lua/'
  local path = ('LUA_PATH=%s?.lua;%s?/init.lua;;'):format(modules, modules)
  local times = {}
  for i = 1, 9 do
    local output =
      shell.output { 'env', path, os.getenv('CLTORCH_LUAJIT') or 'luajit', '-e', REQUIRE }
    times[i] = tonumber(output) or error('plain LuaJIT cannot load cltorch', 0)
  end
  return measure.spread(times).median
end

local function coldStart(row)
  return shell.withFolder(function(folder)
    local empty = {}
    for _, name in ipairs {
      'CLTORCH_CACHE_DIR',
      'POCL_CACHE_DIR',
      'XDG_CACHE_HOME',
      'CUDA_CACHE_PATH',
    } do
      empty[#empty + 1] = ('%s=%s/%s'):format(name, folder, name)
    end
    local timer = torch.Timer()
    local worker = sides.start('cltorch', row, empty, folder)
    local seconds = timer:time().real
    worker:stop()
    return seconds
  end)
end

---@param row bench.Row a training script, whose worker is ready after one iteration
---@return number seconds from the start to the end of that iteration, with empty kernel caches
function startup.cold(row)
  return measure.spread({ coldStart(row), coldStart(row), coldStart(row) }).median
end

return startup
