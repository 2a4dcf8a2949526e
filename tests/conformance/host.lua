-- The host `torch` namespace. Run with type float only. The cases live in host/.

local root = debug.getinfo(1, 'S').source:match('^@(.*[/\\])') or './'
local assemble = dofile(root .. 'support/assemble.lua')

local shared = { TYPES = { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Float', 'Double' } }

-- The elements of a tensor in row-major order. Unlike a returned tensor, which is read as
-- float32, an array keeps double precision.
function shared.elements(x)
  local list = {}
  if x:dim() == 0 then return list end
  local dense = x:contiguous()
  local storage, offset = dense:storage(), dense:storageOffset()
  for i = 1, dense:nElement() do
    list[i] = storage[offset + i - 1]
  end
  return list
end

-- A tensor of the named type whose i-th element is value(i).
function shared.tensor(name, sizes, value)
  local x = torch[name .. 'Tensor'](unpack(sizes))
  local storage = x:storage()
  for i = 1, x:nElement() do
    storage[i] = value(i)
  end
  return x
end

local suite = assemble(root .. 'host/', {
  'types',
  'math',
  'print',
  'random',
  'class',
  'file',
  'serialize',
  'cmdline',
}, shared)
suite.tolerance = 1e-6
return suite
