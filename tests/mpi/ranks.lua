-- Jobs of several ranks on this machine, under the mpirun on the PATH. `make check-mpi` runs it.

local test, check = ...
local support = loadfile(check.root .. '/tests/parallel/support.lua')(check)

-- Open MPI refuses root, and more ranks than cores, unless it is told. MPICH ignores these.
local PERMISSIONS = 'OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1'
  .. ' OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe'

-- Both launchers end a job after MPIEXEC_TIMEOUT seconds, so a hang fails its test.
local function mpirun(ranks, seconds)
  local format = 'CLTORCH_QUIET=1 %s MPIEXEC_TIMEOUT=%d mpirun -n %d'
  return format:format(PERMISSIONS, seconds or 200, ranks)
end

local function job(code, interpreter, prelude)
  local timer = torch.Timer()
  local output, status = check.shell(
    ('%s %s -e %s </dev/null'):format(
      mpirun(2, 40),
      interpreter or check.clth,
      check.quote((prelude or '') .. " local mpi = require 'cltorch.mpi' " .. code)
    )
  )
  assert(timer:time().real < 30, 'the job hung:\n' .. output)
  return output, status
end

test('collective operations, on every type of tensor', function()
  local script = check.quote(check.root .. '/tests/mpi/support/collectives.lua')
  local command = 'POCL_DEVICES="pthread pthread" %s %s %s 3 </dev/null'
  check.equal({ check.shell(command:format(mpirun(3), check.clth, script)) }, { '', 0 })
end)

test('a job ends cleanly, however and whenever its ranks do', function()
  local code = [[
    if mpi.rank() == 0 then os.exit(0) end
    sys.sleep(0.3) io.write('last')]]
  check.equal({ job(code) }, { 'last', 0 })
end)

local LUAJIT = ('env LUA_PATH=%s %s'):format(
  check.quote(('%s/lua/?.lua;%s/lua/?/init.lua;;'):format(check.root, check.root)),
  check.quote(os.getenv('CLTORCH_LUAJIT') or 'luajit')
)

for _, row in ipairs {
  { 'an error', "error('no data')", 'while true do end', 'no data.*rank 1 failed' },
  { 'a failing exit', 'os.exit(3)', 'mpi.barrier()', 'rank 1 failed' },
  { 'an early end', 'return', 'mpi.barrier()', 'rank 0 calls barrier, but rank 1 has ended' },
  { 'an error in plain LuaJIT', "error('no data')", 'mpi.barrier()', 'no data', LUAJIT },
} do
  local name, failure, others, message, interpreter = unpack(row)
  test(name .. ' in one rank ends the job with a message', function()
    local output, status =
      job(('if mpi.rank() == 1 then %s end %s'):format(failure, others), interpreter)
    assert(status ~= 0, output)
    check.matches(output, message)
  end)
end

test('an error before a rank has joined ends the job too', function()
  local prelude = [[
    local rank = os.getenv('PMI_RANK') or os.getenv('OMPI_COMM_WORLD_RANK')
    assert(rank == '0', 'no disk')]]
  local output, status = job('mpi.barrier()', nil, prelude)
  assert(status ~= 0, output)
  check.matches(output, 'clth: [^\n]*no disk')
end)

test(
  '2 and 4 ranks train the character LSTM as one device does, and rank 0 alone speaks',
  function()
    support.withText(function(folder)
      local start = support.train(folder, '', '-iterations 1 -rate 0')
      local alone = support.train(folder, '', '')
      for _, ranks in ipairs { 2, 4 } do
        local shared, output = support.train(folder, mpirun(ranks), '-distributed')
        support.expectSame(shared, alone, start)
        check.matches(output, ranks .. ' ranks share each batch of 50')
        check.equal(select(2, output:gsub('saved char_lstm', '')), 1)
      end
    end)
  end
)

-- Each rank leaves its process number in a file, and the last is killed after the first checkpoint.
local KILLING = [[
  cd %s || exit
  %s sh -c 'echo $$ >pid.${OMPI_COMM_WORLD_RANK:-$PMI_RANK}; exec "$@"' sh %s %s </dev/null &
  while [ ! -f char_lstm.t7 ] && kill -0 $!; do sleep 0.1; done
  kill -9 "$(cat pid.1)"
  date +%%s >killed
  wait $!]]

test('killing a rank ends the job, and the resumed run ends as an unbroken one', function()
  support.withText(function(folder)
    local options = '-distributed -text text -size 32 -dropout 0.2 -validate_every 5 -sample 0'
    local endless = options .. ' -optimizer adam -rate 0.006 -iterations 1000000'
    local output, status =
      check.shell(KILLING:format(check.quote(folder), mpirun(2), support.script, endless))
    assert(os.time() - check.readFile(folder .. '/killed') < 30, 'the job hung')
    assert(status ~= 0, output)
    check.matches(output:lower(), 'signal 9')

    local reached = torch.load(folder .. '/char_lstm.t7').iteration
    local further = endless .. ' -iterations ' .. reached + 7
    local resumed, report = support.train(folder, mpirun(2), further .. ' -resume')
    check.matches(report, 'resumed char_lstm.t7 at iteration ' .. reached)
    check.equal(resumed.parameters, support.train(folder, mpirun(2), further).parameters)
  end)
end)

test('a time limit stops all ranks together, and more ranks than sequences is an error', function()
  support.withText(function(folder)
    local options = '-distributed -size 8 -iterations 0 -seconds 0.3'
    assert(support.train(folder, mpirun(2), options).iteration > 0)
    check.raises('too small for 2 ranks', support.train, folder, mpirun(2), options .. ' -batch 1')
  end)
end)
