-- An array in a file.

local object = require 'cltorch.hdf5.object'

---@class hdf5.HDF5DataSet
local DataSet = torch.class('hdf5.HDF5DataSet')

-- Arranges a flat list as lists of lists. With no sizes, the result is the one item itself.
local function nest(items, sizes)
  local taken = 0
  local function build(dim)
    if dim > #sizes then
      taken = taken + 1
      return items[taken]
    end
    local list = {}
    for i = 1, sizes[dim] do
      list[i] = build(dim + 1)
    end
    return list
  end
  return #items == 0 and items or build(1)
end

local function arrange(self, sizes, depth, items, areReferences)
  if torch.isTensor(items) then return items end
  if areReferences then
    depth = object.descend(self, depth)
    for i, path in ipairs(items) do
      items[i] = path and object.open(object.at(self, '/'), path):_all(depth)
    end
  end
  return nest(items, sizes)
end

function DataSet:_all(depth)
  return arrange(self, self:dataspaceSize(), depth, object.call(self, 'read'))
end

---@return torch.Tensor|string|table values strings and references come as lists
function DataSet:all()
  return self:_all()
end

---Reads one box of the dataset. The result keeps every dimension.
---@param ... integer|integer[] for each dimension, an index or `{first, last}`
---@return torch.Tensor|table
function DataSet:partial(...)
  local sizes, ranges, given = self:dataspaceSize(), { ... }, select('#', ...)
  if given ~= #sizes then
    object.fail(self, 'dimension mismatch: expected %d ranges, got %d', #sizes, given)
  end
  local starts, counts = {}, {}
  for dim, size in ipairs(sizes) do
    local first, last = ranges[dim], ranges[dim]
    if type(first) == 'table' then
      first, last = first[1], first[2]
    end
    if type(first) ~= 'number' or type(last) ~= 'number' then
      object.fail(self, 'range %d must be an index or {first, last}', dim)
    end
    starts[dim], counts[dim] = math.floor(first - 1), math.floor(last - first + 1)
    if not (starts[dim] >= 0 and counts[dim] >= 1 and starts[dim] + counts[dim] <= size) then
      object.fail(self, '{%s, %s} is out of range 1 to %s in dimension %d', first, last, size, dim)
    end
  end
  return arrange(self, counts, nil, object.call(self, 'read', starts, counts))
end

---@return integer[]
function DataSet:dataspaceSize()
  return object.call(self, 'shape')
end

---@return fun(): torch.Tensor factory makes an empty tensor of the dataset's type
function DataSet:getTensorFactory()
  return torch.factory(('torch.%sTensor'):format(object.call(self, 'elementType')))
end

---A dataset is open for as long as its file is.
function DataSet:close() end

function DataSet:__tostring()
  return ('[HDF5DataSet %s]'):format(self._path)
end
