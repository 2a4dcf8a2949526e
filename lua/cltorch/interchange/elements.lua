-- Moves the elements of tensors between files and memory, a piece at a time.

local arrays = require 'cltorch.t7.arrays'
local native = require 'cltorch.load_native'

local elements = {}

local PIECE = 2 ^ 22

-- For each stored type, by its name in safetensors: its bytes, and the host type that holds it.
local STORED = {
  BOOL = { 1, 'Byte' },
  U8 = { 1, 'Byte' },
  I8 = { 1, 'Char' },
  U16 = { 2, 'Int' },
  I16 = { 2, 'Short' },
  U32 = { 4, 'Long' },
  I32 = { 4, 'Int' },
  U64 = { 8, 'Long' },
  I64 = { 8, 'Long' },
  F16 = { 2, 'Half' },
  BF16 = { 2, 'Float' },
  F32 = { 4, 'Float' },
  F64 = { 8, 'Double' },
}

local STORED_AS = {
  Byte = 'U8',
  Char = 'I8',
  Short = 'I16',
  Int = 'I32',
  Long = 'I64',
  Half = 'F16',
  Float = 'F32',
  Double = 'F64',
}

local function fail(message, ...)
  error(message:format(...), 0)
end

---Bytes that are read in order, and whose number is known.
---@class cltorch.Source
---@field left integer
---@field private next fun(count: integer): string?
local Source = {}
Source.__index = Source

---@param count integer
---@param what string
function Source:expect(count, what)
  if count <= self.left then return end
  fail('unexpected end of file: %s needs %.0f bytes, and %.0f are left', what, count, self.left)
end

---@param count integer
---@param what string
---@return string
function Source:take(count, what)
  self:expect(count, what)
  local bytes = count > 0 and self.next(count) or ''
  if #bytes < count then fail('the file shrank while it was read') end
  self.left = self.left - count
  return bytes
end

---Reads an unsigned number.
---@param width integer in bytes
---@param what string
---@param bigEndian? boolean
---@return integer
function Source:number(width, what, bigEndian)
  local bytes, value = self:take(width, what), 0
  for byte in (bigEndian and bytes or bytes:reverse()):gmatch('.') do
    value = value * 256 + byte:byte()
  end
  return value
end

---Reads a host tensor. Without sizes it has one element, since Torch has no scalars.
---@param stored string such as 'F32'
---@param sizes integer[]
---@param bigEndian? boolean
---@return torch.Tensor
function Source:tensor(stored, sizes, bigEndian)
  local width, word = unpack(STORED[stored] or fail('the type %s is not supported', stored))
  local tensor, count = torch[word .. 'Tensor'](), 1
  for _, size in ipairs(sizes) do
    if size == 0 then return tensor end
    count = count * size
  end
  self:expect(count * width, 'an array')
  tensor:resize(count)
  for first = 1, count, PIECE do
    local length = math.min(PIECE, count - first + 1)
    local bytes = self:take(length * width, 'an array')
    native.decodeElements(tensor:narrow(1, first, length), bytes, stored, bigEndian or false)
  end
  return sizes[1] and tensor:resize(torch.LongStorage(sizes)) or tensor
end

---@param bytes string
---@return cltorch.Source
function elements.sourceOfString(bytes)
  local done = 0
  local function next(count)
    done = done + count
    return bytes:sub(done - count + 1, done)
  end
  return setmetatable({ left = #bytes, next = next }, Source)
end

---@param handle file*
---@param gzipped? boolean whether the data may be in gzip's format
---@return cltorch.Source
function elements.source(handle, gzipped)
  local _, reason = handle:read(0)
  if reason then fail('%s', reason) end
  local size = not gzipped and handle:seek('end')
  if not size then
    local bytes = handle:read('*a')
    return elements.sourceOfString(
      gzipped and bytes:sub(1, 2) == '\31\139' and native.gunzip(bytes) or bytes
    )
  end
  handle:seek('set')
  local function next(count)
    return handle:read(count)
  end
  return setmetatable({ left = size, next = next }, Source)
end

---@param tensor torch.Tensor
---@param what string for the error when it is no tensor
---@return string stored such as 'F32'
---@return integer[] sizes
---@return integer width of an element, in bytes
function elements.describe(tensor, what)
  local class = arrays[torch.type(tensor)]
  local stored = class and class.array == 'Tensor' and STORED_AS[class.element]
  if not stored then fail('%s is a %s, not a tensor', what, torch.type(tensor)) end
  return stored, tensor:dim() > 0 and tensor:size():totable() or { 0 }, STORED[stored][1]
end

---@param tensors table<string, torch.Tensor>
---@return {name: string, stored: string, sizes: integer[], width: integer}[]
function elements.describeAll(tensors)
  if type(tensors) ~= 'table' or torch.typename(tensors) then
    error('expected a table of named tensors, got a ' .. torch.type(tensors), 0)
  end
  local entries = {}
  for name, tensor in pairs(tensors) do
    if type(name) ~= 'string' then error(('the name %s is no string'):format(tostring(name)), 0) end
    local stored, sizes, width = elements.describe(tensor, ("'%s'"):format(name))
    table.insert(entries, { name = name, stored = stored, sizes = sizes, width = width })
  end
  return entries
end

---Writes the elements in row-major order, little-endian.
---@param write fun(bytes: string)
---@param tensor torch.Tensor
---@param buffer? torch.Tensor of the type to write them in
function elements.write(write, tensor, buffer)
  local count = tensor:nElement()
  if count == 0 then return end
  local rows = tensor:size(1)
  local step = math.floor(PIECE / (count / rows))
  for row = 1, rows, math.max(step, 1) do
    if step == 0 then
      elements.write(write, tensor:select(1, row), buffer)
    else
      local piece = tensor:narrow(1, row, math.min(step, rows - row + 1))
      write(native.encodeElements(buffer and buffer:resize(piece:nElement()):copy(piece) or piece))
      -- One allocation, however large, buys the collector only one small step.
      collectgarbage('step', piece:nElement() / 256)
    end
  end
end

return elements
