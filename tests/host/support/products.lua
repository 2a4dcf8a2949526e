-- Checks products and convolutions of odd shapes. Whole numbers make every sum exact, so the
-- product of longs, which is a plain loop, gives the answers. Fractions show the order of the sums.

local native = require('cltorch.load_native').nn

local TYPES = { 'torch.FloatTensor', 'torch.DoubleTensor' }
local checked = 0

local function whole(sizes)
  return torch.LongTensor():resize(torch.LongStorage(sizes)):random(0, 6):add(-3)
end

local function pick(...)
  return (select(torch.random(select('#', ...)), ...))
end

-- A copy with two of its dimensions swapped in memory, or with gaps of NaN between its elements.
local function laidOut(tensor, type, layout)
  local last = tensor:dim()
  if layout == 'turned' then
    return tensor:transpose(2, last):type(type):contiguous():transpose(2, last)
  end
  if layout == 'plain' then return tensor:type(type) end
  local sizes = tensor:size():totable()
  sizes[last + 1] = 2
  local room = torch.Tensor():type(type):resize(torch.LongStorage(sizes)):fill(0 / 0)
  return room:select(last + 1, 2):copy(tensor)
end

-- `compute` changes its first operand.
local function verify(name, expected, operands, layouts, compute)
  for _, type in ipairs(TYPES) do
    local function result(threads, factor)
      local copies = {}
      for i, operand in ipairs(operands) do
        copies[i] = laidOut(operand, type, layouts[i]):mul(factor)
      end
      torch.setnumthreads(threads)
      compute(unpack(copies))
      return copies[1]
    end
    local what = ('%s, %s, %s'):format(name, table.concat(layouts, ' '), type)
    -- Winograd's transforms are not exact.
    local errors = result(2, 1):double():csub(expected:double()):abs()
    local most = type == TYPES[1] and 1e-5 or 1e-13
    assert(errors:le(most * math.max(expected:max(), 1)):all(), what .. ' is wrong')
    local alone = result(1, 0.3)
    assert(
      alone:equal(result(2, 0.3)) and alone:equal(result(5, 0.3)),
      what .. ' depends on threads'
    )
    checked = checked + 1
  end
end

local function someLayouts()
  local function layout()
    return pick('plain', 'plain', 'turned', 'turned', 'gaps')
  end
  return { layout(), layout(), layout(), layout() }
end

local function product(batch, m, n, k, layouts)
  local a, b, addend = whole({ batch, m, k }), whole({ batch, k, n }), whole({ batch, m, n })
  local beta, inPlace = pick(0, 1, 3), pick(true, false)
  local expected = torch.bmm(a, b):mul(2):add(beta, addend)
  local name = ('%d of %dx%dx%d, beta %d'):format(batch, m, n, k, beta)
  verify(name, expected, { addend, a, b, addend }, layouts, function(out, x, y, other)
    if beta == 0 or not inPlace then out:fill(0 / 0) end
    out:baddbmm(beta, inPlace and out or other, 2, x, y)
  end)
end

local function products()
  torch.manualSeed(1)
  for _ = 1, 60 do
    local function size()
      return pick(1, torch.random(9), torch.random(40), torch.random(100))
    end
    product(pick(1, 1, 3), size(), size(), size(), someLayouts())
  end
  local shapes = {
    { 1, 301, 517 },
    { 517, 1, 301 },
    { 7, 531, 300 },
    { 67, 131, 270 },
    { 3, 5, 20011 },
    { 300, 290, 5 },
    { 330, 19, 290 },
  }
  for _, shape in ipairs(shapes) do
    for _, layouts in ipairs({
      { 'plain', 'plain', 'plain', 'plain' },
      { 'plain', 'turned', 'turned', 'gaps' },
      someLayouts(),
    }) do
      product(1, shape[1], shape[2], shape[3], layouts)
    end
  end
  print('checked ' .. checked)
end

-- The three passes, tap by tap. A window is a size, a stride, a padding and a dilation.
local function byTaps(x, y, filters, groups, windows)
  local dims, sizes = #windows, x:size():totable()
  for i, window in ipairs(windows) do
    sizes[2 + i] = sizes[2 + i] + 2 * window[3]
  end
  local function inside(tensor)
    for i, window in ipairs(windows) do
      tensor = tensor:narrow(2 + i, window[3] + 1, x:size(2 + i))
    end
    return tensor
  end
  local padded = torch.LongTensor():resize(torch.LongStorage(sizes)):zero()
  local spread, output, sums = padded:clone(), y:clone():zero(), filters:clone():zero()
  inside(padded):copy(x)
  local function byGroup(planes)
    return planes:transpose(1, 2):contiguous():view(groups, planes:size(2) / groups, -1)
  end
  local function addTo(planes, matrices)
    planes:transpose(1, 2):add(matrices)
  end
  local taps, steps =
    filters:view(groups, filters:size(1) / groups, filters:size(2), -1), byGroup(y)
  for tap = 1, taps:size(4) do
    local function under(tensor)
      local rest = tap - 1
      for i = dims, 1, -1 do
        local size, stride, _, dilation = unpack(windows[i])
        local span = (y:size(2 + i) - 1) * stride + 1
        tensor = tensor:narrow(2 + i, rest % size * dilation + 1, span)
        tensor, rest = tensor:unfold(2 + i, 1, stride):select(dims + 3, 1), math.floor(rest / size)
      end
      return tensor
    end
    local weights, pixels = taps:select(4, tap), byGroup(under(padded))
    addTo(output, torch.bmm(weights, pixels))
    addTo(under(spread), torch.bmm(weights:transpose(2, 3), steps))
    sums:viewAs(taps):select(4, tap):copy(torch.bmm(steps, pixels:transpose(2, 3)))
  end
  return output, inside(spread), sums
