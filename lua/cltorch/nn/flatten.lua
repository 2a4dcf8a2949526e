-- Moves a list of tensors into one storage. Overlapping tensors overlap in the same way afterwards,
-- and the parts of a storage that no tensor reaches are dropped.

local devices = require('cltorch.nn.devices')
local shapes = require('clnn.shapes')

local function extent(tensor)
  local first = tensor:storageOffset()
  local last = first
  for d = 1, tensor:dim() do
    last = last + (tensor:size(d) - 1) * tensor:stride(d)
  end
  return { tensor = tensor, first = first, last = last }
end

local function groupByStorage(tensors)
  local groups, byAddress = {}, {}
  for _, tensor in ipairs(tensors) do
    if torch.type(tensor) ~= torch.type(tensors[1]) then
      local message = 'cannot flatten parameters of two types, %s and %s'
      error(message:format(torch.type(tensors[1]), torch.type(tensor)), 0)
    end
    if shapes.onDevice(tensor) and tensor:getDevice() ~= tensors[1]:getDevice() then
      local message = 'cannot flatten parameters that are on devices %d and %d'
      error(message:format(tensors[1]:getDevice(), tensor:getDevice()), 0)
    end
    if tensor:dim() > 0 then
      local address = torch.pointer(tensor:storage())
      if not byAddress[address] then
        byAddress[address] = { storage = tensor:storage() }
        table.insert(groups, byAddress[address])
      end
      table.insert(byAddress[address], extent(tensor))
    end
  end
  return groups
end

-- A run is a stretch of a storage that overlapping extents cover.
local function findRuns(tensors)
  local runs = {}
  for _, group in ipairs(groupByStorage(tensors)) do
    table.sort(group, function(a, b)
      return a.first < b.first
    end)
    local run
    for _, member in ipairs(group) do
      if not run or member.first > run.last then
        run = { storage = group.storage, first = member.first, last = member.last }
        table.insert(runs, run)
      end
      run.last = math.max(run.last, member.last)
      table.insert(run, member)
    end
  end
  return runs
end

---@param tensors? torch.Tensor[]
---@return torch.Tensor flat a vector over the new storage
local function flatten(tensors)
  if not tensors or #tensors == 0 then return torch.Tensor() end
  local runs, total = findRuns(tensors), 0
  for _, run in ipairs(runs) do
    run.start = total + 1
    total = total + run.last - run.first + 1
  end
  local flat = devices.like(tensors[1]):resize(total)
  for _, run in ipairs(runs) do
    local length = run.last - run.first + 1
    flat:narrow(1, run.start, length):copy(flat.new(run.storage):narrow(1, run.first, length))
    for _, member in ipairs(run) do
      local tensor = member.tensor
      local offset = run.start + member.first - run.first
      tensor:set(flat:storage(), offset, tensor:size(), tensor:stride())
    end
  end
  return flat
end

return flatten
