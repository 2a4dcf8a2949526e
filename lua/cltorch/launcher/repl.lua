-- The REPL. When standard input is not a terminal it shows only results.

local libc = require 'cltorch.libc'
local protect = require 'cltorch.launcher.protect'
local torch = require 'torch'

local SIGINT = 2

local HELP = [[
An expression prints its value, unless it ends with ';'. _LAST holds the last one.
Tab completes names, and file names inside quotes. Ctrl-C stops what is running.
  $ COMMAND   runs a shell command
  ?           shows this help
  exit        leaves, as does Ctrl-D
]]

local repl = {}

local function lineReader(onTerminal)
  local home = os.getenv('HOME')
  local edit = onTerminal
    and torch.isatty(io.stdout)
    and require('cltorch.launcher.editor').open(home and home .. '/.clth_history')
  return function(prompt)
    if onTerminal and not edit then io.stdout:write(prompt) end
    io.stdout:flush()
    if edit then return edit(prompt) end
    return io.stdin:read('*l')
  end
end

-- LuaJIT's handler turns one Ctrl-C into a Lua error, and lets the next end the process. The
-- function returned here puts the handler back.
local function interruptRestorer()
  local handler = libc.signal(SIGINT, nil)
  local function restore()
    libc.signal(SIGINT, handler)
  end
  restore()
  return restore
end

local function endsEarly(problem)
  return problem:find("near '<eof>'$") ~= nil
end

-- Returns a chunk; or nil, the syntax error, and whether more lines could mend it.
local function compile(text)
  local values = text:gsub('^%s*=', '')
  local expression, expressionProblem = loadstring('return ' .. values, '=stdin')
  if expression then
    -- A bare `return f()` is a tail call, which would drop this line from error messages.
    local wrapped = ('return (function(...) return ... end)(%s\n)'):format(
      (values:gsub(';%s*$', ''))
    )
    return loadstring(wrapped, '=stdin') or expression
  end
  local statement, problem = loadstring(text, '=stdin')
  if statement then return statement end
  return nil, problem, endsEarly(problem) or endsEarly(expressionProblem)
end

-- Reads lines until they make a whole entry. Returns nil at the end of the input.
local function readEntry(readLine)
  local text = readLine('clth> ')
  if not text or text:find('^%s*exit%s*$') then return nil end
  if text:find('^%s*%?%s*$') then return ('io.stdout:write(%q);'):format(HELP) end
  local command = text:match('^%s*%$(.*)')
  if command then return ('os.execute(%q);'):format(command) end

  while select(3, compile(text)) do
    local line = readLine('  ..> ')
    if not line then break end
    text = text .. '\n' .. line
  end
  return text
end

local function finish(silent, ok, ...)
  if not ok then return false, ... end
  if table.maxn({ ... }) == 0 or silent then return true end
  local results = rawget(_G, '_RESULTS') or {}
  rawset(_G, '_LAST', (...))
  results[#results + 1] = (...)
  return protect.call(print, ...)
end

local function evaluate(text)
  local chunk, problem = compile(text)
  if not chunk then return false, protect.describe(problem) end
  return finish(text:find(';%s*$'), protect.call(chunk))
end

---@return boolean ok false if input from a file or a pipe met an error
function repl.run()
  local onTerminal = torch.isatty(io.stdin)
  local readLine, restoreInterrupt = lineReader(onTerminal), interruptRestorer()
  if onTerminal then io.stdout:write(('cltorch on %s. Type ? for help.\n'):format(jit.version)) end

  local allOk = true
  while true do
    if onTerminal then restoreInterrupt() end
    local wasRead, text = pcall(readEntry, readLine)
    if not wasRead and not (onTerminal and text:find('interrupted!$')) then error(text, 0) end
    if not text then break end
    local ok, problem = false, ''
    if wasRead then
      ok, problem = evaluate(text)
    end
    if not ok then
      allOk = false
      io.stdout:flush()
      io.stderr:write(problem, '\n')
    end
  end
  if onTerminal then io.stdout:write('\n') end
  return allOk or onTerminal
end

return repl
