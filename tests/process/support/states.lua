-- More Lua states in this process, each with cltorch loaded, and threads to run them on.

local ffi = require 'ffi'

ffi.cdef [[
  void *luaL_newstate(void);
  void luaL_openlibs(void *state);
  int luaL_loadstring(void *state, const char *code);
  int lua_pcall(void *state, int arguments, int results, int handler);
  const char *lua_tolstring(void *state, int index, size_t *length);
  void lua_close(void *state);
  int pthread_create(uintptr_t *thread, const void *attributes, void *start, void *argument);
  int pthread_join(uintptr_t thread, void **result);
]]
local C = ffi.C

local states = {}

-- Returns whether the code ran, and its result or error as a string.
function states.run(state, code)
  local ok = C.luaL_loadstring(state, code) == 0 and C.lua_pcall(state, 0, 1, 0) == 0
  local text = C.lua_tolstring(state, -1, nil)
  return ok, text ~= nil and ffi.string(text) or nil
end

function states.open()
  local state = C.luaL_newstate()
  C.luaL_openlibs(state)
  local setup = "package.path, package.cpath = %q, %q require 'cltorch'"
  assert(states.run(state, setup:format(package.path, package.cpath)))
  return state
end

function states.close(state)
  C.lua_close(state)
end

local THREAD = [[
  local ffi = require 'ffi'
  local start = ffi.cast('void *(*)(void *)', function()
    outcome = select(2, pcall(assert(loadstring(%q))))
  end)
  return ('%%.0f'):format(tonumber(ffi.cast('uintptr_t', start)))]]

-- Runs code on a thread of its own. The function returned waits for the result or the error.
function states.spawn(state, code)
  local start = tonumber((select(2, assert(states.run(state, THREAD:format(code))))))
  local thread = ffi.new('uintptr_t[1]')
  assert(C.pthread_create(thread, nil, ffi.cast('void *', start), nil) == 0)
  return function()
    C.pthread_join(thread[0], nil)
    return (select(2, states.run(state, 'return tostring(outcome)')))
  end
end

return states
