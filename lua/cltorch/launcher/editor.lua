-- Reads the REPL's lines at a terminal, with editing, completion and a history that lasts.

local complete = require 'cltorch.launcher.complete'
local native = require('cltorch.load_native').os

local HISTORY_LINES = 1000

local function completeBytes(...)
  return complete(string.char(...))
end

-- The last lines of the file, which is cut to them.
local function loadHistory(path)
  local lines, file = {}, io.open(path, 'rb')
  if not file then return lines end
  for line in (file:read('*a') or ''):gmatch('[^\r\n]+') do
    table.insert(lines, line)
  end
  file:close()
  if #lines <= HISTORY_LINES then return lines end

  lines = { unpack(lines, #lines - HISTORY_LINES + 1) }
  pcall(require('cltorch.t7.replace'), path, function(handle)
    assert(handle:write(table.concat(lines, '\n'), '\n'))
  end)
  return lines
end

local function append(path, line)
  local file = io.open(path, 'ab')
  if not file then return end
  file:write(line, '\n')
  file:close()
end

local editor = {}

---@param historyFile? string need not be writable
---@return (fun(prompt: string): string?)? read which raises 'interrupted!' after Ctrl-C
function editor.open(historyFile)
  local state = native.newEditor(HISTORY_LINES)
  if not state then return nil end
  for _, line in ipairs(historyFile and loadHistory(historyFile) or {}) do
    native.remember(state, line)
  end

  return function(prompt)
    local line = native.editLine(state, prompt, completeBytes)
    if line == false then error('interrupted!', 0) end
    local isNew = line and line:find('%S') and native.remember(state, line)
    if isNew and historyFile then append(historyFile, line) end
    return line
  end
end

return editor
