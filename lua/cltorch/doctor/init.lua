-- `clth --doctor` and `clth --devices`. A driver first runs in a child process, so that one that
-- crashes or hangs is reported by name. This module loads even where cltorch does not.

local child = require 'cltorch.doctor.child'
local lua52 = require 'cltorch.torch.lua52'
local system = require 'cltorch.doctor.system'

local doctor = {}

local DEFAULT_SECONDS = 120
local VARIABLES = [[CLTORCH_OPENCL_LIBRARY CLTORCH_DEVICE CLTORCH_CACHE_DIR CLTORCH_MEMORY_LIMIT_MB
  CLTORCH_KERNELS CLTORCH_FUSION CLTORCH_LUAJIT OCL_ICD_VENDORS OCL_ICD_FILENAMES RUSTICL_ENABLE]]
local LIMITS = '$maxComputeUnits compute units, $globalMemSizeMB MB of memory, '
  .. '$maxMemAllocSizeMB MB to an allocation\nwork-groups of $maxWorkGroupSize, '
  .. '$localMemSizeKB KB of local memory, $maxParameterSize bytes of parameters'

local function show(text)
  io.stdout:write(text)
  io.stdout:flush()
end

local function say(exam, label, format, ...)
  local text = format:format(...):gsub('%s+$', ''):gsub('\n', '\n' .. (' '):rep(12))
  exam.write(('%-11s %s\n'):format(label, text))
end

local function complain(exam, problem, cure)
  exam.problems = exam.problems + 1
  say(exam, 'PROBLEM', '%s', problem)
  say(exam, 'Cure', '%s', cure)
end

local function label(device)
  return ('%s (%s, %s)'):format(device.deviceName, device.deviceType, device.platformName)
end

-- Runs code in a new process. Returns nothing, or how it ended and what it wrote.
local function childFailure(exam, code, variable)
  local output, failure = child(code, exam.seconds, variable)
  return failure and ('(%s)\n%s'):format(failure, output:sub(-2000))
end

local function checkHost(exam)
  say(exam, 'Lua', '%s on %s %s', jit.version, jit.os, jit.arch)
  if not lua52.native then
    say(
      exam,
      'Note',
      "some Torch7 programs need Lua 5.2's extensions, which it lacks.\n%s",
      lua52.CURE
    )
  end
  for name in VARIABLES:gmatch('%S+') do
    if os.getenv(name) then say(exam, 'Setting', '%s=%s', name, os.getenv(name)) end
  end
  local ok, message = pcall(require, 'cltorch')
  if not ok then
    local cure = "build cltorch on this machine: 'make build', or 'luarocks make' for a rock"
    return complain(exam, 'cltorch does not load: ' .. tostring(message), cure)
  end
  exam.native = require 'cltorch.load_native'
  say(
    exam,
    'cltorch',
    '%s, %s',
    exam.native.version(),
    package.searchpath('cltorch', package.path) or ''
  )
  local own = package.loaded['cltorch.torch']
  say(
    exam,
    'Torch',
    '%s',
    own and "cltorch's own" or 'Torch7, ' .. tostring(package.searchpath('torch', package.path))
  )
  return true
end

local function checkCache(exam)
  local cache = exam.native.examineCache()
  if cache.problem then
    local problem = 'the cache %s cannot be written, so every run compiles its kernels: %s'
    local cure = 'set CLTORCH_CACHE_DIR to a folder that you can write to'
    complain(exam, problem:format(cache.folder or 'folder', cache.problem), cure)
  else
    say(exam, 'Cache', '%s: %d kernels, %.1f MB', cache.folder, cache.entries, cache.bytes / 2 ^ 20)
  end
  return true
end

local function checkDrivers(exam)
  local LIST, drivers = 'cltorch.getDeviceCount()', system.drivers()
  for _, driver in ipairs(drivers) do
    say(exam, 'Driver', '%s, from %s', driver.library, driver.file)
  end
  local failure = childFailure(exam, LIST)
  if not failure then return true end

  local known = exam.problems
  for _, driver in ipairs(os.getenv('CLTORCH_OPENCL_LIBRARY') and {} or drivers) do
    local alone = childFailure(exam, LIST, 'OCL_ICD_VENDORS=' .. driver.file)
    if alone then
      local problem = ('the driver %s fails while listing devices %s'):format(driver.library, alone)
      complain(exam, problem, ('update that driver, or move %s away'):format(driver.file))
    end
  end
  if exam.problems == known then
    local library = os.getenv('CLTORCH_OPENCL_LIBRARY') or "the system's OpenCL library"
    local problem = ('%s fails while listing devices %s'):format(library, failure)
    complain(exam, problem, 'update its drivers, or name another in CLTORCH_OPENCL_LIBRARY')
  end
