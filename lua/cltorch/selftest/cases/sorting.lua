-- Sorting and selection. The length of a row decides which kernels serve it. Torch7 orders ties in
-- its own way, so most operands have none.

local function sorted(descending, ...)
  local sizes = { ... }
  return function(new)
    return new.distinct(unpack(sizes)):div(7):sort(#sizes, descending)
  end
end

local function largest(count, ...)
  local sizes = { ... }
  return function(new)
    return new.distinct(unpack(sizes)):div(7):topk(count, #sizes, true, true)
  end
end

return function(case, quick)
  quick('short rows', sorted(true, 3, 37))
  quick('rows of a few hundred', sorted(false, 600))
  quick('a long row', sorted(false, 8200))
  case('many rows', sorted(false, 300, 300))
  case('a very long row', sorted(true, 70001))

  quick('the largest few', largest(3, 2100))
  quick('the largest of a long row', largest(40, 2100))
  case('the largest of very long rows', largest(900, 2, 40001))

  case('median and kthvalue', function(new)
    local x = new.distinct(3, 2501)
    return (x:median(2)), x:kthvalue(1000, 2)
  end)

  quick('mode', function(new)
    return (new.from(new.indices(4, 30, 20)):mode(2))
  end)

  for _, length in ipairs { 100, 9000 } do
    case(('ties among %d keep their order'):format(length), function(new)
      local keys = new.indices(5, length):double()
      if not new.onDevice then keys:mul(length):add(torch.DoubleTensor():range(1, length)) end
      return (select(2, new.from(keys):sort()))
    end)
  end
end
