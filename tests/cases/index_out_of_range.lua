-- index raises an error for positions outside the tensor and still works afterwards.
local dev = ...
local x = dev(torch.Tensor { 10, 20, 30, 40, 50 })
local function pick(i)
  return x:index(1, torch.LongTensor { i }):float()[1]
end
assert(not pcall(pick, 6))
assert(not pcall(pick, 0))
assert(pick(5) == 50)
