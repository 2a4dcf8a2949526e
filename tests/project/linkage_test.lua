-- A second Lua inside the module crashes its host, and a linked OpenCL stops it from loading on a
-- machine that has none.

local test, check = ...

local TOOLS = {
  Linux = { libraries = 'readelf -d %s | grep NEEDED', symbols = 'nm -D %s' },
  OSX = { libraries = 'otool -L %s | sed 1,2d', symbols = 'nm -g %s' },
}

local function inspect(what)
  local module = check.quote(check.root .. '/lua/cltorch/native.so')
  local output, status = check.shell((TOOLS[jit.os] or TOOLS.Linux)[what]:format(module))
  assert(status == 0, output)
  return output
end

test('the module needs no Lua, OpenCL or C++ library', function()
  local libraries = inspect('libraries'):lower()
  check.matches(libraries, jit.os == 'OSX' and 'libsystem' or 'libc%.')
  for _, name in ipairs({ 'lua', 'opencl', 'pocl', 'c++' }) do
    assert(not libraries:find(name, 1, true), libraries)
  end
end)

test("the module takes Lua's functions from its host, and OpenCL's at run time", function()
  local kinds = {}
  for kind, name in inspect('symbols'):gmatch(' (%a) _?([%w_]+)') do
    kinds[name] = kind
    if name:find('^lua%u*_') then check.equal(kind .. ' ' .. name, 'U ' .. name) end
    assert(not name:find('^cl%u'), name .. ' is linked')
  end
  check.equal({ kinds.luaopen_cltorch_native, kinds.lua_gettop }, { 'T', 'U' })
end)
