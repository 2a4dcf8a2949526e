-- The scripts behind `make`, in a copy of the project where the programs that they drive are fakes.

local test, check = ...

local REAL_TOOLS = 'awk cat cmp cp date dirname env find getconf mkdir mktemp mv rm sed sh sort tee'
  .. ' tr uname xargs'

-- Each fake adds its command line to the file `log`, then runs its body.
local HEALTHY = {
  ['apt-get'] = ': >installed',
  cargo = 'mkdir -p target/release; cd target/release'
    .. '; echo new | tee libcltorch.so >libcltorch.dylib',
  cc = '',
  clth = 'echo 1',
  id = 'echo 0',
  luajit = '',
  make = '',
  sudo = '"$@"',
}

-- Returns the command's output, its status, and the log. `changes` replaces or removes fakes.
local function run(command, changes)
  local results
  check.withFolder(function(folder)
    local function shell(line)
      return check.shell(('cd %s && %s'):format(check.quote(folder), line))
    end
    shell(
      ('mkdir -p bin lua/cltorch && : >log && cp -R %s/scripts .'):format(check.quote(check.root))
    )
    check.writeFile(folder .. '/scripts/luajit.sh', 'echo "luajit.sh $*" >>log')
    shell(('for tool in %s; do ln -s "$(command -v $tool)" bin; done'):format(REAL_TOOLS))
    for _, fakes in ipairs({ HEALTHY, changes or {} }) do
      for name, body in pairs(fakes) do
        local path = folder .. '/bin/' .. name
        check.writeFile(path, ('#!/bin/sh\necho "%s $*" >>log\n%s\n'):format(name, body or ''))
        shell((body and 'chmod +x ' or 'rm ') .. check.quote(path))
      end
    end
    results =
      { shell(('env -i PATH="$PWD/bin" HOME="$PWD" sh -c %s'):format(check.quote(command))) }
    results[3] = check.readFile(folder .. '/log')
  end)
  return unpack(results)
end

local SETUP = 'sh scripts/setup.sh'
local NO_CJSON = 'case $2 in *cjson*) exit 1 ;; esac'

test('set-up builds, and installs nothing when nothing is missing', function()
  local output, status, log = run(SETUP .. ' && cat lua/cltorch/*')
  check.equal({ output, status, log:find('apt%-get') }, { 'new\n', 0 })
end)

test("set-up builds a LuaJIT like Torch7's, unless the user names one", function()
  check.matches(select(3, run(SETUP)), '\nluajit%.sh /[^\n]*/build/luajit\n')
  local _, status, log = run('CLTORCH_LUAJIT=luajit ' .. SETUP)
  check.equal({ status, log:find('luajit%.sh') }, { 0 })
end)

test('set-up says what it installs, and installs only that', function()
  local output, status, log = run(SETUP, { luajit = NO_CJSON })
  check.matches(output, '^cltorch: installing lua%-cjson, with: apt%-get install')
  check.matches(
    log,
    '\napt%-get update %-qq\napt%-get install %-y %-%-no%-install%-recommends lua%-cjson\n'
  )
  check.equal({ status, log:find('sudo') }, { 0 })
  check.matches(
    run(SETUP, { luajit = false }),
    'installing luajit lua%-filesystem lua%-penlight lua%-cjson,'
  )
end)

test('set-up uses sudo for other users, or prints the line', function()
  local _, status, log = run(SETUP, { luajit = NO_CJSON, id = 'echo 1000' })
  check.matches(log, '\nsudo env [^\n]*apt%-get install [^\n]*lua%-cjson\n')
  check.equal(status, 0)

  local output, failure = run(SETUP, { luajit = NO_CJSON, id = 'echo 1000', sudo = false })
  check.matches(output, 'As root, run: apt%-get install [^\n]*lua%-cjson\n$')
  check.equal(failure, 1)
end)

test('set-up installs PoCL only when there is no device', function()
  local output, status = run(SETUP, { clth = 'if [ -f installed ]; then echo 1; else echo 0; fi' })
  check.matches(output, 'no OpenCL device.*installing pocl%-opencl%-icd')
  check.equal(status, 0)

  local _, failure, log = run(SETUP, { clth = 'exit 1' })
  check.equal({ failure, log:find('apt%-get') }, { 1 })
end)

test('set-up on other systems', function()
  local fedora = { ['apt-get'] = false, dnf = '', luarocks = '', luajit = NO_CJSON, cc = false }
  check.matches(
    select(3, run(SETUP, fedora)),
    '\ndnf install %-y gcc\nluarocks [^\n]* install lua%-cjson\n'
  )

  local output, status = run(SETUP, { ['apt-get'] = false, luajit = NO_CJSON })
  check.matches(output, 'no known package manager. Install these, then try again: cjson')
  check.equal(status, 1)
  check.matches(run(SETUP, { cargo = false }), 'needs Rust')
end)

test('every package manager has a name for every need', function()
  for line in io.lines(check.root .. '/scripts/packages.txt') do
    if not line:find('^#') then check.equal(#line:split('%s+'), 6) end
  end
end)

test("make run trains on the user's text", function()
  local log = select(3, run(": >'my book' && TEXT='~/my book' sh scripts/run.sh"))
  check.matches(log, '\nclth examples/char_lstm.lua %-text /[^\n]*/my book %-seconds 60\n$')
  check.equal(
    { run('TEXT=absent sh scripts/run.sh') },
    { 'cltorch: TEXT is absent, which does not exist\n', 1, '' }
  )
end)

test('make test adds up the suites, and counts a crash as a failure', function()
  local command = [[for area in engine late quiet wrong; do
    mkdir -p tests/$area && : >tests/$area/a_test.lua; done; sh scripts/test.sh]]
  local output, status, log = run(command, {
    cargo = 'echo "test result: ok. 100 passed; 0 failed; 2 ignored"',
    clth = [[case $* in
      *engine*) echo "SKIP in $CLTORCH_KERNELS"; echo '10 passed, 0 failed, 1 skipped' ;;
      *late*) echo '1 passed, 0 failed, 0 skipped'; exit 139 ;;
      *quiet*) ;;
      *wrong*) echo 'the cause'; echo '2 passed, 3 failed, 0 skipped'; exit 1 ;;
      *) echo 'chatter'; echo '1000 passed, 0 failed' ;;
    esac]],
  })
  for _, text in ipairs({ 'SKIP in cpu', 'SKIP in gpu', 'the cause' }) do
    check.matches(output, text)
  end
  assert(not output:find('chatter'), output)
  check.equal(select(2, log:gsub('conformance/run.lua check cl', '')), 4)
  local passed = 123 + 1000 * select(2, output:gsub(' 1000 passed', ''))
  local total =
    'failures in: tests/late, tests/quiet, tests/wrong\n%d passed, 5 failed, 4 skipped\n$'
  check.matches(output, total:format(passed))
  check.equal(status, 1)
end)
