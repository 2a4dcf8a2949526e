-- LookupTable runs forward and backward, summing the gradient of a repeated word.
local dev = ...
require 'nn'
local layer = nn.LookupTable(3, 2)
layer.weight:copy(torch.range(1, 6))
layer = dev(layer)
local words = dev(torch.Tensor { 3, 1, 3 })
assert(layer:forward(words):float():equal(torch.FloatTensor { { 5, 6 }, { 1, 2 }, { 5, 6 } }))
layer:zeroGradParameters()
layer:backward(words, dev(torch.Tensor { { 1, 2 }, { 10, 20 }, { 100, 200 } }))
assert(layer.gradWeight:float():equal(torch.FloatTensor { { 10, 20 }, { 0, 0 }, { 101, 202 } }))
