-- Writes caffemodels, field by field.

local ffi = require 'ffi'

local support = {}

local function varint(n)
  return n < 128 and string.char(n) or string.char(n % 128 + 128) .. varint(math.floor(n / 128))
end

function support.bytes(number, bytes, claimedLength)
  return varint(number * 8 + 2) .. varint(claimedLength or #bytes) .. bytes
end

function support.float(number, value)
  return varint(number * 8 + 5) .. ffi.string(ffi.new('float[1]', value), 4)
end

---Integer fields, by their numbers.
function support.integers(fields)
  local text = ''
  for number, value in pairs(fields) do
    text = text .. varint(number * 8) .. varint(value)
  end
  return text
end

local bytes = support.bytes

function support.blob(tensor, isOld)
  local sizes, isDouble = tensor:size():totable(), torch.type(tensor) == 'torch.DoubleTensor'
  local elements = ffi.string(tensor:data(), tensor:nElement() * tensor:elementSize())
  local data = bytes(isDouble and 8 or 5, elements)
  if isOld then
    while #sizes < 4 do
      table.insert(sizes, 1, 1)
    end
    return support.integers(sizes) .. data
  end
  local packed = ''
  for _, size in ipairs(sizes) do
    packed = packed .. varint(size)
  end
  return data .. bytes(7, bytes(1, packed))
end

-- The old format's number for a type, then the field of its settings there and in the new format.
local TYPES = {
  Accuracy = { 1 },
  Concat = { 3 },
  Convolution = { 4, 10, 106 },
  Data = { 5 },
  Dropout = { 6, 12, 108 },
  InnerProduct = { 14, 17, 117 },
  LRN = { 15, 18, 118 },
  Pooling = { 17, 19, 121 },
  ReLU = { 18, 30, 123 },
  Sigmoid = { 19 },
  Softmax = { 20 },
  SoftmaxWithLoss = { 21 },
  Split = { 22 },
  TanH = { 23 },
}

---@param layers table[] each is `{name, type, settings, blobs...}`, and may name its `bottom`
---@param isOld? boolean
function support.model(layers, isOld)
  local text, previous = bytes(1, 'net'), 'data'
  for _, layer in ipairs(layers) do
    local name, kind, settings = unpack(layer, 1, 3)
    local bottom, row = layer.bottom or previous, TYPES[kind]
    local fields = bytes(1, name) .. bytes(2, kind) .. bytes(3, bottom) .. bytes(4, name)
    if isOld then
      fields = bytes(2, bottom)
        .. bytes(3, name)
        .. bytes(4, name)
        .. support.integers { [5] = row[1] }
    end
    if type(settings) == 'table' then settings = support.integers(settings) end
    if settings then fields = fields .. bytes(row[isOld and 2 or 3], settings) end
    for i = 4, #layer do
      local blob = torch.isTensor(layer[i]) and support.blob(layer[i], isOld) or layer[i]
      fields = fields .. bytes(isOld and 6 or 7, blob)
    end
    text, previous = text .. bytes(isOld and 2 or 100, fields), name
  end
  return text
end

return support
