-- What files, groups and datasets share. Each is plain data, so it can be sent to another thread:
-- the handle and name of its file, and its own path in there.

local native = require('cltorch.load_native').hdf5

local object = {}

-- Links and references can lead back to where they started. The native side follows 64 at most.
local DEEPEST = 60

---Raises an error that names the object and its file.
function object.fail(self, message, ...)
  error(("hdf5: '%s' in %s: %s"):format(self._path, self._filename, message:format(...)), 0)
end

local function checked(self, ok, ...)
  if ok then return ... end
  local cause = tostring((...)):gsub('^%a+: ', '')
  object.fail(self, '%s', cause)
end

---Calls a native function on the object.
---@param name string
function object.call(self, name, ...)
  return checked(self, pcall(native[name], self._handle, self._path, ...))
end

---@param path string from the root of the object's file
function object.at(self, path)
  return { _handle = self._handle, _filename = self._filename, _path = path }
end

---Where a path leads from an object, whether or not anything is there.
---@param path string|string[] names between slashes, or a list of names
function object.locate(self, path)
  if type(path) == 'table' then path = table.concat(path, '/') end
  if type(path) ~= 'string' then object.fail(self, 'expected a path, got a %s', type(path)) end
  local full = (self._path .. '/' .. path):gsub('/+', '/'):gsub('(.)/$', '%1')
  return object.at(self, full)
end

---@return hdf5.HDF5Group|hdf5.HDF5DataSet|nil
function object.find(self, path)
  local location = object.locate(self, path)
  local kind = object.call(location, 'kind')
  local class = ({ group = 'hdf5.HDF5Group', dataset = 'hdf5.HDF5DataSet' })[kind]
  return class and setmetatable(location, torch.getmetatable(class))
end

---@return hdf5.HDF5Group|hdf5.HDF5DataSet
function object.open(self, path)
  return object.find(self, path) or object.fail(object.locate(self, path), 'no such child')
end

---@param depth? integer
---@return integer depth of the object's members
function object.descend(self, depth)
  if depth == DEEPEST then object.fail(self, 'it contains itself, or is nested too deeply') end
  return (depth or 0) + 1
end

---Keeps the serialiser from taking a class's `read` and `write` for its own hooks.
function object.serialiseFields(Class)
  function Class:__write(file)
    local fields = {}
    for name, value in pairs(self) do
      fields[name] = value
    end
    file:writeObject(fields)
  end

  function Class:__read(file)
    for name, value in pairs(file:readObject()) do
      self[name] = value
    end
  end
end

return object
