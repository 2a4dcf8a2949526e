-- Decides which class stands in for a class named in a file, and which methods move its data.

local arrays = require 'cltorch.t7.arrays'
local hooks = require 'cltorch.t7.hooks'
local types = require 'cltorch.types'

local classes = {}

---@class cltorch.ClassAlias
---@field class string the class to make instead
---@field upgrade (fun(object: table))? adapts the object once its fields are read

---Consulted when a stored class is not defined.
---@type table<string, cltorch.ClassAlias>
classes.aliases = {}

-- The module that defines, or gives aliases for, the classes with each prefix.
local PROVIDERS =
  { nn = 'nn', nngraph = 'nngraph', graph = 'graph', clnn = 'clnn', cudnn = 'clnn.cudnn_models' }
local PROVIDERS_BY_NAME = {
  ['nn.gModule'] = 'nngraph',
  ['nn.ModuleFromCriterion'] = 'nngraph',
  ['nn.DataParallelTable'] = 'clnn',
}

-- The name comes from a file, and real Torch7 takes any entry of the registry for a class.
local function factoryOf(name)
  return type(debug.getregistry()[name]) == 'table' and torch.factory(name) or nil
end

local BUILT_IN = { ['torch.Generator'] = hooks.generator }
for name, class in pairs(arrays) do
  BUILT_IN[name] = hooks[class.array:lower()]
end

-- Whether the current device has this type. Only doubles are optional.
local function deviceHolds(class)
  local storage = arrays[class.device].storage
  if not factoryOf(storage) or package.loaded.cltorch.getDeviceCount() == 0 then return false end
  return class.element ~= 'Double' or pcall(torch.getconstructortable(storage), 1)
end

---The tensor or storage class that stands in for a stored one. Other names come back unchanged.
---@param name string
---@param device 'host'|'cl'|nil
---@return string
function classes.place(name, device)
  local stored = arrays[name]
  if not stored then return name end
  if device == 'host' then return stored.host end
  local ours = types.canonical(stored.device)
  if device == 'cl' and stored.element == 'Float' then return ours end
  if stored.place == '' then return name end
  local isCutorchs = stored.place == 'Cuda' and name ~= ours and factoryOf(name)
  if isCutorchs and not device then return name end
  return deviceHolds(stored) and ours or stored.host
end

-- Returns why the class's package would not load, if it would not.
local function loadProvider(name)
  local provider = PROVIDERS_BY_NAME[name] or PROVIDERS[name:match('^(%a+)%.')]
  if factoryOf(name) or not provider then return nil end
  local loaded, reason = pcall(require, provider)
  return not loaded
      and ("require '%s' failed: %s"):format(provider, tostring(reason):match('[^\n]*'))
    or nil
end

local function printable(name)
  return (name:sub(1, 80):gsub('[^ -~]', '?'))
end

---@param name string as stored
---@param device 'host'|'cl'|nil
---@param file table passed to the factory, as Torch7 does
---@return any object still empty
---@return function? upgrade
function classes.instantiate(name, device, file)
  name = classes.place(name, device)
  local builtIn = BUILT_IN[name] and factoryOf(name)
  if builtIn then return builtIn(arrays[name] and file) end
  local reason = loadProvider(name)
  local alias = not factoryOf(name) and classes.aliases[name]
  if alias then reason = loadProvider(alias.class) end
  local factory = factoryOf(alias and alias.class or name)
  if not factory then
    local cure = reason or 'require the package that defines it before loading'
    error(('unknown Torch class <%s>: %s'):format(printable(name), cure), 0)
  end
  return factory(file), alias and alias.upgrade or nil
end

local isNative = setmetatable({}, {
  __mode = 'k',
  __index = function(known, method)
    known[method] = debug.getinfo(method, 'S').what == 'C'
    return known[method]
  end,
})

local OVERRIDES = { read = '__read', write = '__write' }

---@param name string a defined class
---@param action 'read'|'write'
---@return function? method nil when the class leaves its fields to the default
function classes.method(name, action)
  local class = torch.getmetatable(name)
  local method = class[OVERRIDES[action]] or class[action]
  if type(method) ~= 'function' then method = nil end
  -- Real Torch7's C methods accept only its own files, and check nothing that they read.
  local builtIn = BUILT_IN[name]
  if builtIn and (not method or isNative[method]) then return builtIn[action] end
  return method
end

return classes
