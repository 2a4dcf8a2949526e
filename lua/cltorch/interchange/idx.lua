-- IDX, the format of MNIST and its kin.

local idx = { gzipped = true }

local TYPES = { [8] = 'U8', [9] = 'I8', [11] = 'I16', [12] = 'I32', [13] = 'F32', [14] = 'F64' }

---@param source cltorch.Source
---@return torch.Tensor
function idx.read(source)
  local stored = TYPES[source:number(3, 'the signature', true)] or error('not an IDX file', 0)
  local sizes = {}
  for dim = 1, source:number(1, 'the signature') do
    sizes[dim] = source:number(4, 'a size', true)
  end
  return source:tensor(stored, sizes, true)
end

return idx
