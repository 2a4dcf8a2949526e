-- SpatialBatchNormalization normalises each channel and nearest upsampling repeats pixels.
local dev = ...
require 'nn'
local norm = dev(nn.SpatialBatchNormalization(2, 1e-5, 0.1, false))
local out = norm:forward(dev(torch.Tensor { 2, 10, 6, 30 }:view(2, 2, 1, 1))):float()
assert((out:view(4) - torch.FloatTensor { -1, -1, 1, 1 }):abs():max() < 1e-4)
assert((norm.running_mean:float() - torch.FloatTensor { 0.4, 2 }):abs():max() < 1e-5)
local big = dev(nn.SpatialUpSamplingNearest(2)):forward(dev(torch.Tensor { { { 1, 2 } } }))
assert(big:float():equal(torch.FloatTensor { { { 1, 1, 2, 2 }, { 1, 1, 2, 2 } } }))
