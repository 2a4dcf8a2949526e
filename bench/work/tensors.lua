-- Tensor operations. The same code runs on ClTensors and on Torch7's FloatTensors.

local operands = require 'bench.work.operands'

local random, work = operands.random, operands.work

local tensors = {}

function tensors.mm(side, m, n, k, order, repeats)
  local a, b = operands.factors(m, n, k, order)
  operands.share(side, { a, b })
  a, b = side.place(a), side.place(b)
  local left, right = order:match('^T') and a:t() or a, order:match('T$') and b:t() or b
  local c = a.new(m, n)
  return work(c, function()
    for _ = 1, repeats do
      c:mm(left, right)
    end
  end, operands.rewriting(a, b))
end

function tensors.add(side, count)
  local x, y = random(count), random(count)
  operands.share(side, { x, y })
  x, y = side.place(x), side.place(y)
  return work(y, function()
    y:add(0.5, x)
  end)
end

function tensors.sum(side, size, dim)
  local x = side.place(random(size, size):add(1))
  local total = dim == 0 and torch.FloatTensor(1) or x.new()
  return work(total, function()
    if dim == 0 then
      total[1] = x:sum()
    else
      total:sum(x, dim)
    end
  end)
end

-- Arithmetic only: Torch7's tanh or exp alone would decide the ratio.
function tensors.chain(side, count)
  local x, y = side.place(random(count)), side.place(random(count))
  local z = x.new(count)
  return work(z, function()
    z:cmul(x, y):add(x):mul(0.5):add(-0.25, y):abs():add(1):cmul(y):clamp(-1, 1)
  end)
end

function tensors.sort(side, count)
  local x = side.place(random(count))
  -- A float cannot hold larger indices.
  local values, positions = x.new(), count > 2 ^ 24 and torch.LongTensor() or select(2, x:sort())
  return work(values, function()
    torch.sort(values, positions, x)
  end)
end

return tensors
