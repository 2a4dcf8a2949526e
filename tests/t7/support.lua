-- Hand-built files and random values for the .t7 tests.

local ffi = require 'ffi'

local support = {}

local function packer(ctype)
  return function(...)
    local count = select('#', ...)
    return ffi.string(ffi.new(ctype .. '[?]', count, ...), count * ffi.sizeof(ctype))
  end
end

support.ints, support.longs = packer('int32_t'), packer('int64_t')
support.floats, support.doubles = packer('float'), packer('double')

function support.text(text)
  return support.ints(#text) .. text
end

-- The bytes before an object's own data.
function support.header(index, class, version)
  return support.ints(4, index) .. support.text('V ' .. (version or 1)) .. support.text(class)
end

-- A one-dimensional tensor over the float storage {1, 2, 3}.
function support.vector(prefix, size, stride, offset)
  return support.header(1, 'torch.' .. prefix .. 'Tensor')
    .. support.ints(1)
    .. support.longs(size, stride, offset)
    .. support.header(2, 'torch.' .. prefix .. 'Storage')
    .. support.longs(3)
    .. support.floats(1, 2, 3)
end

-- Changes class names in binary bytes, as a machine with other packages would have written them.
function support.renamed(bytes, names)
  for from, to in pairs(names) do
    bytes = bytes:gsub('....' .. from:gsub('%.', '%%.'), function()
      return support.text(to)
    end)
  end
  return bytes
end

local TYPES = { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Float', 'Double' }
local NUMBERS = { 0, 1, -1, 1 / 3, 2 ^ 53, 5e-324, math.huge, -math.huge, 1.7976931348623157e308 }

local function pick(list)
  return list[math.random(#list)]
end

local function randomString()
  local bytes = {}
  for i = 1, math.random(0, 9) do
    bytes[i] = pick { 0, 10, 32, 49, math.random(0, 255) }
  end
  return string.char(unpack(bytes))
end

local function randomTensor()
  local sizes = {}
  for d = 1, math.random(3) do
    sizes[d] = math.random(3)
  end
  local tensor = torch[pick(TYPES) .. 'Tensor'](unpack(sizes))
  local storage = tensor:storage()
  for i = 1, storage:size() do
    storage[i] = math.random() * 127
  end
  return tensor
end

local function randomView(tensor)
  local d = math.random(tensor:dim())
  local first = math.random(tensor:size(d))
  return tensor:narrow(d, first, tensor:size(d) - first + 1):transpose(1, d)
end

-- A table of all kinds of data, with cycles, repeated objects and views. Follows math.randomseed.
function support.randomGraph(size)
  local tables, tensors = { { randomTensor() } }, { randomTensor() }
  local function kept(list, value)
    list[#list + 1] = value
    return value
  end
  -- stylua: ignore
  local makers = {
    randomString,
    math.random,
    function() return pick(NUMBERS) end,
    function() return math.random(2) == 1 end,
    function() return kept(tables, {}) end,
    function() return pick(tables) end,
    function() return kept(tensors, randomTensor()) end,
    function() return kept(tensors, randomView(pick(tensors))) end,
    function() return pick(tensors) end,
    function() return pick(tensors):storage() end,
    function() return torch.FloatTensor() end,
  }
  for _ = 1, size do
    local key = math.random(2) == 1 and randomString() or math.random(-2, 5)
    pick(tables)[key] = pick(makers)()
  end
  return tables[1]
end

-- Raises unless the two are equal, and share objects and storages in the same way.
function support.assertSameGraph(original, copy)
  local copies, originals = {}, {}
  local function visit(a, b)
    assert(torch.type(a) == torch.type(b), 'a type changed')
    if type(a) ~= 'table' and type(a) ~= 'userdata' then
      return assert(a == b, 'a value changed')
    end
    local from, to = torch.pointer(a), torch.pointer(b)
    if copies[from] or originals[to] then return assert(copies[from] == to, 'sharing changed') end
    copies[from], originals[to] = to, from

    if torch.isStorage(a) then
      assert(a:size() == b:size(), 'a size changed')
      for i = 1, a:size() do
        visit(a[i], b[i])
      end
    elseif torch.isTensor(a) then
      assert(a:dim() == b:dim() and a:storageOffset() == b:storageOffset(), 'a layout changed')
      for d = 1, a:dim() do
        assert(a:size(d) == b:size(d) and a:stride(d) == b:stride(d), 'a layout changed')
      end
      if a:dim() > 0 then visit(a:storage(), b:storage()) end
    else
      for key, value in pairs(a) do
        visit(value, b[key])
      end
      for key in pairs(b) do
        assert(a[key] ~= nil, 'a key appeared')
      end
    end
  end
  visit(original, copy)
end

local EXTREMES = { 0, 1, -1, 4, 8, 255, 65536, 2 ^ 31 - 1, -2 ^ 31 }

-- Overwrites, drops or repeats a few bytes. Follows math.randomseed.
function support.mutate(bytes)
  for _ = 1, math.random(3) do
    local at = math.random(#bytes)
    local patch, replaced = unpack(pick {
      { string.char(math.random(0, 255)), 1 },
      { support.ints(pick(EXTREMES)), 4 },
      { tostring(pick(EXTREMES)), 1 },
      { ('\255'):rep(8), 8 },
      { '', math.random(4) },
      { bytes:sub(math.random(#bytes)):sub(1, 24), 0 },
    })
    bytes = bytes:sub(1, at - 1) .. patch .. bytes:sub(at + replaced)
    if bytes == '' then break end
  end
  return bytes
end

return support
