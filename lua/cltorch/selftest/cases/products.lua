-- Matrix products, for every transpose and for sizes around the tiles' edges.

-- On a GPU, a product of up to 128 rows may be a stage of a chain, which has no tiles.
local SIZES = { { 2, 3, 1 }, { 13, 17, 9 }, { 50, 65, 128 }, { 131, 131, 9 }, { 167, 290, 301 } }

local function matrix(new, order, rows, columns)
  if order == 'N' then return new.window(rows, columns) end
  local view, base = new.window(columns, rows)
  return view:t(), base
end

return function(case, quick, device)
  for _, orders in ipairs { 'NNN', 'NNT', 'NTN', 'NTT', 'TNN', 'TTT' } do
    for _, sizes in ipairs(SIZES) do
      case(('addmm %s %s'):format(orders, table.concat(sizes, 'x')), function(new)
        local m, n, k = unpack(sizes)
        local c, base = matrix(new, orders:sub(1, 1), m, n)
        local a, b = matrix(new, orders:sub(2, 2), m, k), matrix(new, orders:sub(3, 3), k, n)
        c:addmm(0.5, -2, a, b)
        return base
      end)
    end
  end

  case('a bias row', function(new)
    return torch.addmm(new.dense(1, 33):expand(20, 33), new.dense(20, 11), new.transposed(11, 33))
  end)

  case('batches', function(new)
    local a, b = new.dense(3, 9, 14), new.dense(3, 14, 21)
    return torch.bmm(a, b), new.dense(9, 21):addbmm(a, b)
  end)

  quick('vectors', function(new)
    local a, x, y = new.dense(45, 70), new.dense(70), new.dense(45)
    return torch.mv(a, x), x:clone():addmv(0.5, 2, a:t(), y), a:addr(3, y, x)
  end)

  quick('around the edges of tiles', function(new)
    local results = {}
    for i, sizes in ipairs { { 13, 17, 35 }, { 130, 65, 3 }, { 257, 129, 2 } } do
      local m, n, k = unpack(sizes)
      results[i] = torch.addmm(0.5, new.dense(m, n), 2, new.dense(m, k), new.transposed(k, n))
    end
    return torch.bmm(new.dense(2, 5, 3), new.dense(2, 3, 7)), unpack(results)
  end)

  quick('with one factor', function(new)
    local weights, results = new.transposed(63, 70), {}
    for i = 1, 3 do
      results[i] = torch.mm(new.dense(i + 1, 63), weights)
    end
    return unpack(results)
  end)

  quick('sums of products', function(new)
    local total = new.dense(9, 21)
    for _ = 1, 12 do
      total:addmm(new.transposed(9, 5), new.dense(5, 21))
    end
    return total
  end)

  case('a deep product with a small result', function(new)
    return torch.mm(new.transposed(70, 20000), new.dense(20000, 33):div(100))
  end)

  -- The largest tiles serve only results that give each compute unit several of them.
  local side = 128 * math.min(math.ceil(math.sqrt(4 * device.maxComputeUnits)) + 2, 32)
  for _, orders in ipairs { 'NN', 'NT', 'TN' } do
    case(('addmm %s that fills the device'):format(orders), function(new)
      local a = orders:sub(1, 1) == 'N' and new.dense(side, 100) or new.transposed(side, 100)
      local b = orders:sub(2, 2) == 'N' and new.dense(100, side) or new.transposed(100, side)
      return torch.mm(a, b), torch.mm(a:sub(2, -3, 2, -1), b:sub(2, -1, 4, -1))
    end)
  end
end
