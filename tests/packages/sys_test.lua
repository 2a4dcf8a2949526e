local test, check = ...

test('the clock counts from the epoch, and sleeping moves it', function()
  local before = os.time()
  sys.tic()
  local start = torch.tic()
  sys.sleep(0.01)
  sys.usleep(10000)
  assert(sys.toc() >= 0.019 and torch.toc(start) >= 0.019)
  assert(sys.clock() >= before and sys.clock() <= os.time() + 2)
  check.raises('sys.sleep: expected a number', sys.sleep, 'long')
  check.raises('sys.sleep: expected a number', sys.sleep, 0 / 0)
  check.raises('expected the result of torch.tic', torch.toc)
end)

test('a timer counts only while it runs', function()
  local timer = torch.Timer()
  sys.sleep(0.01)
  local stopped = timer:stop():time()
  assert(stopped.real >= 0.009 and stopped.user >= 0 and stopped.sys >= 0)
  sys.sleep(0.01)
  check.equal(timer:stop():time(), stopped)
  check.equal(tostring(timer), 'torch.Timer [status: stopped]')
  timer:resume()
  sys.sleep(0.01)
  assert(timer:resume():time().real >= stopped.real + 0.009)
  check.equal(timer:stop():reset():time(), { real = 0, user = 0, sys = 0 })
end)

test('execute returns trimmed output', function()
  check.equal(sys.execute('printf "  a\\n b \\n\\n"'), 'a\n b')
  check.equal(sys.execute('true'), '')
  check.equal(sys.execute("sh -c 'echo problem >&2'"), 'problem')
end)

test('ls takes names, options and wildcards, and runs nothing in them', function()
  check.withFolder(function(folder)
    local odd, mark = folder .. "/it's $(a) b;c", folder .. '/mark'
    paths.mkdir(odd)
    check.writeFile(odd .. '/a.jpg', '')
    check.equal({ sys.ls(odd), sys.ls(check.quote(odd)) }, { 'a.jpg', 'a.jpg' })
    check.equal(sys.ls('-d ' .. folder .. '/*/?.[j]pg'), odd .. '/a.jpg')
    for _, form in ipairs {
      '; touch %s',
      '$(touch %s)',
      '`touch %s`',
      '> %s',
      '\ntouch %s',
      '"$(touch %s)"',
      "'; touch %s",
    } do
      for _, name in ipairs { 'ls', 'll', 'la', 'lla' } do
        check.matches(sys[name](folder .. '/x' .. form:format(mark)), 'No such file')
      end
    end
    check.equal(paths.filep(mark), false)
  end)
end)

test("Torch7's parts load by name", function()
  assert(require('sys.colors') == sys.COLORS and require('sys.fpath') == sys.fpath)
  assert(require('torch.CmdLine') == torch and require('xlua.OptionParser') == xlua)
end)

test('split drops an empty first and last field, as Torch7 does', function()
  local cases = {
    { 'a,b', ',', { 'a', 'b' } },
    { ',a,,b,', ',', { 'a', '', 'b' } },
    { ',,a,,', ',', { '', 'a', '' } },
    { '', ',', {} },
    { ',', ',', {} },
    { 'a  b ', '%s+', { 'a', 'b' } },
    { 'a1b', '(%d)', { 'a', 'b' } },
    { 'abc', '', { 'a', 'b', 'c' } },
    { 'a  b', ' *', { 'a', 'b' } },
  }
  for _, case in ipairs(cases) do
    check.equal(case[1]:split(case[2]), case[3])
  end
  check.raises('expected two strings, got string and nil', sys.split, 'a')
end)

test('has colours and the name of the system', function()
  local colors = sys.COLORS
  check.equal({ colors.red, colors.Cyan, colors._white }, { '\27[0;31m', '\27[1;36m', '\27[47m' })
  check.equal(sys.uname(), ({ Linux = 'linux', Darwin = 'macos' })[paths.uname()])
end)
