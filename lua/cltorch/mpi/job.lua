-- This process's place in an MPI job: joining it, keeping in step, and leaving.
--
-- MPI hangs or corrupts memory when ranks make different calls. So before each one, all ranks
-- exchange a description of it, and a rank that ends describes that instead.

local ffi = require('ffi')
local launcher = require('cltorch.mpi.launcher')
local libc = require('cltorch.libc')
local library = require('cltorch.mpi.library')
local sys = require('sys')

local DESCRIPTION_BYTES = 96
local LEAVING = 'has ended'
local THREAD_FUNNELED = 1
-- A waiting rank polls for this many seconds, as a nap can make it late, and then frees its core.
local POLLING, NAP = 0.05, 1e-3
-- MPI counts in C ints.
local MAX_COUNT = 2 ^ 28

---@class cltorch.mpi.Job
---@field rank integer
---@field size integer
---@field localRank integer among the ranks on this machine
---@field waiting number seconds spent until the other ranks arrived
local Job = {}
Job.__index = Job

function Job:call(name, ...)
  local code = self.mpi[name](...)
  if code == 0 then return end
  local text, length = ffi.new('char[1024]'), ffi.new('int[1]')
  self.mpi.Error_string(code, text, length)
  error(('cltorch.mpi: MPI_%s failed: %s'):format(name, ffi.string(text, length[0])), 0)
end

