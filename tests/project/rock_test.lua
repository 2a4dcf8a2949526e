-- Installs the rock into an empty tree with spaces in its path, and uses it from there.

local test, check = ...

local CODE = check.quote([[
  require 'cltorch'
  require 'clnn'
  print(torch.ClTensor({ 1, 2, 3 }):sum(), package.searchpath('cltorch', package.path))
]])

check.withFolder(function(folder)
  folder = check.shell(('cd -P %s && printf %%s "$PWD"'):format(check.quote(folder)))
  local tree = folder .. '/a rock tree'
  local clth = check.quote(tree .. '/bin/clth')
  local luarocks = ('luarocks --lua-version=5.1 --tree=%s '):format(check.quote(tree))

  local function works(command)
    local environment = 'env -i CLTORCH_QUIET=1 HOME="$PWD"'
    local result =
      { check.shell(('cd %s && %s %s'):format(check.quote(folder), environment, command)) }
    check.equal(result, { ('6\t%s/share/lua/5.1/cltorch/init.lua\n'):format(tree), 0 })
  end

  test('luarocks make installs the module, every Lua file and clth, and no other rock', function()
    local root = check.quote(check.root)
    local output, status =
      check.shell(('cd %s && %s make rockspec/*.rockspec'):format(root, luarocks))
    assert(status == 0, output)

    local list = "cd %s && find . -name '*.lua' -o -name '*.cmake' | sort"
    local installed = check.shell(list:format(check.quote(tree .. '/share/lua/5.1')))
    check.equal(installed, (check.shell(list:format(root .. '/lua'))))
    check.equal(paths.dir(tree .. '/share/lua/5.1'), paths.dir(check.root .. '/lua'))
    check.matches(check.shell(luarocks .. 'list --porcelain'), '^cltorch\tscm%-1\t[^\n]*\n$')
  end)

  test('the installed clth runs with no variables set', function()
    local command = "cd / && env -i %s -e 'print(torch.ones(2):sum())'"
    check.equal({ check.shell(command:format(clth)) }, { '2\n', 0 })
  end)

  test('the installed clth uses the device, directly and through a link', function()
    works(clth .. ' -e ' .. CODE)
    check.shell(('ln -s %s %s'):format(clth, check.quote(folder .. '/th')))
    works('./th -e ' .. CODE)
  end)

  test('the installed clth can build a LuaJIT, and prefers one that it has built', function()
    local function shell(command)
      return check.shell(('cd %s && %s'):format(check.quote(folder), command))
    end
    local output, status = shell(('CC=absent %s --build-luajit'):format(clth))
    check.matches(output, '^clth: building LuaJIT needs .* absent was not found\n$')
    check.equal(status, 1)

    -- The second is the place for a user who cannot write to the tree.
    for _, place in ipairs({ tree .. '/lib', folder .. '/.local/share' }) do
      local program = place .. '/cltorch/luajit/bin/luajit'
      paths.mkdir(paths.dirname(program))
      check.writeFile(program, '#!/bin/sh\necho "$0"')
      output = shell(('chmod +x %s && env -i HOME="$PWD" %s'):format(check.quote(program), clth))
      os.remove(program)
      check.equal(output, program .. '\n')
    end
  end)

  test('make dist writes a binary rock that works, and a source rock with no binary', function()
    local function shell(command)
      local output, status = check.shell(('cd %s && %s'):format(check.quote(folder), command))
      assert(status == 0, output)
      return output
    end
    shell(('sh %s/scripts/dist.sh "$PWD/dist"'):format(check.quote(check.root)))
    local files = shell('unzip -p dist/*.src.rock "*.tar.gz" | gzip -d | tar -tf -')
    check.matches(files, '\ncltorch%-[%d.]+/kernels/common%.cl\n')
    assert(not files:find('native%.so'))

    shell('rm dist/*.src.rock && ' .. luarocks .. 'remove cltorch && test ! -e ' .. clth)
    shell(luarocks .. 'install dist/*.rock')
    works(clth .. ' -e ' .. CODE)
  end)

  test('plain LuaJIT loads the installed rock', function()
    local files, natives = tree .. '/share/lua/5.1', tree .. '/lib/lua/5.1'
    works(
      ('LUA_PATH=%s LUA_CPATH=%s %s -e %s'):format(
        check.quote(('%s/?.lua;%s/?/init.lua'):format(files, files)),
        check.quote(natives .. '/?.so'),
        check.quote(os.getenv('CLTORCH_LUAJIT') or paths.findprogram('luajit')),
        CODE
      )
    )
  end)
end)
