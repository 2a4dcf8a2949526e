-- `clth --rocks`: runs LuaRocks so that rocks written for Torch7 install without it.

local advice = require 'cltorch.launcher.advice'
local offered = require 'cltorch.packages'
local paths = require 'paths'
local shellWord = require 'cltorch.shell_word'

local rocks = {}

-- The rocks that clth or LuaJIT stands in for, beside those that the package searcher offers.
local ALSO_PROVIDED = { 'clnn', 'cltorch', 'cudnn', 'cunn', 'cutorch', 'luaffi', 'trepl' }

-- Rocks that systems install without telling LuaRocks, by their modules.
local SYSTEM_ROCKS = {
  cjson = 'lua-cjson',
  lfs = 'luafilesystem',
  md5 = 'md5',
  pl = 'penlight',
  socket = 'luasocket',
}

local function providedRocks(tree)
  local names = { unpack(ALSO_PROVIDED) }
  for name in pairs(offered) do
    table.insert(names, name)
  end
  for module, name in pairs(SYSTEM_ROCKS) do
    local isRock = paths.dirp(('%s/lib/luarocks/rocks-5.1/%s'):format(tree, name))
    if not isRock and advice.isInstalled(module) then table.insert(names, name) end
  end
  return names
end

-- LuaRocks reads one file of the user's, so ours starts with the text of the one that it replaces.
local function userConfiguration(home)
  local folder = os.getenv('XDG_CONFIG_HOME') or home .. '/.config'
  for _, path in ipairs({
    os.getenv('LUAROCKS_CONFIG_5_1') or os.getenv('LUAROCKS_CONFIG') or '',
    folder .. '/luarocks/config-5.1.lua',
    home .. '/.luarocks/config-5.1.lua',
  }) do
    if paths.filep(path) then
      local file = assert(io.open(path))
      local text = file:read('*a')
      file:close()
      return text
    end
  end
  return ''
end

local function writeConfiguration(home, tree)
  local lines = { userConfiguration(home), 'rocks_provided = rocks_provided or {}' }
  for _, name in ipairs(providedRocks(tree)) do
    -- This version counts as later than every number.
    table.insert(lines, ("rocks_provided[%q] = 'scm-1'"):format(name))
  end
  local path = os.tmpname()
  local file = assert(io.open(path, 'w'))
  assert(file:write(table.concat(lines, '\n'), '\n'))
  assert(file:close())
  return path
end

local function has(words, pattern)
  for _, word in ipairs(words) do
    if word:find(pattern) then return true end
  end
  return false
end

-- Torch7's packages keep their rockspecs in rocks/, where a bare `luarocks make` does not look.
local function impliedRockspec(words)
  if not has(words, '^make$') or has(words, '%.rockspec$') then return nil end
  if not paths.dirp('rocks') or has(paths.dir('.'), '%.rockspec$') then return nil end
  local last
  for file in paths.files('rocks', '%.rockspec$') do
    last = 'rocks/' .. file -- they come sorted, so `scm` follows every number
  end
  return last
end

-- The options that the user's words leave to us.
local function defaultOptions(words, tree)
  local options = { '--lua-version=5.1' }
  if not (has(words, '^%-%-tree') or has(words, '^%-%-global$')) then
    table.insert(options, '--tree=' .. tree)
  end
  local interpreter = require('cltorch.load_native').interpreter() or ''
  local prefix = interpreter:match('^(.*)/bin/luajit$')
  if prefix and paths.filep(prefix .. '/include/luajit.h') and not has(words, '^%-%-lua%-dir') then
    table.insert(options, '--lua-dir=' .. prefix)
  end
  return options
end

---@param ... string LuaRocks' command line
---@return integer status
function rocks.run(...)
  local words, home = { ... }, os.getenv('HOME')
  if not home then error('--rocks installs into ~/.luarocks, and HOME is not set', 0) end
  local program = paths.findprogram('luarocks') or paths.findprogram('luarocks-5.1')
  if not program then error('--rocks needs LuaRocks. Install the package luarocks.', 0) end

  local tree = home .. '/.luarocks'
  -- `config` may write to the user's file, so it must not get a copy.
  local configuration = words[1] ~= 'config' and writeConfiguration(home, tree)
  local command = {
    'Torch_DIR=' .. shellWord(paths.dirname(paths.thisfile())),
    -- CMake 4 refuses the versions that these rocks ask for.
    'CMAKE_POLICY_VERSION_MINIMUM=3.5',
    configuration and 'LUAROCKS_CONFIG_5_1=' .. shellWord(configuration) or '',
    shellWord(program),
  }
  for _, list in ipairs({ defaultOptions(words, tree), words, { impliedRockspec(words) } }) do
    for _, word in ipairs(list) do
      table.insert(command, shellWord(word))
    end
  end

  local packed, ending, status = os.execute(table.concat(command, ' '))
  if configuration then os.remove(configuration) end
  -- Lua 5.1 gives the status as `wait` does.
  if not ending then return packed % 128 > 0 and 128 + packed % 128 or packed / 256 end
  return ending == 'signal' and 128 + status or status
end

return rocks
