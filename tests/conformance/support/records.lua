-- The expected-file format. Each line holds a case name, a tab and a Lua literal.

local records = {}

local TENSOR_FIELDS = {
  'size',
  'values',
  'peak',
  'mean',
  'digests',
  'samples',
  'checksum',
  'nonfinite',
}
local ESCAPES = { ['\n'] = '\\n', ['"'] = '\\"', ['\\'] = '\\\\' }

local function formatNumber(x, digits)
  if x ~= x then return 'nan' end
  if x == math.huge then return 'inf' end
  if x == -math.huge then return '-inf' end
  if x == 0 then return '0' end
  if x % 1 == 0 and math.abs(x) < 2 ^ 53 then return ('%.0f'):format(x) end
  return ('%.' .. digits .. 'g'):format(x)
end

local function escape(character)
  return ESCAPES[character] or ('\\%03d'):format(character:byte())
end

-- A summary as one line of ASCII, with enough digits for the given tolerance.
function records.format(value, tolerance)
  if type(value) == 'number' then return formatNumber(value, tolerance < 1e-5 and 17 or 7) end
  if type(value) == 'string' then return '"' .. value:gsub('[%c"\\\128-\255]', escape) .. '"' end
  if type(value) ~= 'table' then return tostring(value) end
  local parts = {}
  for i, item in ipairs(value) do
    parts[i] = records.format(item, tolerance)
  end
  for _, field in ipairs(TENSOR_FIELDS) do
    if value[field] then
      parts[#parts + 1] = field .. '=' .. records.format(value[field], tolerance)
    end
  end
  return '{' .. table.concat(parts, ',') .. '}'
end

function records.line(name, summary, tolerance)
  return name .. '\t' .. records.format(summary, tolerance) .. '\n'
end

-- Returns the summaries by name, and the names in file order.
function records.load(path)
  local summaries, names = {}, {}
  for line in assert(io.open(path, 'rb')):lines() do
    local name, literal = line:match('^([^\t]+)\t({.*})%s*$')
    local chunk = name and loadstring('return ' .. literal)
    if not chunk then error(('%s:%d: malformed line'):format(path, #names + 1), 0) end
    summaries[name] = setfenv(chunk, { nan = 0 / 0, inf = math.huge })()
    names[#names + 1] = name
  end
  return summaries, names
end

return records
