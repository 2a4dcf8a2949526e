-- Runs every kernel at small sizes, and compares with the host:  clth tour.lua [PATTERN]
-- It prints only failures. A new kernel needs a row here, or tests/simulator fails.

require 'clnn'
local selftest = require 'cltorch.selftest'

local rows = {}

local function row(name, body)
  table.insert(rows, { name = name, body = body })
end

-- Forwards and backwards through the layer that `make` returns.
local function layer(name, make, ...)
  local sizes = { ... }
  row(name, function(new)
    torch.manualSeed(1)
    local input = new.dense(unpack(sizes))
    local module = make():type(input:type())
    module:zeroGradParameters()
    local output = module:forward(input)
    local gradInput = module:backward(input, new.dense(output:nElement()):viewAs(output))
    return output, gradInput, unpack(select(2, module:parameters()) or {})
  end)
end

row('elementwise', function(new)
  local x, base = new.window(5, 19)
  x:add(2, new.transposed(5, 19)):tanh():cmul(new.dense(1, 19):expand(5, 19))
  return base, new.dense(70):mul(3):sigmoid()
end)

row('other types', function(new)
  local x = new.between(1, 100, 5, 19)
  local side = x:type() == 'torch.ClTensor' and 'Cl' or ''
  local function as(word, tensor)
    return tensor:type(('torch.%s%sTensor'):format(side, word))
  end
  local bytes, longs = as('Byte', x), as('Long', x)
  local doubles = cltorch.getDeviceProperties().hasDouble and as('Double', x) or x
  return bytes:mul(3):t():cumsum(1),
    longs:cdiv(as('Long', bytes):add(1)):sum(2),
    as('Half', x),
    (doubles * doubles:t()):sqrt(),
    (longs:sort(2))
end)

row('reductions beyond the range of floats', function(new)
  local x = new.positive(40, 70):mul(1e20)
  return x:norm(), x:norm(2, 1), x:std(2), x:narrow(2, 1, 1):mul(1e-20):prod()
end)

row('large transpositions', function(new)
  return new.transposed(257, 259):contiguous()
end)

row('reductions', function(new)
  local x, long = new.window(3, 70, 9), new.positive(33001)
  return x:sum(2), x:sum(3), x:var(), long:sum(), x:max(2)
end)

row('positions of extremes', function(new)
  return new.dense(2, 5000):min(2), new.dense(9, 37):max(2)
end)

row('products', function(new)
  local results = {}
  for i, sizes in ipairs { { 13, 17, 35 }, { 130, 65, 3 }, { 257, 129, 2 } } do
    local m, n, k = unpack(sizes)
    results[i] = torch.addmm(0.5, new.dense(m, n), 2, new.dense(m, k), new.transposed(k, n))
  end
  return torch.bmm(new.dense(2, 5, 3), new.dense(2, 3, 7)), unpack(results)
end)

row('products with one factor', function(new)
  local weights, results = new.transposed(63, 70), {}
  for i = 1, 3 do
    results[i] = torch.mm(new.dense(i + 1, 63), weights)
  end
  return unpack(results)
end)

row('sums of products', function(new)
  local total = new.dense(9, 21)
  for _ = 1, 12 do
    total:addmm(new.transposed(9, 5), new.dense(5, 21))
  end
  return total
end)

row('products of vectors', function(new)
  local x, y = new.dense(37), new.dense(21)
  return torch.mv(new.dense(21, 37), x), torch.mv(new.transposed(21, 37), x), torch.ger(x, y)
end)

row('elements written one by one', function(new)
  local x = new.dense(9, 9)
  for i = 1, 9 do
    x[i][1], x[i][4], x[i][7] = i, -i, 0.5
  end
  return x
end)

row('chains', function(new)
  local hidden, weights = new.dense(14, 200), new.dense(200, 200):mul(0.1)
  local gates, long = new.dense(14, 200), new.dense(9000)
  for _ = 1, 2 do
    gates:mm(hidden, weights):tanh()
    hidden:narrow(2, 1, 67):cmul(gates:narrow(2, 101, 67))
  end
  return hidden, long:cmul(new.dense(9000)):abs():sum(), new.window(5, 19):gt(0)
end)

row('indexing', function(new)
  local x, indices = new.transposed(9, 9), new.indices(9, 9, 9)
  local added = new.dense(9, 9):indexAdd(1, new.indices(9, 30), new.dense(30, 9))
  return x:gather(1, indices), x:clone():scatter(2, indices, x), added
end)

