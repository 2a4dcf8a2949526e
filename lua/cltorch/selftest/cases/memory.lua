-- Transfers, storages and files.

return function(case, quick)
  case('copies with strided host tensors', function(new)
    local x, base = new.window(6, 9)
    local host = torch.DoubleTensor(9, 6):t():copy(x)
    x:copy(new.indices(50, 9, 6):t())
    host:narrow(1, 1, 1):zero()
    return host, base
  end)

  case('a large round trip', function(new)
    return new.dense(70001):mul(2):float()
  end)

  case('the source changes after a copy', function(new)
    local host = new.dense(30):float()
    local x = new.dense(30):copy(host)
    host:zero()
    return x, x * 2
  end)

  case('elements', function(new)
    local x = new.dense(4, 5)
    local before = x[2][3]
    x:add(1)
    x[{ 4, 1 }], x:storage()[2] = 7, 8
    return before, x[2][3], x
  end)

  case('growing keeps the elements', function(new)
    local x = new.dense(10):mul(3)
    return x:resize(400, 10)[1]
  end)

  case('serialisation', function(new)
    local x = new.dense(3, 4):add(1)
    local copy = torch.deserialize(torch.serialize { x, x[2] })
    copy[2]:zero()
    return copy[1], copy[1]:type() == x:type()
  end)

  quick('elements written one by one', function(new)
    local x = new.dense(9, 9)
    for i = 1, 9 do
      x[i][1], x[i][4], x[i][7] = i, -i, 0.5
    end
    -- The host would remember what it wrote, so the device copies it.
    return x:clone()
  end)

  quick('a large transposition', function(new)
    return new.transposed(257, 259):contiguous()
  end)

  case('uploads between launches', function(new)
    local total, staging = new.dense(300001), new.dense(300001)
    local host = torch.FloatTensor(300001)
    for _ = 1, 6 do
      total:mul(0.5):add(staging:copy(host:uniform(new.generator, -1, 1)))
    end
    return total
  end)
end
