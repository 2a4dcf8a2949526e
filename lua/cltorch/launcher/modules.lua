-- How `require` differs under clth: it looks beside the calling file, offers the `trepl` modules
-- that scripts use, and says how to install a well-known package that is missing.

local advice = require 'cltorch.launcher.advice'
local paths = require 'paths'

local modules = {}

local plainRequire = require

local colored = true

---Makes `trepl.colorize` leave text plain.
function modules.noColors()
  colored = false
end

local function colorizers()
  local colors, functions = plainRequire('sys').COLORS, {}
  local onTerminal = plainRequire('torch').isatty(io.stdout)
  for name, escape in pairs(colors) do
    functions[name] = function(value)
      return colored and onTerminal and escape .. tostring(value) .. colors.none or tostring(value)
    end
  end
  return functions
end

local TREPL = {
  trepl = function()
    return plainRequire('cltorch.launcher.repl').run
  end,
  ['trepl.colorize'] = colorizers,
  ['trepl.colors'] = function()
    return plainRequire('sys').COLORS
  end,
}

local function treplSearcher(name)
  return TREPL[name]
end

-- The folder of the nearest Lua function on the stack that is not in this file.
local function callerFolder()
  local ownSource, level = debug.getinfo(1, 'S').source, 2
  local caller = debug.getinfo(level, 'S')
  while caller and (caller.what == 'C' or caller.source == ownSource) do
    level = level + 1
    caller = debug.getinfo(level, 'S')
  end
  local file = caller and caller.source:match('^@(.*)')
  return file and paths.dirname(file) or '.'
end

local function loadCode(path)
  local chunk, problem = loadfile(path)
  return chunk or error(problem, 0)
end

local function loadLibrary(path)
  local opener, problem = package.loadlib(path, 'luaopen_' .. paths.basename(path):match('^[^.]*'))
  return opener or error(problem, 0)
end

local function readJson(path)
  local file = assert(io.open(path, 'rb'))
  local text = file:read('*a')
  file:close()
  return plainRequire('cjson').decode(text)
end

local function readCsv(path)
  return plainRequire('csv').load(path)
end

local function readObject(path)
  return plainRequire('torch').load(path)
end

local function asLoader(read)
  return function(path)
    return function()
      return read(path)
    end
  end
end

-- What gives the loader of a file with each extension. Any other file is Lua.
local LOADERS = {
  csv = asLoader(readCsv),
  dylib = loadLibrary,
  json = asLoader(readJson),
  net = asLoader(readObject),
  so = loadLibrary,
  th = asLoader(readObject),
}
local ENDINGS = { '.lua', '', '.th', '.net', '.json', '.csv', '.so', '.dylib', '/init.lua' }

local function loader(path)
  return (LOADERS[paths.extname(path)] or loadCode)(path)
end

-- The file that a path means, from the calling file's folder or else from the current one.
local function findFile(name)
  for _, folder in ipairs({ callerFolder(), '.' }) do
    for _, ending in ipairs(ENDINGS) do
      local path = paths.concat(folder, name) .. ending
      if paths.filep(path) then return path end
    end
  end
  return nil
end

local function siblingSearcher(name)
  local stem = callerFolder() .. '/' .. name:gsub('%.', '/')
  for _, path in ipairs({ stem .. '.lua', stem .. '/init.lua' }) do
    if paths.filep(path) then return loadCode(path) end
  end
  local path = findFile(name)
  return path and loader(path)
end

-- A name such as './model' or '..' means a file, so it is loaded once under its full path.
local function requireRelative(name)
  local path = type(name) == 'string' and name:find('^%.') and findFile(name)
  if not path then return plainRequire(name) end
  package.preload[path] = package.preload[path] or loader(path)
  return plainRequire(path)
end

function modules.install()
  for _, searcher in ipairs({ treplSearcher, siblingSearcher, advice.searcher }) do
    table.insert(package.loaders, searcher)
  end
  _G.require = requireRelative
end

return modules
