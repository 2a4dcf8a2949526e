-- A folder of datasets and other groups.

local object = require 'cltorch.hdf5.object'

---@class hdf5.HDF5Group
local Group = torch.class('hdf5.HDF5Group')
object.serialiseFields(Group)

-- The members of the groups that have been listed since the last write.
local listings

local function forgetListings()
  listings = setmetatable({}, { __mode = 'k' })
end
forgetListings()

local function children(self)
  local members = {}
  for _, name in ipairs(object.call(self, 'members')) do
    members[name] = object.find(self, name)
  end
  return members
end

-- torch-hdf5 has no method that lists a group, so scripts read this field.
function Group:__index__(key)
  if key ~= '_children' then return false end
  listings[self] = listings[self] or children(self)
  return listings[self], true
end

---@param path? string|string[]
---@return hdf5.HDF5Group|hdf5.HDF5DataSet
function Group:read(path)
  return object.open(self, path or '')
end

function Group:_all(depth)
  depth = object.descend(self, depth)
  local contents = {}
  for name, child in pairs(children(self)) do
    contents[name] = child:_all(depth)
  end
  return contents
end

---@return table<string, any> contents of every member, by name
function Group:all()
  return self:_all()
end

-- Makes the groups on the way to a location, and that one too if `isGroup`.
local function requireGroups(location, isGroup)
  forgetListings()
  local path = location._path .. (isGroup and '/' or '')
  for slash in path:gmatch('[^/]()/') do
    object.call(object.at(location, path:sub(1, slash - 1)), 'requireGroup')
  end
end

---@param name string
---@return hdf5.HDF5Group
function Group:getOrCreateChild(name)
  requireGroups(object.locate(self, name), true)
  return self:read(name)
end

Group.createChild = Group.getOrCreateChild

-- Lists the tensors and tables in nested tables, so that bad data is found before any is written.
local function flatten(location, data, entries, depth)
  local isTable = type(data) == 'table' and not torch.typename(data)
  if not isTable and not torch.isTensor(data) then
    object.fail(location, 'expected a tensor or a table, got a %s', torch.type(data))
  end
  table.insert(entries, { location = location, tensor = not isTable and data })
  for name, member in pairs(isTable and data or {}) do
    name = type(name) == 'number' and tostring(name) or name
    flatten(object.locate(location, name), member, entries, object.descend(location, depth))
  end
  return entries
end

---Writes a tensor as a new dataset, or a table as a group.
---@param path string|string[]
---@param data torch.Tensor|table
---@param options? hdf5.DataSetOptions
function Group:write(path, data, options)
  if options and torch.type(options) ~= 'hdf5.DataSetOptions' then
    object.fail(self, 'expected hdf5.DataSetOptions, got a %s', torch.type(options))
  end
  options = options or {}
  for _, entry in ipairs(flatten(object.locate(self, path), data, {})) do
    requireGroups(entry.location, not entry.tensor)
    if entry.tensor then
      object.call(entry.location, 'write', entry.tensor, options._chunking or {}, options._deflate)
    end
  end
end

---Adds rows to a chunked dataset, or to each one that a table names.
---@param path string|string[]
---@param data torch.Tensor|table
function Group:append(path, data)
  for _, entry in ipairs(flatten(object.locate(self, path), data, {})) do
    if entry.tensor then object.call(entry.location, 'append', entry.tensor) end
  end
end

---A group is open for as long as its file is.
function Group:close() end

function Group:__tostring()
  return ('[HDF5Group %s]'):format(self._path)
end
