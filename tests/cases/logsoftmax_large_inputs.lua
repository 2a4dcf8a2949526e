-- LogSoftMax stays finite for scores whose exponential overflows, in 2D and 4D.
local dev = ...
require 'nn'
local scores = torch.Tensor { { 500, 500, 300 }, { -700, -900, -700 } }
local h = -math.log(2)
local want = torch.FloatTensor { { h, h, h - 200 }, { h, h - 200, h } }
for _, shape in ipairs { { 2, 3 }, { 2, 3, 1, 1 } } do
  local out = dev(nn.LogSoftMax()):forward(dev(scores:view(torch.LongStorage(shape))))
  assert((out:float():view(2, 3) - want):abs():max() < 1e-3)
end
