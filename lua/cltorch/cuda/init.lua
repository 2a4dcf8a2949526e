-- Runs CUDA-era scripts on OpenCL. Nothing here is loaded without `clth --cuda-as-cl`.

local cuda = {}

---Adds the CUDA tensor types, and offers cutorch, cunn and cudnn to `require`.
function cuda.install()
  require 'cltorch'
  require 'cltorch.cuda.tensors'
  for _, name in ipairs { 'cutorch', 'cunn', 'cudnn' } do
    package.preload[name] = function()
      return require('cltorch.cuda.' .. name)
    end
  end
end

return cuda
