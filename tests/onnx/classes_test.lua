-- A program's own classes, traced. Each row has an updateOutput, the sample's sizes, other sizes
-- that the export must take, and the shapes that it must declare if not all sizes vary.

local test, check = ...

local suite = loadfile(check.root .. '/tests/onnx/support/suite.lua')(test, check)
local classes = dofile(check.root .. '/tests/onnx/support/classes.lua')
local draw = dofile(check.root .. '/tests/nn/support/cases.lua').draw

local floor, tanh, shared = math.floor, torch.tanh, torch.Tensor()
local lazy, cache = nil, {}

local function weights()
  return { weight = torch.randn(4, 3), bias = torch.randn(4), sizes = torch.LongStorage(2) }
end

local ROWS = {
  operators = {
    function(_, x)
      return { 2 - x * 3 / 4 + x, -x % 0.7, x * x:t(), x * x[1], x[1] * x[2] }
    end,
    '3 4',
    '2 5',
  },
  functions = {
    function(_, x)
      local results = {}
      local smooth = 'abs neg sign sqrt rsqrt cinv exp log log1p sigmoid tanh sin cos tan'
      for name in (smooth .. ' asin acos atan sinh cosh'):gmatch('%w+') do
        results[name] = torch[name](x)
      end
      for name in ('ceil floor round trunc frac'):gmatch('%w+') do
        results[name] = torch[name](x * 9 - 4)
      end
      return results
    end,
    '3 4 p',
    '2 5 p',
  },
  ['call forms'] = {
    function(self, x)
      local a, b = x[1], x[2]
      self.buffer:add(a, 2, b):csub(0.5, b):addcmul(a, b):addcdiv(2, a, b):cmax(0.1):cmin(b)
      torch.lerp(self.buffer, self.buffer, a, 0.25)
      return {
        self.buffer,
        torch.pow(2, a),
        torch.cpow(b, a),
        torch.atan2(a, b - 0.5),
        a:clone():fmod(0.3),
        torch.clamp(a, -1, 0),
      }
    end,
    '3 4, 3 4 p',
    '2 5, 2 5 p',
  },
  reductions = {
    function(_, x)
      local values, places = x:max(2)
      return {
        values,
        places,
        x:sum(1),
        x:prod(2),
        x:mean(2),
        x:std(2),
        x:var(1, true),
        x:norm(3, 2),
        x:cumsum(2),
        (x:min(1)),
        torch.renorm(x, 2, 1, 2),
      }
    end,
    '3 4',
    '2 5',
  },
  ['numbers that are read'] = {
    function(_, x)
      local spread = math.max(math.sqrt(x:var() + 1e-3), x[1][2])
      return {
        (x - x:mean()) / spread,
        x * (x:norm() / x:nElement()),
        torch.Tensor({ x:max(), x:dist(x * 2), x:size(2) }),
        x:sum(),
      }
    end,
    '3 4',
    '2 5',
  },
  order = {
    function(_, x)
      local sorted, places = x:sort(2, true)
      return { sorted, places, (x:topk(2, 2, true, true)), (x:median(2)), (x:kthvalue(2, 1)) }
    end,
    '3 4',
    '2 5',
  },
  masks = {
    function(_, x)
      local y, z = x:clone(), x:clone()
      y[x:lt(0)] = 7
      z[x:gt(0.5)] = x[x:gt(0.5)] * 2
      return {
        y,
        z,
        x:ge(0):typeAs(x):cmul(x),
        x:ne(y):mul(-1):add(1),
        x.new():le(x, 0),
        x[x:gt(-1)],
      }
    end,
    '3 4',
    '2 5',
  },
  indices = {
    function(self, x)
      local at = x[2]:long()
      local rows = self.weight:index(1, at)
      local spread = x[1].new(at:size(1), 3):zero():scatter(2, at:view(-1, 1), 1)
      local sums = torch.zeros(3, 3):indexAdd(1, at, x[1])
      return {
        rows,
        spread,
        sums,
        x[1]:gather(2, at:view(-1, 1)),
        x[1]:clone():indexFill(2, torch.LongTensor({ 2 }), 5),
      }
    end,
    '4 3, 4 i',
    '2 3, 2 i',
    'batch 3, batch',
  },
  products = {
    function(self, x)
      local batch = x:size(1)
      self.buffer:resize(batch, 4):addmm(0, self.buffer, 1, x, self.weight:t())
      self.ones = self.ones or x.new()
      if self.ones:nElement() ~= batch then self.ones:resize(batch):fill(1) end
      self.buffer:addr(1, self.ones, self.bias)
      local cube = x:view(batch, 3, 1)
      return {
        self.buffer,
        torch.bmm(cube, cube:transpose(2, 3)),
        torch.mv(x, self.weight[1]),
        torch.addmm(2, self.weight, 3, self.buffer:t(), x),
      }
    end,
    '1 3',
    '5 3',
    'batch 3',
  },
  ['writes through views'] = {
    function(self, x)
      local y = self.buffer:resize(x:size(1), x:size(2) + 2, x:size(3)):fill(3)
      local inside = y:narrow(2, 2, x:size(2))
      inside:copy(x)
      y:transpose(1, 3)[1]:mul(2)
      y[{ {}, { 1, 2 }, -1 }] = 0
      y:view(-1):sub(2, 3):add(1)
      y[{ 1, 1, 2 }] = x[1][1][1]
      return { y, inside }
    end,
    '2 3 4',
    '3 5 3',
  },
  ['writes to its input'] = {
    function(_, x)
      local before = x:clone()
      x:select(2, 1):zero()
      return { x:exp(), before }
    end,
    '3 4',
    '2 5',
  },
  ['aliases'] = {
    function(self, x)
      local twin = x.new():set(self.buffer:resizeAs(x):copy(x))
      self.buffer:mul(2)
      local flat = x.new(twin:storage(), 2, torch.LongStorage({ x:nElement() - 1 })):add(1)
      local strided =
        x.new(x:storage(), 1, torch.LongStorage({ 2, 2 }), torch.LongStorage({ 1, 2 }))
      return { twin, flat, strided }
    end,
    '3 4',
    '2 5',
  },
  ['windows'] = {
    function(_, x)
      local y = x:clone()
      y:unfold(2, 1, 2):mul(3)
      return {
        x:unfold(2, 2, 2):sum(3),
        y,
        x:repeatTensor(2, 1, 2),
        x:view(1, x:size(1), -1):expand(2, x:size(1), x:size(2)):permute(3, 1, 2),
      }
    end,
    '3 4',
    '2 7',
  },
  ['pieces and joins'] = {
    function(_, x)
      local a, b = unpack(x:chunk(2, 2))
      return {
        torch.cat(b, a),
        torch.cat({ a, torch.Tensor(), a }, 3),
        x:split(x:size(1), 1)[1]:cat(x, 1),
      }
    end,
    '3 4',
    '2 6',
  },
  ['arithmetic on sizes'] = {
    function(self, x)
      local height, width = x:size(3), x:size(4)
      local crop = x:narrow(3, floor(height / 4) + 1, math.ceil(height / 2))
        :narrow(4, 1, math.min(width, height))
      self.sizes[1], self.sizes[2] = x:size(1), height * width * x:size(2)
      return {
        crop,
        x:view(self.sizes) / math.sqrt(width),
        x:narrow(4, 1, width * 0.7) * (height % 3),
      }
    end,
    '1 2 8 9',
    '3 1 13 6',
  },
  ['ranges and triangles'] = {
    function(_, x)
      local count = x:size(2)
      local ramp =
        torch.linspace(-1, 1, count):add(torch.range(1, count)):view(1, count):expandAs(x)
      return {
        x + ramp,
        torch.tril(x),
        x:triu(1),
        x * torch.eye(count),
        torch.diag(x[1]),
        x:diag(),
        torch.ones(x:size()),
      }
    end,
    '3 4',
    '2 5',
  },
  ['functions and buffers in locals'] = {
    function(_, x)
      shared:resizeAs(x):copy(x)
      return tanh(shared)
    end,
    '3 4',
    '2 5',
  },
  apply = {
    function(_, x)
      return x:clone()
        :apply(function(item)
          return math.exp(item) / 2
        end)
        :map(x, math.max)
    end,
    '3 4',
    '2 5',
  },
  ['work on its weights'] = {
    function(self, x)
      local square = self.weight:narrow(1, 1, 3) + torch.eye(3) * 9
      for i = 1, 3 do
        if self.bias[i] > 0 then square[i][i] = square[i][i] + 1 end
      end
      return x * torch.inverse(square)
    end,
    '2 3',
    '5 3',
    'batch 3',
  },
  ['kernels of THNN'] = {
    function(self, x)
      local output, indices = x.new(), torch.LongTensor()
      x.THNN.SpatialMaxPooling_updateOutput(
        x:cdata(),
        output:cdata(),
        indices:cdata(),
        2,
        2,
        2,
        2,
        0,
        0,
        false
      )
      x.THNN.Threshold_updateOutput(output:cdata(), self.buffer:cdata(), 0, 0, false)
      return { self.buffer, indices }
    end,
    '1 2 4 6',
    '2 3 7 5',
  },
  ['a window as large as the input'] = {
    function(_, x)
      return nn.SpatialAveragePooling(x:size(3), x:size(2)):forward(x)
    end,
    '2 3 4',
    '3 5 2',
  },
  ['buffers that it makes in locals'] = {
    function(_, x)
      lazy, cache[x:dim()] = lazy or x.new(), cache[x:dim()] or x.new()
      return cache[x:dim()]:add(lazy:exp(x), x)
    end,
    '3 4',
    '2 5',
  },
  ['a move to the GPU'] = {
    function(_, x)
      return x:cl():mul(2):double()
    end,
    '3 4',
    '2 5',
  },
  ['a loss on the side'] = {
    function(self, x)
      self.loss = nn.MSECriterion():forward(x, x * 2) * 3
      return x
    end,
    '3 4',
    '2 5',
  },
  ['a loop over the batch'] = {
    function(self, x)
      self.buffer:resizeAs(x)
      for i = 1, x:size(1) do
        self.buffer[i]:mul(x[i], i)
      end
      return self.buffer
    end,
    '3 4',
    '3 5',
    '3 size2',
  },
  ['a branch on a size'] = {
    function(_, x)
      return x:size(2) >= 40 and x:narrow(2, 1, 40) or x
    end,
    '3 4',
    '2 4',
    'batch 4',
  },
  ['a branch on one size'] = {
    function(_, x)
      return x:size(1) == 777 and x * 2 or x
    end,
    '3 4',
    '3 5',
    '3 size2',
  },
  ['a branch on parity'] = {
    function(_, x)
      return x:size(2) % 2 == 1 and -x or x
    end,
    '3 4',
    '2 4',
    'batch 4',
  },
  ['a size as a key'] = {
    function(_, x)
      return x * (({ [4] = 2 })[x:size(2)] or 1)
    end,
    '3 4',
    '2 4',
    'batch 4',
  },
  ['an assertion'] = {
    function(_, x)
      assert(x:size(2) == 4)
      return x
    end,
    '3 4',
    '2 4',
    'batch 4',
  },
}

