-- Comparisons keep the fractional part of a scalar, also for one-element tensors.
local dev = ...
assert(dev(torch.Tensor { 0.125 }):gt(0.5):float()[1] == 0)
local x = dev(torch.Tensor { 0.125, 0.5, 0.75 })
assert(x:gt(0.5):float():equal(torch.FloatTensor { 0, 0, 1 }))
assert(x:le(0.5):float():equal(torch.FloatTensor { 1, 1, 0 }))
