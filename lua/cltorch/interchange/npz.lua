-- NumPy's .npz: a zip archive with a .npy file for each name.

local elements = require 'cltorch.interchange.elements'
local native = require 'cltorch.load_native'
local npy = require 'cltorch.interchange.npy'
local weights = require 'cltorch.interchange.weights'

local npz = {}

---@param _source cltorch.Source
---@param path string
---@return table<string, torch.Tensor>
function npz.read(_source, path)
  local tensors, archive, count = {}, native.openArchive(path)
  for index = 0, count - 1 do
    local name, bytes = native.readMember(archive, index)
    local done, result = pcall(npy.read, elements.sourceOfString(bytes))
    if not done then error(("in '%s': %s"):format(name, result), 0) end
    tensors[name:gsub('%.npy$', '')] = result
  end
  return tensors
end

---@param write fun(bytes: string)
---@param tensors table<string, torch.Tensor>
function npz.write(write, tensors)
  elements.describeAll(tensors)
  local archive = native.newArchive()
  for _, name in ipairs(weights.sortedKeys(tensors)) do
    write(native.writeMember(archive, '', name .. '.npy'))
    npy.write(function(bytes)
      write(native.writeMember(archive, bytes))
    end, tensors[name])
  end
  write(native.finishArchive(archive))
end

return npz
