-- An empty tensor can be cloned, filled, read back and later resized.
local dev = ...
local copy = dev(torch.Tensor()):clone()
copy:fill(1)
assert(copy:dim() == 0 and copy:float():nElement() == 0)
copy:resize(2):fill(3)
assert(copy:float():equal(torch.FloatTensor { 3, 3 }))
