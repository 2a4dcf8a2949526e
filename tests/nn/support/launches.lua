-- Prints ResNet-18's launches at each batch size, for inference and for a step of training:
--
--   clth launches.lua BATCH...

require('clnn')

local root = paths.concat(paths.dirname(paths.thisfile()), '../../..')
torch.setdefaulttensortype('torch.FloatTensor')
local net = dofile(root .. '/examples/support/resnet.lua')(1000):cl()

-- Once filters are kept, and element-wise groups have their own kernels.
local function steady(step)
  local before
  for _ = 1, 4 do
    before = cltorch.getStats().launches
    step()
    cltorch.synchronize()
  end
  return cltorch.getStats().launches - before
end

for _, batch in ipairs(arg) do
  local input = torch.ClTensor(tonumber(batch), 3, 224, 224)
  local gradOutput = torch.ClTensor(tonumber(batch), 1000)
  net:evaluate()
  local inference = steady(function()
    net:forward(input)
  end)
  net:training()
  local training = steady(function()
    net:zeroGradParameters()
    net:forward(input)
    net:backward(input, gradOutput)
    net:updateParameters(1e-6)
  end)
  print(('%d %d %d'):format(batch, inference, training))
end