-- For functions that give their result through a last argument.
function Job:ask(kind, name, ...)
  local arguments = { ... }
  arguments[#arguments + 1] = ffi.new(kind .. '[1]')
  self:call(name, unpack(arguments))
  return arguments[#arguments][0]
end

function Job:await()
  local timer = torch.Timer()
  while true do
    self:call('Test', self.request, self.done, self.status)
    if self.done[0] ~= 0 then break end
    if timer:time().real > POLLING then sys.sleep(NAP) end
    -- A CPU device's threads, or other ranks, may share this core.
    libc.sched_yield()
  end
  self.waiting = self.waiting + timer:time().real
end

-- Returns the first rank that describes something else, and its description.
function Job:dissenter(description)
  local bytes, kind, own, all = DESCRIPTION_BYTES, self.mpi.Byte, self.own, self.descriptions
  ffi.fill(own, bytes)
  ffi.copy(own, description, math.min(#description, bytes - 1))
  self:call('Iallgather', own, bytes, kind, all, bytes, kind, self.world, self.request)
  self:await()
  description = ffi.string(own)
  for rank = 0, self.size - 1 do
    local other = ffi.string(all + rank * bytes)
    if other ~= description then return rank, other end
  end
end

---Waits for all ranks, and raises an error in each unless all are about to do the same.
---@param description string completes "rank 0 ..."
function Job:agree(description)
  if self.size == 1 then return end
  if self.left then error('cltorch.mpi: this process has left the job', 0) end
  local rank, other = self:dissenter(description)
  if rank then
    error(
      ('cltorch.mpi: rank %d %s, but rank %d %s'):format(self.rank, description, rank, other),
      0
    )
  end
end

local function inPieces(count, fn)
  for first = 0, count - 1, MAX_COUNT do
    fn(first, math.min(MAX_COUNT, count - first))
  end
end

---@param cells ffi.cdata* a pointer to elements of the type that `word` names, such as 'Float'
---@param count integer
---@param word string
function Job:sum(cells, count, word)
  local mpi = self.mpi
  inPieces(count, function(first, length)
    self:call('Allreduce', mpi.IN_PLACE, cells + first, length, mpi[word], mpi.SUM, self.world)
  end)
end

---@param cells ffi.cdata*
---@param count integer
---@param word string
---@param root integer
function Job:broadcast(cells, count, word, root)
  inPieces(count, function(first, length)
    self:call('Bcast', cells + first, length, self.mpi[word], root, self.world)
  end)
end

---Ends this rank's part. A failure ends the whole job at once.
---@param status integer of the process
function Job:leave(status)
  if self.left or self:ask('int', 'Finalized') ~= 0 then return end
  self.left = true
  io.stdout:flush()
  if status ~= 0 and self.size > 1 then
    io.stderr:write(('cltorch.mpi: rank %d failed, which ends the job\n'):format(self.rank))
    -- MPICH's launcher drops the output that it has not yet read.
    sys.sleep(0.2)
    self.mpi.Abort(self.mpi.COMM_WORLD, status)
  end
  repeat
  until self.size == 1 or not self:dissenter(LEAVING)
  if self.startedMpi then self:call('Finalize') end
end

-- A script ends through os.exit, or when its Lua state closes.
function Job:leaveAtExit()
  local exit = os.exit
  os.exit = function(status, ...) -- luacheck: ignore
    self:leave(tonumber(status) or status == false and 1 or 0)
    return exit(status, ...)
  end
  self.sentinel = newproxy(true)
  getmetatable(self.sentinel).__gc = function()
    self:leave(0)
  end
  -- The job outlives the module's entry in package.loaded.
  debug.getregistry()[self] = true
end

function Job:start()
  local mpi = self.mpi
  self.startedMpi = self:ask('int', 'Initialized') == 0
  if self.startedMpi then self:call('Init_thread', nil, nil, THREAD_FUNNELED, self.done) end
  -- Our own communicator keeps our calls apart from any that the script makes.
  self.world = self:ask(mpi.handle, 'Comm_dup', mpi.COMM_WORLD)
  self:call('Comm_set_errhandler', self.world, mpi.ERRORS_RETURN)
  self.rank = self:ask('int', 'Comm_rank', self.world)
  self.size = self:ask('int', 'Comm_size', self.world)
  local machine =
    self:ask(mpi.handle, 'Comm_split_type', self.world, mpi.COMM_TYPE_SHARED, 0, mpi.INFO_NULL)
  self.localRank = self:ask('int', 'Comm_rank', machine)
  self.descriptions = ffi.new('char[?]', self.size * DESCRIPTION_BYTES)
  self:leaveAtExit()
end

local ALONE = 'To run each process on its own, set CLTORCH_MPI_LIBRARY=none.'

local function needsLibrary(launch)
  if library.named() then return library.named() ~= 'none' end
  if not launch or launch.families then return launch ~= nil end
  if (launch.size or 1) == 1 and (launch.rank or 0) == 0 then return false end
  if launch.runsOnce then
    local notice = 'cltorch.mpi: Slurm reserved %d tasks, but without srun this one runs alone\n'
    io.stderr:write(notice:format(launch.size))
    return false
  end
  local message = 'cltorch.mpi: %s, but offers no PMI to connect the ranks. Use mpirun, or srun '
    .. '--mpi=pmix or --mpi=pmi2, or name in CLTORCH_MPI_LIBRARY an MPI that needs none. %s'
  error(message:format(launcher.describe(launch), ALONE), 0)
end

-- An MPI that does not know the launcher makes each process a job of its own, and says nothing.
function Job:verify(launch)
  local missesOthers = self.size == 1 and (launch.rank or 0) > 0
  if launch.runsOnce or (launch.size or self.size) == self.size and not missesOthers then return end
  local message = "cltorch.mpi: %s, but %s in '%s' sees rank %d of %d. "
    .. 'Set CLTORCH_MPI_LIBRARY to the library that belongs to this launcher. %s'
  local started, mpi = launcher.describe(launch), self.mpi
  error(message:format(started, mpi.name, mpi.path, self.rank, self.size, ALONE), 0)
end

---Without a launcher this loads no library, and gives a job of one rank.
---@return cltorch.mpi.Job
function Job.join()
  local self = setmetatable({ rank = 0, size = 1, localRank = 0, waiting = 0 }, Job)
  local launch = launcher.detect()
  if not needsLibrary(launch) then return self end
  self.mpi = library.open(launch and launch.families)
  self.request, self.status = ffi.new(self.mpi.handle .. '[1]'), ffi.new('int64_t[8]')
  self.done, self.own = ffi.new('int[1]'), ffi.new('char[?]', DESCRIPTION_BYTES)
  self:start()
  if launch then self:verify(launch) end
  return self
end

return Job
