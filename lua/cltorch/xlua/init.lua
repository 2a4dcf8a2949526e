-- The `xlua` package: a progress bar, named arguments, and additions to `string` and `table`.

local arguments = require 'cltorch.xlua.arguments'
local progress = require 'cltorch.xlua.progress'
local sys = require 'sys'
local workspace = require 'cltorch.xlua.workspace'

xlua = {
  clear = workspace.clear,
  clearall = workspace.clearAll,
  formatTime = progress.formatTime,
  progress = progress.show,
  unpack = arguments.unpack,
  unpack_class = arguments.unpackInto,
  usage = arguments.usage,
  usage_module = arguments.describeModule,
  who = workspace.show,
}

---@param usage? string
---@return xlua.OptionParser
function xlua.OptionParser(usage)
  return require('cltorch.xlua.optionparser').new(usage)
end

---@param mode? 'on'|'off'|boolean
---@param verbose? boolean print each lap
---@return xlua.Profiler
function xlua.Profiler(mode, verbose)
  return require('cltorch.xlua.profiler').new(mode, verbose)
end

---Raises `<domain> message`, followed by the usage.
---@param message string
---@param domain? string
---@param usage? string
function xlua.error(message, domain, usage)
  local prefix = domain and ('<%s> '):format(domain) or ''
  error(prefix .. tostring(message) .. (usage and '\n' .. usage or ''), 2)
end

---@param try function
---@param catch fun(problem: any)
function xlua.trycatch(try, catch)
  local ok, problem = pcall(try)
  if not ok then catch(problem) end
end

---@param name string
---@return boolean found whether `require` would find the module
function xlua.installed(name)
  if package.loaded[name] then return true end
  for _, searcher in ipairs(package.loaders) do
    local ok, loader = pcall(searcher, name)
    if not ok or type(loader) == 'function' then return true end
  end
  return false
end

---Like `require`, but warns and returns false when that fails. It never installs anything.
---@param name string
---@return any
function xlua.require(name)
  local ok, result = pcall(require, name)
  if ok then return result end
  io.stderr:write(('warning: %s could not be loaded: %s\n'):format(name, tostring(result)))
  return false
end

local function serialize(value, open, multiline)
  if type(value) == 'string' then return (('%q'):format(value):gsub('\n', 'n')) end
  if type(value) ~= 'table' then return tostring(value) end
  if open[value] then error('xlua.table2string: the table contains itself', 0) end
  open[value] = true
  local items, named, listed = {}, {}, {}
  for i, item in ipairs(value) do
    items[i], listed[i] = serialize(item, open), true
  end
  for key, item in pairs(value) do
    if not listed[key] then
      local isName = type(key) == 'string' and key:find('^[%a_][%w_]*$')
      local label = isName and key or ('[%s]'):format(serialize(key, open))
      table.insert(named, label .. (multiline and ' : ' or '=') .. serialize(item, open))
    end
  end
  open[value] = nil
  table.sort(named)
  for _, item in ipairs(named) do
    table.insert(items, item)
  end
  if multiline then return '{\n   ' .. table.concat(items, '\n   ') .. '\n}' end
  return '{' .. table.concat(items, ',') .. '}'
end

---@param value table
---@param multiline? boolean gives each field a line, for people to read
---@return string constructor on one line
function xlua.table2string(value, multiline)
  return serialize(value, {}, multiline)
end

---Prints values, and tables as `table2string` writes them.
function xlua.print(...)
  local values, count = { ... }, select('#', ...)
  for i = 1, count do
    if type(values[i]) == 'table' and not getmetatable(values[i]) then
      values[i] = xlua.table2string(values[i])
    end
  end
  print(unpack(values, 1, count))
end

---Copies to a file all that `print` and `io.write` show from now on.
---@param path string
---@param append? boolean
function xlua.log(path, append)
  local paths = require 'paths'
  paths.mkdir(paths.dirname(path))
  local file, problem = io.open(path, append and 'a' or 'w')
  if not file then error('xlua.log: cannot write ' .. problem, 2) end
  local show, write = print, io.write
  rawset(io, 'write', function(...)
    file:write(...)
    file:flush()
    return write(...)
  end)
  function _G.print(...)
    show(...)
    for i = 1, select('#', ...) do
      file:write(i > 1 and '\t' or '', tostring((select(i, ...))))
    end
    file:write('\n')
    file:flush()
  end
end

local ENVIRONMENT_READERS = {
  number = tonumber,
  string = tostring,
  boolean = function(text)
    return ({ ['true'] = true, ['false'] = false })[text:lower()]
  end,
}

---@param defaults table<string, number|string|boolean>
---@return table values the defaults, with those replaced that name an environment variable
function xlua.envparams(defaults)
  local values = {}
  for name, default in pairs(defaults) do
    local text, read = os.getenv(name), ENVIRONMENT_READERS[type(default)]
    values[name] = default
    if text and read then values[name] = read(text) end
    if values[name] == nil then
      error(("xlua.envparams: %s is '%s', which is not a %s"):format(name, text, type(default)), 2)
    end
  end
  return values
end

-- Returns the list without `count` items from `start` on, and those items.
local function splice(list, start, count)
  local kept, removed = {}, {}
  start = start or 1
  for i, item in ipairs(list) do
    table.insert(i >= start and i < start + (count or 1) and removed or kept, item)
  end
  return kept, removed
end

-- Returns the list without repeats. `hash` says which items are the same. The last one stays,
-- unless `merge(later, earlier)` joins them.
local function prune(list, hash, merge)
  local unique, positions = {}, {}
  for _, item in ipairs(list) do
    local key = hash and hash(item) or item
    local position = positions[key]
    if not position then
      table.insert(unique, item)
      positions[key] = #unique
    else
      unique[position] = merge and merge(item, unique[position]) or item
    end
  end
  return unique
end

-- Looks a dotted name up among the globals.
local function tosymbol(name)
  local value = _G
  for key in name:gmatch('[^.]+') do
    value = value and value[key]
  end
  return value
end

rawset(string, 'split', sys.split)
rawset(string, 'tosymbol', tosymbol)
rawset(table, 'splice', splice)
rawset(table, 'prune', prune)
for _, name in ipairs({ 'error', 'print', 'require' }) do
  rawset(_G, 'x' .. name, xlua[name])
end

workspace.markSystem()

return xlua
