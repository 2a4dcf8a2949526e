-- In the GPU family, element-wise operations on unrelated tensors share a launch.

local test, check = ...

local counting = dofile(check.root .. '/tests/engine/support/counting.lua')

if counting.onCpu then check.skip('only the GPU family has bundles') end

local SIZES = { 1, 3, 4, 4095, 4096, 4097, 70001, 30, 12290 }

-- Weights and gradients. Every third pair starts at a cell that no vector does.
local function operands(class, sizes)
  torch.manualSeed(1)
  local weights, gradients = {}, {}
  for i, size in ipairs(sizes) do
    local first = i % 3 == 0 and 2 or 1
    weights[i] = torch.randn(size + 2):type(class):narrow(1, first, size)
    gradients[i] = torch.randn(size):type(class)
  end
  return weights, gradients
end

local function storages(tensors)
  local all = {}
  for i, tensor in ipairs(tensors) do
    all[i] = tensor.new(tensor:storage()):double()
  end
  return torch.cat(all)
end

-- Gives the launches of `step` on each pair, after comparing with the pass off and with the host.
local function launchesOf(step, class, sizes)
  local results, launches = {}, nil
  local onHost = class == 'torch.ClTensor' and 'torch.FloatTensor' or 'torch.DoubleTensor'
  for i, own in ipairs({ onHost, class, class }) do
    cltorch.setPass('bundle', i == 3)
    cltorch.setPass('chain', false)
    local weights, gradients = operands(own, sizes or SIZES)
    launches = counting.counted('launches', function()
      for place, weight in ipairs(weights) do
        step(weight, gradients[place], weights[place - 1])
      end
    end)
    cltorch.setPass('chain', true)
    results[i] = storages(weights):cat(storages(gradients))
  end
  check.equal(results[3]:ne(results[2]):sum(), 0)
  assert(results[3]:dist(results[1], math.huge) < 1e-5, 'the host has other results')
  return launches
end

local function descend(weight, gradient)
  gradient:clamp(-1, 1):add(1e-4, weight):mul(0.9):csub(0.1)
  weight:csub(0.01, gradient):addcmul(0.5, gradient, gradient):add(gradient)
  gradient:zero()
end

test('updates of all sizes and alignments take one launch', function()
  check.equal(launchesOf(descend, 'torch.ClTensor'), 1)
end)

test('so do those of doubles', function()
  if not cltorch.getDeviceProperties().hasDouble then check.skip('the device has no doubles') end
  check.equal(launchesOf(descend, 'torch.ClDoubleTensor'), 1)
end)

test('a launch takes 64 buffers', function()
  check.equal(launchesOf(descend, 'torch.ClTensor', torch.range(2001, 2070):totable()), 3)
end)

test('an operation that needs an earlier result waits for it', function()
  local launches = launchesOf(function(weight, _, previous)
    local shared = previous and math.min(weight:size(1), previous:size(1))
    if previous then weight:narrow(1, 1, shared):add(previous:narrow(1, 1, shared)) end
  end, 'torch.ClTensor', { 9000, 8000, 7000, 6000, 5000, 4000 })
  check.equal(launches, 5)
end)
