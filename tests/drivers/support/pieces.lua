-- Compares layers that a device of 16 MB allocations must cut into pieces with the host. It prints
-- only what differs.

require 'clnn'
torch.setdefaulttensortype('torch.FloatTensor')
torch.manualSeed(1)
cltorch.setWinograd('always')

local CONVOLUTION = nn.SpatialConvolution
local TOLERANCES = { [''] = 1e-4, Half = 4e-3 }

-- The layer, the device's element type, and the input's size.
-- stylua: ignore
local CASES = {
  { CONVOLUTION(2, 1, 3, 3, 2, 2, 1, 1), 'Half', { 2, 1501, 1402 } },
  { CONVOLUTION(4, 1, 3, 3, 2, 2, 1, 1), 'Half', { 3, 4, 600, 600 } },
  { CONVOLUTION(16, 16, 3, 3, 1, 1, 1, 1), '', { 2, 16, 243, 250 } },
  { nn.SpatialConvolutionLocal(4, 2, 12, 12, 5, 5), '', { 701, 4, 12, 12 } },
  { nn.SpatialMaxPooling(2, 2, 2, 2), 'Half', { 5, 920, 920 } },
}

local function passes(module, input, gradOutput)
  module:zeroGradParameters()
  return { module:forward(input), module:backward(input, gradOutput), module.gradWeight }
end

for _, case in ipairs(CASES) do
  local module, word, sizes = unpack(case)
  local class = 'torch.Cl' .. word .. 'Tensor'
  -- Whole numbers are exact as halves.
  local input = torch.FloatTensor(unpack(sizes)):random(-8, 8)
  local gradOutput = module:clone():forward(input):random(-1, 1)
  local results = passes(module:clone():type(class), input:type(class), gradOutput:type(class))
  for i, expected in ipairs(passes(module, input, gradOutput)) do
    local off = results[i]:float():dist(expected, math.huge) / expected:norm(math.huge)
    if off ~= off or off > TOLERANCES[word] then print(module, i, off) end
  end
end
