-- Every tensor and storage class that a file can name, by that name. A device class is stored like
-- its host twin.

---@class cltorch.ArrayClass
---@field array 'Tensor'|'Storage'
---@field place ''|'Cl'|'Cuda'
---@field element string the word of the host twin, such as 'Float'
---@field storage string the name of the storage class of the same place and element
---@field host string the name of the host twin
---@field device string the name of the Cl twin

local ELEMENTS = { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Half', 'Float', 'Double' }

local function nameOf(place, element, array)
  local isImplied = place ~= '' and element == 'Float'
  return 'torch.' .. place .. (isImplied and '' or element) .. array
end

---@type table<string, cltorch.ArrayClass>
local arrays = {}
for _, array in ipairs { 'Tensor', 'Storage' } do
  for _, place in ipairs { '', 'Cl', 'Cuda' } do
    for _, element in ipairs(ELEMENTS) do
      arrays[nameOf(place, element, array)] = {
        array = array,
        place = place,
        element = element,
        storage = nameOf(place, element, 'Storage'),
        host = nameOf('', element, array),
        device = nameOf('Cl', element, array),
      }
    end
  end
end

return arrays
