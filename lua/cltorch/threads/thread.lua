-- threads.Thread: Lua code that runs on a thread and in a Lua state of its own.

local constructor = require 'cltorch.threads.class'
local native = require('cltorch.load_native').threads

-- Modules with an `install` function. A new state calls it if this one has loaded the module.
local INHERITED = { 'cltorch.launcher.modules', 'cltorch.cuda' }

local function prologue()
  local lines = {
    ('package.path, package.cpath = %q, %q'):format(package.path, package.cpath),
    "require 'cltorch.threads'",
  }
  for _, name in ipairs(INHERITED) do
    if package.loaded[name] then table.insert(lines, ('require(%q).install()'):format(name)) end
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
