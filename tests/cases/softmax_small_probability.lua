-- SoftMax keeps tiny probabilities accurate, also when the scores are large.
local dev = ...
require 'nn'
for _, base in ipairs { 0, 1000 } do
  local out = dev(nn.SoftMax()):forward(dev(torch.Tensor { base, base + 20 })):float()
  assert(math.abs(out[1] / 2.0611536e-9 - 1) < 1e-3)
  assert(math.abs(out[2] - 1) < 1e-6)
end
