-- addcmul and addcdiv keep the shape of the result when the operands are flat.
local dev = ...
local p, q = dev(torch.Tensor { 2, 4, 6, 8, 10, 12 }), dev(torch.Tensor(6):fill(2))
local product = dev(torch.ones(2, 3)):addcmul(p, q):float()
assert(product:equal(torch.FloatTensor { { 5, 9, 13 }, { 17, 21, 25 } }))
local quotient = dev(torch.ones(2, 3)):addcdiv(p, q):float()
assert(quotient:isSize(torch.LongStorage { 2, 3 }))
assert((quotient - torch.FloatTensor { { 2, 3, 4 }, { 5, 6, 7 } }):abs():max() < 1e-5)
