-- var and std take a dimension and divide by n - 1 unless told otherwise.
local dev = ...
local x = dev(torch.Tensor { { 1, 10 }, { 3, 20 }, { 5, 30 } })
local function near(t, want)
  return (t:float() - torch.FloatTensor(want)):abs():max() < 1e-3
end
assert(near(x:var(1), { { 4, 100 } }))
assert(near(x:std(1), { { 2, 10 } }))
assert(near(x:var(1, true), { { 8 / 3, 200 / 3 } }))
