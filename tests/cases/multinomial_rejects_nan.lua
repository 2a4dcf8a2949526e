-- multinomial samples the only possible class and raises an error for NaN weights.
local dev = ...
local function draw(weights)
  return torch.multinomial(dev(torch.Tensor(weights)), 1):float()[1]
end
torch.manualSeed(1)
assert(draw { 0, 0, 5, 0 } == 3)
assert(not pcall(draw, { 0 / 0, 0 / 0, 0 / 0 }))
