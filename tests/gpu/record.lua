-- Collects the kernels that a program asks a vendor's device for. The fake driver writes out their
-- sources, and neither compiles nor runs them.

local check = ...
local fake = assert(loadfile(check.root .. '/tests/drivers/support/fake.lua'))(check)

local record = {}

local NOISE = { DEPTH_CHUNK = true, HAS_FOLLOWERS = true }

-- The macros that come from the kernel's spec, as far as they are short and not zero.
local function variantOf(source)
  local head, words = source:match('^(.-\n)#define SCALAR ') or '', {}
  for name, value in head:gmatch('#define ([%w_]+) ([%w_]+)%f[\n]') do
    local isNoise = name:find('_TYPE$') or name:find('^MOST_') or NOISE[name]
    if value ~= '0' and not isNoise then
      words[#words + 1] = value == '1' and name or name .. '=' .. value
    end
  end
  if source:find('#define EACH_A%b()[^\n]*%(1%)') then words[#words + 1] = 'SUM' end
  return table.concat(words, ' ')
end

---@class gpu.Kernel
---@field name string
---@field title string the name, the element type and the variant
---@field isSpare? boolean no default leads to it
---@field source string
---@field options string
---@field localBytes integer what the arguments of its last launch asked for

---@return gpu.Kernel
local function read(stem)
  local name, source = stem:match('([%w_]+)%-%x+%.$'), check.readFile(stem .. 'cl')
  local scalar = source:match('#define SCALAR (%a+)') or 'float'
  return {
    name = name,
    title = ('%s %s %s'):format(name, scalar, variantOf(source)),
    source = source,
    options = check.readFile(stem .. 'options'),
    localBytes = paths.filep(stem .. 'local') and tonumber(check.readFile(stem .. 'local')) or 0,
  }
end

---@param device string a profile of the fake driver
---@param assignments string
---@param script string
---@param words? string
---@return gpu.Kernel[] kernels, string output, integer status
function record.kernels(device, assignments, script, words)
  local kernels, output, status = {}, nil, nil
  check.withFolder(function(folder)
    local environment = table.concat({
      'CLTORCH_DEVICE= CLTORCH_KERNELS= FAKE_DRY=1',
      'FAKE_DEVICE=' .. device,
      'FAKE_SOURCES=' .. check.quote(folder),
      'CLTORCH_CACHE_DIR=' .. check.quote(folder .. '/cache'),
      assignments,
    }, ' ')
    output, status = fake.clth(environment, check.quote(script) .. ' ' .. (words or ''))
    for file in paths.files(folder, '%.cl$') do
      kernels[#kernels + 1] = read(folder .. '/' .. file:sub(1, -3))
    end
  end)
  return kernels, output, status
end

return record
