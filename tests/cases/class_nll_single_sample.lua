-- ClassNLLCriterion takes a 1D input with a plain number as its target.
local dev = ...
require 'nn'
local loss = dev(nn.ClassNLLCriterion())
local x = dev(torch.Tensor { -0.5, -1.5, -2.5 })
assert(loss:forward(x, 2) == 1.5)
assert(loss:backward(x, 2):float():equal(torch.FloatTensor { 0, -1, 0 }))
