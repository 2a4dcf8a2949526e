-- `clth --rocks`, on packages made here in the manner of Torch7's, and advice on missing ones.

local test, check = ...

local ROCKSPEC = [=[
package, version = 'shelf', 'scm-1'
source = { url = 'git+file://.' }
dependencies = { 'torch >= 7.0', 'nn >= 1.0', 'threads', 'tds', 'hdf5', 'cunn', 'penlight', %s }
build = {
  type = 'command',
  build_command = [[cmake -E make_directory build && cd build &&
    cmake .. -DCMAKE_PREFIX_PATH="$(LUA_BINDIR)/.." -DCMAKE_INSTALL_PREFIX="$(PREFIX)" && $(MAKE)]],
  install_command = 'cd build && $(MAKE) install',
}
]=]

local CMAKE = [[
CMAKE_MINIMUM_REQUIRED(VERSION 2.6 FATAL_ERROR)
PROJECT(shelf NONE)
FIND_PACKAGE(Torch REQUIRED)
FILE(GLOB luasrc *.lua)
ADD_TORCH_PACKAGE(shelf "%s" "${luasrc}" "A shelf")
INSTALL(DIRECTORY books DESTINATION "${Torch_INSTALL_LUA_PATH_SUBDIR}/shelf")
]]

local CONFIGURATION = "rocks_servers = { %q }\nrocks_provided = { mine = '1-1' }"

-- Calls fn(clth, home) in a checkout of the package `shelf`. LuaRocks gets an empty folder as its
-- only server, through the user's own configuration.
local function withPackage(options, fn)
  if not (paths.findprogram('luarocks') and paths.findprogram('cmake')) then
    check.skip('LuaRocks or CMake is not installed')
  end
  check.withFolder(function(home)
    for path, text in pairs({
      ['.luarocks/config-5.1.lua'] = CONFIGURATION:format(home .. '/server'),
      ['server/manifest'] = 'repository, modules, commands = {}, {}, {}',
      ['shelf/rocks/shelf-scm-1.rockspec'] = ROCKSPEC:format(options.needs or ''),
      ['shelf/CMakeLists.txt'] = CMAKE:format(options.compiled or ''),
      ['shelf/init.lua'] = "require 'nn' return require 'shelf.books.first'",
      ['shelf/books/first.lua'] = 'return nn.Linear(2, 3)',
    }) do
      paths.mkdir(paths.dirname(home .. '/' .. path))
      check.writeFile(home .. '/' .. path, text)
    end
    local command = 'cd %s/%s && unset XDG_CONFIG_HOME LUAROCKS_CONFIG LUAROCKS_CONFIG_5_1'
      .. ' && HOME=%s %s %s'
    fn(function(words, folder)
      local quoted = check.quote(home)
      return check.shell(command:format(quoted, folder or 'shelf', quoted, check.clth, words))
    end, home)
  end)
end

test("a Lua-only package installs, loads and is removed, under the user's configuration", function()
  withPackage({ needs = "'mine'" }, function(clth)
    local output, status = clth('--rocks make')
    assert(status == 0, output)
    check.equal(clth([[-e 'print(require "shelf")']], 'server'), 'nn.Linear(2 -> 3)\n')
    check.matches(clth('--rocks list --porcelain'), '^shelf\tscm%-1\t[^\n]*\n$')
    check.equal(select(2, clth('--rocks remove shelf')), 0)
    check.matches(clth('-l shelf', 'server'), "module 'shelf' not found")
  end)
end)

test('a package with compiled code is refused, with the reason', function()
  withPackage({ compiled = 'init.c' }, function(clth)
    local output, status = clth('--rocks make rocks/shelf-scm-1.rockspec')
    check.matches(output, 'shelf cannot work on cltorch')
    check.equal({ status, (clth('--rocks list --porcelain')) }, { 1, '' })
  end)
end)

test('a dependency that nothing provides is still missing', function()
  withPackage({ needs = "'ladder'" }, function(clth)
    local output, status = clth('--rocks make')
    check.matches(output, 'Could not satisfy dependency ladder')
    check.equal(status, 1)
  end)
end)

test('words reach LuaRocks as text, and its settings are kept', function()
  withPackage({}, function(clth, home)
    local text = [[it's $(touch run) `touch run`]]
    clth('--rocks config note ' .. check.quote(text))
    check.equal(clth('--rocks config note'), text .. '\n')
    assert(not paths.filep(home .. '/shelf/run'))
  end)
end)

test('--rocks says what it lacks', function()
  local output, status =
    check.shell(('env -i HOME=/ PATH=/nonexistent %s --rocks list'):format(check.clth))
  check.equal(
    { output, status },
    { 'clth: --rocks needs LuaRocks. Install the package luarocks.\n', 1 }
  )
end)

local BARE = "package.path, package.cpath = '', ''\n"

test('a well-known package that is missing gets two lines', function()
  for name, cure in pairs({
    rnn = 'Run `clth %-%-rocks make` in a checkout of github%.com/Element%-Research/rnn',
    ['argcheck.env'] = 'github%.com/torch/argcheck',
    ['lua-utf8'] = '`clth %-%-rocks install luautf8`',
    cutorch = '`clth %-%-cuda%-as%-cl`',
    inn = 'cannot work here: it is written in CUDA',
    nnx = 'cannot work here: its C code',
    qtwidget = 'cannot work here: it needs',
  }) do
    local output, status = check.script(BARE .. ('require %q'):format(name))
    local first, second = output:match('^([^\n]*)\n([^\n]*)\n$')
    assert(first and first:find((":2: module '%s' not found: "):format(name), 1, true), output)
    check.matches(second, cure)
    check.equal(status, 1)
  end
end)

test("advice hides neither an unknown name's paths nor a later searcher", function()
  check.matches(check.script("require 'unheard'"), "\n\tno file '%./unheard%.lua'")
  local code = [[
    print((pcall(require, 'rnn')))
    table.insert(package.loaders, function(name) return function() return name end end)
    print(require 'nninit')
  ]]
  check.equal(check.script(BARE .. code), 'false\nnninit\n')
end)
