local test, check = ...

local CODE = check.quote("print(torch.ones(3):sum(), path.join('a', 'b'))")
local EXPECTED = { '3\ta/b\n', 0 }

local function inFolder(command)
  local result
  check.withFolder(function(folder)
    result = { check.shell(('cd %s && %s'):format(check.quote(folder), command)) }
  end)
  return result
end

test('runs with no variables set', function()
  check.equal(inFolder(('env -i %s -e %s'):format(check.clth, CODE)), EXPECTED)
end)

test('runs with a missing home and a useless PATH', function()
  local command = 'ln -s %s link && env -i HOME=/nonexistent PATH=/nonexistent ./link -e %s'
  check.equal(inFolder(command:format(check.clth, CODE)), EXPECTED)
end)

test('runs from the PATH, through a chain of links with spaces', function()
  local command = [[mkdir 'a b' c && ln -s %s 'a b/first one' && ln -s '../a b/first one' c/th &&
    PATH="$PWD/c:$PATH" th -e %s]]
  check.equal(inFolder(command:format(check.clth, CODE)), EXPECTED)
end)

test('runs through a link to its folder, and as an argument of sh', function()
  local command = 'ln -s %s linked && cd linked && sh clth -e %s'
  check.equal(inFolder(command:format(check.quote(check.root .. '/bin'), CODE)), EXPECTED)
end)

test('runs in fish', function()
  if not paths.findprogram('fish') then check.skip('fish is not installed') end
  local line = check.quote(check.clth .. ' -e "print(torch.ones(3):sum())"')
  local command = 'env -i HOME="$PWD" %s --no-config -c %s'
  check.equal(inFolder(command:format(paths.findprogram('fish'), line)), { '3\n', 0 })
end)

test('a copy of the launcher says what is wrong', function()
  local output, status = unpack(inFolder(('mkdir bin && cp %s bin && bin/clth'):format(check.clth)))
  check.matches(output, '^clth: no cltorch in .*Link to clth')
  check.equal(status, 127)
end)

test('CLTORCH_LUAJIT picks the interpreter, and a wrong one never falls back', function()
  check.matches(check.script('print(1)', 'CLTORCH_LUAJIT=echo'), 'main%.lua .*clth %-e print%(1%)')
  local output, status = check.script('print(1)', 'CLTORCH_LUAJIT=/nonexistent/luajit')
  check.matches(output, '^clth: CLTORCH_LUAJIT is /nonexistent/luajit')
  check.equal(status, 127)
end)
