-- Replaces a file so that it is either whole and new, or untouched.

local native = require('cltorch.load_native').os

local STANDARD = { ['/dev/stdout'] = io.stdout, ['/dev/stderr'] = io.stderr }

local function openHandle(path)
  local handle, message = io.open(path, 'wb')
  return handle, message and message:sub(#path + #': ' + 1)
end

---Calls `fill(handle)`, which writes and flushes the new contents of `path`, or raises. A device, a
---FIFO or a descriptor has no previous contents to protect, and is written directly.
---@param path string
---@param fill fun(handle: any)
---@param open? fun(path: string): any, string? gives a handle with `close`; a Lua file by default
local function replace(path, fill, open)
  local function check(done, reason)
    if not done then error(('cannot write <%s>: %s'):format(path, reason), 0) end
    return done
  end

  if STANDARD[path] then
    if not open then return fill(STANDARD[path]) end
    STANDARD[path]:flush()
  end
  local draft, target = native.beginReplacing(path)
  check(draft ~= nil, target)

  local handle
  local done, message = pcall(function()
    handle = check((open or openHandle)(draft or path))
    fill(handle)
    check(handle:close())
    if draft then check(native.commitReplacing(draft, target)) end
  end)
  if done then return end
  if handle then pcall(handle.close, handle) end
  if draft then os.remove(draft) end
  error(message, 0)
end

return replace
