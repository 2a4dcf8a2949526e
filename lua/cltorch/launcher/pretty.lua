-- The `print` of `th`, which shows what a table holds.

local torch = require 'torch'

local pretty = {}

local plainPrint = print
local maxDepth = 5

local KEY_RANKS = { number = 1, string = 2 }

local function keyOrder(a, b)
  local rankA, rankB = KEY_RANKS[type(a)] or 3, KEY_RANKS[type(b)] or 3
  if rankA ~= rankB then return rankA < rankB end
  if rankA == 3 then return tostring(a) < tostring(b) end
  return a < b
end

-- One line for a value inside a table.
local function summary(value)
  if type(value) == 'string' then return '"' .. value .. '"' end
  local isTensor = torch.isTensor(value)
  if not (isTensor or torch.isStorage(value)) then return tostring(value) end
  local name = torch.type(value):gsub('^torch%.', '')
  if isTensor and value:dim() == 0 then return name .. ' - empty' end
  local size = isTensor and table.concat(value:size():totable(), 'x') or value:size()
  return name .. ' - size: ' .. size
end

local function addTable(lines, fields, indent, depth)
  local keys = {}
  for key in next, fields do
    table.insert(keys, key)
  end
  table.sort(keys, keyOrder)

  table.insert(lines, indent .. '{')
  for _, key in ipairs(keys) do
    local value = rawget(fields, key)
    local label = ('%s  %s : '):format(indent, tostring(key))
    if type(value) ~= 'table' then
      table.insert(lines, label .. summary(value))
    elseif depth >= maxDepth or next(value) == nil then
      table.insert(lines, label .. '{...}')
    else
      table.insert(lines, label)
      addTable(lines, value, indent .. '    ', depth + 1)
    end
  end
  table.insert(lines, indent .. '}')
  return lines
end

local function showsFields(value)
  if type(value) ~= 'table' or maxDepth < 1 then return false end
  local metatable = debug.getmetatable(value)
  return not (metatable and rawget(metatable, '__tostring'))
end

---Like Lua's `print`, but a table with no `__tostring` is shown with its fields.
function pretty.print(...)
  local values, count = { ... }, select('#', ...)
  for i = 1, count do
    if showsFields(values[i]) then
      values[i] = next(values[i]) == nil and '{}'
        or table.concat(addTable({}, values[i], '', 1), '\n')
    end
  end
  return plainPrint(unpack(values, 1, count))
end

---@param depth integer how many levels of tables `print` shows; 0 shows their addresses
function pretty.setDepth(depth)
  if not (type(depth) == 'number' and depth >= 0) then
    error('setprintlevel: expected a depth of 0 or more', 2)
  end
  maxDepth = depth
end

return pretty
