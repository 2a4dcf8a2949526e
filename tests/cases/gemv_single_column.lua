-- addmv works when the matrix has a single column or a single row.
local dev = ...
local y = dev(torch.Tensor { 1, 1, 1 })
y:addmv(dev(torch.Tensor { { 2 }, { 3 }, { 4 } }), dev(torch.Tensor { 5 }))
assert(y:float():equal(torch.FloatTensor { 11, 16, 21 }))
local z = dev(torch.Tensor { 1 })
z:addmv(dev(torch.Tensor { { 2, 3, 4 } }), dev(torch.Tensor { 1, 10, 100 }))
assert(z:float()[1] == 433)
