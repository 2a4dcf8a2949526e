-- ClassNLLCriterion accepts a vector of classes and raises an error for a target matrix.
local dev = ...
require 'nn'
local x = dev(torch.Tensor { { -1, -2 }, { -3, -4 } })
local function loss(target)
  return dev(nn.ClassNLLCriterion()):forward(x, dev(torch.Tensor(target)))
end
assert(math.abs(loss { 1, 2 } - 2.5) < 1e-6)
assert(not pcall(loss, { { 1, 2 }, { 2, 1 } }))
