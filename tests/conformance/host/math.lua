-- Functions of `torch` that create a tensor of the default type or exist only on the host.

local case, shared = ...
local elements, tensor = shared.elements, shared.tensor

-- {name, function(t) returning tensors}; each is recorded with its type.
local CALLS = {
  {
    'zeros',
    function(t)
      return torch.zeros(t.int(1, 4), 3), torch.zeros(torch.LongStorage({ 2, 1, 2 }))
    end,
  },
  {
    'ones',
    function(t)
      return torch.ones(t.int(1, 9)), torch.ones(torch.IntTensor(), 2, 2)
    end,
  },
  {
    'eye',
    function(t)
      return torch.eye(t.int(2, 6)), torch.eye(2, 4), torch.eye(torch.ByteTensor(), 3, 2)
    end,
  },
  {
    'range',
    function(t)
      return torch.range(1, t.int(2, 12)), torch.range(3, 3), torch.range(-2.5, 1)
    end,
  },
  {
    'range with a step',
    function(t)
      return torch.range(0, t.int(7, 20), 3), torch.range(2, -1, -0.5), torch.range(0, 1, 0.1)
    end,
  },
  {
    'range into a LongTensor',
    function(t)
      return torch.range(torch.LongTensor(), 2, t.int(5, 20), 2)
    end,
  },
  {
    'linspace',
    function(t)
      return torch.linspace(-1, t.int(1, 5)),
        torch.linspace(3, 0, t.int(2, 12)),
        torch.linspace(2, 2, 1)
    end,
  },
  {
    'logspace',
    function(t)
      return torch.logspace(-1, 2, t.int(2, 9))
    end,
  },
  {
    'histc',
    function(t)
      return torch.histc(t.host(t.int(100, 300)):double())
    end,
  },
  {
    'histc with bins',
    function(t)
      return t.host(9, t.int(10, 30)):histc(t.int(3, 9))
    end,
  },
  {
    'histc with limits',
    function(t)
      local x = tensor('Double', { 60 }, function()
        return t.int(-6, 14) / 2
      end)
      return torch.histc(x, 4, 0, 4), torch.histc(torch.ones(5), 3)
    end,
  },
  {
    'nonzero',
    function(t)
      return tensor('Byte', { 3, 4 }, function(i)
        return i == 2 and 1 or t.int(0, 1)
      end):nonzero(),
        torch.nonzero(torch.DoubleTensor({ 0, -0.5, 0, 2 }))
    end,
  },
  {
    'cat of integer tensors',
    function(t)
      return torch.cat(t.indices(3, 9), t.indices(2, 9)),
        torch.cat({ torch.ones(1, 2), torch.eye(2) }, 1)
    end,
  },
  {
    'modulo operator',
    function(t)
      return tensor('Double', { 6 }, function()
        return t.int(-20, 20) / 4
      end) % 1.5
    end,
  },
}

for _, entry in ipairs(CALLS) do
  case(entry[1], function(t)
    local results = {}
    for i, x in ipairs({ entry[2](t) }) do
      results[i] = { x:type(), x }
    end
    return results
  end)
end

case('nonzero of zeros', function(t)
  return torch.zeros(t.int(2, 9)):nonzero():nElement()
end)

case('linspace in double precision', function(t)
  return elements(torch.linspace(0.1, t.int(2, 9) / 7, 5))
end, 1e-14)

case('functions of numbers', function(t)
  local v = t.number(0.25, 2)
  return torch.sqrt(v),
    torch.exp(v),
    torch.log(v),
    torch.tanh(v),
    torch.sigmoid(v),
    torch.abs(-v),
    torch.floor(10 * v),
    torch.round(-2.5),
    torch.pow(v, 3),
    torch.atan2(v, 2),
    torch.lerp(1, v, 0.25)
end)

case('all and any', function(t)
  local mask = torch.ByteTensor(t.int(2, 9)):fill(1)
  local before = { mask:all(), mask:any() }
  mask[2] = 0
  return before, torch.all(mask), torch.any(mask), mask:zero():any()
end)

case('invalid ranges', function(t)
  return torch.range(1, 2),
    t.raises(function()
      return torch.range(1, 5, -1)
    end),
    t.raises(function()
      return torch.linspace(0, 1, 1)
    end)
end)
