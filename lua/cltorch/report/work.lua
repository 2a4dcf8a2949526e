-- What the report's benchmark times.

local operands = require 'cltorch.selftest.inputs'
local passes = require 'cltorch.selftest.passes'

local work = {}

local generator = torch.Generator()
torch.manualSeed(generator, 1)

---Zeros would draw less power than real numbers, and so flatter a card.
---@param ... integer sizes
---@return torch.Tensor values in (0.5, 1), which repeat
function work.filled(...)
  local BLOCK, count = 4099, torch.LongTensor({ ... }):prod()
  local block = torch.FloatTensor(BLOCK):uniform(generator, 0.5, 1):cl()
  return block:repeatTensor(math.ceil(count / BLOCK)):narrow(1, 1, count):view(...)
end

local filled = work.filled

local function product(m, n, k, order)
  local function setUp()
    local a = order:find('^T') and filled(k, m):t() or filled(m, k)
    local b = order:find('T$') and filled(n, k):t() or filled(k, n)
    local c = a.new(m, n)
    return function()
      c:mm(a, b)
    end
  end
  local name = ('mm %dx%dx%d %s'):format(m, n, k, order)
  return { name = name, unit = 'flop', amount = 2 * m * n * k, setUp = setUp }
end

-- A layer from the middle of a ResNet. Its backward pass gives both gradients.
local function convolution(size, batch, inputs, direction)
  local OUTPUTS, SIDE = 128, 28
  local function setUp()
    local fields = { weight = { OUTPUTS, inputs, size, size }, k = size, pad = (size - 1) / 2 }
    local layer = passes.layer(operands(true, 'Float', 1), 'SpatialConvolution', fields)
    local input, gradOutput = filled(batch, inputs, SIDE, SIDE), filled(batch, OUTPUTS, SIDE, SIDE)
    passes.forward(layer, input)
    return function()
      passes[direction](layer, input, gradOutput)
    end
  end
  local format = '%dx%d convolution %s, %dx%dx%dx%d to %d planes'
  local flop = 2 * batch * inputs * OUTPUTS * (size * SIDE) ^ 2
  return {
    name = format:format(size, size, direction, batch, inputs, SIDE, SIDE, OUTPUTS),
    unit = 'flop',
    amount = direction == 'backward' and 2 * flop or flop,
    setUp = setUp,
  }
end

-- Each takes two matrices, and gives the number of times that the bytes of one must move.
-- stylua: ignore
local STREAMS = {
  { 'y:copy(x)', 2, function(x, y) y:copy(x) end },
  { 'y:copy(x:t())', 2, function(x, y) y:copy(x:t()) end },
  { 'y:add(0.5, x)', 3, function(x, y) y:add(0.5, x) end },
  { 'y:tanh(x)', 2, function(x, y) y:tanh(x) end },
  { 'six element-wise calls, fused', 3,
    function(x, y) y:cmul(x):add(x):mul(0.5):abs():add(1):sqrt() end },
  { 'x:sum(1)', 1, function(x, _, sums) sums:sum(x, 1) end },
  { 'x:sum(2)', 1, function(x, _, sums) sums:sum(x, 2) end },
}

local function stream(row, x, y)
  local name, moves, run = unpack(row)
  local function setUp()
    local sums = x.new()
    return function()
      run(x, y, sums)
    end
  end
  return { name = name, unit = 'byte', amount = moves * 4 * x:nElement(), setUp = setUp }
end

local function upload(host, x)
  x:copy(host)
  cltorch.synchronize()
end

local function download(host, x)
  -- The host would remember a tensor that has not changed.
  x:narrow(1, 1, 1):neg()
  host:copy(x)
end

local function transfer(name, move, count)
  local function setUp()
    local host, x = torch.FloatTensor(count):fill(1), filled(count)
    return function()
      move(host, x)
    end
  end
  return { name = name, unit = 'link', amount = 4 * count, setUp = setUp }
end

local function launch()
  local source = 'if (get_global_id(0) == 0) x_data[0] += 1.0f;'
  local kernel = torch.ClKernel { inout = { x = 'ClTensor' }, src = source }
  local values = { x = filled(1) }
  return function()
    kernel:run(values)
  end
end

local function wait()
  local x = filled(64)
  return function()
    return x:neg()[1]
  end
end

---@class cltorch.BenchmarkRow
---@field name string
---@field unit 'flop'|'byte'|'link'|'call' a link's bytes cross between the host and the device
---@field amount? number of operations or bytes in a call
---@field setUp fun(): fun() gives the call

---@param flops number the device's peak, which decides how large the arithmetic may be
---@param x torch.Tensor a square matrix, too large for the device's caches
---@param y torch.Tensor another
---@return cltorch.BenchmarkRow[]
function work.rows(flops, x, y)
  local side = math.min(flops > 1e12 and 4096 or flops > 1e11 and 2048 or 512, x:size(1))
  local batch = side / 128
  local rows = {
    product(side, side, side, 'NN'),
    product(side, side, side, 'NT'),
    product(side, side, side, 'TN'),
    product(side / 4, side / 4, side / 4, 'NN'),
    product(50, 512, 128, 'NT'),
    convolution(3, batch, 128, 'forward'),
    convolution(3, batch, 128, 'backward'),
    convolution(1, batch, 512, 'forward'),
  }
  for _, row in ipairs(STREAMS) do
    table.insert(rows, stream(row, x, y))
  end
  table.insert(rows, transfer('upload', upload, x:nElement() / 4))
  table.insert(rows, transfer('download', download, x:nElement() / 4))
  table.insert(rows, { name = 'a launch', unit = 'call', setUp = launch })
  table.insert(rows, { name = 'a launch, and a read of its result', unit = 'call', setUp = wait })
  return rows
end

return work
