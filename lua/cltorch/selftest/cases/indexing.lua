-- Index tensors, masks, and tensors assembled from parts. Torch7's `indexAdd` and `indexCopy` do
-- not return their receiver.

return function(case, quick)
  for dim = 1, 2 do
    case('index along ' .. dim, function(new)
      return new.window(20, 20):index(dim, new.indices(20, 33))
    end)

    case('indexAdd with repeats along ' .. dim, function(new)
      local x, base = new.window(20, 20)
      x:indexAdd(dim, new.indices(20, 300), new.dense(300, 20):transpose(1, dim))
      return base
    end)

    case('gather and scatter along ' .. dim, function(new)
      local x, indices = new.transposed(9, 9), new.indices(9, 9, 9)
      return x:gather(dim, indices), x:clone():scatter(dim, indices, x), x:scatter(dim, indices, 5)
    end)
  end

  case('indices from max', function(new)
    local x = new.dense(12, 40)
    return x:gather(2, select(2, x:max(2)))
  end)

  quick('ranges', function(new)
    return new.dense(1):range(-3, 40, 0.25), new.dense(1):linspace(2, -7, 31)
  end)

  case('joins and repeats', function(new)
    local x = new.transposed(4, 5)
    return torch.cat({ x, new.dense(4, 2), x }, 2), x:repeatTensor(2, 1, 3)
  end)

  case('parts of matrices', function(new)
    local x = new.dense(6, 8)
    return x:tril(1), x:triu(-2), x:diag(2), x[1]:diag(), x:trace()
  end)

  quick('gather, scatter and indexAdd', function(new)
    local x, indices = new.transposed(9, 9), new.indices(9, 9, 9)
    local added = new.dense(9, 9)
    added:indexAdd(1, new.indices(9, 30), new.dense(30, 9))
    return x:gather(1, indices), x:clone():scatter(2, indices, x), added
  end)

  quick('a long indexAdd', function(new)
    local x = new.dense(9, 2)
    x:indexAdd(1, new.indices(9, 1030), new.dense(1030, 2))
    return x
  end)

  case('a long indexCopy', function(new)
    local x = new.dense(900, 2)
    x:indexCopy(1, new.indices(900, 1030), new.dense(1030, 2))
    return x
  end)

  local function masked(length)
    return function(new)
      local x = new.dense(length)
      local mask = x:gt(0)
      return x:maskedSelect(mask), x:clone():maskedCopy(mask, new.dense(length)), mask:nonzero()
    end
  end
  quick('masks', masked(2100))
  case('long masks', masked(70001))

  case('an index out of range is refused', function(new)
    local x, index = new.dense(5), new.from { 2, 3 }
    return (
      pcall(function()
        index:mul(2)
        return x:index(1, new.onDevice and index or index:long())[1]
      end)
    )
  end)
end
