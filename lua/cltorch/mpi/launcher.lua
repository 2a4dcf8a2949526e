-- Tells from the environment which launcher started this process, and as what part of a job.

local launcher = {}

local OPEN_MPI, MPICH, BOTH = { 'openMpi' }, { 'mpich' }, { 'openMpi', 'mpich' }

-- The variables that hold the rank and the size, and the families of library that can connect the
-- ranks. A row comes before those of the launchers that it may run inside.
local LAUNCHERS = {
  { 'Open MPI', 'OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE', OPEN_MPI },
  { 'MVAPICH', 'MV2_COMM_WORLD_RANK', 'MV2_COMM_WORLD_SIZE', MPICH },
  { 'MVAPICH', 'MVP_COMM_WORLD_RANK', 'MVP_COMM_WORLD_SIZE', MPICH },
  { 'MVAPICH', 'MPIRUN_RANK', 'MPIRUN_NPROCS', MPICH },
  { 'a PMI launcher', 'PMI_RANK', 'PMI_SIZE', MPICH },
  { 'a PMIx launcher', 'PMIX_RANK', nil, BOTH },
  { 'a PMI launcher', 'PMI_ID', nil, MPICH },
  { 'PALS', 'PALS_RANKID', nil, MPICH },
  { 'ALPS', 'ALPS_APP_PE', nil, MPICH },
  { 'jsrun', 'JSM_NAMESPACE_RANK', 'JSM_NAMESPACE_SIZE' },
  { 'POE', 'MP_CHILD', 'MP_PROCS' },
  { 'Platform MPI', 'MPI_RANKID', 'MPI_NRANKS' },
  { 'Flux', 'FLUX_TASK_RANK', 'FLUX_JOB_SIZE' },
  { 'torchrun', 'RANK', 'WORLD_SIZE' },
  { 'Slurm', 'SLURM_PROCID', 'SLURM_STEP_NUM_TASKS' },
  { 'Slurm', 'SLURM_PROCID', 'SLURM_NTASKS' },
  { 'Slurm', 'SLURM_PROCID', 'SLURM_NPROCS' },
}

local function number(variable)
  return variable and tonumber(os.getenv(variable) or '')
end

-- A job's script or shell sees the number of its tasks, but runs once.
local function isOutsideStep(rank)
  local hasStep = os.getenv('SLURM_STEP_ID') or os.getenv('SLURM_STEP_NUM_TASKS')
  return os.getenv('SLURM_JOB_ID') and not hasStep and (rank or 0) == 0
end

---@class cltorch.mpi.Launch
---@field name string of the launcher
---@field rank integer?
---@field size integer?
---@field families string[]? none if the launcher gives MPI no way to connect the ranks
---@field runsOnce boolean? whether the other tasks were only reserved

---@return cltorch.mpi.Launch? launch nothing in a process that no launcher started
function launcher.detect()
  local launch
  for _, row in ipairs(LAUNCHERS) do
    local name, rank, size = row[1], number(row[2]), number(row[3])
    -- RANK and WORLD_SIZE are common words, and count only together.
    local isPresent = name == 'torchrun' and rank and size or name ~= 'torchrun' and (rank or size)
    if isPresent then
      launch = launch or { name = name, rank = rank, families = row[4] }
      -- PMIx does not tell the size, but the launcher that offers it may.
      launch.size = launch.size or size
    end
  end
  if launch and launch.name == 'Slurm' then launch.runsOnce = isOutsideStep(launch.rank) end
  return launch
end

---@param launch cltorch.mpi.Launch
---@return string such as 'Slurm started this process as rank 1 of 4'
function launcher.describe(launch)
  local place = launch.rank and 'rank ' .. launch.rank or 'one'
  local others = launch.size or 'a job'
  return ('%s started this process as %s of %s'):format(launch.name, place, others)
end

return launcher
