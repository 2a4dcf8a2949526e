-- Runs Lua code in a new process, so that a driver that crashes or hangs takes only that with it.

-- A program that embeds LuaJIT cannot be started again as an interpreter.
local function interpreter(native)
  local own = native.interpreter() or ''
  return own:match('[^/\\]*$'):find('^luajit') and own or os.getenv('CLTORCH_LUAJIT') or 'luajit'
end

---@param code string runs once cltorch is loaded
---@param seconds number after which the process is ended
---@param variable? string as NAME=value
---@return string output
---@return string? failure how it ended, if that was not well
return function(code, seconds, variable)
  local native = require 'cltorch.load_native'
  local variables =
    { 'LUA_PATH=' .. package.path, 'LUA_CPATH=' .. package.cpath, 'CLTORCH_QUIET=1' }
  table.insert(variables, variable)
  return native.runLua(interpreter(native), "require 'cltorch' " .. code, variables, seconds)
end
