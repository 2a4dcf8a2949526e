-- Completion of Lua names for the REPL. It only follows fields, and calls none of the user's code.

local KEYWORDS = 'and break do else elseif end false for function if in local nil not or repeat'
  .. ' return then true until while'

-- The tables that hold a value's fields: itself, then its classes, nearest first.
local function fieldTables(value)
  local tables, seen = {}, {}
  local function visit(holder)
    if holder == nil or seen[holder] then return end
    if type(holder) == 'table' then
      seen[holder] = true
      table.insert(tables, holder)
    end
    local metatable = debug.getmetatable(holder)
    local index = metatable and rawget(metatable, '__index')
    -- Torch's classes keep their methods in the metatable, behind an __index function.
    if type(index) == 'table' then
      visit(index)
    elseif metatable and rawget(metatable, '__typename') then
      visit(metatable)
    end
  end
  visit(value)
  return tables
end

local function fields(value)
  local all = {}
  for _, holder in ipairs(fieldTables(value)) do
    for key, field in next, holder do
      if all[key] == nil then all[key] = field end
    end
  end
  return all
end

---@param text string ends with the start of a name, such as `torch.Flo` or `x:su`
---@return string[] completions of the whole text, sorted
return function(text)
  local head, start = text:match('^(.-)([%w_]*)$')
  local owners = head:match('[%w_.]*[.:]$') or ''
  owners = owners:match('^.*%.%.(.*)$') or owners -- `..` joins strings
  if owners:find('^[.:]') then return {} end

  local candidates = fields(_G)
  for name in owners:gmatch('[%w_]+') do
    candidates = fields(candidates[name])
  end
  for keyword in (owners == '' and KEYWORDS or ''):gmatch('%S+') do
    candidates[keyword] = true
  end

  local completions = {}
  for name, value in pairs(candidates) do
    local matches = type(name) == 'string'
      and name:find('^[%a_][%w_]*$')
      and name:sub(1, #start) == start
    local hidden = matches and start == '' and name:find('^_')
    if matches and not hidden and (type(value) == 'function' or owners:sub(-1) ~= ':') then
      table.insert(completions, head .. name)
    end
  end
  table.sort(completions)
  return completions
end
