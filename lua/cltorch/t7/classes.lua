-- Decides which class stands in for a class named in a file, and which methods move its data.

local hooks = require 'cltorch.t7.hooks'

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

local function hasDevice()
  local module = package.loaded.cltorch
  return factoryOf('torch.ClStorage') ~= nil and module.getDeviceCount() > 0
end

local ARRAYS = { Tensor = hooks.tensor, Storage = hooks.storage }
local ELEMENTS = { '', 'Byte', 'Char', 'Short', 'Int', 'Long', 'Half', 'Float', 'Double' }

-- For every tensor and storage class: where it lives, what it holds, and its hooks.
local BUILT_IN = { ['torch.Generator'] = { hooks = hooks.generator } }
for array, methods in pairs(ARRAYS) do
  for _, place in ipairs { '', 'Cl', 'Cuda' } do
    for _, element in ipairs(ELEMENTS) do
      BUILT_IN['torch.' .. place .. element .. array] = {
        array = array,
        place = place,
        element = element == '' and 'Float' or element,
        hooks = methods,
      }
    end
  end
  BUILT_IN['torch.' .. array] = nil
end

---The tensor or storage class that stands in for a stored one. Other names come back unchanged.
---@param name string
---@param device 'host'|'cl'|nil
---@return string
function classes.place(name, device)
  local stored = BUILT_IN[name]
  if not (stored and stored.array) then return name end
  if device == nil then
    if stored.place == '' or (stored.place == 'Cuda' and factoryOf(name)) then return name end
    device = hasDevice() and 'cl' or 'host'
  end
  local onDevice = device == 'cl' and stored.element == 'Float'
  return 'torch.' .. (onDevice and 'Cl' or stored.element) .. stored.array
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
---@param file table passed to the factories that scripts define, as Torch7 does
---@return any object still empty
---@return function? upgrade
function classes.instantiate(name, device, file)
  name = classes.place(name, device)
  local reason = loadProvider(name)
  local alias = not factoryOf(name) and classes.aliases[name]
  if alias then reason = loadProvider(alias.class) end
  local factory = factoryOf(alias and alias.class or name)
  if not factory then
    local cure = reason or 'require the package that defines it before loading'
    error(('unknown Torch class <%s>: %s'):format(printable(name), cure), 0)
  end
  if BUILT_IN[name] then return factory() end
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
  if builtIn and (not method or isNative[method]) then return builtIn.hooks[action] end
  return method
end

return classes
