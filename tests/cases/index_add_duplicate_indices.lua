-- indexAdd sums every contribution when the same index occurs many times.
local dev = ...
local targets = torch.LongTensor(3000):fill(1)
targets:narrow(1, 1001, 2000):fill(3)
local x = dev(torch.ones(3, 2))
x:indexAdd(1, targets, dev(torch.Tensor { { 1, 2 } }:repeatTensor(3000, 1)))
assert(x:float():equal(torch.FloatTensor { { 1001, 2001 }, { 1, 1 }, { 2001, 4001 } }))
