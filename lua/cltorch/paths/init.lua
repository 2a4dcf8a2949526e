-- The `paths` package: file names and folders.

local WINDOWS = jit.os == 'Windows'
local system = require('cltorch.load_native').os

paths = {
  home = os.getenv('HOME') or os.getenv('USERPROFILE') or '.',
  require = require,
  uname = system.uname,
}

-- Checks an argument of a public function. The C library would stop reading at a zero byte, and
-- so act on another file.
local function checked(path)
  if type(path) == 'number' then return tostring(path) end
  if type(path) ~= 'string' then error('paths: expected a file name, got ' .. type(path), 3) end
  if path:find('\0', 1, true) then error('paths: the file name holds a zero byte', 3) end
  return WINDOWS and path:gsub('\\', '/') or path
end

local function withoutFinalSlashes(path)
  return path:match('^(.*[^/])') or path
end

-- The start of an absolute path, or nil for a relative one.
local function rootOf(path)
  return path:match('^/') or WINDOWS and path:match('^%a:/') or nil
end

---@return boolean
function paths.is_win()
  return WINDOWS
end

---@return boolean
function paths.is_mac()
  return jit.os == 'OSX'
end

---@param path string
---@param suffix? string an extension to remove, with or without its dot
---@return string name the last component
function paths.basename(path, suffix)
  local name = withoutFinalSlashes(checked(path)):match('[^/]*$')
  if not suffix then return name end
  local ending = '.' .. checked(suffix):gsub('^%.', '')
  return name:sub(-#ending) == ending and name:sub(1, -#ending - 1) or name
end

---@param path string
---@return string folder
function paths.dirname(path)
  local folder = withoutFinalSlashes(checked(path)):match('^(.*/)')
  return folder and withoutFinalSlashes(folder) or '.'
end

---@param path string
---@return string? extension without the dot
function paths.extname(path)
  return checked(path):match('%.([^./]*)$')
end

---@return string
function paths.cwd()
  local folder, problem = system.currentFolder()
  if not folder then error('paths: the current folder is unknown: ' .. problem, 2) end
  return checked(folder)
end

---Resolves each name against those before it, and the first against the current folder.
---@param ... string
---@return string path absolute, with no `.` or `..` in it
function paths.concat(...)
  local joined = ''
  for i = 1, select('#', ...) do
    local name = checked((select(i, ...)))
    joined = rootOf(name) and name or (i > 1 and joined or '.') .. '/' .. name
  end
  if not rootOf(joined) then joined = paths.cwd() .. '/' .. joined end

  local root, parts = rootOf(joined), {}
  for part in joined:sub(#root + 1):gmatch('[^/]+') do
    if part == '..' then
      table.remove(parts)
    elseif part ~= '.' then
      table.insert(parts, part)
    end
  end
  return root .. table.concat(parts, '/')
end

---@param path string
---@return boolean
function paths.dirp(path)
  return system.kind(checked(path)) == 'folder'
end

---@param path string
---@return boolean isFile true for anything that exists and is not a folder
function paths.filep(path)
  local kind = system.kind(checked(path))
  return kind ~= nil and kind ~= 'folder'
end

---@param folder string
---@return string[]? names sorted, with `.` and `..`
---@return string? problem
function paths.dir(folder)
  local names, problem = system.list(checked(folder))
  if not names then return nil, ('%s: %s'):format(folder, problem) end
  table.insert(names, '.')
  table.insert(names, '..')
  table.sort(names)
  return names
end

---Iterates over `paths.dir(folder)`, or over nothing if the folder cannot be read.
---@param folder string
---@param include? string|fun(name: string): any a pattern or a test that names must pass
---@return fun(): string?
function paths.files(folder, include)
  local names, position = paths.dir(checked(folder)) or {}, 0
  local function wanted(name)
    if type(include) == 'string' then return name:find(include) end
    return not include or include(name)
  end
  return function()
    repeat
      position = position + 1
    until not names[position] or wanted(names[position])
    return names[position]
  end
end

local function isDots(name)
  return name == '.' or name == '..'
end

---@param folder string
---@return fun(): string? names of the folders in it
function paths.iterdirs(folder)
  return paths.files(checked(folder), function(name)
    return not isDots(name) and paths.dirp(folder .. '/' .. name)
  end)
end

---@param folder string
---@return fun(): string? names of the files in it
function paths.iterfiles(folder)
  return paths.files(checked(folder), function(name)
    return paths.filep(folder .. '/' .. name)
  end)
end

local function labelled(path, ok, problem)
  if ok then return true end
  return nil, ('%s: %s'):format(path, problem)
end

---Creates a folder and its missing parents. As in Torch7, it fails if the folder exists.
---@param folder string
---@return true? ok
---@return string? problem
function paths.mkdir(folder)
  folder = checked(folder)
  local parent = paths.dirname(folder)
  if parent ~= folder and not system.kind(parent) then paths.mkdir(parent) end
  return labelled(folder, system.makeFolder(folder))
end

---@param folder string must be empty
---@return true? ok
---@return string? problem
function paths.rmdir(folder)
  folder = checked(folder)
  return labelled(folder, system.removeFolder(folder))
end

---Removes a file, or a folder with all in it. Links are removed, never followed.
---@param path string
---@param confirmation 'yes'
---@return true? ok
---@return string? problem
function paths.rmall(path, confirmation)
  path = withoutFinalSlashes(checked(path))
  if confirmation ~= 'yes' then return nil, "paths.rmall: the second argument must be 'yes'" end
  return labelled(path, system.removeAll(path))
end

-- Its finalizer removes the temporary files when Lua closes.
local janitor
local temporaries = {}

---@return string path of a new empty file, which is removed when the script ends
function paths.tmpname()
  if not janitor then
    janitor = newproxy(true)
    getmetatable(janitor).__gc = function()
      for _, path in ipairs(temporaries) do
        os.remove(path)
      end
    end
  end
  table.insert(temporaries, os.tmpname())
  return temporaries[#temporaries]
end

---@param ... string names of programs, in order of preference
---@return string? path of the first that is on the PATH
function paths.findprogram(...)
  for _, name in ipairs({ ... }) do
    for folder in (os.getenv('PATH') or ''):gmatch(WINDOWS and '[^;]+' or '[^:]+') do
      local path = paths.concat(folder, checked(name) .. (WINDOWS and '.exe' or ''))
      if system.isExecutable(path) then return path end
    end
  end
  return nil
end

---@return string? folder of the Lua interpreter
function paths.execdir()
  local program = system.program()
  return program and paths.dirname(program)
end

-- The file of the function that called the public one, or nil where that is not in a file.
local function callerFile(depth)
  local caller = debug.getinfo((depth or 2) + 1, 'S')
  return caller and caller.source:match('^@(.*)')
end

local function beside(file, name)
  return paths.concat(file and paths.dirname(file) or '.', name)
end

---@param name? string
---@param depth? integer stack level of the function to ask about; 2 is the caller
---@return string? path of the calling file, or of `name` taken from that file's folder
function paths.thisfile(name, depth)
  local file = callerFile(depth)
  if type(name) == 'string' then return beside(file, checked(name)) end
  return file and paths.concat(file)
end

---Runs a file, whose name is taken from the calling file's folder.
---@param name string
---@param depth? integer as for `thisfile`
---@return any ...
function paths.dofile(name, depth)
  return dofile(beside(callerFile(depth), checked(name)))
end

return paths
