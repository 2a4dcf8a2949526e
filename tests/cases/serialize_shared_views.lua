-- A serialization round trip keeps values, tensor type and shared storage.
local dev = ...
local flat = dev(torch.range(1, 6))
local back =
  torch.deserialize(torch.serialize { all = flat, part = flat:narrow(1, 3, 4):view(2, 2):t() })
assert(torch.type(back.all) == torch.type(flat))
assert(back.part:float():equal(torch.FloatTensor { { 3, 5 }, { 4, 6 } }))
back.part:zero()
assert(back.all:float():equal(torch.FloatTensor { 1, 2, 0, 0, 0, 0 }))
assert(flat:float():sum() == 21)
