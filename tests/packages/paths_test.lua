local test, check = ...

local function collect(iterator)
  local names = {}
  for name in iterator do
    table.insert(names, name)
  end
  return names
end

test('splits names', function()
  local cases = {
    [''] = { '.', '' },
    ['/'] = { '/', '' },
    ['a/'] = { '.', 'a' },
    ['/a'] = { '/', 'a' },
    ['a.b/c'] = { 'a.b', 'c' },
    ['/a/b.tar.gz'] = { '/a', 'b.tar.gz', 'gz' },
    ['.profile'] = { '.', '.profile', 'profile' },
  }
  for path, expected in pairs(cases) do
    check.equal({ paths.dirname(path), paths.basename(path), paths.extname(path) }, expected)
  end
  check.equal({ paths.basename('d/a.t7', '.t7'), paths.basename('a.t7', 't7') }, { 'a', 'a' })
  check.equal({ paths.basename('at7', 't7'), paths.basename('a.t7', 't.') }, { 'at7', 'a.t7' })
end)

test('concat gives absolute, clean paths', function()
  local here = check.shell('pwd -P'):gsub('\n$', '')
  check.equal({ paths.cwd(), paths.concat(), paths.concat('') }, { here, here, here })
  check.equal(paths.concat('a', './b/', 3), here .. '/a/b/3')
  check.equal(paths.concat('a', '/b//c', '../d'), '/b/d')
  check.equal(paths.concat('/', '..', '..'), '/')
end)

test('makes, lists and removes folders', function()
  check.withFolder(function(folder)
    check.equal(paths.mkdir(folder .. '/a b/c/'), true)
    check.writeFile(folder .. '/x.txt', '')
    check.equal(paths.dir(folder), { '.', '..', 'a b', 'x.txt' })
    check.equal(collect(paths.iterdirs(folder)), { 'a b' })
    check.equal(collect(paths.iterfiles(folder)), { 'x.txt' })
    check.equal(collect(paths.files(folder, 'txt$')), { 'x.txt' })
    check.equal(collect(paths.files(folder .. '/absent')), {})
    check.equal(paths.dir(folder .. '/absent'), nil)

    for name, kinds in pairs({
      ['a b'] = { true, false },
      ['x.txt'] = { false, true },
      no = { false, false },
    }) do
      check.equal({ paths.dirp(folder .. '/' .. name), paths.filep(folder .. '/' .. name) }, kinds)
    end
    check.equal(paths.dirp(''), false)

    check.matches(select(2, paths.mkdir(folder .. '/x.txt/sub')), 'x.txt/sub: Not a directory')
    check.matches(select(2, paths.rmdir(folder .. '/a b')), 'not empty')
    check.equal(paths.rmdir(folder .. '/a b/c'), true)
    check.equal(paths.dir(folder .. '/a b'), { '.', '..' })
  end)
end)

test('rmall needs a yes, and never follows a link', function()
  check.withFolder(function(folder)
    local layout = 'mkdir -p tree/sub kept && touch tree/sub/f kept/f && ln -s ../kept tree/link'
    check.shell(('cd %s && %s && ln -s kept direct'):format(check.quote(folder), layout))
    check.equal(paths.rmall(folder .. '/tree'), nil)
    check.equal(paths.filep(folder .. '/tree/sub/f'), true)
    check.equal(paths.rmall(folder .. '/tree', 'yes'), true)
    check.equal(paths.rmall(folder .. '/direct/', 'yes'), true)
    check.equal(paths.rmall(folder .. '/tree', 'yes'), nil)
    check.equal(paths.dir(folder), { '.', '..', 'kept' })
    check.equal(paths.filep(folder .. '/kept/f'), true)
  end)
end)

test('refuses what is not a file name', function()
  check.raises('expected a file name, got nil', paths.filep)
  check.raises('expected a file name, got table', paths.concat, 'a', {})
  check.raises('zero byte', paths.dirp, '.\0absent')
end)

test('thisfile and dofile start from the calling file', function()
  check.withFolder(function(folder)
    check.writeFile(folder .. '/inner.lua', 'return 1, 2')
    local code = [[
      local results = { paths.thisfile(), paths.thisfile('x'), paths.dofile('inner.lua') }
      results.folder, results.name = sys.fpath()
      return results
    ]]
    check.writeFile(folder .. '/outer.lua', code)
    local clean = paths.concat(folder)
    local expected =
      { clean .. '/outer.lua', clean .. '/x', 1, 2, folder = clean, name = 'outer.lua' }
    check.equal(dofile(folder .. '/outer.lua'), expected)
  end)
  check.equal(check.script('print(paths.thisfile())'), 'nil\n')
end)

test('temporary files go when the script ends, even by an error', function()
  for _, ending in ipairs({ '', 'error()' }) do
    local code = 'local name = paths.tmpname() print(name, paths.filep(name)) ' .. ending
    local name = assert(check.script(code):match('^(.-)\ttrue\n'))
    check.equal(paths.filep(name), false)
  end
end)

test('knows the system and its programs', function()
  check.equal(table.concat({ paths.uname() }, ' ') .. '\n', (check.shell('uname -snm')))
  check.equal(paths.findprogram('no such program', 'sh') .. '\n', (check.shell('command -v sh')))
  check.equal(paths.findprogram('no such program'), nil)
end)

test('names need not be UTF-8', function()
  check.withFolder(function(folder)
    local name = 'caf\233'
    if jit.os ~= 'Linux' then check.skip('this system may refuse such a name') end
    check.equal(paths.mkdir(folder .. '/' .. name), true)
    check.equal(collect(paths.iterdirs(folder)), { name })
  end)
end)
