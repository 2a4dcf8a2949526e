-- Checks the files that a program will write, before it does the work.

local replace = require('cltorch.t7.replace')
local script = paths.dofile('script.lua')

local ENOENT, EACCES = 2, 13

local outputs = {}

-- Asks the shell's `test`, which sees through links.
local function holds(...)
  local words = { 'test' }
  for i, word in ipairs({ ... }) do
    words[i + 1] = "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  local status = not paths.is_win() and os.execute(table.concat(words, ' '))
  return status == 0 or status == true
end

-- Starts to replace the file, and gives up at the first byte.
local function obstacle(path)
  if path == '' or path:find('/$') or paths.dirp(path) then
    return 'it is not the name of a file'
  end
  -- Opening a pipe would end its reader's input.
  if holds('-p', path) then return nil end
  local file, reason, code = io.open(path, 'rb')
  if file then file:close() end
  if not file and code ~= ENOENT and code ~= EACCES then return reason:sub(#path + 3) end
  local opened = {}
  local _, problem = pcall(replace, path, function()
    error(opened)
  end)
  return problem ~= opened and problem:match('>: (.*)$') or nil
end

---Quits unless a file can be saved there. What is there stays as it is.
---@param what string such as 'the checkpoint'
---@param path string
---@param save? fun(path: string) saves such contents, so that a wrong extension shows too
function outputs.expectWritable(what, path, save)
  local problem = obstacle(path)
  if save and not problem then
    local stem = os.tmpname()
    local trial = stem .. (path:match('%.[^./]*$') or '')
    local done, message = pcall(save, trial)
    os.remove(trial)
    os.remove(stem)
    problem = not done and message:gsub('^[^\n]-%.lua:%d+: ', ''):gsub(stem:gsub('%p', '%%%0'), '')
  end
  if problem then script.quit('cannot write %s %s: %s', what, path, problem) end
end

---Quits if an output is another of the program's files, by any link or spelling.
---@param output string
---@param other string an input, or another output
function outputs.expectApart(output, other)
  local same = output == other or holds(output, '-ef', other)
  if not same and paths.basename(output) == paths.basename(other) then
    same = holds(paths.dirname(output), '-ef', paths.dirname(other))
  end
  if same then script.quit('%s would overwrite %s, which is the same file', output, other) end
end

return outputs
