-- Runs layers and operations on operands as large as one allocation can be, and prints those that
-- ask for a larger buffer. It needs FAKE_DRY, under which that takes no time.

require 'clnn'
local support = paths.dirname(arg[0]) .. '/../../nn/support/'
local cases = dofile(support .. 'cases.lua')
local MOST = cltorch.getDeviceProperties().maxMemAllocSizeMB * 2 ^ 18

local runs = 0
local function run(name, work)
  local ok, message = pcall(work)
  runs = runs + (ok and 1 or 0)
  if not ok and message:find('one allocation') then print(name, message:match('%d+ bytes')) end
  collectgarbage()
  return ok, message
end

-- The layer's passes on a larger input. Returns the count of its largest input or output.
local function passes(row, grow)
  local module, most = cases.build(row):cl(), 0
  local function measure(tensor)
    most = math.max(most, tensor:nElement())
    return tensor.new(tensor:size())
  end
  local input = cases.map(cases.draw(row[3]), function(small)
    return measure(torch.ClTensor(grow(small:size())))
  end)
  module:backward(input, cases.map(module:forward(input), measure))
  module:apply(function(part)
    cases.map(part.output, measure)
  end)
  return most
end

-- Each multiplies the count by about `factor`.
local GROWTHS = {
  batch = function(sizes, factor)
    sizes[1] = sizes[1] * math.floor(factor)
  end,
  plane = function(sizes, factor)
    for dim = #sizes - 1, #sizes do
      sizes[dim] = math.floor(sizes[dim] * math.sqrt(factor))
    end
  end,
}

for _, rows in ipairs { cases.layers, dofile(support .. 'spatial_cases.lua') } do
  for _, row in ipairs(rows) do
    for name, growth in pairs(GROWTHS) do
      local function at(factor)
        return passes(row, function(sizes)
          growth(sizes, factor)
          return sizes
        end)
      end
      -- Many layers take only some sizes.
      local grows, count = pcall(at, 1024)
      if grows and type(row[3]) == 'string' then
        run(('%s, a large %s'):format(row[1], name), function()
          at(0.8 * 1024 * MOST / count)
        end)
      end
    end
  end
end

local function must(name, work)
  local ok, message = run(name, work)
  assert(ok or message:find('one allocation'), message)
end

must('VGG', function()
  local net, from, side = nn.Sequential(), 3, math.sqrt(MOST / 64)
  for _, to in ipairs { 64, 64, 0, 128, 128, 0, 256, 256, 0, 512, 512 } do
    net:add(
      to == 0 and nn.SpatialMaxPooling(2, 2, 2, 2):ceil()
        or nn.SpatialConvolution(from, to, 3, 3, 1, 1, 1, 1)
    )
    from = to == 0 and from or to
    net:add(nn.ReLU(true))
  end
  local picture = torch.ClTensor(3, side, side)
  net:backward(picture, net:cl():forward(picture):clone())
  local features = net:get(1).output:view(64, -1)
  torch.mm(torch.mm(features, features:t()), features)
end)

-- Each route of a convolution, and the float copies of halves.
local CONVOLUTION = nn.SpatialConvolution
-- stylua: ignore
for name, row in pairs {
  ['wide planes'] = { CONVOLUTION(64, 64, 3, 3, 1, 1, 1, 1), '', { 64, 250, 250 } },
  ['many planes'] = { CONVOLUTION(640, 640, 3, 3, 1, 1, 1, 1), '', { 8, 640, 14, 14 } },
  ['tiny planes'] = { CONVOLUTION(16, 16, 3, 3, 2, 2, 1, 1), '', { 60000, 16, 2, 2 } },
  ['pictures'] = { CONVOLUTION(3, 16, 7, 7, 2, 2, 3, 3), '', { 20, 3, 224, 224 } },
  ['halves'] = { CONVOLUTION(8, 8, 3, 3, 1, 1, 1, 1), 'Half', { 8, 1000, 1000 } },
  ['local filters'] = { nn.SpatialConvolutionLocal(4, 2, 32, 32, 5, 5), '', { 900, 4, 32, 32 } },
  ['largest halves'] = { nn.SpatialMaxPooling(2, 2, 2, 2), 'Half', { 8, 1000, 1000 } },
  ['means of halves'] = { nn.SpatialAveragePooling(3, 3, 1, 1), 'Half', { 2, 4, 1000, 1000 } },
} do
  local class = 'torch.Cl' .. row[2] .. 'Tensor'
  local module = row[1]:type(class)
  for _, winograd in ipairs { 'always', false, true } do
    cltorch.setWinograd(winograd)
    must(name, function()
      local input = torch.factory(class)():resize(unpack(row[3]))
      module:backward(input, module:forward(input))
    end)
  end
  module:clearState():float()
end

local side = math.sqrt(MOST)
-- stylua: ignore
for name, operation in pairs {
  sum = function(x) return x:sum(), x:sum(1), x:sum(2), x:view(2, -1):sum(1) end,
  var = function(x) return x:var(), x:std(1), x:norm(3, 2), x:dist(x), x:renorm(2, 1, 1) end,
  max = function(x) return x:max(), x:max(1), x:view(-1, 2):max(2) end,
  mm = function(x) return x * x, x:view(4, -1) * x:view(-1, 4), x:t() * x[1] end,
  cumsum = function(x) return x:cumsum(1), x:view(-1):cumprod(1), x:view(2, -1):cumsum(1) end,
  sort = function(x) return x:sort(1), x:view(-1):sort(), x:view(-1, 4):sort(2) end,
  topk = function(x) return x:topk(9), x:view(-1):topk(9), x:median() end,
  kthvalue = function(x) return x:view(-1, 2):kthvalue(1) end,
  mode = function(x) return x:mode(), x:view(-1):mode() end,
  index = function(x) return x:index(2, x[1]), x:gather(1, x), x:clone():indexAdd(1, x[1], x) end,
  scatter = function(x) return x:clone():scatter(1, x, x) end,
  indexAdd = function(x) return x:view(-1):clone():indexAdd(1, x:view(-1), x:view(-1)) end,
  masks = function(x) return x:clone():maskedFill(x:gt(0), 1), x:clone():maskedCopy(x:gt(0), x) end,
  random = function(x) return x:bernoulli(0.5), x:t():bernoulli(0.5), x:range(1, MOST, 1) end,
  multinomial = function(x) return x:multinomial(9, true), x:view(-1):multinomial(9, true) end,
  distinct = function(x) return x:narrow(1, 1, side / 2):multinomial(9) end,
  histc = function(x) return x:histc(9, 0, 1) end,
  conv2 = function(x) return torch.conv2(x, x.new(9, 9)) end,
  xcorr2 = function(x) return torch.xcorr2(x, x.new(side - 9, side - 9)) end,
} do
  must(name, function() operation(torch.ClTensor(side, side)) end)
end
print(runs .. ' runs')