row('sequences and random masks', function(new)
  local mask = new.dense(90):bernoulli(0.5)
  return new.dense(1):range(-3, 40, 0.5), torch.cmul(mask, mask):equal(mask)
end)

row('masks', function(new)
  local x = new.dense(2100)
  local mask = x:gt(0)
  return x:maskedSelect(mask), x:clone():maskedCopy(mask, new.dense(2100)), x:cmax(0):nonzero()
end)

row('scans', function(new)
  local x = new.positive(600, 9):mul(0.01):add(0.99)
  return x:cumsum(1), x:cumprod(1), x:t():cumprod(2), new.dense(4200):cumsum(1)
end)

row('short sorts', function(new)
  local x = new.dense(3, 37)
  return (new.from(new.indices(4, 3, 20):float()):mode(2)), x:sort(2, true)
end)

row('long sorts', function(new)
  -- A CPU sorts the shorter one in one work-item.
  return new.dense(8200):sort(), (new.dense(600):sort())
end)

row('selection', function(new)
  local x = new.dense(2100)
  return x:topk(3, 1, true, true), x:topk(40, 1, true, true)
end)

row('long scatters', function(new)
  return new.dense(9, 2):indexAdd(1, new.indices(9, 1030), new.dense(1030, 2))
end)

row('histograms', function(new)
  return new.dense(700):histc(7, -1, 1)
end)

row('draws', function(new)
  local weights = new.positive(2, 70)
  local drawn, apart = torch.multinomial(weights, 5, true), torch.multinomial(weights, 5)
  local aliases = torch.multinomialAliasSetup(weights[1])
  local aliased = torch.multinomialAlias(drawn.new(9), aliases)
  return drawn:le(70):all(), apart:le(70):all(), aliased:le(70):all()
end)

row('tensor convolutions', function(new)
  return torch.conv2(new.dense(2, 7, 9), new.dense(3, 2, 3, 2), 'F')
end)

row("the user's code", function(new)
  local x, y = new.window(5, 7), new.transposed(5, 7)
  return x:type() == 'torch.ClTensor' and x:map_on_gpu(y, 'x *= y') or x:cmul(y)
end)

row('class likelihood', function(new)
  local input, target = new.dense(5, 7), new.indices(7, 5)
  local criterion = nn.ClassNLLCriterion():type(input:type())
  return criterion:forward(input, target), criterion:backward(input, target)
end)

-- stylua: ignore start
layer('softmax', function() return nn.SoftMax() end, 3, 70)
layer('log softmax', function() return nn.LogSoftMax() end, 3, 70)
layer('spatial softmax', function() return nn.SpatialSoftMax() end, 2, 3, 3, 7)
layer('padded', function() return nn.SpatialConvolution(3, 5, 3, 3, 1, 1, 1, 1) end, 2, 3, 6, 7)
layer('Winograd', function() return nn.SpatialConvolution(16, 16, 3, 3) end, 2, 16, 17, 17)
layer('wide', function() return nn.SpatialConvolution(3, 2, 3, 2, 1, 1, 1, 0) end, 1, 3, 3, 19)
layer('strided', function() return nn.SpatialConvolution(2, 3, 3, 2, 2, 2) end, 2, 2, 7, 8)
layer('LSTM', function() return clnn.LSTM(3, 5) end, 4, 4, 3)
layer('max pooling', function() return nn.SpatialMaxPooling(3, 3, 2, 2) end, 2, 2, 7, 9)
layer('average pooling', function() return nn.SpatialAveragePooling(2, 2, 2, 2) end, 2, 2, 6, 8)
layer('batch normalisation', function() return nn.SpatialBatchNormalization(3) end, 4, 3, 5, 5)
layer('batch normalisation of vectors', function() return nn.BatchNormalization(19) end, 40, 19)
layer('fractional', function() return nn.SpatialFractionalMaxPooling(2, 2, 4, 3) end, 2, 7, 9)
-- stylua: ignore end

local failed = false
for _, entry in ipairs(rows) do
  if entry.name:find(arg[1] or '') then
    local ok, message = pcall(selftest.compare, entry.body)
    if not ok then print(entry.name .. ': ' .. tostring(message)) end
    failed = failed or not ok
  end
end
os.exit(failed and 1 or 0)
