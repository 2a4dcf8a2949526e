local test, check = ...
local fake = loadfile(check.root .. '/tests/drivers/support/fake.lua')(check)

for _, family in ipairs { 'cpu', 'gpu' } do
  test('no buffer is larger than the operands allow, in the family ' .. family, function()
    local assignments = 'FAKE_DEVICE=narrow FAKE_DRY=1 CLTORCH_KERNELS=' .. family
    local output, status = fake.script(assignments, 'scratch.lua')
    check.matches(output, '^%d%d%d runs\n$')
    check.equal(status, 0)
  end)
end

test('a batch that goes in parts gives what its halves do', function()
  require 'clnn'
  torch.manualSeed(1)
  local SIZE = 1024
  local x, gradOutput = torch.FloatTensor(6, SIZE):uniform(), torch.FloatTensor(6, SIZE):uniform()
  local function passes(layer, first, count)
    local rows, isPair = x:narrow(1, first, count), torch.type(layer) == 'nn.Bilinear'
    local input = isPair and { rows, rows:narrow(2, 1, 2) } or rows
    local output = layer:forward(input):clone()
    local gradInput = layer:backward(input, gradOutput:narrow(1, first, count))
    return output, isPair and torch.cat(gradInput, 2) or gradInput:clone()
  end
  for _, name in ipairs { 'Euclidean', 'WeightedEuclidean', 'Bilinear', 'Kmeans' } do
    local whole = name == 'Bilinear' and nn.Bilinear(SIZE, 2, SIZE) or nn[name](SIZE, SIZE)
    whole:float():zeroGradParameters()
    local halves = whole:clone()
    local top, bottom = { passes(halves, 1, 3) }, { passes(halves, 4, 3) }
    local expected = { torch.cat(top[1], bottom[1], 1), torch.cat(top[2], bottom[2], 1) }
    check.close({ passes(whole, 1, 6) }, expected, 1e-4)
    -- That of Kmeans is a mean.
    if name ~= 'Kmeans' then
      check.close(select(2, whole:parameters()), select(2, halves:parameters()), 1e-4)
    end
  end
end)
