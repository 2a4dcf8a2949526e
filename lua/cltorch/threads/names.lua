-- Names for cltorch's own modules and their functions. Those reach into the native module, so
-- another Lua state loads its own instead of getting a copy.

local names = {}

local ROOT = debug.getinfo(1, 'S').source:match('^(.*)cltorch[/\\]threads[/\\]') or ''

local modules, moduleCount = {}, 0

---Takes note of the modules that were loaded since the last call.
function names.refresh()
  local count = 0
  for _ in next, package.loaded do
    count = count + 1
  end
  if count == moduleCount then return end
  modules, moduleCount = {}, count
  for name, module in next, package.loaded do
    local family = type(name) == 'string' and name:match('^[^.]*')
    if family == 'cltorch' or family == 'clnn' then modules[module] = name end
  end
end

local function isOurs(fn)
  local source = debug.getinfo(fn, 'S').source
  return source:sub(1, #ROOT) == ROOT
    and (source:find('^cltorch[/\\]', #ROOT + 1) or source:find('^clnn[/\\]', #ROOT + 1))
end

local function findField(fn)
  for module, name in pairs(modules) do
    for key, field in next, type(module) == 'table' and module or {} do
      if rawequal(field, fn) and type(key) == 'string' then return name .. ' ' .. key end
    end
  end
  return false
end

local functions = setmetatable({}, { __mode = 'k' })

---@param value table|function
---@return string|false|nil name
function names.of(value)
  if modules[value] or type(value) ~= 'function' or not isOurs(value) then return modules[value] end
  if functions[value] == nil then functions[value] = findField(value) end
  return functions[value]
end

---@param name string from `names.of`
---@return table|function
function names.resolve(name)
  local module, key = name:match('^(%S+) ?(.*)$')
  if key == '' then return require(module) end
  return require(module)[key] or error(("%s has no function '%s' here"):format(module, key), 0)
end

return names
