-- Files of raw floats, which every side can read and write.

local floats = {}

---@param path string
---@param tensor torch.Tensor
function floats.write(path, tensor)
  local file = torch.DiskFile(path, 'w'):binary()
  file:writeFloat(torch.FloatTensor(tensor:nElement()):copy(tensor):storage())
  file:close()
end

---@param path string
---@return torch.FloatTensor vector
function floats.read(path)
  local file = torch.DiskFile(path, 'r'):binary()
  file:seekEnd()
  local count = (file:position() - 1) / 4
  file:seek(1)
  local values = torch.FloatTensor(file:readFloat(count))
  file:close()
  return values
end

return floats
