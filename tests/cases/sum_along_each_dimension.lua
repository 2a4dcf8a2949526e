-- sum along either dimension launches and is right for small, odd and long sizes.
local dev = ...
for _, size in ipairs { { 1, 1 }, { 1, 10001 }, { 513, 3 }, { 32, 1025 } } do
  local rows, cols = size[1], size[2]
  local x = dev(torch.ones(rows, cols))
  assert(x:sum(1):float():equal(torch.FloatTensor(1, cols):fill(rows)))
  assert(x:sum(2):float():equal(torch.FloatTensor(rows, 1):fill(cols)))
end
