-- Calls the user's code, and describes its errors without the launcher's own stack frames.

local advice = require 'cltorch.launcher.advice'
local lua52 = require 'cltorch.torch.lua52'

local protect = {}

local function stackDepth()
  local level = 2
  while debug.getinfo(level, '') do
    level = level + 1
  end
  return level - 2
end

---@param problem any what was raised, or what a loader gave in place of a chunk
---@return string
function protect.describe(problem)
  if type(problem) == 'number' then return tostring(problem) end
  if type(problem) == 'string' then
    local explanation = lua52.explain(problem)
    return explanation and problem .. '\n' .. explanation or problem
  end
  local metatable = debug.getmetatable(problem)
  if metatable and metatable.__tostring then
    local ok, text = pcall(tostring, problem)
    if ok and type(text) == 'string' then return text end
  end
  return ('(error object is a %s value)'):format(type(problem))
end

-- A traceback has a line for each frame, the outermost last.
local function withoutOutermost(traceback, count)
  for _ = 1, count do
    traceback = traceback:match('^(.*)\n\t') or traceback
  end
  return (traceback:gsub('\nstack traceback:$', ''))
end

---Like `pcall`, but a failure's message ends with a traceback of `fn` and what it called.
---@param fn function
---@return boolean ok
---@return any ... the results, or the message
function protect.call(fn, ...)
  -- The tail call below leaves xpcall's frame in place of this function's.
  local ownFrames = stackDepth()
  local function explain(problem)
    local message = protect.describe(problem)
    if advice.wrote(message) then return message end
    return message .. withoutOutermost(debug.traceback('', 2), ownFrames)
  end
  return xpcall(fn, explain, ...)
end

return protect
