-- set points a tensor at an offset inside another storage, and writes show through.
local dev = ...
local flat, part = dev(torch.range(1, 8)), dev(torch.zeros(2, 2))
part:set(flat:storage(), 4, part:size(), part:stride())
assert(part:storageOffset() == 4)
assert(part:float():equal(torch.FloatTensor { { 4, 5 }, { 6, 7 } }))
part:zero()
assert(flat:float():equal(torch.FloatTensor { 1, 2, 3, 0, 0, 0, 0, 8 }))
