-- Each route that a convolution takes on a device, at odd sizes, against doubles on the host.

local test, check = ...

require('clnn')

local counting = dofile(check.root .. '/tests/engine/support/counting.lua')

local function passes(module, input, gradOutput)
  module:zeroGradParameters()
  module:forward(input)
  module:backward(input, gradOutput)
  module:backward(input, gradOutput, 0.5)
  return { module.output, module.gradInput, module.gradWeight }
end

local function expectClose(actual, expected, what)
  local worst = (actual:double() - expected):abs():max() / torch.abs(expected):max()
  assert(worst < 2e-5, ('%s is off by %g'):format(what, worst))
end

local function expectSameOnDevice(module, input, convert)
  convert = convert or function(tensor)
    return tensor:cl()
  end
  local gradOutput = module:forward(input):clone():normal()
  local copy = module:clone():type(torch.type(convert(input)))
  local results = passes(copy, convert(input), convert(gradOutput))
  for i, expected in ipairs(passes(module, input, gradOutput)) do
    expectClose(results[i], expected, ('result %d of %s'):format(i, module))
  end
end

local PLAIN, FULL = nn.SpatialConvolution, nn.SpatialFullConvolution
local DILATED, VOLUME = nn.SpatialDilatedConvolution, nn.VolumetricConvolution

-- The class, its arguments, and the input's size.
-- stylua: ignore
local CASES = {
  ['one tap'] = { PLAIN, { 37, 21, 1, 1 }, { 3, 37, 7, 5 } },
  ['one pixel'] = { PLAIN, { 5, 1, 3, 3 }, { 5, 3, 3 } },
  ['few inputs'] = { PLAIN, { 3, 70, 7, 7, 2, 2, 3, 3 }, { 2, 3, 23, 41 } },
  ['few outputs'] = { PLAIN, { 19, 3, 9, 9, 1, 1, 4, 2 }, { 2, 19, 11, 37 } },
  ['one output'] = { PLAIN, { 5, 1, 3, 2, 1, 1, 3, 0 }, { 5, 9, 50 } },
  ['deep sums in place'] = { PLAIN, { 130, 2, 3, 3 }, { 130, 5, 21 } },
  ['deep sums'] = { PLAIN, { 131, 35, 3, 3, 2, 2, 1, 1 }, { 3, 131, 9, 7 } },
  ['long rows'] = { PLAIN, { 2, 7, 3, 1, 1, 1, 1, 0 }, { 2, 2, 3, 1301 } },
  ['strides past the window'] = { PLAIN, { 9, 17, 1, 2, 2, 3 }, { 2, 9, 13, 40 } },
  ['groups'] = { PLAIN, { 6, 51, 3, 3, 1, 1, 1, 1, 3 }, { 2, 6, 6, 19 } },
  ['a group for each plane'] = { PLAIN, { 5, 5, 3, 3, 1, 1, 1, 1, 5 }, { 2, 5, 9, 18 } },
  ['transposed'] = { FULL, { 21, 18, 4, 4, 2, 2, 1, 1 }, { 3, 21, 5, 17 } },
  ['transposed, to few planes'] = { FULL, { 9, 3, 3, 3, 2, 2, 1, 1, 1, 1 }, { 9, 6, 33 } },
  ['transposed, from one pixel'] = { FULL, { 10, 9, 4, 4 }, { 5, 10, 1, 1 } },
  ['samples in pieces'] = { PLAIN, { 2, 2, 2, 2, 1, 1, 1, 1 }, { 5, 2, 470, 470 } },
  ['rows in pieces'] = { PLAIN, { 1, 5, 3, 3, 2, 2, 1, 1 }, { 1, 1501, 1402 } },
  ['frames first'] = { nn.TemporalConvolution, { 19, 33, 5, 2 }, { 3, 41, 19 } },
  ['Winograd'] = { PLAIN, { 67, 35, 3, 3, 1, 1, 1, 0 }, { 3, 67, 15, 14 } },
  ['Winograd of small planes'] = { PLAIN, { 16, 17, 3, 3, 1, 1, 1, 1 }, { 70, 16, 3, 4 } },
  ['Winograd of wide planes'] = { PLAIN, { 17, 16, 3, 3, 1, 1, 3, 3 }, { 17, 7, 301 } },
  ['Winograd of 4x4'] = { FULL, { 16, 18, 4, 4, 1, 1, 1, 2 }, { 2, 16, 12, 13 } },
  ['Winograd of 5x5'] = { PLAIN, { 18, 33, 5, 5, 1, 1, 1, 2 }, { 3, 18, 9, 11 } },
  ['dilated Winograd'] = { DILATED, { 16, 20, 3, 3, 1, 1, 2, 1, 2, 3 }, { 2, 16, 25, 19 } },
  ['volumetric Winograd'] = { VOLUME, { 17, 16, 2, 3, 3, 1, 1, 1, 1, 1, 1 }, { 2, 17, 3, 8, 11 } },
}

