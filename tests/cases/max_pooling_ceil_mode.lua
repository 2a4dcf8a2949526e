-- SpatialMaxPooling keeps partial windows in ceil mode and drops them in floor mode.
local dev = ...
require 'nn'
local x = dev(torch.range(1, 9):view(1, 1, 3, 3))
local ceil = dev(nn.SpatialMaxPooling(2, 2, 2, 2):ceil()):forward(x)
assert(ceil:float():equal(torch.FloatTensor { { { { 5, 6 }, { 8, 9 } } } }))
local floor = dev(nn.SpatialMaxPooling(2, 2, 2, 2)):forward(x)
assert(floor:float():equal(torch.FloatTensor { { { { 5 } } } }))
