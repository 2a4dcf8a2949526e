-- cumsum, cumprod, tril, triu, trace and cat exist and agree with the CPU.
local dev = ...
local m = dev(torch.Tensor { { 1, 2 }, { 3, 4 } })
local function is(t, want)
  return t:float():equal(torch.FloatTensor(want))
end
assert(is(torch.cumsum(m, 2), { { 1, 3 }, { 3, 7 } }))
assert(is(torch.cumprod(m, 1), { { 1, 2 }, { 3, 8 } }))
assert(is(torch.tril(m), { { 1, 0 }, { 3, 4 } }))
assert(is(torch.triu(m), { { 1, 2 }, { 0, 4 } }))
assert(torch.trace(m) == 5)
assert(is(torch.cat(m, m, 2), { { 1, 2, 1, 2 }, { 3, 4, 3, 4 } }))
