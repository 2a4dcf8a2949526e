-- SpatialAveragePooling uses the right divisor in ceil mode and with padding.
local dev = ...
require 'nn'
local x = dev(torch.range(1, 9):view(1, 3, 3))
local function gives(pool, want)
  local out = dev(pool):forward(x):float()
  return out:isSize(torch.LongStorage { 1, 2, 2 })
    and (out - torch.FloatTensor { want }):abs():max() < 1e-5
end
assert(gives(nn.SpatialAveragePooling(2, 2, 2, 2):ceil(), { { 3, 4.5 }, { 7.5, 9 } }))
assert(gives(nn.SpatialAveragePooling(2, 2, 2, 2, 1, 1), { { 0.25, 1.25 }, { 2.75, 7 } }))
assert(
  gives(nn.SpatialAveragePooling(2, 2, 2, 2, 1, 1):setCountExcludePad(), { { 1, 2.5 }, { 5.5, 7 } })
)
