-- clth: runs a command line's options, then its script, then the REPL if one is wanted.

local lua52 = require 'cltorch.torch.lua52'
local options = require 'cltorch.launcher.options'
local protect = require 'cltorch.launcher.protect'

local launcher = {}

local FAILURE, BAD_USAGE = 1, 2

local function report(message)
  io.stdout:flush()
  io.stderr:write('clth: ', message, '\n')
end

-- Runs what a loader returned: a chunk, or nil and the reason. Returns whether all went well.
local function execute(arguments, chunk, problem)
  local ok = false
  if chunk then
    ok, problem = protect.call(chunk, unpack(arguments))
  else
    problem = protect.describe(problem)
  end
  if not ok then report(problem) end
  return ok
end

-- As in LuaJIT, the script is at index 0, with clth and its options below.
local function argumentTable(program, words, script)
  local numbered = { [-script] = program }
  for i, word in ipairs(words) do
    numbered[i - script] = word
  end
  return numbered
end

-- A file of classes often leaves it to its program to load nn.
local function prepare(needsLayers)
  require 'cltorch'
  if needsLayers then require 'nn' end
  require('cltorch.launcher.globals').install()
end

local function firstWith(line, field)
  for _, option in ipairs(line.given) do
    if option.row[field] then return option end
  end
end

local function printReport(task, settings)
  local ok, text = pcall(task.row.report, settings, unpack(task.values))
  if not ok then report(tostring(text)) end
  return ok and io.stdout:write(text, '\n') and 0 or FAILURE
end

---@param program string the name that clth was started under
---@param words string[] the rest of the command line
---@return integer status
function launcher.run(program, words)
  local line, problem = options.parse(words)
  if not line then
    report(problem .. '\n' .. options.usage():gsub('\n$', ''))
    return BAD_USAGE
  end
  line.task = firstWith(line, 'report')
  if line.task and words[line.script] then
    report(("%s does not take '%s'"):format(line.task.row.names[1], words[line.script]))
    return BAD_USAGE
  end
  lua52.replaceFunctions()
  _G.arg = argumentTable(program, words, line.script)

  local command = firstWith(line, 'command')
  if command then
    local ok, result = pcall(command.row.command, unpack(command.values))
    if not ok then report(tostring(result)) end
    return ok and result or FAILURE
  end

  if not execute({ line.task }, prepare) then return FAILURE end
  for _, option in ipairs(line.given) do
    local step = option.row.step
    if step and not execute({}, step(unpack(option.values))) then return FAILURE end
  end

  if line.task then return printReport(line.task, line.settings) end

  local script, interactive = words[line.script], firstWith(line, 'interactive')
  local ok = true
  if script == '-' and words[line.script - 1] ~= '--' then
    ok = execute({ unpack(arg) }, loadfile())
  elseif script then
    ok = execute({ unpack(arg) }, loadfile(script))
  end
  if interactive or not (script or firstWith(line, 'program')) then
    ok = require('cltorch.launcher.repl').run() and ok
  end
  return ok and 0 or FAILURE
end

return launcher
