-- A matrix product with beta = 0 overwrites the result, even where it held NaN.
local dev = ...
for _, n in ipairs { 3, 32, 70 } do
  local a, b = dev(torch.Tensor(n, 16):fill(2)), dev(torch.Tensor(16, n):fill(3))
  local c = dev(torch.Tensor(n, n):fill(0 / 0))
  c:addmm(0, c, 1, a, b)
  assert(c:float():equal(torch.FloatTensor(n, n):fill(96)), 'size ' .. n)
end
