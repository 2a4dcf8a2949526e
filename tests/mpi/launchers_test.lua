-- A process that a launcher started as one of several never takes itself for the only one.

local test, check = ...

local function joining(variables)
  return check.script("io.write(require('cltorch.mpi').size())", variables)
end

test('launchers without PMI are an error that names the cures', function()
  for variables, description in pairs({
    ['SLURM_PROCID=1 SLURM_NTASKS=2'] = 'Slurm started this process as rank 1 of 2',
    ['SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=3 SLURM_NTASKS=8'] = '0 of 3',
    ['SLURM_JOB_ID=7 SLURM_PROCID=2'] = 'rank 2 of a job',
    ['FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2'] = 'Flux',
    ['RANK=0 WORLD_SIZE=2'] = 'torchrun',
  }) do
    local output, status = joining(variables)
    check.matches(output, description .. '.*%-%-mpi=pmix.*CLTORCH_MPI_LIBRARY=none')
    check.equal(status, 1)
  end
end)

test('a process that is alone, or is told to be, needs no library', function()
  for _, variables in ipairs({
    'SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURM_NTASKS=8',
    'SLURM_PROCID=1 SLURM_NTASKS=2 CLTORCH_MPI_LIBRARY=none',
    'RANK=3',
  }) do
    check.equal({ joining(variables) }, { '1', 0 })
  end
  local output, status = joining('SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4')
  check.matches(output, 'reserved 4 tasks.*alone\n1$')
  check.equal(status, 0)
end)

-- An MPI with MPICH's interface that knows no launcher.
local SINGLETON = [[
  int MPI_Comm_size(int communicator, int *size) { *size = 1; return 0; }
]]
local SUCCEEDING = 'Abort Allreduce Bcast Comm_dup Comm_rank Comm_set_errhandler Comm_split_type'
  .. ' Error_string Finalize Finalized Iallgather Init_thread Initialized Test'

test('a library that does not find the other ranks is an error', function()
  check.withFolder(function(folder)
    local source = SINGLETON .. SUCCEEDING:gsub('%S+', 'int MPI_%0(void) { return 0; }')
    check.writeFile(folder .. '/mpi.c', source)
    local build = 'cd %s && mkdir bin lib && : >bin/mpirun && chmod +x bin/mpirun'
      .. ' && cc -shared -fPIC mpi.c -o lib/libmpi.so.12 && ln lib/libmpi.so.12 lib/libmpi.12.dylib'
    check.equal({ check.shell(build:format(check.quote(folder))) }, { '', 0 })
    local path = (' PATH=%s/bin:$PATH'):format(check.quote(folder))
    local named = (' CLTORCH_MPI_LIBRARY=%s/lib/libmpi.so.12'):format(check.quote(folder))
    for _, variables in ipairs({
      'MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=2',
      'MPIRUN_RANK=0 MPIRUN_NPROCS=2',
      'PMI_RANK=1',
      'PMIX_RANK=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2' .. named,
      'SLURM_PROCID=0 SLURM_NTASKS=2' .. named,
    }) do
      local output, status = joining(variables .. path)
      check.matches(output, 'started this process as rank.*sees rank 0 of 1')
      check.equal(status, 1)
    end
    check.equal(
      { joining('PMI_RANK=0 PMI_SIZE=1 SLURM_PROCID=0 SLURM_NTASKS=4' .. path) },
      { '1', 0 }
    )
  end)
end)
