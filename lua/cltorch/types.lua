-- The device's element types, and the one test of whether a value or a class name is the device's.
-- It goes by class, never by spelling: under `--cuda-as-cl` our classes have cutorch's names, and
-- beside the real cutorch those names are not ours.

local registry = debug.getregistry()

local types = {}

---@class cltorch.DeviceType
---@field element string the word of the host twin, such as 'Float'
---@field suffix string what follows `Cl` and `Cuda` in names, which is nothing for floats
---@field isReal boolean whether it has fractions, so that layers can have the type

---@type cltorch.DeviceType[]
types.DEVICE = {}
for element in ('Byte Char Short Int Long Half Float Double'):gmatch('%a+') do
  table.insert(types.DEVICE, {
    element = element,
    suffix = element == 'Float' and '' or element,
    isReal = element == 'Half' or element == 'Float' or element == 'Double',
  })
end

local byClass = { Tensor = {}, Storage = {} }
local tensorTypes, storageTypes = byClass.Tensor, byClass.Storage

---Notes that a device type's classes are defined.
---@param deviceType cltorch.DeviceType
function types.register(deviceType)
  for array, known in pairs(byClass) do
    known[registry['torch.Cl' .. deviceType.suffix .. array]] = deviceType
  end
end

---@param value any
---@return cltorch.DeviceType? type nil unless it is a device tensor
function types.of(value)
  return type(value) == 'userdata' and tensorTypes[getmetatable(value)] or nil
end

---@param value any
---@return boolean
function types.onDevice(value)
  return type(value) == 'userdata' and tensorTypes[getmetatable(value)] ~= nil
end

---@param value any
---@return boolean
function types.isDeviceStorage(value)
  return type(value) == 'userdata' and storageTypes[getmetatable(value)] ~= nil
end

---@param name any
---@return boolean isDevice whether it names a class of device tensors
function types.isDeviceType(name)
  return type(name) == 'string' and tensorTypes[registry[name]] ~= nil
end

---@param name any
---@return any name what `torch.type` calls the device class of that name; others are unchanged
function types.canonical(name)
  local class = type(name) == 'string' and registry[name]
  return (tensorTypes[class] or storageTypes[class]) and class.__typename or name
end

---@param value any
---@return any onHost a device tensor's values, exactly, in a host type that has arithmetic; any
---other value is unchanged
function types.toHost(value)
  local deviceType = types.of(value)
  if not deviceType then return value end
  return value[deviceType.element == 'Half' and 'float' or deviceType.element:lower()](value)
end

return types
