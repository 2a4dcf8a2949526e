-- Runs seeded programs on views that alias in every way: on the host, then on the device with no
-- pass, with each of the named passes alone, and with all of them. It prints the launches of each.
--   clth random_programs.lua FIRST_SEED LAST_SEED PASS...

local firstSeed, lastSeed = tonumber(arg[1]), tonumber(arg[2])
local passes = { unpack(arg, 3) }

local ROWS, COLUMNS, STEPS = 5, 11, 16
-- A factor of this size is packed once it recurs.
local WIDE = 64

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
    out:addmm(number / 7, square:t(), b)
  end,
  function(out, _, _, number, wide)
    wide[1]:fill(number):copy(torch.FloatTensor(ROWS, WIDE):uniform(-1, 1))
    out:copy(wide[1]:narrow(2, 3, COLUMNS))
  end,
  function(out, a, _, _, wide, weights)
    wide[1]:narrow(2, 1, COLUMNS):copy(a)
    wide[2]:mm(wide[1], weights)
    wide[3]:mm(wide[torch.random(2)], weights)
    out:copy(wide[3]:narrow(2, 1, COLUMNS))
  end,
  function(out, a)
    out:mul(math.tanh(a:max()))
  end,
  function(out, a, _, number)
    local line, other = out:dim() > 1 and out[2] or out, a:dim() > 1 and a[2] or a
    for _ = 1, 3 do
      line[torch.random(COLUMNS)] = number
    end
    line[1] = other[torch.random(COLUMNS)]
  end,
}

local function pick(list)
  return list[torch.random(#list)]
end

local function run(seed, weights)
  torch.manualSeed(seed)
  local function random(...)
    return torch.FloatTensor(...):uniform(-2, 2):typeAs(weights)
  end
  local bases, views, wide = {}, {}, {}
  for i = 1, 3 do
    bases[i], wide[i] = random(24, 24), random(ROWS, WIDE)
    for _ = 1, 3 do
      views[#views + 1] = pick(CUTS)(bases[i])
    end
  end
  for _ = 1, STEPS do
    pick(STATEMENTS)(pick(views), pick(views), pick(views), torch.uniform(-1, 1), wide, weights)
  end
  return torch.cat(bases):float()
end

local choices = { { name = 'none' } }
local all = { name = 'all' }
for _, pass in ipairs(passes) do
  table.insert(choices, { name = pass, [pass] = true })
  all[pass] = true
end
table.insert(choices, all)

torch.manualSeed(0)
local weights = torch.FloatTensor(WIDE, WIDE):uniform(-0.1, 0.1)
local deviceWeights = weights:cl()

for seed = firstSeed, lastSeed do
  local expected, plain = run(seed, weights), nil
  for _, choice in ipairs(choices) do
    for pass in pairs(cltorch.getPasses()) do
      cltorch.setPass(pass, choice[pass == 'pairProducts' and 'chain' or pass])
    end
    local before = cltorch.getStats().launches
    local values = run(seed, deviceWeights)
    cltorch.synchronize()
    choice.launches = (choice.launches or 0) + cltorch.getStats().launches - before
    plain = plain or values
    assert(values:equal(plain), ('seed %d differs with %s'):format(seed, choice.name))
  end
  local allowed = torch.abs(expected):cmax(1):mul(1e-4)
  assert((plain - expected):abs():le(allowed):all(), ('seed %d differs from the host'):format(seed))
end

for _, choice in ipairs(choices) do
  print(choice.name, choice.launches)
end
