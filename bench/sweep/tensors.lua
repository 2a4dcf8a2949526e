-- Tensor methods, on 4M elements unless the name says otherwise.
local tools = ...
local row, random, indices, dev = tools.row, tools.random, tools.indices, tools.dev
local N, SIDE = 2 ^ 22, 2048

local function on_vectors(name, run)
  row('tensor/' .. name, function()
    local out, a, b = random(N), random(N), random(N)
    return function()
      return run(out, a, b)
    end
  end)
end
local function on_matrices(name, run)
  row('tensor/' .. name, function()
    local out, a, b = random(1), random(SIDE, SIDE), random(SIDE, SIDE)
    return function()
      return run(out, a, b)
    end
  end)
end

on_vectors('fill', function(out)
  return out:fill(2)
end)
on_vectors('copy', function(out, a)
  return out:copy(a)
end)
on_vectors('add', function(out, a, b)
  return out:add(a, b)
end)
on_vectors('addcmul', function(out, a, b)
  return out:addcmul(0.5, a, b)
end)
on_vectors('operators', function(_, a, b)
  return (a + b) * 2 - a / 3
end)
for _, name in ipairs { 'exp', 'log', 'tanh', 'sigmoid', 'sqrt', 'sin' } do
  on_vectors(name, function(out, a)
    return out[name](out, a)
  end)
end
on_vectors('pow 2', function(out, a)
  return out:pow(a, 2)
end)
on_vectors('pow 0.75', function(out, a)
  return out:pow(a, 0.75)
end)
on_vectors('gt', function(_, a, b)
  return a:gt(b)
end)
for _, name in ipairs { 'sum', 'max', 'norm', 'std' } do
  on_vectors(name, function(_, a)
    return a[name](a)
  end)
end
on_vectors('dot', function(_, a, b)
  return a:dot(b)
end)
on_vectors('squared error', function(out, a, b)
  return out:add(a, -1, b):cmul(out):sum()
end)
on_vectors('cumsum', function(out, a)
  return torch.cumsum(out, a, 1)
end)
on_vectors('maskedSelect', function(_, a)
  return a:maskedSelect(a:gt(0.5))
end)
on_vectors('maskedFill', function(out, a)
  out:maskedFill(a:gt(0.5), 0)
  return out
end)
on_vectors('histc', function(_, a)
  return torch.histc(a, 100, 0, 1)
end)
on_vectors('uniform', function(out)
  return out:uniform()
end)
on_vectors('normal', function(out)
  return out:normal()
end)
on_vectors('bernoulli', function(out)
  return out:bernoulli(0.5)
end)

on_matrices('transposed copy', function(out, a)
  return out:resizeAs(a):copy(a:t())
end)
on_matrices('add transposed', function(out, a, b)
  return out:add(a, b:t())
end)
on_matrices('add a row', function(out, a, b)
  return out:add(a, b[{ { 1 } }]:expandAs(a))
end)
for dim = 1, 2 do
  on_matrices('sum ' .. dim, function(out, a)
    return torch.sum(out, a, dim)
  end)
  on_matrices('max ' .. dim, function(_, a)
    return (a:max(dim))
  end)
  on_matrices('std ' .. dim, function(_, a)
    return a:std(dim)
  end)
end
on_matrices('cat', function(out, a, b)
  return torch.cat(out, a, b, 2)
end)
on_matrices('topk', function(_, a)
  return (a:topk(5, 2, true, true))
end)
on_matrices('sort rows', function(_, a)
  return (a:narrow(1, 1, 256):sort(2))
end)
on_matrices('mv', function(out, a, b)
  return out:resize(SIDE):mv(a, b[1])
end)
on_matrices('mv transposed', function(out, a, b)
  return out:resize(SIDE):mv(a:t(), b[1])
end)
on_matrices('mm 1024', function(out, a, b)
  a[1][1], b[1][1] = 1, 1
  return out:resize(1024, 1024):mm(a[{ { 1, 1024 }, { 1, 1024 } }], b[{ { 1, 1024 }, { 1, 1024 } }])
end)
on_matrices('mm 8 rows', function(out, a, b)
  return out:resize(8, SIDE):mm(a:narrow(1, 1, 8), b:t())
end)

row('tensor/bmm', function()
  local out, a, b = random(64, 50, 50), random(64, 50, 256), random(64, 256, 50)
  return function()
    return out:bmm(a, b)
  end
end)
row('tensor/bmm of vectors', function()
  local out, a, b = random(64, 50, 1), random(64, 50, 500), random(64, 500, 1)
  return function()
    return out:bmm(a, b)
  end
end)
row('tensor/index rows', function()
  local out, a, at = random(1), random(20000, 256), indices(20000, 8192)
  return function()
    out:index(a, 1, at)
    return out
  end
end)
row('tensor/indexAdd', function()
  local out, a, at = random(20000, 256), random(8192, 256), indices(20000, 8192)
  return function()
    out:indexAdd(1, at, a)
    return out
  end
end)
row('tensor/gather', function()
  local out, a, at = random(1024, 1024), random(1024, 1024), indices(1024, 1024, 1024)
  return function()
    out:gather(a, 2, at)
    return out
  end
end)
row('tensor/bytes to floats', function()
  local out, bytes = random(N), torch.ByteTensor(N):random(255)
  return function()
    return out:copy(bytes)
  end
end)
row('tensor/channels last to first', function()
  local out, a = random(3, 1024, 1024), random(1024, 1024, 3)
  return function()
    return out:copy(a:permute(3, 1, 2))
  end
end)
row('tensor/inverse 300', function()
  local a = dev(torch.rand(300, 300) + torch.eye(300) * 300)
  return function()
    return torch.inverse(a)
  end
end)
row('tensor/svd 300', function()
  local a = random(300, 300)
  return function()
    return (select(2, torch.svd(a)))
  end
end)

row('calls/10,000 small adds', function()
  local a, b = random(32), random(32)
  return function()
    for _ = 1, 10000 do
      a:add(1e-4, b)
    end
    return a
  end
end)
row('calls/10,000 element writes and reads', function()
  local a = random(100, 100)
  return function()
    local total = 0
    for i = 1, 100 do
      for j = 1, 100 do
        a[i][j] = j
      end
    end
    for i = 1, 100 do
      for j = 1, 100 do
        total = total + a[i][j]
      end
    end
    return total
  end
end)
row('calls/a batch filled row by row', function()
  local batch, data = random(1000, 784), torch.FloatTensor(1000, 784):uniform()
  return function()
    for i = 1, 1000 do
      batch[i]:copy(data[1001 - i])
    end
    return batch
  end
end)
row('calls/1,000 small products read back', function()
  local w, x = random(64, 64), random(64)
  return function()
    local total = 0
    for _ = 1, 1000 do
      total = total + (w * x):tanh():sum()
    end
    return total
  end
end)
row('calls/apply', function()
  local a = random(2 ^ 20)
  return function()
    return a:apply(function(x)
      return 1 - x
    end)
  end
end)
row('calls/serialize 64 MB', function()
  local a = random(2 ^ 24)
  return function()
    return torch.deserialize(torch.serialize(a))
  end
end)
