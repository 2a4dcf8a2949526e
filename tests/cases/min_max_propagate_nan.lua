-- min and max return NaN wherever in the tensor a NaN sits.
local dev = ...
for _, position in ipairs { 1, 300, 1000 } do
  local host = torch.range(1, 1000)
  host[position] = 0 / 0
  local x = dev(host)
  local low, high = x:min(), x:max()
  assert(low ~= low, 'min lost the NaN at ' .. position)
  assert(high ~= high, 'max lost the NaN at ' .. position)
end
