-- SpatialFullConvolution spreads each pixel over the kernel and sums the overlaps.
local dev = ...
require 'nn'
local layer = nn.SpatialFullConvolution(1, 1, 2, 2)
layer.weight:copy(torch.Tensor { 1, 2, 3, 4 })
layer.bias:fill(0.5)
local out = dev(layer):forward(dev(torch.Tensor { { { { 1, 10 } } } }))
assert(out:float():equal(torch.FloatTensor { { { { 1.5, 12.5, 20.5 }, { 3.5, 34.5, 40.5 } } } }))
