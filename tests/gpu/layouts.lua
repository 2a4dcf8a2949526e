-- Runs the GPU tile loop in each way that it can fetch, on whole numbers, whose products are exact.
-- Each way is a kernel of its own, which is too slow for `make test`. `make check-tiles` runs it.

local test, check = ...
require 'clnn'

local function whole(...)
  return torch.FloatTensor(...):random(7):add(-4)
end

-- On the host and the device, `shift` cells into a buffer that is otherwise full of NaN.
local function matrix(rows, columns, isTransposed, shift)
  if isTransposed then
    local host, device = matrix(columns, rows, false, shift)
    return host:t(), device:t()
  end
  local place = { { 2, rows + 1 }, { 1 + shift, columns + shift } }
  local all = torch.FloatTensor(rows + 2, columns + 4):fill(0 / 0)
  all[place] = whole(rows, columns)
  return all[place], all:cl()[place]
end

-- Depths around a tile's, and one that is cut into pieces.
local PRODUCTS = { { 260, 264, 4 }, { 132, 136, 16 }, { 136, 132, 44 }, { 12, 20, 1100 } }

for order = 0, 3 do
  for shift = 0, 1 do
    test(('products in order %d, shifted by %d'):format(order, shift), function()
      for _, sizes in ipairs(PRODUCTS) do
        local m, n, k = sizes[1] + shift, sizes[2] + 3 * shift, sizes[3] + shift
        local a, deviceA = matrix(m, k, order >= 2, shift)
        local b, deviceB = matrix(k, n, order % 2 == 1, shift)
        local expected, out = matrix(m, n, false, shift)
        expected:addmm(2, expected, 3, a, b)
        assert(out:addmm(2, out, 3, deviceA, deviceB):float():equal(expected), m)
        expected:addmm(a, b):addmm(a, b)
        assert(out:addmm(deviceA, deviceB):addmm(deviceA, deviceB):float():equal(expected), m)
      end
    end)
  end
end

-- Planes in and out, taps, stride, padding, and the image's side.
local CONVOLUTIONS = {
  { 16, 136, 1, 1, 0, 16 },
  { 300, 40, 1, 1, 0, 9 },
  { 32, 132, 3, 1, 0, 10 },
  { 60, 36, 3, 1, 1, 12 },
  { 33, 70, 3, 2, 1, 15 },
  { 12, 36, 4, 1, 2, 11 },
  { 3, 6, 7, 2, 3, 40 },
}

for _, row in ipairs(CONVOLUTIONS) do
  test('convolution ' .. table.concat(row, ' '), function()
    cltorch.setWinograd(false)
    local from, to, taps, stride, pad, side = unpack(row)
    local host = nn.SpatialConvolution(from, to, taps, taps, stride, stride, pad, pad):float()
    host.weight:copy(whole(host.weight:size()))
    host.bias:copy(whole(to))
    host:zeroGradParameters()
    local device, input = host:clone():cl(), whole(3, from, side, side)
    local slopes = whole(host:forward(input):size())
    host:backward(input, slopes)
    device:forward(input:cl())
    device:backward(input:cl(), slopes:cl())
    -- The host may use Winograd's method, which rounds.
    for _, field in ipairs { 'output', 'gradInput', 'gradWeight', 'gradBias' } do
      check.equal(device[field]:float():ne(host[field]:round()):sum(), 0)
    end
  end)
end