local cases = {}
for name, row in pairs(ROWS) do
  table.insert(cases, {
    name = name,
    seed = 1,
    shapes = row[4],
    make = function()
      return classes.Own(row[1], weights()), draw(row[2]), draw(row[3])
    end,
    check = function(report)
      assert(row[4] or #report.notes == 0, report.summary)
    end,
  })
end

table.insert(cases, {
  name = "a view that was made for the sample's sizes",
  shapes = 'batch size2',
  make = function()
    local layer = classes.Own(function(self, x)
      if not self.buffer:isSameSizeAs(x) then self.turned = self.buffer:resizeAs(x):t() end
      torch.DoubleTensor.mul(self.turned, x:t(), 2)
      return self.buffer
    end)
    layer:forward(draw('3 4'))
    return layer, draw('3 4'), draw('2 5')
  end,
})

for batch = 1, 2 do
  table.insert(cases, {
    name = 'a layer that was last built for a batch of ' .. batch,
    shapes = 'batch 3 height width',
    make = function()
      local layer = classes.PerSample(3)
      layer:forward(torch.rand(batch, 3, 2, 2))
      return layer, torch.rand(1, 3, 4, 5), torch.rand(2, 3, 6, 3), torch.rand(5, 3, 2, 2)
    end,
    check = function(report)
      check.equal(report.nodes, 1)
    end,
  })
end

suite.run(cases)
