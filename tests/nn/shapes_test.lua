-- Layers at odd sizes, in each type on each side, against the same arithmetic in plain Lua.

local test = ...

require('clnn')

local TYPES = { 'torch.FloatTensor', 'torch.DoubleTensor', 'torch.ClTensor' }

-- `expected` holds the output and the input's gradient.
local function expectEverywhere(module, input, gradOutput, expected)
  for _, name in ipairs(TYPES) do
    local own, x = module:clone():type(name), input:type(name)
    for i, result in ipairs({ own:forward(x), own:backward(x, gradOutput:type(name)) }) do
      local worst = (result:double() - expected[i]):abs():max()
      local allowed = (name:find('Double') and 1e-12 or 2e-5) * torch.abs(expected[i]):max()
      local sizes = table.concat(input:size():totable(), 'x')
      assert(
        worst <= allowed,
        ('%s on %s %s: %d is off by %g'):format(module, name, sizes, i, worst)
      )
    end
  end
end

-- `taps(plane, y, x, number)` lists the {row, column, weight} that one result reads.
local function expectTaps(module, sizes, taps)
  -- Few values, so that there are ties.
  local input = torch.DoubleTensor(unpack(sizes)):random(7):add(-8)
  local output = module:double():forward(input):clone():zero()
  local gradOutput, gradInput = output:clone():uniform(), input:clone():zero()
  for number = 1, sizes[1] do
    local plane, gradPlane = input[number], gradInput[number]
    for y = 1, output:size(2) do
      for x = 1, output:size(3) do
        local cell, sum = { number, y, x }, 0
        for _, tap in ipairs(taps(plane, y, x, number)) do
          local at = { tap[1], tap[2] }
          sum = sum + tap[3] * plane[at]
          gradPlane[at] = gradPlane[at] + tap[3] * gradOutput[cell]
        end
        output[cell] = sum
      end
    end
  end
  expectEverywhere(module, input, gradOutput, { output, gradInput })
end

local function window(plane, top, left, height, width)
  local taps = {}
  for y = math.max(top, 1), math.min(top + height - 1, plane:size(1)) do
    for x = math.max(left, 1), math.min(left + width - 1, plane:size(2)) do
      taps[#taps + 1] = { y, x, 1 / (height * width) }
    end
  end
  return taps
end

local function firstLargest(plane, taps)
  local best = taps[1]
  for _, tap in ipairs(taps) do
    if plane[{ tap[1], tap[2] }] > plane[{ best[1], best[2] }] then best = tap end
  end
  return { { best[1], best[2], 1 } }
end

test('poolings of any window and width', function()
  torch.manualSeed(1)
  -- The input's sizes, then the window's width and height, its stride and its padding.
  for _, case in ipairs({
    { { 5, 5, 71 }, 3, 3, 2, 1 },
    { { 2, 4, 37 }, 2, 2, 1, 0 },
    { { 1, 7, 110 }, 4, 2, 5, 0 },
    { { 9, 7, 7 }, 7, 7, 1, 0 },
    { { 3, 45, 1 }, 1, 3, 2, 0 },
    { { 6, 4, 4 }, 2, 2, 2, 0 },
    { { 2, 50, 1 }, 1, 50, 1, 0 },
  }) do
    local sizes, width, height, stride, pad = unpack(case)
    local function taps(plane, y, x)
      return window(plane, (y - 1) * stride - pad + 1, (x - 1) * stride - pad + 1, height, width)
    end
    expectTaps(nn.SpatialAveragePooling(width, height, stride, stride, pad, pad), sizes, taps)
    expectTaps(nn.SpatialMaxPooling(width, height, stride, stride, pad, pad), sizes, function(...)
      return firstLargest(..., taps(...))
    end)
  end
end)

test('fractional pooling shifts the windows of each plane', function()
  torch.manualSeed(2)
  local module = nn.SpatialFractionalMaxPooling(3, 2, 23, 5):fixPoolingRegions()
  local function start(step, steps, last, sample)
    local pace = last / (steps - 1)
    if step == steps then return last + 1 end
    return math.floor((step - 1 + sample) * pace) - math.floor(sample * pace) + 1
  end
  expectTaps(module, { 5, 9, 40 }, function(plane, y, x, number)
    local samples = module.randomSamples:view(-1, 2)[number]
    local top, left = start(y, 5, 7, samples[2]), start(x, 23, 37, samples[1])
    return firstLargest(plane, window(plane, top, left, 2, 3))
  end)
end)

test('paddings and upsamplings of any width', function()
  torch.manualSeed(3)
  for _, sizes in ipairs({ { 5, 3, 35 }, { 1, 4, 4 } }) do
    local function mirrored(place, length)
      return length - math.abs(length - 1 - math.abs(place - 1))
    end
    expectTaps(nn.SpatialReflectionPadding(3, 2, 1, 2), sizes, function(_, y, x)
      return { { mirrored(y - 1, sizes[2]), mirrored(x - 3, sizes[3]), 1 } }
    end)
    expectTaps(nn.SpatialUpSamplingNearest(3), sizes, function(_, y, x)
      return { { math.ceil(y / 3), math.ceil(x / 3), 1 } }
    end)
  end
end)

test('batch normalisation of few, many, small and large planes', function()
  torch.manualSeed(4)
  for _, sizes in ipairs({
    { 7, 37, 1 },
    { 700, 2, 1 },
    { 5, 19, 49 },
    { 3, 1, 23001 },
    { 9, 3, 2 },
  }) do
    local batch, planes, inner = unpack(sizes)
    local module = nn.SpatialBatchNormalization(planes):double()
    local input = torch.randn(batch, planes, inner, 1):add(5):float():double()
    input[{ 1, {}, 1 }] = 40
    local gradOutput = torch.randn(input:size())
    local function mean(x)
      return x:mean(1):mean(3):expandAs(input)
    end
    local centred = input - mean(input)
    local deviation = (mean(torch.pow(centred, 2)) + module.eps):sqrt()
    local unit, weight =
      torch.cdiv(centred, deviation), module.weight:view(1, -1, 1, 1):expandAs(input)
    local slope = gradOutput
      - mean(gradOutput)
      - torch.cmul(unit, mean(torch.cmul(gradOutput, unit)))
    expectEverywhere(
      module,
      input,
      gradOutput,
      { unit:cmul(weight), slope:cmul(weight):cdiv(deviation) }
    )
  end
end)

test('softmaxes of short and long rows, and across pixels', function()
  torch.manualSeed(5)
  for _, sizes in ipairs({ { 2, 3 }, { 450, 10 }, { 2, 1003 }, { 2, 5, 3, 7 }, { 1, 40, 2, 1 } }) do
    local input, gradOutput = torch.randn(unpack(sizes)):mul(3), torch.randn(unpack(sizes))
    local function sum(x)
      return x:sum(2):expandAs(input)
    end
    local y = torch.exp(input):cdiv(sum(torch.exp(input)))
    local slope = torch.cmul(y, gradOutput - sum(torch.cmul(y, gradOutput)))
    expectEverywhere(nn.SoftMax(), input, gradOutput, { y, slope })
    slope = gradOutput - torch.cmul(y, sum(gradOutput))
    expectEverywhere(nn.LogSoftMax(), input, gradOutput, { torch.log(y), slope })
  end
end)
