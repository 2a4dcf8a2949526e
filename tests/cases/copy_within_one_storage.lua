-- Copying a tensor onto itself, or between two parts of one storage, works.
local dev = ...
local x = dev(torch.Tensor { 1, 2, 3, 4, 5, 6 })
x:copy(x)
x:view(2, 3):copy(x)
assert(x:float():equal(torch.FloatTensor { 1, 2, 3, 4, 5, 6 }))
x:narrow(1, 1, 3):copy(x:narrow(1, 4, 3))
assert(x:float():equal(torch.FloatTensor { 4, 5, 6, 4, 5, 6 }))
