-- Changes to tables that last for one call.

local Patches = {}
Patches.__index = Patches

---@param owner table
---@param key any
---@param replacement any
function Patches:set(owner, key, replacement)
  local original = rawget(owner, key)
  table.insert(self, { owner, key, original })
  if original then self.replacements[original] = replacement end
  self.reached[replacement] = true
  rawset(owner, key, replacement)
end

---Replaces a function, if there is one, by what `wrap` makes of it.
---@param wrap fun(original: function): function
function Patches:wrap(owner, key, wrap)
  if rawget(owner, key) then self:set(owner, key, wrap(rawget(owner, key))) end
end

---Files often keep functions such as `math.floor` in locals. This puts the replacements made so far
---there too, for a function and the local functions that it calls.
---@param fn function
function Patches:reach(fn)
  if self.reached[fn] then return end
  self.reached[fn] = true
  local info = debug.getinfo(fn, 'Su')
  for position = 1, info.what == 'C' and 0 or info.nups do
    local _, item = debug.getupvalue(fn, position)
    if self.replacements[item] then
      table.insert(self, { fn, position, item })
      debug.setupvalue(fn, position, self.replacements[item])
    elseif type(item) == 'function' then
      self:reach(item)
    end
  end
end

local function undo(patches, done, ...)
  for i = #patches, 1, -1 do
    local restore = type(patches[i][1]) == 'function' and debug.setupvalue or rawset
    restore(unpack(patches[i], 1, 3))
  end
  if not done then error((...), 0) end
  return ...
end

---Calls `body(patches)`, and undoes its patches however it ends.
return function(body)
  local patches = setmetatable({ replacements = {}, reached = {} }, Patches)
  return undo(patches, pcall(body, patches))
end
