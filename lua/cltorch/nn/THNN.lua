-- What `require 'nn.THNN'` gives to layers written for Torch7's nn.

local kernels = require('clnn.kernels')
local types = require('cltorch.types')

local THNN = { kernels = {} }

for _, kind in ipairs({ 'Float', 'Double', 'Cl', 'ClHalf', 'ClDouble' }) do
  local typeName = 'torch.' .. kind .. 'Tensor'
  THNN.kernels[typeName], THNN.kernels[types.canonical(typeName)] = kernels, kernels
  torch.getmetatable(typeName).THNN = kernels
end

---The kernels keep no state.
function THNN.getState() end

---@param tensor? torch.Tensor
---@return torch.Tensor?
function THNN.optionalTensor(tensor)
  return tensor or nil
end

---@param name string
---@param typeName string
function THNN.runKernel(name, typeName, ...)
  if not THNN.kernels[typeName] then error(('unsupported tensor type: %s'):format(typeName), 2) end
  kernels[name](...)
end

return THNN
