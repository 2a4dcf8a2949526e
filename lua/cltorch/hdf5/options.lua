-- How a new dataset is stored.

---@class hdf5.DataSetOptions
local Options = torch.class('hdf5.DataSetOptions')

local function isWhole(value, least, most)
  return type(value) == 'number' and value % 1 == 0 and value >= least and value <= most
end

---Stores the data in chunks, which lets it be compressed and appended to.
---@param ... integer one size for each dimension
---@return self
function Options:setChunked(...)
  for i = 1, math.max(select('#', ...), 1) do
    if not isWhole(select(i, ...) or 0, 1, 2 ^ 53) then
      error(('setChunked: size %d must be a positive whole number'):format(i), 2)
    end
  end
  self._chunking = { ... }
  return self
end

---@param level? integer 6 unless given
---@return self
function Options:setDeflate(level)
  level = level or 6
  -- torch-hdf5's manual counts to 10.
  if not isWhole(level, 0, 10) then error('setDeflate: the level must be from 0 to 9', 2) end
  self._deflate = math.min(level, 9)
  return self
end

---Options hold nothing that needs closing.
function Options:close() end

function Options:__tostring()
  return ('[DataSetOptions: chunking=%s]'):format(table.concat(self._chunking or { 'none' }, 'x'))
end
