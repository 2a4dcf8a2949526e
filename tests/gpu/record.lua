-- Collects the kernels that programs ask a vendor's device for, through recorder.c.

local check = ...

local record = {}

local library = check.root .. '/build/recorder.so'

local function build()
  local command =
    'mkdir -p build && ${CC:-cc} -shared -fPIC -o %s.$$ tests/gpu/recorder.c && mv %s.$$ %s'
  local path = check.quote(library)
  local output, status =
    check.shell(('cd %s && ' .. command):format(check.quote(check.root), path, path, path))
  assert(status == 0, output)
end

build()

---@param device table the properties that recorder.c lists
---@param folder string
---@return string assignments that make the recorder the only driver
function record.environment(device, folder)
  local words = { 'env -u CLTORCH_DEVICE -u CLTORCH_KERNELS CLTORCH_QUIET=1' }
  local function assign(name, value)
    words[#words + 1] = name .. '=' .. check.quote(tostring(value))
  end
  assign('CLTORCH_OPENCL_LIBRARY', library)
  assign('CLTORCH_CACHE_DIR', folder)
  assign('RECORD_FOLDER', folder)
  for name, value in pairs(device) do
    assign('RECORD_' .. name, value)
  end
  return table.concat(words, ' ')
end

-- The macros that come from the kernel's spec, as far as they are short and not zero.
local function variantOf(source)
  local head, words = source:match('^(.-\n)#define SCALAR ') or '', {}
  for name, value in head:gmatch('#define ([%w_]+) ([%w_]+)\n') do
    if value ~= '0' and not name:find('_TYPE$') then
      words[#words + 1] = value == '1' and name or name .. '=' .. value
    end
  end
  return table.concat(words, ' ')
end

---@class gpu.Kernel
---@field name string
---@field title string the name, the element type and the variant
---@field source string
---@field options string
---@field localBytes integer the most that a launch's arguments asked for

---@param device table
---@param assignments string
---@param words string for clth, in the project's folder
---@return gpu.Kernel[] kernels, string output, integer status
function record.kernels(device, assignments, words)
  local kernels, output, status = {}, nil, nil
  check.withFolder(function(folder)
    local environment = record.environment(device, folder)
    local command = 'cd %s && %s %s bin/clth %s </dev/null'
    output, status =
      check.shell(command:format(check.quote(check.root), environment, assignments, words))
    while paths.filep(('%s/%d.cl'):format(folder, #kernels + 1)) do
      local stem = ('%s/%d.'):format(folder, #kernels + 1)
      local source, notes = check.readFile(stem .. 'cl'), check.readFile(stem .. 'txt')
      local name, options = notes:match('^(.-)\n(.-)\n')
      local scalar = source:match('#define SCALAR (%a+)') or 'float'
      kernels[#kernels + 1] = {
        name = name,
        title = ('%s %s %s'):format(name, scalar, variantOf(source)),
        source = source,
        options = options,
        localBytes = tonumber(notes:match('\n(%d+)\n$')) or 0,
      }
    end
  end)
  return kernels, output, status
end

return record
