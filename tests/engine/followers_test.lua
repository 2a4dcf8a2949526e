-- In the GPU family, normalisation and element-wise operations join the launch before them.

local test, check = ...

local counting = dofile(check.root .. '/tests/engine/support/counting.lua')
local networks = dofile(check.root .. '/tests/nn/support/networks.lua')

if counting.onCpu then check.skip('only the GPU family has followers') end

-- For each module, what a pass leaves in it: on the host, as one vector for each kind.
local function tensorsOf(net)
  local tensors = {}
  local function add(values)
    local parts = {}
    for _, value in pairs(values) do
      for _, tensor in ipairs(type(value) == 'table' and value or { value }) do
        if tensor:dim() > 0 then parts[#parts + 1] = tensor:double():contiguous():view(-1) end
      end
    end
    tensors[#tensors + 1] = parts[1] and torch.cat(parts)
  end
  for _, module in ipairs(net:listModules()) do
    add({ module.output })
    add({ module.gradInput })
    -- A bias before a normalisation has no gradient, only the rounding errors of large terms.
    add({ module.gradWeight, module.gradBias })
    add({ module.running_var })
  end
  return tensors
end

-- Runs `body` with the pass on and off, and gives the results and the launches with it on.
local function expectSameBits(body)
  local results, launches = {}, {}
  for i, joins in ipairs({ false, true }) do
    cltorch.setPass('followers', joins)
    local run = body()
    launches[i] = counting.counted('launches', function()
      results[i] = run()
    end)
    if torch.isTypeOf(results[i], 'nn.Module') then results[i] = tensorsOf(results[i]) end
  end
  check.equal(results[2], results[1])
  return results[2], launches[2], launches[1]
end

local function passes(net, input, learns)
  local output = net:forward(input)
  if learns then net:backward(input, output:clone():cmul(output)) end
  return net
end

-- The planes, the picture's side, and the launches of inference: one a convolution or pooling.
local NETWORKS = { bottleneck = { 4, 6, 7 }, preactivated = { 4, 5, 2 }, vgg = { 4, 8, 4 } }

local function build(name, planes, side)
  torch.manualSeed(1)
  local net = networks[name](planes)
  for _, norm in ipairs(net:findModules('nn.SpatialBatchNormalization')) do
    norm.running_mean:normal()
    norm.running_var:uniform(0.5, 2)
    norm.bias:normal()
  end
  net:zeroGradParameters()
  return net, torch.randn(2, planes, side, side)
end

local function expectRight(net, input, learns)
  net[learns and 'training' or 'evaluate'](net)
  local results, joined, apart = expectSameBits(function()
    local copy, pictures = net:clone():cl(), input:cl()
    return function()
      return passes(copy, pictures, learns)
    end
  end)
  for i, expected in ipairs(tensorsOf(passes(net, input, learns))) do
    local worst = results[i]:dist(expected, math.huge)
    assert(worst <= 1e-4 * expected:norm(math.huge), ('tensor %d is %g off'):format(i, worst))
  end
  assert(joined < apart, ('%d launches, and %d without followers'):format(joined, apart))
  return joined
end

for _, name in ipairs({ 'bottleneck', 'preactivated', 'vgg' }) do
  test(('%s: every output is right, and the same to the bit'):format(name), function()
    local planes, side, launches = unpack(NETWORKS[name])
    local net, input = build(name, planes, side)
    check.equal(expectRight(net, input, false), launches)
    expectRight(net, input, true)
  end)
end

test("they follow Winograd's last transform, and the sum of a deep product's parts", function()
  cltorch.setWinograd('always')
  local net, input = build('preactivated', 16, 14)
  local ok, launches = pcall(expectRight, net, input, false)
  cltorch.setWinograd(true)
  assert(ok, launches)
  check.equal(launches, 6)
  net = nn.Sequential():add(nn.SpatialConvolution(128, 4, 3, 3, 1, 1, 1, 1):noBias())
  net:add(nn.SpatialBatchNormalization(4)):add(nn.ReLU()):zeroGradParameters()
  check.equal(expectRight(net, torch.randn(1, 128, 3, 3), false), 2)
end)

-- The launches that each adds, and what it does with a convolution's output and input and a vector.
-- stylua: ignore
local SEQUELS = {
  ['its own input is written'] = { 1, function(y, x) x:add(y) end },
  ['its own input is read'] = { 0, function(y, x) y:add(x):cmul(x) end },
  ['unaligned cells'] = { 0, function(y, _, z) z:narrow(1, 2, 64):add(y):clamp(-0.5, 0.5) end },
  ['an earlier result is read'] = { 0, function(y, _, z) y:add(z:narrow(1, 1, 64):mul(y, 3)) end },
  ['the value twice'] = { 0, function(y) y:cmul(y):add(y):add(1) end },
  ['too many'] = { 1, function(y) y:mul(2):add(1):mul(3):add(1) end },
  ['an operand that overlaps a result'] = { 1, function(y, _, z)
    y:add(z:narrow(1, 1, 64))
    z:narrow(1, 5, 64):copy(y)
  end },
  ['a strided operand'] = { 1, function(y, x) y:add(x:transpose(2, 3)) end },
}

test('what would race with the launch stays apart', function()
  for name, row in pairs(SEQUELS) do
    local _, launches = expectSameBits(function()
      torch.manualSeed(1)
      local module = nn.SpatialConvolution(4, 4, 3, 3, 1, 1, 1, 1):cl()
      local x, z = torch.randn(4, 4, 4):cl(), torch.randn(70):cl()
      return function()
        row[2](module:forward(x), x, z)
        return { module.output, x, z }
      end
    end)
    check.equal({ [name] = launches }, { [name] = 1 + row[1] })
  end
end)
