-- Runs nn on OpenCL: our own nn, or that of a real Torch7.

require('cltorch')
require('nn')

clnn = {}

torch.getmetatable('torch.ClTensor').THNN = require('clnn.kernels')

---Moves a module or criterion to the current device.
---@generic T
---@param self T
---@param cache? table shared between calls, to keep tensors shared between modules
---@return T
local function cl(self, cache)
  self:type('torch.ClTensor', cache)
  return self
end

torch.getmetatable('nn.Module').cl = cl
torch.getmetatable('nn.Criterion').cl = cl

if not package.loaded['cltorch.nn'] then require('clnn.patches') end
require('clnn.parallel')
require('clnn.recurrent.layers')
require('clnn.recurrent.stack')

return clnn