local function build(name)
  torch.manualSeed(1)
  -- A GPU would sum such small ones directly.
  cltorch.setWinograd(name:find('Winograd') and not counting.onCpu and 'always' or true)
  local class, arguments, sizes = unpack(CASES[name])
  return class(unpack(arguments)), torch.randn(unpack(sizes))
end

local names = {}
for name in pairs(CASES) do
  names[#names + 1] = name
end
table.sort(names)
for _, name in ipairs(names) do
  test('the device convolves as the host does: ' .. name, function()
    expectSameOnDevice(build(name))
  end)
end

test('inputs and gradients may have any strides', function()
  local function planesLast(tensor)
    return tensor:permute(1, 3, 4, 2):contiguous():cl():permute(1, 4, 2, 3)
  end
  for _, name in ipairs({ 'few inputs', 'few outputs', 'transposed', 'Winograd' }) do
    local module, input = build(name)
    expectSameOnDevice(module, input, planesLast)
  end
end)

test('doubles convolve on the device', function()
  if not cltorch.getDeviceProperties(cltorch.getDevice()).hasDouble then
    check.skip('the device has no doubles')
  end
  for _, name in ipairs({ 'few inputs', 'few outputs', 'transposed' }) do
    local module, input = build(name)
    expectSameOnDevice(module, input, function(tensor)
      return tensor:type('torch.ClDoubleTensor')
    end)
  end
end)

local function launchesOf(module, input)
  cltorch.synchronize()
  local before = cltorch.getStats().launches
  module:forward(input)
  cltorch.synchronize()
  return cltorch.getStats().launches - before
end

test('transformed filters are kept until the weights change', function()
  local module, input = build('Winograd')
  local copy, pictures = module:clone():cl(), input:cl()
  local function launches()
    return launchesOf(copy, pictures)
  end
  -- The first pass then frees the filters that earlier tests left.
  collectgarbage()
  collectgarbage()
  -- A GPU transforms them in the launch that transforms the input.
  local first, saved = launches(), counting.onCpu and 1 or 0
  local held = counting.counted('bytesInUse', function()
    check.equal({ launches(), launches(), launches() }, { first, first - saved, first - saved })
  end)
  assert(held >= 4 * 4 * module.weight:nElement(), held)
  expectClose(copy.output, module:forward(input), 'the output of kept filters')
  module.weight[3][2][1][1], copy.weight[3][2][1][1] = 1, 1
  check.equal(launches(), first)
  expectClose(copy.output, module:forward(input), 'the output')
end)

test('a threshold in place joins the convolution, and changes no bit', function()
  local routes = { 'one tap', 'few outputs', 'deep sums', 'deep sums in place', 'Winograd' }
  for _, name in ipairs(routes) do
    local module, input = build(name)
    local net = nn.Sequential():add(module):add(nn.Threshold(0.1, -2, true)):cl()
    input = input:cl()
    local function run(joined)
      cltorch.setPass('epilogues', joined)
      cltorch.setPass('followers', joined)
      return launchesOf(net, input), net.output:float()
    end
    run(true)
    run(true)
    local apart, expected = run(false)
    local joined, output = run(true)
    check.equal({ joined, output }, { apart - 1, expected })
    check.equal(output:le(0.1):sum(), output:eq(-2):sum())
  end
end)

test("Winograd's setting can be read back", function()
  for _, setting in ipairs({ 'always', false, true }) do
    cltorch.setWinograd(setting)
    check.equal(cltorch.getWinograd(), setting)
  end
end)
