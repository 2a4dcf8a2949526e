-- An open file. It stands for its root group.

local native = require('cltorch.load_native').hdf5
local object = require 'cltorch.hdf5.object'
local paths = require 'paths'

---@class hdf5.HDF5File
local File = torch.class('hdf5.HDF5File')
object.serialiseFields(File)

-- What each mode does with a file that exists, and with one that does not.
local MODES = {
  r = { present = 'r' },
  ['r+'] = { present = 'r+' },
  w = { present = 'w', absent = 'w' },
  ['w-'] = { absent = 'w' },
  a = { present = 'r+', absent = 'w' },
}

local function fail(action, filename, cause)
  error(('hdf5: cannot %s %s: %s'):format(action, filename, (cause:gsub('^%a+: ', ''))), 0)
end

---@param filename string
---@param mode? 'r'|'r+'|'w'|'w-'|'a' 'a' unless given
---@return hdf5.HDF5File
function File.open(filename, mode)
  if type(filename) ~= 'string' then error('hdf5.open: expected the name of a file', 2) end
  local cases = MODES[mode or 'a']
  if not cases then error(("hdf5.open: unknown mode '%s'"):format(tostring(mode)), 2) end
  if filename:find('^~/') and paths.home then filename = paths.home .. filename:sub(2) end
  local name = paths.concat(filename)
  local exists = paths.filep(name) or paths.dirp(name)
  local access = cases[exists and 'present' or 'absent']
  if not access then fail('open', name, exists and 'it exists already' or 'no such file') end

  local ok, handle = pcall(native.open, name, access)
  if not ok then fail('open', name, handle) end
  local root = { _handle = handle, _filename = name, _path = '/' }
  setmetatable(root, torch.getmetatable('hdf5.HDF5Group'))
  return setmetatable({ _rootGroup = root }, torch.getmetatable('hdf5.HDF5File'))
end

for _, method in ipairs { 'read', 'all', 'write', 'append' } do
  File[method] = function(self, ...)
    return self._rootGroup[method](self._rootGroup, ...)
  end
end

---@return string path from the root of the file system
function File:filename()
  return self._rootGroup._filename
end

---Completes a file that was written. Closing again does nothing.
function File:close()
  local ok, cause = pcall(native.close, self._rootGroup._handle)
  if not ok then fail('close', self:filename(), cause) end
end

function File:__tostring()
  return ('[HDF5File: %s]'):format(self:filename())
end
