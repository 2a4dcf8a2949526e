-- Matrix products, for every transpose and for sizes around the tiles' edges.

local SIZES = { { 2, 3, 1 }, { 13, 17, 9 }, { 50, 65, 128 }, { 67, 290, 301 } }

local function matrix(new, order, rows, columns)
  if order == 'N' then return new.window(rows, columns) end
  local view, base = new.window(columns, rows)
  return view:t(), base
end

return function(case)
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

  case('vectors', function(new)
    local a, x, y = new.dense(45, 70), new.dense(70), new.dense(45)
    return torch.mv(a, x), x:clone():addmv(0.5, 2, a:t(), y), a:addr(3, y, x)
  end)
end
