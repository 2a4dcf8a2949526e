-- cltorch.mpi: collective operations on tensors, over the system's MPI. See docs/parallel.md.

local cltorch = require('cltorch')
local job = require('cltorch.mpi.job').join()

local mpi = {}

-- MPI reads host memory, and has no half floats.
local CARRIERS = { Cl = 'Float', Half = 'Float' }

local staging = {}
local stats = { calls = 0, bytes = 0, seconds = 0 }

---@return integer rank counted from 0
function mpi.rank()
  return job.rank
end

---@return integer ranks in the job
function mpi.size()
  return job.size
end

---@return integer rank among those on this machine, counted from 0
function mpi.localRank()
  return job.localRank
end

---Running totals. `seconds` includes `waiting`, the time until the last rank arrived.
---@return {calls: integer, bytes: integer, seconds: number, waiting: number}
function mpi.getStats()
  local calls, bytes, seconds = stats.calls, stats.bytes, stats.seconds
  return { calls = calls, bytes = bytes, seconds = seconds, waiting = job.waiting }
end

local function collective(description, bytes, run)
  local timer = torch.Timer()
  job:agree(description)
  if bytes > 0 then run() end
  stats.calls, stats.bytes = stats.calls + 1, stats.bytes + bytes
  stats.seconds = stats.seconds + timer:time().real
end

---Returns once all ranks have called it. It does not wait for the device.
function mpi.barrier()
  collective('calls barrier', 0)
end

-- Lets `exchange` work on the tensor's elements in contiguous host memory.
local function onHost(tensor, action, sends, receives, exchange)
  if job.size == 1 then return tensor end
  local word, count = torch.type(tensor):match('^torch%.(%a+)Tensor$'), tensor:nElement()
  local carrier, host = CARRIERS[word] or word, tensor
  if count > 0 and (carrier ~= word or not tensor:isContiguous()) then
    staging[carrier] = staging[carrier] or torch[carrier .. 'Tensor']()
    host = staging[carrier]:resize(count)
    if sends then host:copy(tensor) end
  end
  local description = ('calls %s on %d %s elements'):format(action, count, carrier)
  collective(description, count * host:elementSize(), function()
    exchange(host:data(), count, carrier)
  end)
  if receives and not rawequal(host, tensor) then tensor:copy(host) end
  return tensor
end

local function checkTensor(name, value)
  if torch.isTensor(value) then return end
  error(('%s: expected a tensor, got %s'):format(name, torch.type(value)), 3)
end

local function checkRoot(name, root)
  if root == nil then return 0 end
  if type(root) == 'number' and root >= 0 and root < job.size and root % 1 == 0 then return root end
  local message = '%s: the root must be a rank from 0 to %d, got %s'
  error(message:format(name, job.size - 1, tostring(root)), 3)
end

---Replaces a tensor, in every rank, with its sum over the ranks. A number's sum is returned.
---@generic T: torch.Tensor|number
---@param tensor T
---@return T
function mpi.allreduce(tensor)
  if type(tensor) == 'number' then return mpi.allreduce(torch.DoubleTensor({ tensor }))[1] end
  checkTensor('allreduce', tensor)
  return onHost(tensor, 'allreduce', true, true, function(...)
    job:sum(...)
  end)
end

---Copies the root's elements into the tensor of every other rank.
---@param tensor torch.Tensor
---@param root? integer 0 unless given
---@return torch.Tensor tensor
function mpi.broadcast(tensor, root)
  checkTensor('broadcast', tensor)
  root = checkRoot('broadcast', root)
  local action, isRoot = 'broadcast from ' .. root, job.rank == root
  return onHost(tensor, action, isRoot, not isRoot, function(cells, count, word)
    job:broadcast(cells, count, word, root)
  end)
end

---Gives every rank the root's value, which may be anything that `torch.serialize` takes.
---@param value any read only in the root
---@param root? integer 0 unless given
---@return any value
function mpi.share(value, root)
  root = checkRoot('share', root)
  if job.size == 1 then return value end
  local bytes = job.rank == root and torch.serializeToStorage(value)
  local length = mpi.broadcast(torch.LongTensor({ bytes and bytes:size() or 0 }), root)[1]
  bytes = bytes or torch.CharStorage(length)
  mpi.broadcast(torch.CharTensor(bytes), root)
  if job.rank == root then return value end
  return torch.deserializeFromStorage(bytes)
end

require('cltorch.mpi.training')(mpi)

if job.size > 1 and (os.getenv('CLTORCH_DEVICE') or '') == '' and cltorch.getDeviceCount() > 0 then
  cltorch.setDevice(job.localRank % cltorch.getDeviceCount() + 1)
end

cltorch.mpi = mpi
return mpi
