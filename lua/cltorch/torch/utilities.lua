-- The small functions of the torch namespace that concern the process and Lua itself.

local ffi = require 'ffi'
local identity = require 'cltorch.torch.identity'
local libc = require 'cltorch.libc'
local native = require 'cltorch.load_native'

local utilities = {}

---@param file file*
---@return boolean
function utilities.isatty(file)
  if io.type(file) ~= 'file' then error('an open Lua file expected', 2) end
  return libc.isatty(libc.fileno(file)) ~= 0
end

---@return integer
function utilities.getnumcores()
  return native.os.cores()
end

---Sets how many threads share this thread's work on host tensors. A device's driver has its own.
---@param count integer
function utilities.setnumthreads(count)
  count = tonumber(count)
  if not count or count ~= count then error('a number of threads expected', 2) end
  native.os.setThreads(math.max(1, math.min(math.floor(count), 2 ^ 16)))
end

---@return integer
function utilities.getnumthreads()
  return native.os.threads()
end

local function expectEnvironmentHolder(value)
  if type(value) == 'function' or type(value) == 'userdata' then return end
  error('function or userdata expected, got ' .. type(value), 3)
end

---@param value function|userdata
---@return table
function utilities.getenv(value)
  expectEnvironmentHolder(value)
  return debug.getfenv(value)
end

---@param value function|userdata
---@param environment table
function utilities.setenv(value, environment)
  expectEnvironmentHolder(value)
  debug.setfenv(value, environment)
end

local function folderOf(path)
  return path and path:match('^(.*)[/\\]')
end

---The folder of a package's Lua files or, without a name, the folder that holds the packages.
---@param name string?
---@return string?
function utilities.packageLuaPath(name)
  if name == nil then return folderOf(utilities.packageLuaPath('torch')) end
  local search = package.searchpath
  return folderOf(search(name, package.path) or search('cltorch.' .. name, package.path))
end

---Runs one of a package's files.
---@param name string
---@param file string
function utilities.include(name, file)
  local folder = utilities.packageLuaPath(name)
  if not folder then error(("no package '%s' in package.path"):format(name), 2) end
  dofile(folder .. '/' .. file)
end

---@param value any a tensor or a storage
---@return table
function utilities.totable(value)
  if identity.isTensor(value) or identity.isStorage(value) then return value:totable() end
  error('a tensor or a storage expected, got ' .. identity.type(value), 2)
end

local function addressGetter(method)
  return function(value, asInteger)
    if not value then return nil end
    local pointer = value[method](value)
    if not asInteger then return pointer end
    return ffi.cast('intptr_t', type(pointer) == 'cdata' and pointer or identity.pointer(pointer))
  end
end

---@type fun(value: any, asInteger: boolean?): ffi.cdata*
utilities.data = addressGetter('data')

---@type fun(value: any, asInteger: boolean?): any
utilities.cdata = addressGetter('cdata')

return utilities
