-- The element types other than float. Kernels that only move elements are built for each type.
-- The others compute in longs, floats or doubles.

local types = require 'cltorch.types'

local function conversions(new, device)
  local x, results = new.from(new.indices(100, 5, 19)):t(), {}
  for _, other in ipairs(types.DEVICE) do
    if other.element ~= 'Double' or device.hasDouble then
      table.insert(results, new.as(other.element, x))
    end
  end
  return unpack(results)
end

-- The small integers wrap around.
local function arithmetic(new)
  local x, base = new.window(5, 19)
  x:mul(3):cmul(new.transposed(5, 19)):add(new.positive(1, 19):expand(5, 19))
  return base, x:cdiv(new.positive(5, 19)), new.dense(70):gt(0)
end

local function reductions(new)
  local x = new.positive(9, 37)
  return x:sum(2), x:max(), x:cumsum(2)
end

local function moves(new)
  local x = new.dense(9, 37)
  return x:index(1, new.indices(9, 30)), x:maskedSelect(x:gt(0))
end

local function scatters(new)
  local x = new.dense(9, 21)
  x:indexAdd(1, new.indices(9, 12), new.dense(12, 21))
  return x
end

local function transposition(new)
  return new.transposed(257, 259):contiguous()
end

local function sort(length)
  return function(new)
    return new.distinct(2, length):sort(2)
  end
end

local function product(new)
  return torch.mm(new.dense(70, 9), new.transposed(9, 37)),
    torch.bmm(new.dense(2, 5, 3), new.dense(2, 3, 7))
end

-- A row is a name, a body and the types, each by its first letter.
local ROWS = {
  { 'arithmetic', arithmetic, 'BCSILHD' },
  { 'reductions', reductions, 'BCSILHD' },
  { 'index and mask', moves, 'BCSILHD' },
  { 'indexAdd', scatters, 'BLHD' },
  { 'transposition', transposition, 'BHD' },
  { 'a short sort', sort(100), 'CSILHD' },
  { 'a long sort', sort(8200), 'L' },
  { 'products', product, 'ILHD' },
}

return function(case, quick, device)
  for _, deviceType in ipairs(types.DEVICE) do
    local element = deviceType.element
    local settings, suffix =
      { element = element }, ' of ' .. element:lower():gsub('half', 'halve') .. 's'
    case('conversions' .. suffix, function(new)
      return conversions(new, device)
    end, settings)
    for _, row in ipairs(ROWS) do
      if row[3]:find(element:sub(1, 1)) then case(row[1] .. suffix, row[2], settings) end
    end
  end

  case('longs beyond doubles', function(new)
    local x = new.dense(3, 37):mul(2 ^ 29):mul(2 ^ 30):add(new.dense(3, 37))
    return x, torch.cdiv(x, new.positive(3, 37)), (x:sort(2))
  end, { element = 'Long' })

  quick('a few of each lane', function(new)
    local x = new.between(1, 100, 5, 19):round()
    local bytes, longs = new.as('Byte', x), new.as('Long', x)
    local doubles = device.hasDouble and new.as('Double', x) or x
    return bytes:mul(3):t():cumsum(1),
      longs:cdiv(new.as('Long', bytes):cmax(1)):sum(2),
      new.as('Half', x),
      (doubles * doubles:t()):sqrt(),
      (longs:sort(2))
  end)
end
