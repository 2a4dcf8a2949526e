-- Runs a vendor's compiler on kernels. Each has a folder in build/gpu/results, named by a hash of
-- all that the result depends on, so only new ones cost time.

local check = ...
local bit = require 'bit'
local ffi = require 'ffi'

local TOOLS = check.root .. '/build/gpu'

local compile = {}

local function hash(text)
  local state = ffi.new('uint64_t', #text)
  for i = 1, #text do
    state = bit.bxor(state, text:byte(i)) * 0x100000001b3
  end
  return bit.tohex(state)
end

---@return string? part that scripts/gpu-compilers.sh could not install
function compile.missing(vendor)
  for _, part in ipairs(vendor.tools) do
    if not paths.dirp(TOOLS .. '/' .. part) then return part end
  end
end

local JOB = 'cd "$0" && rm -rf dump && if sh -e build.sh >log 2>&1; then : >built; fi'

---Gives each kernel a `folder`, its `log`, and if it builds, its `listing`.
---@param kernels gpu.Kernel[]
---@param wantsListing fun(kernel: gpu.Kernel): boolean
function compile.all(vendor, kernels, wantsListing)
  local pending = {}
  for _, kernel in ipairs(kernels) do
    local script = ('OPTIONS=%s WANTS_LISTING=%s\n%s\n'):format(
      check.quote(kernel.options),
      wantsListing(kernel) and 'yes' or '',
      vendor.script
    )
    kernel.folder = ('build/gpu/results/%s'):format(hash(script .. kernel.source))
    local folder = check.root .. '/' .. kernel.folder
    if not paths.filep(folder .. '/built') then
      paths.mkdir(folder)
      check.writeFile(folder .. '/kernel.cl', kernel.source)
      check.writeFile(folder .. '/build.sh', script)
      pending[#pending + 1] = kernel.folder
    end
  end
  if #pending > 0 then
    local command = 'cd %s && echo %s | TOOLS=%s xargs -n 1 -P "%s" sh -c %s'
    local jobs = '${TEST_JOBS:-$(getconf _NPROCESSORS_ONLN)}'
    local root, folders = check.quote(check.root), table.concat(pending, ' ')
    local output, status =
      check.shell(command:format(root, folders, check.quote(TOOLS), jobs, check.quote(JOB)))
    assert(status == 0, output)
  end
  for _, kernel in ipairs(kernels) do
    local folder = check.root .. '/' .. kernel.folder
    kernel.log = check.readFile(folder .. '/log')
    kernel.listing = paths.filep(folder .. '/built') and check.readFile(folder .. '/listing') or nil
  end
end

return compile
