-- Torch7's class system: defining classes and finding them by name.
--
-- A class is the metatable of its instances. As in Torch7, the Lua registry maps its name to it
-- and it to its name, which is where native code looks for it.

local identity = require 'cltorch.torch.identity'
local lua52 = require 'cltorch.torch.lua52'
local operators = require 'cltorch.torch.operators'

local registry = debug.getregistry()
local rawMetatable = debug.getmetatable

local classes = {}

local function expect(value, kind, position, name, optional)
  if type(value) == kind or (optional and value == nil) then return end
  error(
    ("bad argument #%d to '%s' (%s expected, got %s)"):format(position, name, kind, type(value)),
    3
  )
end

local function find(name)
  local class = registry[name]
  return type(class) == 'table' and class or nil
end

-- Index hooks -----------------------------------------------------------------------------------

local function indexThroughHook(object, key)
  local class = rawMetatable(object)
  local hook = class.__index__
  if hook then
    local value, handled = hook(object, key)
    if handled then return value end
  end
  return class[key]
end

local function assignThroughHook(object, key, value)
  local class = rawMetatable(object)
  local hook = class.__newindex__
  if hook and hook(object, key, value) then return end
  if type(object) ~= 'table' then
    error(('the class %s cannot be indexed'):format(class.__typename), 2)
  end
  rawset(object, key, value)
end

-- Only classes with a hook pay for one: the others keep a plain table as __index.
local function enableHooks(class)
  if class.__index__ and rawequal(rawget(class, '__index'), class) then
    rawset(class, '__index', indexThroughHook)
  end
  if class.__newindex__ and not rawget(class, '__newindex') then
    rawset(class, '__newindex', assignThroughHook)
  end
end

local defined = {}

local function addMember(class, key, value)
  rawset(class, key, value)
  if key ~= '__index__' and key ~= '__newindex__' then return end
  for _, each in ipairs(defined) do
    enableHooks(each)
  end
end

-- Definition ------------------------------------------------------------------------------------

-- A hidden metatable notices new hooks. getmetatable(class) still gives the parent.
local function inherit(class, parent)
  debug.setmetatable(
    class,
    { __index = parent, __newindex = addMember, __metatable = parent or false }
  )
  enableHooks(class)
end

local function register(name, class)
  registry[name], registry[class] = class, name
end

