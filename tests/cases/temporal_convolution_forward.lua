-- TemporalConvolution slides its kernel over the frames of a sequence.
local dev = ...
require 'nn'
local layer = nn.TemporalConvolution(1, 1, 2)
layer.weight:copy(torch.Tensor { 1, 10 })
layer.bias:fill(100)
local out = dev(layer):forward(dev(torch.Tensor { { 1 }, { 2 }, { 3 }, { 4 } }))
assert(out:float():equal(torch.FloatTensor { { 121 }, { 132 }, { 143 } }))
