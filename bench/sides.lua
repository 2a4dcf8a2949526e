-- How each side starts, whether it is installed, and the settings from which it gets its best.

local libraries = require 'bench.libraries'
local shell = require 'bench.shell'

local ROOT = paths.dirname(paths.dirname(paths.thisfile())) .. '/'
local CLTH, WORKER = ROOT .. 'bin/clth', ROOT .. 'bench/worker.lua'
local PYTHON, TORCH7 = os.getenv('PYTHON') or 'python3', os.getenv('TORCH7')

local sides = { CLTH = CLTH, PYTHON = PYTHON }

local cores = tonumber(shell.output { 'nproc' })
  or tonumber(shell.output { 'getconf', '_NPROCESSORS_ONLN' })
local flags = shell.output { 'grep', '-m1', '^flags', '/proc/cpuinfo' }

sides.cores = cores
sides.hasAvx512 = flags:find(' avx512vl') ~= nil

-- OpenBLAS takes an old kernel on a processor newer than itself.
local CORE_TYPE = sides.hasAvx512 and 'SkylakeX' or flags:find(' avx2') and 'Haswell'

local function threads(openMp, blas)
  local setting = { 'OMP_NUM_THREADS=' .. openMp, 'OPENBLAS_NUM_THREADS=' .. blas }
  setting[3] = CORE_TYPE and 'OPENBLAS_CORETYPE=' .. CORE_TYPE or nil
  return setting
end

local MEMORY_FORMATS = {
  { 'OMP_NUM_THREADS=' .. cores, 'MEMORY_FORMAT=contiguous_format' },
  { 'OMP_NUM_THREADS=' .. cores, 'MEMORY_FORMAT=channels_last' },
}

local function answers(words, reason)
  return shell.output(words):find('present') ~= nil, reason
end

---@class bench.SideKind
---@field command string[]
---@field settings table<string, string[][]> lists of variables, by work or by `default`
---@field find? fun(): any, string?

---@type table<string, bench.SideKind>
local KINDS = {
  cltorch = { command = { CLTH, WORKER }, settings = { default = { {} } } },
  host = { command = { CLTH, WORKER }, settings = { default = { {} } } },
  OpenBLAS = {
    command = { CLTH, WORKER },
    settings = { default = { threads(1, cores), threads(1, 1) } },
    find = function()
      return libraries.load('OpenBLAS')
    end,
  },
  CLBlast = {
    command = { CLTH, WORKER },
    settings = { default = { {} } },
    find = function()
      return libraries.load('CLBlast')
    end,
  },
  Torch7 = {
    command = { TORCH7, WORKER },
    -- With both at once, the two pools of threads fight for the cores.
    settings = {
      default = { threads(1, 1), threads(1, cores), threads(cores, 1) },
      sweep = { threads(1, cores), threads(cores, 1) },
    },
    find = function()
      if not TORCH7 then return nil, "TORCH7 does not name Torch7's th" end
      local code = "require 'nn' print('present') os.exit()"
      return answers({ TORCH7, '-e', code }, TORCH7 .. ' cannot load nn')
    end,
  },
  PyTorch = {
    command = { PYTHON, ROOT .. 'bench/work/pytorch.py' },
    settings = {
      default = { { 'OMP_NUM_THREADS=' .. cores }, { 'OMP_NUM_THREADS=1' } },
      mm = { { 'OMP_NUM_THREADS=' .. cores } },
      add = { { 'OMP_NUM_THREADS=' .. cores } },
      resnet = MEMORY_FORMATS,
      resnet_step = MEMORY_FORMATS,
    },
    find = function()
      local reason = PYTHON .. ' cannot import torch; PYTHON may name another'
      return answers({ PYTHON, '-c', "import torch; print('present')" }, reason)
    end,
  },
}

local absences = {}

---@param name string
---@return string|false reason why the side cannot run
function sides.absence(name)
  if absences[name] == nil then
    local found, reason = KINDS[name].find()
    absences[name] = not found and reason
  end
  return absences[name]
end

---@param name string
---@param row bench.Row
---@return string[][]
function sides.settings(name, row)
  local settings = KINDS[name].settings
  return settings[row.work[1]] or settings.default
end

---@param name string
---@return string[][]
function sides.sweepSettings(name)
  return sides.settings(name, { work = { 'sweep' } })
end

---@param name string
---@return string path
function sides.interpreter(name)
  return KINDS[name].command[1]
end

---@param name string
---@param row bench.Row its variables override the setting
---@param setting string[]
---@param folder string
---@return bench.Worker
function sides.start(name, row, setting, folder)
  local words = { 'env', 'CLTORCH_QUIET=1', 'BENCH_PEER=' .. row.peer }
  for _, part in ipairs {
    setting,
    row.variables or {},
    KINDS[name].command,
    { name, folder },
    row.work,
  } do
    for _, word in ipairs(part) do
      words[#words + 1] = word
    end
  end
  return shell.start(name, words, folder)
end

return sides
