-- NumPy's .npy: one array, after a Python dictionary that describes it.

local elements = require 'cltorch.interchange.elements'

local npy = {}

local MAGIC = '\147NUMPY'
local ALIGNMENT = 64
-- NumPy's own limit, which also bounds the time that the patterns below take.
local LONGEST_HEADER = 10000

local function storedType(description)
  if description:sub(2) == 'b1' then return 'BOOL' end
  local kind, bytes = description:match('^[<>|=]([uif])([1248])$')
  if not kind then error(("the type '%s' is not supported"):format(description), 0) end
  return kind:upper() .. bytes * 8
end

local function parseHeader(header)
  local function field(name, pattern)
    return header:match('["\']' .. name .. '["\']%s*:%s*' .. pattern)
      or error(("the header has no usable '%s'"):format(name), 0)
  end
  local sizes = {}
  for size in field('shape', '%(([%d%s,L]*)%)'):gmatch('%d+') do
    table.insert(sizes, tonumber(size))
  end
  local order = field('fortran_order', '(%a+)')
  if order ~= 'True' and order ~= 'False' then error("the header's order is " .. order, 0) end
  return field('descr', '["\']([ -&(-~]-)["\']'), sizes, order == 'True'
end

local function reversed(list)
  local result = {}
  for i, value in ipairs(list) do
    result[#list + 1 - i] = value
  end
  return result
end

---@param source cltorch.Source
---@return torch.Tensor
function npy.read(source)
  if source:take(#MAGIC, 'the signature') ~= MAGIC then error('not a .npy file', 0) end
  local version = source:take(2, 'the version'):byte()
  if version < 1 or version > 3 then error(('unknown .npy version %d'):format(version), 0) end
  local length = source:number(version == 1 and 2 or 4, "the header's length")
  if length > LONGEST_HEADER then error(('the header has %d bytes'):format(length), 0) end
  local description, sizes, byColumns = parseHeader(source:take(length, 'the header'))

  local bigEndian = description:sub(1, 1) == '>'
  local stored =
    source:tensor(storedType(description), byColumns and reversed(sizes) or sizes, bigEndian)
  if not byColumns then return stored end
  local rank = stored:dim()
  for dim = 1, rank / 2 do
    stored = stored:transpose(dim, rank + 1 - dim)
  end
  return stored:contiguous()
end

---@param write fun(bytes: string)
---@param tensor torch.Tensor
function npy.write(write, tensor)
  local stored, sizes, width = elements.describe(tensor, 'the value')
  local header = ("{'descr': '%s%s%d', 'fortran_order': False, 'shape': (%s%s), }"):format(
    width == 1 and '|' or '<',
    stored:sub(1, 1):lower(),
    width,
    table.concat(sizes, ', '),
    #sizes == 1 and ',' or ''
  )
  header = header .. (' '):rep(-(#MAGIC + 4 + #header + 1) % ALIGNMENT) .. '\n'
  write(MAGIC .. string.char(1, 0, #header % 256, math.floor(#header / 256)) .. header)
  elements.write(write, tensor)
end

return npy
