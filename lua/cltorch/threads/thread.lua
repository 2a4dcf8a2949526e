-- threads.Thread: Lua code that runs on a thread and in a Lua state of its own.

local constructor = require 'cltorch.threads.class'
local native = require('cltorch.load_native').threads

-- A module, and the code that sets a new state up like one that has loaded it.
local INHERITED = {
  { 'cltorch.launcher', "require('cltorch.torch.lua52').replaceFunctions()" },
  { 'cltorch.launcher', "require('cltorch.launcher.modules').install()" },
  { 'cltorch.cuda', "require('cltorch.cuda').install()" },
}

local function prologue()
  local lines = {
    ('package.path, package.cpath = %q, %q'):format(package.path, package.cpath),
    "require 'cltorch.threads'",
  }
  for _, row in ipairs(INHERITED) do
    if package.loaded[row[1]] then table.insert(lines, row[2]) end
  end
  return table.concat(lines, '\n')
end

local Thread = {}
Thread.__index = Thread

---@return integer
function Thread:id()
  return tonumber(('%p'):format(self.handle))
end

---Waits for the thread's end, and raises its error if it had one.
function Thread:free()
  native.join(self.handle)
end

function Thread:__tostring()
  return ('threads.Thread <%x>'):format(self:id())
end

---@param code string
---@param queue table? gets the error if the code fails, which is otherwise printed
return constructor(Thread, function(code, queue)
  if type(code) ~= 'string' then error('a string of code expected, got ' .. type(code), 2) end
  local program = ("%s\nassert(loadstring(%q, '=thread'))()"):format(prologue(), code)
  return setmetatable({ handle = native.spawn(program, queue and queue.handle) }, Thread)
end)
