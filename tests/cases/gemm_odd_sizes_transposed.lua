-- Matrix products are right for odd sizes with either operand transposed.
local dev = ...
local function rows(r, c)
  return torch.range(1, r):view(r, 1):expand(r, c):clone()
end
local function flipped(x)
  return dev(x:t():clone()):t()
end
for _, n in ipairs { 1, 7, 11, 15, 33 } do
  local a, b = rows(5, 9), rows(9, n) + rows(n, 9):t()
  local want = torch.FloatTensor(5, n)
  for i = 1, 5 do
    for j = 1, n do
      want[i][j] = i * (45 + 9 * j)
    end
  end
  assert((flipped(a) * dev(b)):float():equal(want), 'left transposed, width ' .. n)
  assert((dev(a) * flipped(b)):float():equal(want), 'right transposed, width ' .. n)
end
