-- Reductions of everything and along each dimension, in shapes that need one pass or two, and
-- their running forms.

return function(case, quick)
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

  quick('short and long', function(new)
    local x, long = new.window(3, 70, 9), new.positive(33001)
    return x:sum(2), x:sum(3), x:var(), long:sum(), x:max(2)
  end)

  quick('beyond the range of floats', function(new)
    local x = new.positive(40, 70):mul(1e20)
    -- Along a dimension, Torch7 sums the squares in a float.
    if not new.onDevice then x = x:double() end
    return x:norm(), x:norm(2, 1), x:std(2), x:narrow(2, 1, 1):mul(1e-20):prod()
  end)

  quick('positions of extremes in rows', function(new)
    local least, where = new.distinct(2, 5000):min(2)
    return least, where, new.distinct(9, 37):max(2)
  end)

  quick('running sums and products', function(new)
    local x = new.positive(600, 9):mul(0.01):add(0.99)
    return x:cumsum(1), x:cumprod(1), x:t():cumprod(2), new.dense(4200):cumsum(1)
  end)

  case('a long running sum', function(new)
    return new.positive(200003):cumsum(1)
  end)

  quick('histograms', function(new)
    return new.dense(700):histc(7, -1, 1)
  end)

  case('histograms of whole numbers, and of many bins', function(new)
    return new.distinct(820):histc(82, -410, 410), new.distinct(70001):histc(8192, -65536, 65536)
  end)
end
