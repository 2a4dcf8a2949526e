local test, check = ...

local HIDE_SYSTEM_PACKAGES = "LUA_PATH='./?.lua' LUA_CPATH='./?.so' HOME=/nonexistent"

test("scripts get th's globals", function()
  local code = [[
    print(torch.type(torch.Tensor()), type(cltorch.getDeviceCount), paths.basename('a/b'))
    print(sys.isNaN(0 / 0), xlua.formatTime(61), ('a,b'):split(',')[2], undefined)
    print(path.join('a', 'b'), stringx.strip(' c '), tablex.size({ a = 1 }))
  ]]
  local expected = 'torch.DoubleTensor\tfunction\tb\ntrue\t1m1s\tb\tnil\na/b\tc\t1\n'
  check.equal(check.script(code), expected)
end)

test('Penlight and nn load only when used', function()
  local code = "print(package.loaded['pl.path'], package.loaded.lfs, nn)"
  check.equal(check.script(code), 'nil\tnil\tnil\n')
end)

test("require 'pl' works on top of the lazy globals", function()
  check.equal(check.script("require 'pl' print(List({ 1 }), path.basename('a/b'))"), '{1}\tb\n')
end)

for code, name in pairs({
  ["require 'lfs'"] = 'lua%-filesystem.*luafilesystem',
  ["require 'cjson.safe'"] = 'lua%-cjson',
  ["require 'pl.lapp'"] = 'lua%-penlight',
  ["path.join('a', 'b')"] = "^clth: %(command line%):1: the global 'path' .*lua%-penlight",
}) do
  test('names the missing package for ' .. code, function()
    local output, status = check.script(code, HIDE_SYSTEM_PACKAGES)
    check.matches(output, name)
    check.equal(status, 1)
  end)
end

test('scripts that need none of those packages run without them', function()
  local code = "print(data, paths.dirp('.'), #paths.dir('.') >= 2)"
  check.equal(check.script(code, HIDE_SYSTEM_PACKAGES), 'nil\ttrue\ttrue\n')
end)

test("LUA_PATH and the user's own rocks are searched", function()
  check.withFolder(function(folder)
    paths.mkdir(folder .. '/.luarocks/share/lua/5.1')
    check.writeFile(folder .. '/.luarocks/share/lua/5.1/rock.lua', 'return 1')
    check.writeFile(folder .. '/mine.lua', 'return 2')
    local variables = ("HOME=%s LUA_PATH=%s'/?.lua;;'"):format(
      check.quote(folder),
      check.quote(folder)
    )
    check.equal(check.script("print(require 'rock', require 'mine')", variables), '1\t2\n')
  end)
end)

test('print shows tables as th does', function()
  local code = [[
    print({ 10, 'x', t = torch.FloatTensor(2, 3), e = torch.Tensor(), s = torch.IntStorage(4),
            sub = { a = true }, [true] = false })
    print({}, nil, 3, setmetatable({}, { __tostring = function() return 'own' end }))
  ]]
  local expected = {
    '{',
    '  1 : 10',
    '  2 : "x"',
    '  e : DoubleTensor - empty',
    '  s : IntStorage - size: 4',
    '  sub : ',
    '    {',
    '      a : true',
    '    }',
    '  t : FloatTensor - size: 2x3',
    '  true : false',
    '}',
    '{}\tnil\t3\town\n',
  }
  check.equal(check.script(code), table.concat(expected, '\n'))
end)

test('print stops at the print level, so cycles end', function()
  local code = 'local t = {} t.t = t setprintlevel(2) print(t)'
  check.equal(check.script(code), '{\n  t : \n    {\n      t : {...}\n    }\n}\n')
end)

test("trepl's modules and import are there", function()
  local code = [[
    require 'trepl'
    import 'math'
    print(require('trepl.colorize').red('plain in a pipe'), floor(2.5))
  ]]
  check.equal(check.script(code), 'plain in a pipe\t2\n')
end)

test('import leaves taken names alone, unless it is forced', function()
  local code = "pi = 3 import 'math' print(floor(2.5), pi) import('math', true) print(pi > 3)"
  check.equal(check.script(code), '2\t3\ntrue\n')
end)

test('strings have the operator %, and print has a level 0', function()
  check.equal(check.script("print('%d of %s' % { 3, 'x' }, '%.1f' % 2)"), '3 of x\t2.0\n')
  check.matches(check.script('setprintlevel(0) print({})'), '^table: ')
  check.raises('0 or more', _G.setprintlevel, 0 / 0)
end)
