local test, check = ...

-- Runs clth in a folder that holds the given files. Returns its output and status.
local function clth(words, files, input)
  local output, status
  check.withFolder(function(folder)
    for name, text in pairs(files or {}) do
      paths.mkdir(paths.dirname(folder .. '/' .. name))
      check.writeFile(folder .. '/' .. name, text)
    end
    local command = 'cd %s && printf %%s %s | %s %s'
    output, status =
      check.shell(command:format(check.quote(folder), check.quote(input or ''), check.clth, words))
  end)
  return output, status
end

local SHOW_ARG = [[
  for i = -9, 9 do
    if arg[i] then io.write(i, '=', arg[i], '|') end
  end
  io.write(select('#', ...), ':', table.concat({ ... }, ','))
]]

test('arg and ... are as in LuaJIT', function()
  local words = [[-e 'x = 1' -lstring show.lua -e 'two words' '' -h]]
  local output, status = clth(words, { ['show.lua'] = SHOW_ARG })
  local below = '-4=' .. check.root .. '/bin/clth|-3=-e|-2=x = 1|-1=-lstring|'
  check.equal(output, below .. '0=show.lua|1=-e|2=two words|3=|4=-h|4:-e,two words,,-h')
  check.equal(status, 0)
end)

test('without a script, arg has no arguments', function()
  check.equal(clth([[-e 'print(arg[0], #arg, arg[-2])']]), 'nil\t0\t-e\n')
end)

test('options run in order, before the script', function()
  local files = { ['a.lua'] = 'io.write "a"', ['main.lua'] = '#!/usr/bin/env clth\nio.write "d"' }
  check.equal(clth([[-e 'io.write(1)' -l a '-eio.write(2)' main.lua]], files), '1a2d')
end)

test('-- ends the options', function()
  local files = { ['-e'] = 'print("file", ...)', ['-'] = 'print "dash"' }
  check.equal(clth('-- -e -l', files), 'file\t-l\n')
  check.equal(clth('-- -', files), 'dash\n')
end)

test('- reads a whole script from standard input', function()
  check.equal(clth('- a b', {}, 'local x = 4\nprint(x, arg[0], ...)'), '4\t-\ta\tb\n')
end)

test('-e leaves standard input to the code', function()
  check.equal(clth([[-e 'print(io.read())']], {}, 'line\nprint(2)'), 'line\n')
end)

test('-i enters the REPL after the script, even a failed one', function()
  check.equal({ clth('-i s.lua', { ['s.lua'] = 'x = 6' }, 'x * 7') }, { '42\n', 0 })
  local output, status = clth('-i s.lua', { ['s.lua'] = 'x = 6; error("no")' }, 'x')
  check.matches(output, '^clth: s.lua:1: no\n.*\n6\n$')
  check.equal(status, 1)
end)

test('-h lists the options', function()
  local output, status = clth('--help')
  check.matches(output, '^Usage: clth .*%-e CODE.*%-l NAME.*%-%-interactive')
  check.equal(status, 0)
end)

test('a bad command line gets its cause and status 2', function()
  local causes = {
    ['--frob'] = "unknown option '%-%-frob'",
    ['-ix'] = "unknown option '%-ix'",
    ['-e'] = '%-e needs CODE',
  }
  for words, cause in pairs(causes) do
    local output, status = clth(words)
    check.matches(output, '^clth: ' .. cause .. '\nUsage: ')
    check.equal(status, 2)
  end
end)

test("an error's traceback has the script's frames alone", function()
  local script = 'local function inner()\n  error("boom")\nend\nio.write("before ")\ninner()'
  local expected = {
    'before clth: s.lua:2: boom',
    'stack traceback:',
    "\t[C]: in function 'error'",
    "\ts.lua:2: in function 'inner'",
    '\ts.lua:5: in main chunk\n',
  }
  check.equal({ clth('s.lua', { ['s.lua'] = script }) }, { table.concat(expected, '\n'), 1 })
end)