end

local function convolution(batch, groups, planes, outputs, lengths, windows, layouts)
  local xSizes, ySizes = { batch, groups * planes }, { batch, groups * outputs }
  local filterSizes, settings = { groups * outputs, planes }, {}
  for i, window in ipairs(windows) do
    local size, stride, pad, dilation = unpack(window)
    local span = (size - 1) * dilation + 1
    xSizes[2 + i], filterSizes[2 + i] = math.max(lengths[i], span - 2 * pad), size
    ySizes[2 + i] = math.floor((xSizes[2 + i] + 2 * pad - span) / stride) + 1
    for j = 1, 4 do
      settings[4 * (i - 1) + j] = window[j]
    end
  end
  local x, y, filters = whole(xSizes), whole(ySizes), whole(filterSizes)
  local output, spread, sums = byTaps(x, y, filters, groups, windows)
  local name = ('%s to %s by %s'):format(
    table.concat(xSizes, 'x'),
    table.concat(ySizes, 'x'),
    table.concat(settings, ' ')
  )
  local function withBias(result)
    local bias = pick(true, false) and whole({ result:size(2) }) or nil
    for plane = 1, bias and bias:size(1) or 0 do
      result:select(2, plane):add(bias[plane])
    end
    return bias
  end
  local bias = withBias(output)
  verify('output of ' .. name, output, { y, x, filters }, layouts, function(out, input, weight)
    native.convolve(input, out, weight, bias and bias:typeAs(out), groups, unpack(settings))
  end)
  bias = withBias(spread)
  verify('transpose of ' .. name, spread, { x, y, filters }, layouts, function(out, input, weight)
    native.convolveTransposed(
      out,
      input,
      weight,
      bias and bias:typeAs(out),
      groups,
      unpack(settings)
    )
  end)
  verify(
    'filters of ' .. name,
    sums:mul(2):add(filters),
    { filters, x, y },
    layouts,
    function(out, input, gradient)
      native.accumulateFilters(input, gradient, out, 2, groups, unpack(settings))
    end
  )
end

local function convolutions()
  torch.manualSeed(2)
  for _ = 1, 60 do
    local lengths, windows = {}, {}
    for i = 1, torch.random(3) do
      lengths[i] = torch.random(({ 40, 9, 4 })[i])
      windows[i] =
        { pick(1, 2, 3, 3, 5), pick(1, 1, 1, 2, 3), pick(0, 0, 1, 2, 4), pick(1, 1, 1, 2, 5) }
    end
    convolution(
      torch.random(3),
      pick(1, 1, 3),
      pick(1, 3, 7),
      pick(1, 3, 19),
      lengths,
      windows,
      someLayouts()
    )
  end
  local plain, three = { 'plain', 'plain', 'plain' }, { 3, 1, 1, 1 }
  convolution(1, 1, 3, 18, { 61, 50 }, { { 5, 2, 2, 1 }, { 4, 2, 1, 1 } }, plain)
  convolution(1, 1, 9, 3, { 45, 37 }, { { 5, 1, 2, 1 }, { 5, 1, 2, 1 } }, plain)
  convolution(3, 1, 70, 67, { 3, 5 }, { three, { 2, 1, 0, 1 } }, plain)
  convolution(2, 1, 33, 70, { 19, 17 }, { { 1, 1, 0, 1 }, { 1, 1, 0, 1 } }, plain)
  convolution(2, 21, 1, 1, { 23, 29 }, { three, three }, plain)
  convolution(1, 1, 17, 20, { 1100 }, { { 4, 2, 0, 1 } }, { 'turned', 'turned', 'turned' })
  convolution(3, 1, 37, 18, { 9, 22 }, { { 4, 2, 1, 1 }, { 3, 2, 2, 2 } }, someLayouts())
  -- These suit Winograd's method.
  convolution(3, 1, 17, 21, { 31, 38 }, { three, { 3, 1, 0, 1 } }, plain)
  convolution(1, 1, 67, 35, { 15, 14 }, { three, { 3, 1, 4, 1 } }, someLayouts())
  convolution(2, 1, 16, 19, { 23, 21 }, { { 3, 1, 2, 2 }, { 3, 1, 2, 3 } }, someLayouts())
  print('checked ' .. checked)
end

return { products = products, convolutions = convolutions }
