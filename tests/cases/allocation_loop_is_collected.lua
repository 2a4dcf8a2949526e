-- Dropped 32 MiB tensors are collected unprompted, so at most 2 GiB of them pile up.
local dev = ...
local seed = dev(torch.zeros(1))
local alive, peak = setmetatable({}, { __mode = 'v' }), 0
collectgarbage()
for i = 1, 200 do
  local t = seed.new(2 ^ 23)
  t:narrow(1, 1, 1):fill(i)
  assert(t:narrow(1, 1, 1):float()[1] == i)
  alive[i] = t
  local count = 0
  for _ in pairs(alive) do
    count = count + 1
  end
  peak = math.max(peak, count)
  assert(peak <= 64, 'dead tensors are piling up')
end
