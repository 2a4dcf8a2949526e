-- Reductions of everything and along each dimension, in shapes that need one pass or two.

return function(case)
  for _, name in ipairs { 'sum', 'mean', 'min', 'max', 'var', 'norm' } do
    case(name, function(new)
      return torch[name](new.dense(1, 3)),
        torch[name]((new.window(7, 45))),
        torch[name](new.positive(150001))
    end)
  end

  for _, name in ipairs { 'sum', 'max', 'std' } do
    for _, sizes in ipairs { { 5, 41, 35 }, { 3, 1, 50000 } } do
      case(('%s along each of %s'):format(name, table.concat(sizes, 'x')), function(new)
        local x, results = new.window(unpack(sizes)), {}
        for dim = 1, 3 do
          for _, result in ipairs { torch[name](x, dim) } do
            results[#results + 1] = result
          end
        end
        return unpack(results)
      end)
    end
  end

  case('prod', function(new)
    return new.positive(40):prod()
  end)

  case('dot and dist', function(new)
    local a, b = new.positive(31, 17), new.transposed(31, 17)
    return a:dot(b), a:dist(b), a:norm(1)
  end)

  case('NaN is the extreme', function(new)
    local x = new.dense(70)
    x[41] = 0 / 0
    return x:max(), x:min(), x:max(1)
  end)

  case('equal, all and any', function(new)
    local x = new.dense(9, 9)
    return x:equal(x:clone()), x:equal(x:t()), x:lt(2):all(), x:gt(0):all(), x:gt(2):any()
  end)
end
