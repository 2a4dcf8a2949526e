-- Numbers as bytes, in either byte order and with longs of either width.

local ffi = require 'ffi'
local kinds = require 'cltorch.t7.kinds'

local Bytes = ffi.typeof('uint8_t *')

local BATCH = 2048
local batch = ffi.new('int64_t[?]', BATCH)
local narrowBatch = ffi.cast(kinds.Int.pointer, batch)

local function storedSize(codec, kind)
  if kind ~= kinds.Long then return kind.size end
  codec.metLong = true
  return codec.longSize
end

local function swapBytes(elements, size, count)
  local bytes = ffi.cast(Bytes, elements)
  for first = 0, (count - 1) * size, size do
    for i = 0, size / 2 - 1 do
      local low, high = first + i, first + size - 1 - i
      bytes[low], bytes[high] = bytes[high], bytes[low]
    end
  end
end

local function readNarrowLongs(codec, elements, count)
  for first = 0, count - 1, BATCH do
    local wanted = math.min(BATCH, count - first)
    local got = math.floor(codec.stream:read(narrowBatch, 4 * wanted) / 4)
    if codec.swapped then swapBytes(narrowBatch, 4, got) end
    for i = 0, got - 1 do
      elements[first + i] = narrowBatch[i]
    end
    if got < wanted then return first + got end
  end
  return count
end

local function narrow(elements, count)
  for i = 0, count - 1 do
    narrowBatch[i] = elements[i]
    if narrowBatch[i] ~= elements[i] then
      error(('the long %.0f does not fit in 4 bytes'):format(tonumber(elements[i])), 0)
    end
  end
end

local function writeConverted(codec, kind, elements, count)
  local size = storedSize(codec, kind)
  for first = 0, count - 1, BATCH do
    local wanted = math.min(BATCH, count - first)
    if size == kind.size then
      ffi.copy(batch, elements + first, wanted * size)
    else
      narrow(elements + first, wanted)
    end
    if codec.swapped then swapBytes(batch, size, wanted) end
    local written = math.floor(codec.stream:write(batch, wanted * size) / size)
    if written < wanted then return first + written end
  end
  return count
end

local binary = {}

function binary.endLine()
  return true
end

function binary.read(codec, kind, elements, count)
  local size = storedSize(codec, kind)
  if size ~= kind.size then return readNarrowLongs(codec, elements, count) end
  local got = math.floor(codec.stream:read(elements, count * size) / size)
  if codec.swapped then swapBytes(elements, size, got) end
  return got
end

function binary.write(codec, kind, elements, count)
  local size = storedSize(codec, kind)
  if size ~= kind.size or (codec.swapped and size > 1) then
    return writeConverted(codec, kind, elements, count)
  end
  return math.floor(codec.stream:write(elements, count * size) / size)
end

function binary.leastBytes(codec, kind, count)
  return storedSize(codec, kind) * count
end

return binary
