-- Runs in each rank, and checks every collective operation. It prints only failures.

local check = loadfile(paths.thisfile('../../support/check.lua'))(paths.thisfile('../../..'))
local mpi = require('cltorch.mpi')

local rank, size = mpi.rank(), mpi.size()
local total = size * (size + 1) / 2
check.equal({ size, mpi.allreduce(rank + 1), mpi.localRank() }, { tonumber(arg[1]), total, rank })
check.equal(cltorch.getDevice(), rank % cltorch.getDeviceCount() + 1)

local base = torch.range(1, 6):view(2, 3)
for _, word in ipairs { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Half', 'Float', 'Double', 'Cl' } do
  local function own()
    return (base * (rank + 1)):type('torch.' .. word .. 'Tensor')
  end
  check.equal(mpi.allreduce(own()), (base * total):typeAs(own()))
  check.equal(mpi.broadcast(own(), size - 1), (base * size):typeAs(own()))
  local whole = own()
  mpi.allreduce(whole:select(2, 2))
  mpi.broadcast(whole:select(2, 3))
  check.equal(whole, { { rank + 1, 2 * total, 3 }, { 4 * (rank + 1), 5 * total, 6 } })
  check.equal(mpi.allreduce(whole.new()):nElement(), 0)
end
check.equal(mpi.allreduce(torch.LongTensor { -2 ^ 40 }), { -size * 2 ^ 40 })
check.equal(mpi.allreduce(torch.ClTensor(300001):fill(rank + 1)):mean(), total)
check.equal(mpi.share(rank == 1 and { 'a\0b', torch.ones(2) } or nil, 1), { 'a\0b', { 1, 1 } })

-- Every rank gets the error, and the job goes on.
check.raises('calls allreduce on 1 Float elements', mpi.allreduce, torch.FloatTensor(rank + 1))
check.raises('calls broadcast from 0', mpi.broadcast, torch.ones(1), rank)
check.raises('calls barrier', rank == 0 and mpi.barrier or mpi.allreduce, 1)

-- Ranks start apart and see other data, and end at the weighted mean of their targets.
local optim = mpi.parallelize(require('optim'), rank + 1)
local x, best = torch.ClTensor { 10 * rank }, (2 * size + 1) / 3
local function objective()
  local error = x - (rank + 1)
  return error[1] ^ 2 / 2, error
end
local _, losses = optim.sgd(objective, x, { learningRate = 1 })
check.close({ x, losses }, { { best }, { total / 2 } })
check.close(mpi.allreduce(x:clone()), x * size)
assert(mpi.getStats().bytes > 4 * 300001 and mpi.getStats().seconds >= mpi.getStats().waiting)
