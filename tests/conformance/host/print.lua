-- The exact text of tostring for tensors and storages.

local case, shared = ...
local TYPES, tensor = shared.TYPES, shared.tensor

local function whole(lo, hi)
  return function(t)
    return t.int(lo, hi)
  end
end
local function real(lo, hi, scale)
  return function(t)
    return t.number(lo, hi) * (scale or 1)
  end
end

-- {name, function(t, i) returning the i-th element}
local VALUES = {
  { 'digits', whole(0, 9) },
  { 'signed integers', whole(-999, 999) },
  {
    'huge integers',
    function(t)
      return t.int(1, 999) * 1e9
    end,
  },
  { 'zeros', whole(0, 0) },
  { 'fractions', real(-1, 1) },
  { 'hundreds', real(-500, 500) },
  { 'scaled up', real(1, 9, 1e6) },
  { 'scaled down', real(1, 9, 1e-4) },
  { 'hundredths', real(0.011, 0.09) },
  {
    'wide range',
    function(t, i)
      return t.number(1, 9) * 10 ^ (i % 2 == 0 and 4 or -4)
    end,
  },
  {
    'fractions with a zero',
    function(t, i)
      return i == 2 and 0 or t.number()
    end,
  },
}

for _, entry in ipairs(VALUES) do
  local name, value = unpack(entry)
  local function make(t, ...)
    return tensor('Double', { ... }, function(i)
      return value(t, i)
    end)
  end
  case('vector of ' .. name, function(t)
    return tostring(make(t, t.int(2, 5)))
  end)
  case('matrix of ' .. name, function(t)
    return tostring(make(t, t.int(2, 3), t.int(2, 4)))
  end)
  case('storage of ' .. name, function(t)
    return tostring(make(t, t.int(2, 5)):storage())
  end)
end

-- {name, function(t) returning sizes, element}
local SHAPES = {
  {
    'single element',
    function()
      return { 1 }
    end,
    real(-1, 1),
  },
  {
    'single column',
    function(t)
      return { t.int(2, 4), 1 }
    end,
    real(-1, 1),
  },
  {
    'three dimensions',
    function(t)
      return { 2, t.int(1, 3), t.int(2, 4) }
    end,
    real(-1, 1),
  },
  {
    'three dimensions scaled',
    function(t)
      return { 2, 2, t.int(2, 3) }
    end,
    real(1, 9, 1e-5),
  },
  {
    'four dimensions',
    function(t)
      return { 2, t.int(2, 3), 2, 2 }
    end,
    whole(-20, 20),
  },
  {
    'wide integers',
    function(t)
      return { 2, t.int(30, 60) }
    end,
    whole(0, 99),
  },
  {
    'wide fractions',
    function(t)
      return { 2, t.int(12, 25) }
    end,
    real(-1, 1),
  },
  {
    'wide scaled',
    function(t)
      return { 2, t.int(12, 25) }
    end,
    real(1, 9, 1e-6),
  },
  {
    'wide three dimensions',
    function(t)
      return { 2, 1, t.int(12, 18) }
    end,
    real(-1, 1),
  },
}

for _, entry in ipairs(SHAPES) do
  local name, sizes, value = unpack(entry)
  case(name, function(t)
    return tostring(tensor('Float', sizes(t), function()
      return value(t)
    end))
  end)
end

for _, name in ipairs(TYPES) do
  case(name .. ' tensor and storage', function(t)
    local x = tensor(name, { 2, t.int(2, 3) }, function()
      return t.int(0, 120)
    end)
    return tostring(x), tostring(x[1]), tostring(x:storage()), tostring(x.new())
  end)
end

case('empty storage', function()
  return tostring(torch.DoubleStorage())
end)

case('sizes', function(t)
  return tostring(torch.DoubleTensor(t.int(1, 9), t.int(10, 200)):size())
end)

case('views', function(t)
  local x = tensor('Double', { 3, t.int(3, 5) }, function(i)
    return i
  end)
  return tostring(x:t()), tostring(x:select(2, 2)), tostring(x:sub(2, 2, 2, 3):expand(2, 2))
end)

case('infinities', function(t)
  return tostring(torch.DoubleTensor({ t.int(1, 9), math.huge, -math.huge }))
end)
