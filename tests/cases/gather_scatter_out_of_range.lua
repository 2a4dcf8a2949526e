-- gather and scatter work for valid indices and raise an error for invalid ones.
local dev = ...
local x = dev(torch.Tensor { { 1, 2, 3 }, { 4, 5, 6 } })
local function gather(i)
  return x:gather(2, torch.LongTensor { { i }, { 1 } }):float()
end
local function scatter(i)
  return x:clone():scatter(2, torch.LongTensor { { i }, { 1 } }, 0):float()
end
assert(gather(3):equal(torch.FloatTensor { { 3 }, { 4 } }))
assert(scatter(3):equal(torch.FloatTensor { { 1, 2, 0 }, { 0, 5, 6 } }))
assert(not pcall(gather, 4))
assert(not pcall(scatter, 4))
