-- index reads the right elements from a column view and from a transposed view.
local dev = ...
local m = dev(torch.range(1, 12):view(4, 3))
local column = m:select(2, 2):index(1, torch.LongTensor { 4, 1, 3 })
assert(column:float():equal(torch.FloatTensor { 11, 2, 8 }))
local row = m:t():index(1, torch.LongTensor { 3 })
assert(row:float():equal(torch.FloatTensor { { 3, 6, 9, 12 } }))
