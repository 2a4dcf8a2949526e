-- The `read` and `write` methods of tensors, storages and generators. They take our files and,
-- for the device classes, real Torch7's too.

local kinds = require 'cltorch.t7.kinds'

local MOST_ELEMENTS = 2 ^ 53

local function corrupt(message, ...)
  error(message:format(...), 0)
end

-- Only our files have one.
local function codecOf(file)
  return type(file) == 'table' and file.codec or nil
end

local ELEMENT_NAMES = setmetatable({}, {
  __index = function(names, class)
    local element = class:gsub('^torch%.Cl', ''):gsub('^torch%.Cuda', ''):gsub('^torch%.', '')
    names[class] = element == 'Storage' and 'Float' or element:gsub('Storage$', '')
    return names[class]
  end,
})

-- Returns the kind in which a storage is stored, and the host storage class to pass it through
-- if its own memory will not do.
local function storedAs(storage, file)
  local class = torch.typename(storage)
  local element = ELEMENT_NAMES[class]
  if element == 'Half' and not file:isBinary() then return kinds.Float, torch.FloatStorage end
  local host = element .. 'Storage'
  return kinds[element] or kinds.Short, class ~= 'torch.' .. host and torch[host] or nil
end

local function readElements(file, kind, storage, count, what)
  local codec = codecOf(file)
  if codec then
    codec:expect(kind, count, what)
    return codec:readResizing(kind, storage, count)
  end
  if count < 0 then corrupt('%s has the negative length %.0f', what, count) end
  file['read' .. kind.name](file, storage:resize(count))
  return storage
end

local storageHooks = {}

function storageHooks.write(storage, file)
  local kind, Staging = storedAs(storage, file)
  local count = storage:size()
  file:writeLong(count)
  if count == 0 then return end
  if Staging then storage = Staging(count):copy(storage) end
  local codec = codecOf(file)
  if codec then
    codec:writeStorage(kind, storage)
  else
    file['write' .. kind.name](file, storage)
  end
end

function storageHooks.read(storage, file)
  local kind, Staging = storedAs(storage, file)
  local host =
    readElements(file, kind, Staging and Staging() or storage, file:readLong(), 'a storage')
  if not Staging then return end
  storage:resize(host:size())
  if host:size() > 0 then storage:copy(host) end
end

local tensorHooks = {}

function tensorHooks.write(tensor, file)
  file:writeInt(tensor:dim())
  if tensor:dim() > 0 then
    file:writeLong(tensor:size())
    file:writeLong(tensor:stride())
  end
  file:writeLong(tensor:storageOffset())
  file:writeObject((tensor:storage()))
end

-- Returns the number of elements, and the position of the last one in the storage.
local function measure(sizes, strides, offset)
  local count, last = 1, offset
  for d = 1, sizes:size() do
    local size, stride = sizes[d], strides[d]
    if size < 0 or stride < 0 or stride >= MOST_ELEMENTS then
      corrupt('dimension %d of a tensor has size %.0f and stride %.0f', d, size, stride)
    end
    count, last = count * size, last + (size - 1) * stride
    if count >= MOST_ELEMENTS then corrupt('a tensor has 2^53 elements or more') end
  end
  return count, last
end

local function checkStorageClass(tensor, storage)
  local class = torch.typename(tensor)
  if torch.typename(storage) ~= class:sub(1, -#'Tensor' - 1) .. 'Storage' then
    corrupt('the storage of a %s is a %s', class, torch.type(storage))
  end
end

function tensorHooks.read(tensor, file)
  local dimensions = file:readInt()
  local sizes = readElements(file, kinds.Long, torch.LongStorage(), dimensions, 'a shape')
  local strides = readElements(file, kinds.Long, torch.LongStorage(), dimensions, 'a shape')
  local offset = file:readLong()
  local count, last = measure(sizes, strides, offset)
  if offset < 1 then corrupt('a tensor has the storage offset %.0f', offset) end

  local storage = file:readObject()
  if dimensions > 0 and count > 0 then
    checkStorageClass(tensor, storage)
    if last > storage:size() then
      corrupt('a tensor reaches element %.0f of a storage of %.0f', last, storage:size())
    end
    tensor:set(storage, offset, sizes, strides)
  elseif storage ~= nil then
    -- Empty tensors can share a storage on purpose, to reuse one buffer when they grow.
    checkStorageClass(tensor, storage)
    tensor:set(storage, math.min(offset, storage:size() + 1), torch.LongStorage())
  end
end

local generatorHooks = {}

function generatorHooks.write(generator, file)
  file:writeByte(torch.getRNGState(generator):storage())
end

function generatorHooks.read(generator, file)
  local state = torch.getRNGState(generator)
  file:readByte(state:storage())
  torch.setRNGState(generator, state)
end

return { tensor = tensorHooks, storage = storageHooks, generator = generatorHooks }
