-- Changes to tables and to functions' locals that last for one call.

local Patches = {}
Patches.__index = Patches

---@param undo function is called at the end, with the other arguments
function Patches:finally(undo, ...)
  table.insert(self, { undo, n = select('#', ...) + 1, ... })
end

---@param owner table
---@param key any
---@param replacement any
function Patches:set(owner, key, replacement)
  local original = rawget(owner, key)
  self:finally(rawset, owner, key, original)
  if original then self.replacements[original] = replacement end
  self.reached[replacement] = true
  rawset(owner, key, replacement)
end

---Replaces a function, if there is one, by what `wrap` makes of it.
---@param wrap fun(original: function): function
function Patches:wrap(owner, key, wrap)
  if rawget(owner, key) then self:set(owner, key, wrap(rawget(owner, key))) end
end

---At the end, gives a table's entries their present values back.
---@param owner table
---@param accepts? fun(item: any): any picks the entries, by what they hold then
function Patches:preserve(owner, accepts)
  local saved = {}
  for key, item in next, owner do
    saved[key] = item
  end
  self:finally(function()
    for key, item in next, owner do
      if not accepts or accepts(item) then rawset(owner, key, saved[key]) end
    end
  end)
end

local function isCache(item)
  if type(item) ~= 'table' or getmetatable(item) or rawget(item, '__typename') then return false end
  for _, loaded in pairs(package.loaded) do
    if rawequal(loaded, item) then return false end
  end
  return true
end

---Files keep functions such as `math.floor` in locals, and also buffers and caches. This puts the
---replacements made so far there too, and restores all of them at the end, for a function and the
---local functions that it calls.
---@param fn function
function Patches:reach(fn)
  local info = debug.getinfo(fn, 'Su')
  if self.reached[fn] or info.what == 'C' or info.source:find('cltorch[/\\]onnx') then return end
  self.reached[fn] = true
  for position = 1, info.nups do
    local _, item = debug.getupvalue(fn, position)
    self:finally(debug.setupvalue, fn, position, item)
    if self.replacements[item] then
      debug.setupvalue(fn, position, self.replacements[item])
    elseif type(item) == 'function' then
      self:reach(item)
    elseif isCache(item) then
      self:preserve(item)
    end
  end
end

local function undo(patches, done, ...)
  for i = #patches, 1, -1 do
    patches[i][1](unpack(patches[i], 2, patches[i].n))
  end
  if not done then error((...), 0) end
  return ...
end

---Calls `body(patches)`, and undoes its patches however it ends.
return function(body)
  local patches = setmetatable({ replacements = {}, reached = {} }, Patches)
  return undo(patches, pcall(body, patches))
end
