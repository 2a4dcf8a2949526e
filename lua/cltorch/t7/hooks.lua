-- The `read` and `write` methods of tensors, storages and generators. They take our files and,
-- for the device classes, real Torch7's too.

local arrays = require 'cltorch.t7.arrays'
local native = require('cltorch.load_native').file
local types = require 'cltorch.types'

local function corrupt(message, ...)
  error(message:format(...), 0)
end

-- Only our files have one.
local function streamOf(file)
  return type(file) == 'table' and file.stream or nil
end

local storageHooks = {}

-- A device storage goes through its host twin, whose methods know the host's own files.
function storageHooks.write(storage, file)
  local class, stream = arrays[torch.typename(storage)], streamOf(file)
  if class.place ~= '' then
    storage = torch.getconstructortable(class.host)(storage:size()):copy(storage)
    if not stream then return storage:write(file) end
  end
  file:writeLong(storage:size())
  native.write(stream, storage)
end

function storageHooks.read(storage, file)
  local class, stream = arrays[torch.typename(storage)], streamOf(file)
  local onHost = class.place == ''
  local host = onHost and storage or torch.getconstructortable(class.host)()
  if stream or onHost then
    native.read(stream, host:resize(native.readStorageLength(stream, class.element)))
  else
    host:read(file)
  end
  if not onHost then storage:resize(host:size()):copy(host) end
end

local tensorHooks = {}

function tensorHooks.write(tensor, file)
  local stream = streamOf(file)
  -- Beside cutorch, its tensors are not ours to look into.
  if stream and (arrays[torch.typename(tensor)].place == '' or types.onDevice(tensor)) then
    native.writeLayout(stream, tensor)
  else
    file:writeInt(tensor:dim())
    if tensor:dim() > 0 then
      file:writeLong(tensor:size())
      file:writeLong(tensor:stride())
    end
    file:writeLong(tensor:storageOffset())
  end
  file:writeObject((tensor:storage()))
end

-- Reads the tensor's storage, which must have `extent` elements. The rest is the layout.
local function attach(tensor, file, extent, offset, ...)
  local storage = file:readObject()
  if storage == nil and extent == 0 then return end
  local name = torch.typename(tensor)
  if torch.typename(storage) ~= arrays[name].storage then
    corrupt('the storage of a %s is a %s', name, torch.type(storage))
  end
  local size = storage:size()
  if extent > size then
    corrupt('a tensor reaches element %.0f of a storage of %.0f', extent, size)
  end
  if extent > 0 then return tensor:set(storage, offset, ...) end
  -- Empty tensors can share a storage on purpose, to reuse one buffer when they grow.
  tensor:set(storage, math.min(offset, size + 1), torch.LongStorage())
end

local function readForeignLayout(file)
  local rank = file:readInt()
  if rank < 0 then corrupt('a shape has the negative length %d', rank) end
  local sizes = file:readLong(rank)
  local strides = file:readLong(rank)
  return native.checkLayout(sizes, strides, file:readLong())
end

function tensorHooks.read(tensor, file)
  local stream = streamOf(file)
  if stream then
    attach(tensor, file, native.readLayout(stream))
  else
    attach(tensor, file, readForeignLayout(file))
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