local function createClass(name)
  local class = { __typename = name, __version = 1 }
  class.__index, class.__metatable = class, class
  for event, handler in pairs(operators) do
    class[event] = handler
  end
  class.__constructor = setmetatable({}, {
    __index = class,
    __metatable = class,
    __newindex = function(_, key, value)
      addMember(class, key, value)
    end,
    __call = function()
      error(('%s has no constructor'):format(name), 2)
    end,
  })
  inherit(class, nil)
  register(name, class)
  defined[#defined + 1] = class
  return class
end

local function setConstructor(class, constructor)
  local behaviour = rawMetatable(class.__constructor)
  behaviour.__new = constructor
  function behaviour.__call(_, ...)
    return constructor(...)
  end
  rawset(class, 'new', constructor)
end

-- The table that holds the class 'a.b.C' is the global a.b.
local function packageOf(name)
  local package = _G
  for part in name:gmatch('([^.]*)%.') do
    package = package[part]
    if type(package) ~= 'table' then return nil end
  end
  return package
end

-- Names the first of the given parts that the class already has.
local function conflict(class, parent, constructor, destructor, factory)
  if parent and getmetatable(class) then return 'parent class' end
  if destructor and rawget(class, '__gc') then return 'destructor' end
  if factory and rawget(class, '__factory') then return 'factory' end
  if constructor and rawMetatable(class.__constructor).__new then return 'constructor' end
end

local function descendsFrom(class, ancestor)
  while class and not rawequal(class, ancestor) do
    class = getmetatable(class)
  end
  return class and true or false
end

---Registers a class, or adds parts to one, and puts its constructor table in its package.
---@param name string such as 'nn.Linear'
---@param parentName string?
---@param constructor function?
---@param destructor function? finalises userdata instances
---@param factory function? makes an empty instance, for loading
---@param module table? holds the constructor table, instead of the package in the name
---@return table class
function classes.newmetatable(name, parentName, constructor, destructor, factory, module)
  expect(name, 'string', 1, 'newmetatable')
  expect(parentName, 'string', 2, 'newmetatable', true)
  expect(constructor, 'function', 3, 'newmetatable', true)
  expect(destructor, 'function', 4, 'newmetatable', true)
  expect(factory, 'function', 5, 'newmetatable', true)
  expect(module, 'table', 6, 'newmetatable', true)

  module = module or packageOf(name)
  if not module then
    error(('cannot define %s: %s is an invalid module name'):format(name, name:match('(.*)%.')), 2)
  end
  local class, parent = find(name), parentName and find(parentName)
  if parentName and (not parent or (class and descendsFrom(parent, class))) then
    error(('cannot define %s: invalid parent class name %s'):format(name, parentName), 2)
  end
  local taken = class and conflict(class, parent, constructor, destructor, factory)
  if taken then error(('%s has been already assigned a %s'):format(name, taken), 2) end

  class = class or createClass(name)
  if parent then inherit(class, parent) end
  if constructor then setConstructor(class, constructor) end
  if destructor then rawset(class, '__gc', destructor) end
  if factory then rawset(class, '__factory', factory) end
  module[name:match('[^.]*$')] = class.__constructor
  return class
end

---Defines a class of tables, whose constructor calls `__init`.
---@param name string
---@param parentName string|table|nil the parent's name, or `module` when there is no parent
---@param module table?
---@return table class
---@return table? parent
function classes.class(name, parentName, module)
  if type(parentName) == 'table' and module == nil then
    parentName, module = nil, parentName
  end
  if type(name) ~= 'string' or (parentName ~= nil and type(parentName) ~= 'string') then
    error('<class name> [<parent class name>] [<module table>] expected', 2)
  end

  local class
  local function factory()
    enableHooks(class) -- a hook added with rawset goes unnoticed until here
    if not lua52.native then
      lua52.checkLength(class.__len)
      lua52.checkLength(class.__len__)
    end
    return setmetatable({}, class)
  end
  local function constructor(...)
    local object = factory()
    if object.__init then object:__init(...) end
    return object
  end
  class = classes.newmetatable(name, parentName, constructor, nil, factory, module)
  return class, parentName and find(parentName)
end

---Registers a metatable made elsewhere as a class.
---@param name string
---@param class table
---@param ctype ffi.ctype*? an FFI type whose values count as instances
function classes.metatype(name, class, ctype)
  expect(name, 'string', 1, 'metatype')
  expect(class, 'table', 2, 'metatype')
  if ctype ~= nil then identity.nameCType(ctype, name) end
  register(name, class)
end

-- Look-up ---------------------------------------------------------------------------------------

---@param name string
---@return table? class
function classes.getmetatable(name)
  expect(name, 'string', 1, 'getmetatable')
  return find(name)
end

---@param name string
---@return table? constructorTable such as `torch.FloatTensor`
function classes.getconstructortable(name)
  expect(name, 'string', 1, 'getconstructortable')
  local class = find(name)
  return class and rawget(class, '__constructor')
end

---@param name string
---@return function? factory makes an instance without calling `__init`
function classes.factory(name)
  expect(name, 'string', 1, 'factory')
  local class = find(name)
  return class and rawget(class, '__factory')
end

---Makes a table an instance of the named class.
---@param object table
---@param name string
---@return table object
function classes.setmetatable(object, name)
  expect(object, 'table', 1, 'setmetatable')
  expect(name, 'string', 2, 'setmetatable')
  debug.setmetatable(object, find(name) or error('unknown typename ' .. name, 2))
  return object
end

return classes