local FAILURES = {
  ['missing.lua'] = 'cannot open missing.lua',
  ['.'] = 'cannot read %.',
  ["-e 'x ='"] = "unexpected symbol near '<eof>'",
  ['-l absent -e "io.write(1)"'] = "module 'absent' not found.*in main chunk\n$",
  ["-e 'error({})'"] = 'error object is a table value',
  ["-e 'error()'"] = 'error object is a nil value',
  ['-e \'error(setmetatable({}, {__tostring = function() return "own" end}))\''] = '^clth: own\n',
  -- At some depths LuaJIT has no room left for a traceback.
  ["-e 'local function f() return 1 + f() end f()'"] = '^clth: [^\n]*stack overflow',
  ["-e 'torch.ones(2):add(torch.ones(3))'"] = "in function 'add'.*in main chunk\n$",
}

for words, message in pairs(FAILURES) do
  test('fails: clth ' .. words, function()
    local output, status = clth(words)
    check.matches(output, message)
    check.equal(output:find('cltorch/launcher'), nil)
    check.equal(status, 1)
  end)
end

test("os.exit's status is clth's", function()
  check.equal({ clth("-e 'io.write(1) os.exit(7)'") }, { '1', 7 })
end)

test('require looks beside the calling file', function()
  local files = {
    ['app/main.lua'] = "print(require 'util', require './lib/a', require '../t', require 'lib.b')",
    ['app/util.lua'] = 'loads = (loads or 0) + 1 return "outer"',
    ['app/lib/a.lua'] = "return require './util' .. require '../util.lua' .. require '../util'",
    ['app/lib/util.lua'] = 'return "inner"',
    ['app/lib/b/init.lua'] = 'return "b"',
    ['t.lua'] = 'return "top"',
  }
  check.equal(clth('app/main.lua', files), 'outer\tinnerouterouter\ttop\tb\n')
end)

test('require takes folders, file names and data, as in th', function()
  local files = {
    ['init.lua'] = 'return "above"',
    ['job/init.lua'] = 'return "here"',
    ['job/main.lua'] = [[
      torch.save('job/saved.th', 'object')
      print(require '..', require '.', require 'lib/x.lua', require 'near.lua', require 'lib/v1.2')
      print(require './saved', require('./options').rate, require('options.json').rate)]],
    ['job/near.lua'] = 'return "near"',
    ['job/options.json'] = '{"rate": 3}',
    ['lib/x.lua'] = 'return "x"',
    ['lib/v1.2.lua'] = 'return "dotted"',
  }
  check.equal(clth('job/main.lua', files), 'above\there\tx\tnear\tdotted\nobject\t3\t3\n')
end)

test('-g reports globals, and -gg refuses them', function()
  local report =
    "(command line):1: new global 'x'\n(command line):1: read of the undeclared global 'y'\n"
  check.equal({ clth("-g -e 'x = 1 x = 2 local _ = y'") }, { report, 0 })
  local output, status = clth("-gg -e 'x = 1'")
  check.matches(output, "^clth: .*new global 'x'")
  check.equal(status, 1)
end)

test('the REPL reads a pipe', function()
  local input = {
    '1 + 1',
    'x = {',
    '  "a" }',
    'function twice(n)',
    '  return 2 * n',
    'end',
    'twice(2) +',
    '1, "b"',
    '=x',
    'twice(5);',
    '',
    'torch.Tensor { 1, 2 }',
    '_LAST:sum()',
    '$ echo shell',
    'exit',
    'print("too late")',
  }
  local expected = '2\n5\tb\n{\n  1 : "a"\n}\n 1\n 2\n[torch.DoubleTensor of size 2]\n\n3\nshell\n'
  check.equal({ clth('', {}, table.concat(input, '\n')) }, { expected, 0 })
end)

test('the REPL goes on after errors, and its status tells of them', function()
  local output, status = clth('', {}, 'error("a")\nx y\n7\nif true then')
  local traceback = "stack traceback:\n\t%[C%]: in function 'error'\n\tstdin:1: in main chunk\n"
  check.matches(output, '^stdin:1: a\n' .. traceback .. ".*near 'y'\n7\n[^\n]*near '<eof>'\n$")
  check.equal(output:find('cltorch/launcher'), nil)
  check.equal(status, 1)
end)
