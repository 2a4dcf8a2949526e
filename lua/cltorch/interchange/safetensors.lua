-- safetensors: named tensors, with notes of text.

local elements = require 'cltorch.interchange.elements'
local native = require 'cltorch.load_native'

local safetensors = {}

-- The format's own limit.
local LONGEST_HEADER = 1e8

---@param source cltorch.Source
---@return table<string, torch.Tensor> tensors
---@return table<string, string> metadata
function safetensors.read(source)
  local length = source:number(8, "the header's length")
  if length > LONGEST_HEADER then error('not a safetensors file', 0) end
  local json = source:take(length, 'the header')
  local entries, notes = native.parseSafetensorsHeader(json, source.left)
  local tensors, metadata = {}, {}
  for _, entry in ipairs(entries) do
    tensors[entry.name] = source:tensor(entry.stored, entry.sizes)
  end
  for _, note in ipairs(notes) do
    metadata[note[1]] = note[2]
  end
  return tensors, metadata
end

---@param write fun(bytes: string)
---@param tensors table<string, torch.Tensor>
---@param metadata? table<string, string>
function safetensors.write(write, tensors, metadata)
  local names, types, sizes, keys, values = {}, {}, {}, {}, {}
  local entries = elements.describeAll(tensors)
  -- Wide types go first, so that readers that map the file find every element aligned.
  table.sort(entries, function(a, b)
    if a.width ~= b.width then return a.width > b.width end
    return a.name < b.name
  end)
  for i, entry in ipairs(entries) do
    names[i], types[i], sizes[i] = entry.name, entry.stored, entry.sizes
  end
  for key, value in pairs(metadata or {}) do
    if type(key) ~= 'string' or type(value) ~= 'string' then
      error(("metadata holds only strings, and '%s' does not"):format(tostring(key)), 0)
    end
    table.insert(keys, key)
    table.insert(values, value)
  end
  write(native.buildSafetensorsHeader(names, types, sizes, keys, values))
  for _, name in ipairs(names) do
    elements.write(write, tensors[name])
  end
end

return safetensors
