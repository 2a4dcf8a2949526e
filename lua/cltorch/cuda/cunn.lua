-- cunn: clnn, with CUDA's names for its conversions.

require 'cutorch'
require 'clnn'

cunn = {}

for _, name in ipairs { 'nn.Module', 'nn.Criterion' } do
  local class = torch.getmetatable(name)
  class.cuda, class.cudaHalf, class.cudaDouble = class.cl, class.clHalf, class.clDouble
end

-- These scripts name the GPUs of the machines that they were written on.
require('clnn.parallel').underCuda = true

return cunn
