-- LuaJITs of September 2021 to April 2022, such as Debian 12's, can end a loop over `pairs` early,
-- without a word, when the JIT gives up on it. That needs the loop to have been specialised
-- for the built-in `next`, so here `pairs` gives another function.

-- All of them have this version. So do some that are sound, and only get slower loops.
if jit.version == 'LuaJIT 2.1.0-beta3' then
  local builtinPairs, next = pairs, next

  local function step(value, key)
    return next(value, key)
  end

  rawset(_G, 'pairs', function(value)
    -- As a tail call, so that its error names the caller's line.
    if type(value) ~= 'table' then return builtinPairs(value) end
    local iterator, state, first = builtinPairs(value)
    return iterator == next and step or iterator, state, first
  end)
end
