-- maskedSelect works on a tensor with more than 2^24 elements.
local dev = ...
local n = 2 ^ 24 + 5
local host = torch.FloatTensor(n):zero()
host[2], host[2 ^ 24 + 1], host[n] = 7, 8, 9
local x = dev(host)
assert(x:maskedSelect(x:gt(0)):float():equal(torch.FloatTensor { 7, 8, 9 }))
