-- The `sys` package: clocks, shell commands and terminal colours.

local paths = require 'paths'
local shellWord = require 'cltorch.shell_word'

local SYSTEM_NAMES = { Linux = 'linux', OSX = 'macos', Windows = 'windows', BSD = 'freebsd' }
local COLOUR_NAMES = { 'black', 'red', 'green', 'yellow', 'blue', 'magenta', 'cyan', 'white' }

sys = {
  OS = SYSTEM_NAMES[jit.os] or '?',
  concat = paths.concat,
  dirname = paths.dirname,
  prefix = paths.dirname(paths.execdir() or '.'),
}

---Terminal escapes: `red` for text, `Red` for bold text, `_red` for the background, and `none`.
---@type table<string, string>
sys.COLORS = { none = '\27[0m' }
for i, name in ipairs(COLOUR_NAMES) do
  sys.COLORS[name] = ('\27[0;3%dm'):format(i - 1)
  sys.COLORS[name:gsub('^.', string.upper)] = ('\27[1;3%dm'):format(i - 1)
  sys.COLORS['_' .. name] = ('\27[4%dm'):format(i - 1)
end

---@return 'linux'|'macos'|'windows'|'freebsd'|'?'
function sys.uname()
  return sys.OS
end

---@return number seconds since the epoch
function sys.clock()
  return (require('cltorch.load_native').clock())
end

local started

---Starts the stopwatch that `toc` reads.
function sys.tic()
  started = sys.clock()
end

---@param verbose? boolean print the result too
---@return number seconds since `tic`
function sys.toc(verbose)
  if not started then error('sys.toc: sys.tic has not been called', 2) end
  local seconds = sys.clock() - started
  if verbose then print(seconds) end
  return seconds
end

for name, secondsPerUnit in pairs({ sleep = 1, usleep = 1e-6 }) do
  sys[name] = function(duration)
    if not tonumber(duration) or duration ~= duration then
      error(('sys.%s: expected a number, got %s'):format(name, tostring(duration)), 2)
    end
    require('cltorch.load_native').sleep(math.max(0, duration * secondsPerUnit))
  end
end

---@param command string for the shell
---@param format? string how much to read, as for `file:read`; everything by default
---@return string output and errors, without the white space around it
function sys.execute(command, format)
  local pipe, problem = io.popen(command .. ' 2>&1')
  if not pipe then error('sys.execute: ' .. problem, 2) end
  local output = tostring(pipe:read(format or '*a') or '')
  pipe:close()
  local first = output:find('%S')
  return first and output:match('^.*%S', first) or ''
end
sys.fexecute = sys.execute

-- Rewrites words so that the shell expands their wildcards and a leading `~`, and nothing else.
local function inertWords(text)
  local pieces, position = {}, 1
  while position <= #text do
    local _, last, mark, literal = text:find('^(["\'])(.-)%1', position)
    if not mark then
      _, last, literal = text:find('^\\?(.)', position)
    end
    local isActive = last == position and literal:find('^[%w \t*?~/![%]-]')
    table.insert(pieces, isActive and literal or shellWord(literal))
    position = last + 1
  end
  return table.concat(pieces)
end

for name, command in pairs({ ls = 'ls', ll = 'ls -l', la = 'ls -a', lla = 'ls -la' }) do
  ---@param what? string a path; or else options, names and wildcards, as for the shell
  sys[name] = function(what)
    what = tostring(what or '.')
    local isPath = paths.filep(what) or paths.dirp(what)
    return sys.execute(
      command .. ' ' .. (isPath and '-- ' .. shellWord(what) or inertWords(what)) .. ' '
    )
  end
end

---@return string? folder of the calling file
---@return string? name of that file
function sys.fpath()
  local file = paths.thisfile(nil, 3)
  if not file then return nil end
  return paths.dirname(file), paths.basename(file)
end

---Splits at each match of a pattern. As in Torch7, an empty first or last field is dropped.
---@param text string
---@param pattern string one that matches nothing splits between characters
---@return string[]
function sys.split(text, pattern)
  if type(text) ~= 'string' or type(pattern) ~= 'string' then
    error(('split: expected two strings, got %s and %s'):format(type(text), type(pattern)), 2)
  end
  local fields, start = {}, 1
  while start <= #text do
    local first, last = text:find(pattern, start)
    if first and last < start then
      first, last = text:find(pattern, start + 1)
    end
    if not first then
      first, last = #text + 1, #text
    end
    if first > 1 then fields[#fields + 1] = text:sub(start, first - 1) end
    start = last + 1
  end
  return fields
end

---@param value any
---@return boolean
function sys.isNaN(value)
  return value ~= value
end

return sys
