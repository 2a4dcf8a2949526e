-- Padded, overlapping max pooling of one image ignores the padding and sums gradients.
local dev = ...
require 'nn'
local pool = dev(nn.SpatialMaxPooling(3, 3, 2, 2, 1, 1))
local x = dev(torch.Tensor { { { -9, -8, -7 }, { -6, -1, -5 }, { -4, -3, -2 } } })
assert(pool:forward(x):float():equal(torch.FloatTensor(1, 2, 2):fill(-1)))
local grad = pool:backward(x, dev(torch.Tensor { { { 1, 2 }, { 3, 4 } } }))
assert(grad:float():equal(torch.FloatTensor { { { 0, 0, 0 }, { 0, 10, 0 }, { 0, 0, 0 } } }))
