-- norm along a dimension takes the final root and keeps that dimension with size 1.
local dev = ...
local x = dev(torch.Tensor { { 3, -4 }, { 5, 12 } })
local two = x:norm(2, 2):float()
assert(two:dim() == 2 and two:size(2) == 1)
assert((two - torch.FloatTensor { { 5 }, { 13 } }):abs():max() < 1e-4)
assert((x:norm(1, 1):float() - torch.FloatTensor { { 8, 16 } }):abs():max() < 1e-4)
