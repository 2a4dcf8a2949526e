local test, check = ...

test('formatTime gives the two largest units', function()
  local cases =
    { [0] = '0ms', [0.25] = '250ms', [1.5] = '1s500ms', [3725] = '1h2m', [90061] = '1D1h' }
  for seconds, text in pairs(cases) do
    check.equal(xlua.formatTime(seconds), text)
  end
end)

test('progress writes a line for each tenth into a pipe, and starts anew', function()
  local output = check.script('for _ = 1, 2 do for i = 1, 500 do xlua.progress(i, 500) end end')
  local lines = output:split('\n')
  check.equal(#lines, 22)
  check.matches(lines[6], '^ %[=+>%.+%] 250/500 ETA: %w+ | Step: %w+$')
  check.matches(lines[11], '^ %[=+>%] 500/500 Tot: ')
  check.matches(check.script('xlua.progress(0, 0)'), '0/0 Tot: 0ms')
  check.raises('expected two numbers', xlua.progress, 1)
  check.raises('NaN', xlua.progress, 1, 0 / 0)
end)

local function scale(...)
  local size = { arg = 'size', type = 'number', help = 'how large', req = true }
  local mode, height = { arg = 'mode', default = 'fast' }, { arg = 'height', defaulta = 'size' }
  return select(2, xlua.unpack({ ... }, 'scale', 'resizes', size, mode, height))
end

test('unpack takes arguments in order or by name', function()
  check.equal({ scale(3) }, { 3, 'fast', 3 })
  check.equal({ scale(3, nil, 4) }, { 3, 'fast', 4 })
  check.equal({ scale({ size = 2, mode = false }) }, { 2, false, 2 })
  check.equal({ scale({ 7 }) }, { { 7 }, 'fast', { 7 } })
  check.raises('missing argument: size.*size = number  %-%- how large', scale)

  local object = {}
  xlua.unpack_class(object, { { a = 1 } }, 'f', nil, { arg = 'a' }, { arg = 'b', default = 2 })
  check.equal({ object.a, object.b, object[1] }, { 1, 2 })
end)

test('errors and optional modules', function()
  check.raises('<net> broken\nusage', xlua.error, 'broken', 'net', 'usage')
  check.equal({ xlua.installed('optim'), xlua.installed('absent') }, { true, false })
  assert(xlua.require('paths') == paths)
  check.matches(check.script("print(xrequire('absent'))"), '^warning: absent could .*\nfalse\n$')
  local caught
  xlua.trycatch(function()
    error(5, 0)
  end, function(problem)
    caught = problem
  end)
  check.equal(tostring(caught), '5')
end)

test('table2string reads back', function()
  local value = { 1, 'a\n"', b = { c = true }, ['x y'] = 2, [5] = 3 }
  check.equal(xlua.table2string(value), '{1,"a\\n\\"",["x y"]=2,[5]=3,b={c=true}}')
  check.equal(loadstring('return ' .. xlua.table2string(value))(), value)
  value.b.c = value
  check.raises('contains itself', xlua.table2string, value)
end)

test('adds to string and table', function()
  -- luacheck: read globals table.splice table.prune
  check.equal({ table.splice({ 1, 2, 3, 4 }, 2, 2) }, { { 1, 4 }, { 2, 3 } })
  check.equal({ table.splice({ 1, 2 }) }, { { 2 }, { 1 } })
  check.equal(table.prune({ 1, 2, 1, 3 }), { 1, 2, 3 })
  check.equal(table.prune({ -2, 1, 2 }, math.abs, math.max), { 2, 1 })
  check.equal(('math.pi'):tosymbol(), math.pi)
end)

test('envparams reads variables as the types of their defaults', function()
  local code = "xprint(xlua.envparams({ rate = 1, deep = true, name = 'a', kept = 4 }))"
  check.equal(
    check.script(code, 'rate=0.5 deep=false name=7'),
    '{deep=false,kept=4,name="7",rate=0.5}\n'
  )
  check.matches(check.script(code, 'rate=fast'), "rate is 'fast', which is not a number")
end)

test('log copies print to a file', function()
  check.withFolder(function(folder)
    check.equal(
      check.script(('xlua.log(%q) print(1, nil) io.write(2)'):format(folder .. '/a/log')),
      '1\tnil\n2'
    )
    check.equal(check.readFile(folder .. '/a/log'), '1\tnil\n2')
  end)
end)

test('OptionParser', function()
  local function parse(words)
    return check.script(([[
      arg = { [0] = 'tool', unpack((%q):split(' ')) }
      local parser = xlua.OptionParser('%%prog [options] files')
      parser:option({ '-r', '--rate', action = 'store', dest = 'r', default = 1, help = 'speed' })
      parser:option({ '-q', action = 'store_false', dest = 'loud', default = true })
      parser:option({ '--name' })
      xprint(parser:parse())
    ]]):format(words))
  end
  check.equal(parse('a'), '{__main__=true,loud=true,r=1}\t{"a"}\n')
  check.equal(parse('--rate=3 -q a -- -r'), '{__main__=true,loud=false,r="3"}\t{"a","-r"}\n')
  check.matches(parse('-h'), '^Usage: tool %[options%] files\n.*speed %[default = 1%]')
  check.equal(parse('-r'), '{__main__=true,loud=true,r=1}\t{}\n')
  check.matches(parse('--name'), '^option %-%-name needs a value')
  check.equal(select(2, parse('-x')), 1)
end)

test('OptionParser names a run by its options', function()
  local parser = xlua.OptionParser()
  parser:option({ '-d', dest = 'data', metavar = 'DIR' })
  parser:option({ '-r', dest = 'rate' })
  parser.options = { data = 'a b/c', rate = 2 }
  check.equal(
    { parser:tostring(true), parser:tostring(true, { '-r' }) },
    { '-d=a_b|c,-r=2', '-r=2' }
  )
  check.equal(parser:flags({ '-d', '--data', metavar = 'DIR' }), '-d, --data DIR')
end)

test("who and clearall know the script's own globals", function()
  check.equal(check.script('x, y = torch.ones(1), 2 who()'), 'x : torch.DoubleTensor\ny : number\n')
  check.equal(
    check.script("x, y = 1, 2 xlua.clear('x') print(x, y) xlua.clearall() print(y)"),
    'nil\t2\nnil\n'
  )
end)

test('Profiler', function()
  local profiler = xlua.Profiler()
  profiler:start('nap')
  sys.sleep(0.01)
  assert(profiler:lap('nap') >= 0.009)
  check.matches(profiler:formatAll(), 'report:\n%$ real [%d.]+ | cpu [%d.]+ <nap>$')
  check.raises("'other' was not started", profiler.lap, profiler, 'other')
end)
