-- cltorch.mpi where there is no MPI. tests/mpi/ranks.lua has the real jobs.

local test, check = ...

local mpi = require('cltorch.mpi')

test('outside mpirun there is one rank, and nothing changes', function()
  local x = torch.ClTensor { 1, 2 }
  mpi.barrier()
  check.equal({ mpi.rank(), mpi.size(), mpi.localRank() }, { 0, 1, 0 })
  check.equal({ mpi.allreduce(x), mpi.broadcast(x), mpi.allreduce(4) }, { { 1, 2 }, { 1, 2 }, 4 })
  local sgd = mpi.parallelize(require('optim').sgd)
  sgd(function()
    return 0, x:clone()
  end, x, { learningRate = 0.5 })
  check.equal(x, { 0.5, 1 })
end)

test('bad arguments are errors', function()
  check.raises('allreduce: expected a tensor, got table', mpi.allreduce, {})
  check.raises('broadcast: expected a tensor, got nil', mpi.broadcast)
  for _, root in ipairs { 1, -1, 0.5, 0 / 0, 'first' } do
    check.raises('the root must be a rank from 0 to 0', mpi.broadcast, torch.ones(1), root)
  end
  check.raises('expected optim or a method of it, got nil', mpi.parallelize)
  check.raises('the weight must be a number of at least 0', mpi.average, print, -1)
end)

test('a missing or wrong library is an error that names the cure', function()
  local function loading(path)
    return check.script("require 'cltorch.mpi'", 'CLTORCH_MPI_LIBRARY=' .. check.quote(path))
  end
  check.matches(loading('/no/libmpi.so'), 'cannot load an MPI library.*MPI_LIBRARY.*/no/libmpi.so')
  check.matches(loading(check.root .. '/lua/cltorch/native.so'), 'lacks MPI_')
end)
