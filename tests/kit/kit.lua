-- The GPU kit, from its archive to its report. `make check-kit` runs it.

local test, check = ...

check.withFolder(function(folder)
  local archive = folder .. '/cltorch-gpu-kit.tar.gz'
  local function run(command)
    return check.shell(('cd %s && %s </dev/null'):format(check.quote(folder), command))
  end

  test('the kit is under 50 MB', function()
    local output, status = run(('sh %s .'):format(check.quote(check.root .. '/scripts/kit.sh')))
    assert(status == 0, output)
    assert(#check.readFile(archive) < 50e6)
    check.equal({ run("mkdir 'a b' && tar -C 'a b' -xzf cltorch-gpu-kit.tar.gz") }, { '', 0 })
  end)

  test('in an empty environment it writes its report, with its own LuaJIT and loader', function()
    local output, status = run("env -i 'a b/cltorch-gpu-kit/run'")
    local text = check.readFile(folder .. '/cltorch-report.md')
    assert(status == 0, output .. text)
    for _, pattern in ipairs {
      '\n| Doctor | No problem found |',
      '\n| Self%-test | %d+ passed, 0 failed |',
      '\n| Benchmark | Done |',
      '\n| Beside PyTorch | [DS]',
      '\n| Tests | %d+ passed, 0 failed',
      'CLTORCH_LUAJIT=[^\n]*/cltorch%-gpu%-kit/build/luajit/bin/luajit\n',
      '\nLibrary +[^\n]*/cltorch%-gpu%-kit/lib/libOpenCL%.so%.1\n',
    } do
      check.matches(text, pattern)
    end
    check.equal(run('ls -A'), 'a b\ncltorch-gpu-kit.tar.gz\ncltorch-report.md\n')
  end)

  test('without a driver, the report says so', function()
    local _, status =
      run("env -i OCL_ICD_VENDORS=/absent 'a b/cltorch-gpu-kit/run' --output none.md")
    check.matches(check.readFile(folder .. '/none.md'), 'PROBLEM [^\n]*has no platform')
    check.equal(status, 1)
  end)
end)
