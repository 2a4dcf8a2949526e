-- Finds the native module: beside this file in a checkout, or on package.cpath once installed.

local NAME = 'cltorch.native'

if not package.loaded[NAME] then
  local folder = debug.getinfo(1, 'S').source:match('^@(.*[/\\])') or ''
  local path = folder .. (jit.os == 'Windows' and 'native.dll' or 'native.so')
  local file = io.open(path, 'rb')
  if file then
    file:close()
    package.preload[NAME] = assert(package.loadlib(path, 'luaopen_cltorch_native'))
  elseif
    not package.searchpath(NAME, package.cpath) and not package.searchpath('cltorch', package.cpath)
  then
    error("cltorch's native module is missing: run 'make build', or add it to LUA_CPATH", 0)
  end
end

return require(NAME)
