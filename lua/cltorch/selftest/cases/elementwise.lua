-- Element-wise operations, alone and fused.

local native = require 'cltorch.load_native'

local NAN, INF = 0 / 0, math.huge

-- Runs a row of the engine's tables into a window, on operands with other strides.
local function apply(operation, new, convert, low, high)
  local operands = {}
  for i = 1, operation.arity do
    operands[i] = convert(new.between(low, high, 19, 5)):t()
  end
  local base = convert(new.dense(7, 21))
  native.nn.map(operation.name, base:sub(2, 6, 2, 20), unpack(operands))
  return base
end

local function strided(new)
  local x, base = new.window(5, 19)
  x:add(2, new.transposed(5, 19)):tanh():cmul(new.dense(1, 19):expand(5, 19))
  return base, new.dense(70):mul(3):sigmoid()
end

local function gated(new)
  local gates, cell = new.dense(6, 3 * 16), new.dense(6, 16)
  local input, forget, update = unpack(gates:add(-0.25):split(16, 2))
  return cell:cmul(forget:sigmoid()):addcmul(input:sigmoid(), update:tanh()), gates
end

-- From each offset within a vector, so that some operands are aligned and others are not.
local function long(new)
  local x, y = new.dense(300007), new.dense(300007)
  for offset = 1, 4 do
    x:narrow(1, offset, 299996 + offset):mul(0.5):add(y:narrow(1, 1, 299996 + offset))
    cltorch.synchronize()
  end
  return x
end

local OWN = { ownKernels = true }

return function(case, quick)
  for _, operation in ipairs(native.operations()) do
    if operation.takesFloats then
      local function body(new)
        return apply(operation, new, new.from, unpack(operation.domain))
      end
      case(operation.name, body)
      case(operation.name .. ' of doubles', body, { element = 'Double' })
    end
    if operation.takesIntegers then
      case(operation.name .. ' of integers', function(new)
        return apply(operation, new, new.integers, 1, 9)
      end)
    end
  end

  case('numbers as operands', function(new)
    local x = new.window(5, 19)
    return x:add(-0.5, new.positive(19, 5):t()):clamp(-0.3, 0.4):div(7):pow(3)
  end)

  for _, name in ipairs { 'exp', 'log', 'sqrt', 'tanh', 'sigmoid', 'sign', 'cinv' } do
    case(name .. ' of special values', function(new)
      return torch[name](new.from { -INF, -200, -1, 0, 1e-20, 200, INF, NAN })
    end)
  end

  case('whole quotients', function(new)
    local x = new.from(torch.DoubleTensor():range(1, 200))
    return torch.cremainder(x, x), torch.cfmod(x * 3, x)
  end)

  case('a recurring chain', function(new)
    local x, y = new.dense(37, 21), new.dense(1, 21):expand(37, 21)
    for step = 1, 3 do
      x:mul(step):add(y):tanh():cmul(y):add(1):sqrt():clamp(0.5, 1.2):neg()
      x[{ step, step }] = x[{ 1, 1 }]
    end
    return x
  end)

  case('shapes that share only their count', function(new)
    return new.transposed(4, 6):add((new.window(6, 4))):cmul(new.dense(24))
  end)

  case('many dimensions', function(new)
    local x = new.dense(2, 3, 2, 3, 2, 3, 2):permute(7, 6, 5, 4, 3, 2, 1)
    return x:add(new.dense(2, 3, 2, 3, 2, 3, 2)), x:sum(4)
  end)

  case('sums into an expanded view', function(new)
    local row = new.dense(1, 9)
    row:expand(7, 9):add(2, new.dense(7, 9))
    return row
  end)

  quick('strided operands', strided)
  quick('strided operands, in their own kernels', strided, OWN)
  case('gates in column slices', gated)
  case('gates in column slices, in their own kernel', gated, OWN)
  case('long vectors, in their own kernel', long, OWN)
  quick('four elements at a time', function(new)
    return new.dense(2 ^ 16 + 3):cmul(new.dense(2 ^ 16 + 3))
  end, OWN)

  quick('updates of unrelated tensors', function(new)
    local weights, gradients = {}, {}
    for i, size in ipairs { 4200, 3, 2070, 4099, 1500, 1111 } do
      weights[i], gradients[i] = new.dense(size + 1):narrow(1, 1 + i % 2, size), new.dense(size)
    end
    for i, weight in ipairs(weights) do
      weight:mul(0.9):add(-0.1, gradients[i])
    end
    return unpack(weights)
  end)

  quick('chains of small steps', function(new)
    local hidden, weights = new.dense(14, 200), new.dense(200, 200):mul(0.1)
    local gates, vector = new.dense(14, 200), new.dense(9000)
    for _ = 1, 2 do
      gates:mm(hidden, weights):tanh()
      hidden:narrow(2, 1, 67):cmul(gates:narrow(2, 101, 67))
    end
    return hidden, vector:cmul(new.dense(9000)):abs():sum(), new.window(5, 19):gt(0)
  end)
end
