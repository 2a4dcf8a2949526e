-- Runs seeded programs on views that alias in every way, and prints the results as a
-- Lua table:  clth random_programs.lua TYPE FIRST_SEED LAST_SEED

local typeName, firstSeed, lastSeed = arg[1], tonumber(arg[2]), tonumber(arg[3])

local ROWS, COLUMNS, STEPS = 5, 11, 16

-- Each cuts a ROWS x COLUMNS view, or one of the same count, from a 24 x 24 matrix.
local CUTS = {
  function(base)
    return base
      :narrow(1, torch.random(3), ROWS)
      :narrow(2, 1 + COLUMNS * torch.random(0, 1), COLUMNS)
  end,
  function(base)
    return base:t():narrow(1, torch.random(3), ROWS):narrow(2, 12, COLUMNS)
  end,
  function(base)
    return base:view(-1):narrow(1, torch.random(300, 303), ROWS * COLUMNS)
  end,
}

-- None lets values grow much.
local STATEMENTS = {
  function(out, a)
    out:copy(a)
  end,
  function(out, a, _, number)
    out:add(number, a):tanh()
  end,
  function(out, a, b)
    out:addcmul(a, b):div(3)
  end,
  function(out, a, _, number)
    out:cmax(a):mul(number)
  end,
  function(out, a)
    out:csub(a):sigmoid()
  end,
  function(out, a, b, number)
    if out:dim() + a:dim() + b:dim() < 6 then return end
    local square = a:narrow(2, 1, ROWS)
    out:addmm(number / 9, square, b):addmm(-number / 9, square:t(), b)
  end,
}

local function pick(list)
  return list[torch.random(#list)]
end

local values = {}
for seed = firstSeed, lastSeed do
  torch.manualSeed(seed)
  local bases, views = {}, {}
  for i = 1, 3 do
    bases[i] = torch.FloatTensor(24, 24):uniform(-2, 2):type(typeName)
    for _ = 1, 3 do
      views[#views + 1] = pick(CUTS)(bases[i])
    end
  end
  for _ = 1, STEPS do
    pick(STATEMENTS)(pick(views), pick(views), pick(views), torch.uniform(-1, 1))
  end
  for _, base in ipairs(bases) do
    for _, value in ipairs(base:view(-1):totable()) do
      values[#values + 1] = ('%.9g'):format(value)
    end
  end
end

io.write(
  ('{launches = %d, values = {%s}}'):format(cltorch.getStats().launches, table.concat(values, ','))
)
