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

return function(case)
  for _, operation in ipairs(native.operations()) do
    if operation.takesFloats then
      case(operation.name, function(new)
        return apply(operation, new, new.from, unpack(operation.domain))
      end)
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

  case('a recurring chain', function(new)
    local x, y = new.dense(37, 21), new.dense(1, 21):expand(37, 21)
    for step = 1, 3 do
      x:mul(step):add(y):tanh():cmul(y):add(1):sqrt():clamp(0.5, 1.2):neg()
      x[{ step, step }] = x[{ 1, 1 }]
    end
    return x
  end)

  case('gates in column slices', function(new)
    local gates, cell = new.dense(6, 3 * 17), new.dense(6, 17)
    for _ = 1, 3 do
      local input, forget, update = unpack(gates:split(17, 2))
      cell:cmul(forget:sigmoid()):addcmul(input:sigmoid(), update:tanh())
      gates:add(-0.25)
    end
    return cell, gates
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
end
