-- What the reader and the writer agree on: the tags of values, and how deep they may nest.

local layout = {
  NIL = 0,
  NUMBER = 1,
  STRING = 2,
  TABLE = 3,
  OBJECT = 4,
  BOOLEAN = 5,
  UNSHARED_FUNCTION = 6, -- the oldest form: no index, and a plain list of upvalues
  LISTED_FUNCTION = 7, -- an index, and a plain list of upvalues
  FUNCTION = 8, -- an index, and upvalues as {name, id, value}

  MAX_DEPTH = 200000,
}

-- A LuaJIT stack holds 65,500 slots, so deep values continue on the stacks of new coroutines.
local LEVELS_PER_STACK = 200

---Calls `visit(walker, depth, ...)` one level further down, and returns its result.
---@param visit function
---@param walker table
---@param depth integer the caller's level
function layout.descend(visit, walker, depth, ...)
  depth = depth + 1
  if depth > layout.MAX_DEPTH then
    error(('values are nested more than %d deep'):format(layout.MAX_DEPTH), 0)
  end
  if depth % LEVELS_PER_STACK ~= 0 then return visit(walker, depth, ...) end
  local thread = coroutine.create(visit)
  local finished, result = coroutine.resume(thread, walker, depth, ...)
  if not finished then error(result, 0) end
  if coroutine.status(thread) ~= 'dead' then error('a read or write method yielded', 0) end
  return result
end

return layout
