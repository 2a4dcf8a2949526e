-- copy follows the strides of a source whose last dimension has size 1.
local dev = ...
local source = dev(torch.range(1, 18):view(2, 3, 3)):narrow(3, 3, 1)
local target = dev(torch.zeros(2, 3))
target:copy(source)
assert(target:float():equal(torch.FloatTensor { { 3, 6, 9 }, { 12, 15, 18 } }))