end

-- A GPU without OpenCL is no fault while another device works, but its owner will want to know.
local function mentionIdleGpus(exam, devices)
  for _, device in ipairs(devices) do
    if device.deviceType == 'GPU' then return end
  end
  for _, gpu in ipairs(system.gpus()) do
    local cure = gpu.accessible and system.cure(gpu.vendor)
      or ('join the group that owns %s, usually render, and log in again'):format(gpu.node)
    say(exam, 'Note', 'OpenCL does not offer your %s GPU. To use it: %s', gpu.vendor, cure)
  end
end

local function checkPlatforms(exam)
  local survey = exam.native.survey()
  for _, reason in ipairs(survey.rejected) do
    say(exam, 'Tried', '%s', reason)
  end
  if survey.library then say(exam, 'Library', '%s', survey.library) end
  for _, platform in ipairs(survey.platforms) do
    local outcome = platform.problem or ('%d device(s)'):format(platform.devices)
    say(exam, 'Platform', '%s: %s\n%s', platform.name, outcome, platform.version)
  end
  mentionIdleGpus(exam, survey.devices)
  exam.devices = survey.devices
  if not survey.problem then return true end

  local misled = not survey.library and #survey.rejected == 0
  local cure = misled and 'correct or unset CLTORCH_OPENCL_LIBRARY' or system.cure('CPU')
  complain(exam, (survey.problem:gsub('%. Tried:.*', '')), cure)
end

local function checkDevices(exam)
  for number, device in ipairs(exam.devices) do
    local versions = ('%s, driver %s'):format(device.openClCVersion, device.driverVersion)
    say(
      exam,
      'Device ' .. number,
      '%s\n%s\n%s',
      label(device),
      versions,
      LIMITS:gsub('%$(%w+)', device)
    )
    local failure =
      childFailure(exam, "require('cltorch.doctor.trial')()", 'CLTORCH_DEVICE=' .. number)
    if failure then
      local problem = ('device %d, %s, does not work %s'):format(number, label(device), failure)
      local cure = 'unless the cause above is a setting, update the driver of %s, or choose '
        .. 'another device with CLTORCH_DEVICE'
      complain(exam, problem, cure:format(device.platformName))
    else
      say(exam, '', "a kernel, a product and a convolution give the host's results")
    end
  end
  local ok, current = pcall(cltorch.getDevice)
  if not ok then return complain(exam, current, 'correct or unset CLTORCH_DEVICE') end
  say(exam, 'Current', 'device %d', current)
end

---Examines the installation and tries every device. Prints each problem with its cure.
---@param options? {seconds: number?, write: fun(text: string)?} how long to wait for a driver, 120
---by default, and what takes the text in place of standard output
---@return boolean healthy
function doctor.run(options)
  options = options or {}
  local exam = { problems = 0, seconds = options.seconds or DEFAULT_SECONDS }
  exam.write = options.write or show
  -- Each needs those before it.
  for _, check in ipairs { checkHost, checkCache, checkDrivers, checkPlatforms, checkDevices } do
    if not check(exam) then break end
  end
  local verdict = exam.problems == 0 and 'No problem' or exam.problems .. ' problem(s)'
  exam.write(('\n%s found.\n'):format(verdict))
  return exam.problems == 0
end

---Prints a line for each device, or the reason that there is none.
---@return boolean found
function doctor.listDevices()
  local survey = require('cltorch.load_native').survey()
  for number, device in ipairs(survey.devices) do
    local line = '%d: %s, %d compute units, %d MB\n'
    io.stdout:write(
      line:format(number, label(device), device.maxComputeUnits, device.globalMemSizeMB)
    )
  end
  if survey.problem then io.stderr:write('no OpenCL device: ', survey.problem, '\n') end
  return not survey.problem
end

return doctor
