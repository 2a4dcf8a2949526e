-- Declares a class of nn. Where a real Torch7 already has the class, the methods go to a stand-in
-- table instead, from which clnn takes those that it runs on the device.

local standIns = {}

---@param name string without the 'nn.'
---@param parent? string 'Module' unless given
---@return table class
---@return table parent
local function declare(_, name, parent)
  local parentName = 'nn.' .. (parent or 'Module')
  if not torch.getmetatable('nn.' .. name) then return torch.class('nn.' .. name, parentName) end
  standIns[name] = {}
  return standIns[name], torch.getmetatable(parentName)
end

return setmetatable({ standIns = standIns }, { __call = declare })
