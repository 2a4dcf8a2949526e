-- What the operating system knows about GPUs and drivers, and what to install on it.

local system = {}

local VENDORS = { ['0x10de'] = 'NVIDIA', ['0x1002'] = 'AMD', ['0x8086'] = 'Intel' }

-- By an ID or ID_LIKE of os-release. Each holds the command, and a driver for each vendor.
-- stylua: ignore
local PACKAGES = {
  debian = { command = 'apt install ocl-icd-libopencl1', CPU = 'pocl-opencl-icd',
    NVIDIA = 'nvidia-opencl-icd', AMD = 'mesa-opencl-icd', Intel = 'intel-opencl-icd' },
  ubuntu = { command = 'apt install ocl-icd-libopencl1', CPU = 'pocl-opencl-icd',
    AMD = 'mesa-opencl-icd', Intel = 'intel-opencl-icd' },
  fedora = { command = 'dnf install ocl-icd', CPU = 'pocl',
    AMD = 'rocm-opencl', Intel = 'intel-compute-runtime' },
  arch = { command = 'pacman -S ocl-icd', CPU = 'pocl',
    NVIDIA = 'opencl-nvidia', AMD = 'rocm-opencl-runtime', Intel = 'intel-compute-runtime' },
  alpine = { command = 'apk add opencl-icd-loader', CPU = 'pocl', AMD = 'mesa-rusticl' },
}

local CPU_DRIVERS = {
  OSX = 'brew install pocl, and set CLTORCH_OPENCL_LIBRARY to the libOpenCL.dylib of '
    .. "Homebrew's opencl-icd-loader",
  Windows = "install your GPU's driver, or Intel's CPU Runtime for OpenCL",
}

local function read(path)
  local file = io.open(path, 'rb')
  if not file then return '' end
  local text = file:read('*a')
  file:close()
  return text or ''
end

local function packages()
  local release = '\n' .. read('/etc/os-release')
  local ids = (release:match('\nID=([^\n]*)') or '') .. ' '
  for id in (ids .. (release:match('\nID_LIKE=([^\n]*)') or '')):gmatch('%w+') do
    if PACKAGES[id] then return PACKAGES[id] end
  end
  return {}
end

---How to get the OpenCL driver for a vendor's GPUs, or for `'CPU'`.
---@param vendor string
---@return string
function system.cure(vendor)
  local known = packages()
  if not known[vendor] then
    if vendor == 'CPU' then return CPU_DRIVERS[jit.os] or "install your system's pocl package" end
    return ("install %s's own driver, which includes OpenCL"):format(vendor)
  end
  local cure = ('%s %s'):format(known.command, known[vendor])
  if known[vendor]:find('^mesa') then cure = cure .. ', and set RUSTICL_ENABLE=radeonsi' end
  return cure
end

---The GPUs that Linux knows of.
---@return {vendor: string, node: string, accessible: boolean}[]
function system.gpus()
  local gpus = {}
  for minor = 128, 143 do
    local vendor =
      VENDORS[read(('/sys/class/drm/renderD%d/device/vendor'):format(minor)):match('%w+')]
    if vendor then
      local node = '/dev/dri/renderD' .. minor
      local file = io.open(node, 'r+')
      table.insert(gpus, { vendor = vendor, node = node, accessible = file ~= nil })
      if file then file:close() end
    end
  end
  return gpus
end

---The files through which the OpenCL loader finds its drivers.
---@return {file: string, library: string}[]
function system.drivers()
  local paths = require 'paths'
  local folder = os.getenv('OCL_ICD_VENDORS') or '/etc/OpenCL/vendors'
  local drivers = {}
  for _, name in ipairs(jit.os == 'Linux' and paths.dirp(folder) and paths.dir(folder) or {}) do
    if name:find('%.icd$') then
      local file = folder .. '/' .. name
      table.insert(drivers, { file = file, library = read(file):match('^%s*([^\r\n]*)') })
    end
  end
  return drivers
end

return system
