-- Element-wise operations, alone and fused.

local NAN, INF = 0 / 0, math.huge

-- Stands for another tensor.
local OTHER = {}

-- {name, argument...}
-- stylua: ignore
local OPERATIONS = {
  { 'abs' }, { 'neg' }, { 'sign' }, { 'cinv' }, { 'sqrt' }, { 'rsqrt' },
  { 'ceil' }, { 'floor' }, { 'round' }, { 'trunc' }, { 'frac' },
  { 'exp' }, { 'log' }, { 'log1p' }, { 'sigmoid' }, { 'tanh' }, { 'sinh' }, { 'cosh' },
  { 'sin' }, { 'cos' }, { 'tan' }, { 'asin' }, { 'acos' }, { 'atan' }, { 'atan2', OTHER },
  { 'add', 2 }, { 'add', OTHER }, { 'add', -0.5, OTHER }, { 'csub', OTHER }, { 'csub', 3, OTHER },
  { 'mul', 3 }, { 'div', 7 }, { 'cmul', OTHER }, { 'cdiv', OTHER },
  { 'pow', 2 }, { 'pow', 3 }, { 'pow', -2 }, { 'pow', 4 }, { 'cpow', OTHER },
  { 'fmod', 0.25 }, { 'remainder', -0.25 }, { 'lshift', 2 }, { 'rshift', 1 },
  { 'cmax', OTHER }, { 'cmin', 0.1 }, { 'clamp', -0.3, 0.4 }, { 'lerp', OTHER, 0.25 },
  { 'addcmul', 2, OTHER, OTHER }, { 'addcdiv', 2, OTHER, OTHER },
  { 'lt', OTHER }, { 'le', 0 }, { 'gt', OTHER }, { 'ge', 0 }, { 'eq', OTHER }, { 'ne', 0 },
  { 'fill', 1.5 }, { 'copy', OTHER },
}

return function(case)
  for _, operation in ipairs(OPERATIONS) do
    case(operation[1], function(new)
      local x, base = new.window(5, 19)
      local arguments = { unpack(operation, 2) }
      for i, argument in ipairs(arguments) do
        if argument == OTHER then arguments[i] = new.positive(19, 5):t() end
      end
      return x[operation[1]](x, unpack(arguments)), base
    end)
  end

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
