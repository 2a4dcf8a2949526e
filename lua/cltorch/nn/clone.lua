-- Deep copies of modules and criterions. Tensors are copied where they are, so cloning a network
-- on the device never waits for it.

local shapes = require('clnn.shapes')

local function throughFile(object)
  local file = torch.MemoryFile('rw'):binary()
  file:writeObject(object)
  file:seek(1)
  local copy = file:readObject()
  file:close()
  return copy
end

local function copyStorage(storage, job)
  local key = torch.pointer(storage)
  local size, tensorType = storage:size(), torch.type(storage):gsub('Storage$', 'Tensor')
  if job.storages[key] then return job.storages[key] end
  if size == 0 then
    job.storages[key] = storage.new()
  elseif shapes.isDeviceType(tensorType) then
    -- A new storage would be on the current device, and a clone stays on its own.
    job.storages[key] = torch.getconstructortable(tensorType)(storage):clone():storage()
  else
    job.storages[key] = storage.new(size):copy(storage)
  end
  return job.storages[key]
end

local function copyTensor(tensor, job)
  if tensor:dim() == 0 then return tensor:clone() end
  local storage = copyStorage(tensor:storage(), job)
  return tensor.new():set(storage, tensor:storageOffset(), tensor:size(), tensor:stride())
end

-- Closures, and classes with their own way of being saved, are copied right only by a file.
local function needsFile(value)
  if type(value) == 'function' then return debug.getupvalue(value, 1) ~= nil end
  if type(value) ~= 'table' then return type(value) == 'userdata' end
  if not torch.typename(value) then return false end
  local write = value.write
  return write
    and write ~= nn.Module.write
    and write ~= nn.Container.write
    and write ~= nn.GPU.write
end

-- Tables are filled later, from `job.pending`: a long graph would overflow the stack.
local function copyOf(value, job)
  if value ~= value or type(value) == 'string' or type(value) == 'number' then return value end
  if job.copies[value] then return job.copies[value] end
  local copy = value
  if torch.isTensor(value) then
    copy = copyTensor(value, job)
  elseif torch.isStorage(value) then
    copy = copyStorage(value, job)
  elseif needsFile(value) then
    job.needsFile = true
  elseif type(value) == 'table' then
    copy = {}
    table.insert(job.pending, value)
  end
  job.copies[value] = copy
  return copy
end

---@generic T
---@param object T
---@param ... string fields that the caller is about to share, whose values need no copy
---@return T
local function clone(object, ...)
  local job, shared = { copies = {}, storages = {}, pending = {} }, {}
  for _, field in ipairs({ ... }) do
    shared[field] = true
  end
  local result = copyOf(object, job)
  while #job.pending > 0 and not job.needsFile do
    local original = table.remove(job.pending)
    local copy = job.copies[original]
    for key, value in next, original do
      if shared[key] and torch.isTensor(value) and torch.isTypeOf(original, 'nn.Module') then
        job.copies[value] = job.copies[value] or value.new():set(value)
      end
      copy[copyOf(key, job)] = copyOf(value, job)
    end
    setmetatable(copy, getmetatable(original))
  end
  return job.needsFile and throughFile(object) or result
end

return clone
