-- torch.CudaTensor and its kin, as other names for ClTensor.

local native = require 'cltorch.load_native'

local DEVICE = 'torch.ClTensor'
local KIN = { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Half', 'Double' }

local tensors = {}

-- The ClTensor or ClStorage class for each CUDA class, and the conversion to each CUDA tensor.
local standIns = { ['torch.CudaTensor'] = DEVICE, ['torch.CudaStorage'] = 'torch.ClStorage' }
local conversions = { ['torch.CudaTensor'] = 'cuda' }
local methods = { cuda = native.tensor.cl }

---@param name any
---@return any name that of our class if it names a CUDA class
function tensors.standIn(name)
  return standIns[name] or name
end

local function refuse(word, source, rounded)
  local at =
    torch.ne(source, rounded):cmul(torch.eq(source, source)):contiguous():view(-1):nonzero()
  if at:nElement() == 0 then return end
  local message = 'cuda%s: the device holds float32, which cannot hold %.17g; cuda() rounds it'
  error(message:format(word, source:contiguous():view(-1)[at[1][1]]), 0)
end

-- Converts as the host type would, and fails if float32 then changes a value.
local function exactly(word, tensor)
  local onDevice = torch.type(tensor) == DEVICE
  if onDevice and (word == 'Double' or tensor:nElement() == 0) then return tensor end
  if onDevice and word == 'Long' then return tensor:clone():trunc() end
  local source = tensor:type('torch.' .. word .. 'Tensor')
  local rounded = source:float()
  if word ~= 'Half' and source:nElement() > 0 then refuse(word, source, rounded:typeAs(source)) end
  return rounded:cl()
end

-- Makes values given as a table pass through the same check.
local function constructorOf(word, kind)
  local Class = torch['Cl' .. kind]
  local function new(...)
    local values = ...
    if type(values) ~= 'table' then return Class(...) end
    local tensor = exactly(word, torch[word == 'Long' and 'LongTensor' or 'DoubleTensor'](values))
    return kind == 'Tensor' and tensor or tensor:storage() or Class()
  end
  return setmetatable({ new = new }, {
    __index = Class,
    __newindex = Class,
    __call = function(_, ...)
      return new(...)
    end,
  })
end

torch.CudaTensor, torch.CudaStorage = torch.ClTensor, torch.ClStorage
for _, word in ipairs(KIN) do
  for _, kind in ipairs { 'Tensor', 'Storage' } do
    torch['Cuda' .. word .. kind] = constructorOf(word, kind)
    standIns['torch.Cuda' .. word .. kind] = 'torch.Cl' .. kind
  end
  conversions['torch.Cuda' .. word .. 'Tensor'] = 'cuda' .. word
  methods['cuda' .. word] = function(self)
    return exactly(word, self)
  end
end

for _, word in ipairs(native.classWords()) do
  local class = torch.getmetatable('torch.' .. word .. 'Tensor')
  local convert = class.type
  for name, method in pairs(methods) do
    rawset(class, name, method)
  end
  rawset(class, 'copyAsync', class.copy)
  rawset(class, 'type', function(self, name)
    if conversions[name] then return methods[conversions[name]](self) end
    return convert(self, name)
  end)
end

for _, name in ipairs { 'getconstructortable', 'setdefaulttensortype' } do
  local plain = torch[name]
  torch[name] = function(className)
    return plain(tensors.standIn(className))
  end
end

-- threads.sharedserialize swaps these fields of each CUDA class for its own, and later swaps them
-- back in the same order. That restores a class only if just one of the names reaches it.
local SERIALISATION = { __factory = true, __read = true, __write = true, read = true, write = true }

local function withOwnSerialisation(class)
  return setmetatable({}, {
    __index = class,
    __newindex = function(view, key, value)
      rawset(SERIALISATION[key] and view or class, key, value)
    end,
  })
end

local metatables, getMetatable = {}, torch.getmetatable
for name, standIn in pairs(standIns) do
  local isFloat = name == 'torch.CudaTensor' or name == 'torch.CudaStorage'
  metatables[name] = isFloat and getMetatable(standIn)
    or withOwnSerialisation(getMetatable(standIn))
end

function torch.getmetatable(name)
  return metatables[name] or getMetatable(name)
end

local pushudata = torch.pushudata
function torch.pushudata(pointer, name)
  return pushudata(pointer, tensors.standIn(name))
end

local isTypeOf = torch.isTypeOf
function torch.isTypeOf(value, spec)
  return isTypeOf(value, tensors.standIn(spec))
end

return tensors
