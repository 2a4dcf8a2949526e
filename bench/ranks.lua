-- The character LSTM on two MPI ranks against one, with one core for each and the same whole batch.

local measure = require 'bench.measure'
local shell = require 'bench.shell'
local sides = require 'bench.sides'
local writeText = require 'bench.work.text'

local SCRIPT = paths.dirname(sides.CLTH) .. '/../examples/char_lstm.lua'
local ROUNDS = 15
-- The script's last line of progress then covers all iterations but the first.
local SECONDS = 2

-- With no arithmetic between the calls, neither rank waits for the other.
local EXCHANGE = [[
  local mpi, gradients, times = require 'cltorch.mpi', torch.ClTensor(%d):zero(), {}
  for i = 1, 201 do
    local timer = torch.Timer()
    mpi.allreduce(gradients)
    times[i] = timer:time().real
  end
  table.sort(times)
  if mpi.rank() == 0 then print(times[101]) end]]

local ranks = { NAME = 'char_lstm, 2 ranks over 1' }

---@return string|false reason why it cannot run here
function ranks.absence()
  return (sides.cores < 2 and 'there is only one core')
    or (not paths.findprogram('mpirun') and 'mpirun is not on the PATH')
end

local function launch(count, ...)
  -- stylua: ignore
  return shell.output {
    'env', 'OMPI_ALLOW_RUN_AS_ROOT=1', 'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1',
    'mpirun', '-n', count, '--bind-to', 'core', sides.CLTH, ...
  }
end

local function train(count, folder, batch)
  -- stylua: ignore
  local output = launch(
    count, SCRIPT, '-distributed', '-text', folder .. '/text', '-checkpoint', folder .. '/model.t7',
    '-batch', batch, '-seconds', SECONDS, '-sample', 0
  )
  local speed, rest = output:match('.* (%d+) characters/s([^\n]*)')
  if not speed then error(('%d ranks did not train:\n%s'):format(count, output), 0) end
  return tonumber(speed),
    (rest:match('(%d+)%% in MPI') or 0) / 100,
    output:match('(%d+) parameters')
end

---@param scale number multiplies the batch
---@return {ratio: bench.Spread, share: bench.Spread, exchange: table}
function ranks.measure(scale)
  return shell.withFolder(function(folder)
    local batch, ratios, shares = math.max(2, math.floor(50 * scale)), {}, {}
    writeText(folder .. '/text', batch)
    -- These compile the kernels.
    train(1, folder, batch)
    local parameters = select(3, train(2, folder, batch))
    for round = 1, ROUNDS do
      local alone = train(1, folder, batch)
      local shared, share = train(2, folder, batch)
      ratios[round], shares[round] = shared / alone, share
    end
    local seconds = assert(tonumber(launch(2, '-e', EXCHANGE:format(parameters))))
    return {
      ratio = measure.spread(ratios),
      share = measure.spread(shares),
      exchange = { bytes = 4 * parameters, seconds = seconds },
    }
  end)
end

return ranks
