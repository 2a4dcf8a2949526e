local test, check = ...

local onBoth, same = assert(loadfile(check.root .. '/tests/engine/support/places.lua'))(...)

-- A mask as a ByteTensor, and as the tensors' own comparisons give it.
local function masksOf(Tensor, bits)
  return { torch.ByteTensor(bits), Tensor(bits):ne(0) }
end

onBoth('masks of any shape go in row-major order', function(Tensor)
  for _, mask in ipairs(masksOf(Tensor, { 1, 0, 0, 1, 1, 0 })) do
    local base = Tensor { { 0, 0, 0 }, { 1, 2, 3 }, { 4, 5, 6 } }
    local x = base:narrow(1, 2, 2):t()
    check.equal(x[mask], { 1, 5, 3 })
    check.equal(
      x:maskedCopy(mask, Tensor { { 7, 8 }, { 9, 10 } }),
      { { 7, 4 }, { 2, 8 }, { 9, 6 } }
    )
    x[mask] = -1
    check.equal(base, { { 0, 0, 0 }, { -1, 2, -1 }, { 4, -1, 6 } })
  end
end)

onBoth('long masks', function(_, typeName)
  for _, density in ipairs { 0.001, 0.5, 1 } do
    local bits, ones = torch.ByteTensor(70001):bernoulli(density), {}
    for i, bit in ipairs(bits:totable()) do
      if bit == 1 then ones[#ones + 1] = i end
    end
    local x, mask = torch.range(1, 70001):type(typeName), bits:type(typeName):ne(0)
    local selected = x:maskedSelect(mask)
    same(selected, torch.Tensor(ones))
    same(mask:nonzero(), torch.Tensor(ones):view(-1, 1))
    same(x:clone():zero():maskedCopy(mask, selected), x:double():cmul(bits:double()))
  end
end)

onBoth('nothing selected gives an empty tensor', function(Tensor)
  for _, mask in ipairs(masksOf(Tensor, { 0, 0 })) do
    local x = Tensor { 1, 2 }
    check.equal(Tensor(3):maskedSelect(x, mask):dim(), 0)
    check.equal(x:maskedCopy(mask, Tensor()), { 1, 2 })
  end
  check.equal(Tensor():maskedSelect(torch.ByteTensor()):dim(), 0)
  check.equal({ Tensor():nonzero():dim(), Tensor(4):zero():nonzero():dim() }, { 0, 0 })
end)

onBoth('operands may overlap the result', function(Tensor)
  for _, mask in ipairs(masksOf(Tensor, { 0, 1, 1, 1 })) do
    local x = Tensor { 1, 2, 3, 4 }
    check.equal(x:maskedCopy(mask, x), { 1, 1, 2, 3 })
    check.equal(x:maskedSelect(x, mask), { 1, 2, 3 })
  end
end)

onBoth('nonzero gives coordinates, and counts NaN', function(Tensor)
  local x = Tensor { { { 0, 0 / 0 }, { -1 / math.huge, 0 } }, { { 0, 0 }, { -3, 0.5 } } }
  check.equal(x:nonzero(), { { 1, 1, 2 }, { 2, 2, 1 }, { 2, 2, 2 } })
  local longs = torch.LongTensor()
  x.nonzero(longs, x:transpose(1, 3))
  check.equal(longs, { { 1, 2, 2 }, { 2, 1, 1 }, { 2, 2, 2 } })
end)

onBoth('a bad call changes nothing', function(Tensor)
  local x = Tensor { 1, 2, 3 }
  check.raises('number of elements', x.maskedFill, x, torch.ByteTensor(2), 0)
  check.raises('only 0 and 1, not 2', x.maskedFill, x, torch.ByteTensor { 1, 2, 0 }, 0)
  for _, mask in ipairs(masksOf(Tensor, { 1, 0, 1 })) do
    check.raises('mask has.* ones', function()
      return x:maskedCopy(mask, Tensor { 9 }):sum()
    end)
  end
  check.equal(x, { 1, 2, 3 })
end)

test('longs move exactly', function()
  local x, mask = torch.LongTensor({ 1, 2, 3 }):add(2 ^ 60), torch.ByteTensor { 1, 0, 1 }
  check.equal(x[mask]:add(-2 ^ 60), { 1, 3 })
  x[mask] = 2 ^ 60
  check.equal(x:add(-2 ^ 60), { 0, 2, 0 })
end)

test('only a result of unknown size waits for the device', function()
  local x = torch.ClTensor(100):fill(1)
  local mask, waits = x:gt(0), cltorch.getStats().waits
  x:maskedFill(mask, 2)
  x:maskedCopy(mask, x + 1)
  x:maskedSelect(torch.ByteTensor(100):fill(1))
  check.equal(cltorch.getStats().waits, waits)
  check.equal(x[mask]:sum(), 300)
end)

test('positions are exact beyond 2^24', function()
  local count = 2 ^ 24 + 3
  local x = torch.ClTensor(count):zero()
  x[2], x[count - 2], x[count] = 7, 8, 9
  check.equal(x[x], { 7, 8, 9 })
  check.equal(x.nonzero(torch.LongTensor(), x), { { 2 }, { count - 2 }, { count } })
  check.raises('pass a torch.LongTensor', x.nonzero, x)
end)
