-- The program that bin/clth starts:  luajit main.lua CLTH [WORD...]
-- It puts the cltorch that it belongs to first on Lua's search paths, and runs the launcher.

local modules = arg[0]:match('^(.*)[/\\]cltorch[/\\]launcher[/\\]main%.lua$') or '.'
if modules:find('[;?]') then
  io.stderr:write("clth: Lua cannot search a path with ';' or '?' in it: ", modules, '\n')
  os.exit(1)
end

package.path = ('%s/?.lua;%s/?/init.lua;%s'):format(modules, modules, package.path)

-- A LuaRocks tree keeps native modules apart from Lua files; a checkout keeps them together.
local tree = modules:match('^(.*)[/\\]share[/\\]lua[/\\]5%.1$')
local native = tree and { tree .. '/lib/lua/5.1', tree .. '/lib64/lua/5.1' } or { modules }
local suffix = jit.os == 'Windows' and '/?.dll;' or '/?.so;'
package.cpath = table.concat(native, suffix) .. suffix .. package.cpath

-- Where `luarocks install --local` puts packages.
local home = os.getenv('HOME')
if home and not home:find('[;?]') then
  local files = home .. '/.luarocks/share/lua/5.1'
  package.path = ('%s;%s/?.lua;%s/?/init.lua'):format(package.path, files, files)
  package.cpath = ('%s;%s/.luarocks/lib/lua/5.1/?.so'):format(package.cpath, home)
end

local status = require('cltorch.launcher').run(arg[1], { select(2, ...) })
if status == 0 then return end

-- MPICH's mpirun ignores the status of a rank that has not yet joined the job, and the others would
-- wait for it forever. It does notice a signal.
local hasJoined = type(package.loaded['cltorch.mpi']) == 'table'
if (tonumber(os.getenv('PMI_SIZE') or '') or 1) > 1 and not hasJoined then
  local SIGTERM = 15
  require('cltorch.libc').raise(SIGTERM)
end
os.exit(status, true)
