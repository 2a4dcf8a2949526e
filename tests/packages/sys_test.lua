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
  check.matches(sys.ls(check.quote(check.root)), 'Makefile')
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
