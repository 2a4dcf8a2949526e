-- Seeded operands for the self-test. They have their own generator, so that testing leaves the
-- user's random stream alone.

---@class cltorch.Inputs
---@field onDevice boolean
---@field generator torch.Generator
---@field dense fun(...: integer): torch.Tensor values in (-1, 1), or integers from -9 to 9
---@field positive fun(...: integer): torch.Tensor values in (0.5, 1.5), or integers from 1 to 9
---@field between fun(low: number, high: number, ...: integer): torch.Tensor
---@field distinct fun(...: integer): torch.Tensor whole numbers around 0, of which none repeats
---@field window fun(...: integer): torch.Tensor, torch.Tensor a view, and the tensor around it
---@field transposed fun(...: integer): torch.Tensor the first and last dimensions swapped in memory
---@field indices fun(limit: integer, ...: integer): torch.Tensor a host LongTensor
---@field as fun(element: string, values: torch.Tensor): torch.Tensor in that type, on this side
---@field integers fun(values: torch.Tensor): torch.Tensor as 32-bit integers, on this side
---@field from fun(values: table|torch.Tensor): torch.Tensor

local IS_REAL = { Half = true, Float = true, Double = true }
-- Halves hold the multiples of this below 8 exactly.
local HALF_STEP = 2 ^ -8

---@param onDevice boolean
---@param element string
---@param seed integer
---@return cltorch.Inputs
return function(onDevice, element, seed)
  local generator = torch.Generator()
  torch.manualSeed(generator, seed)
  local new = { onDevice = onDevice, generator = generator }

  -- The host has no arithmetic on halves, so floats stand in for them.
  function new.as(word, values)
    local name = onDevice and 'Cl' .. word:gsub('Float', '') or word:gsub('Half', 'Float')
    return torch[name .. 'Tensor']():resize(values:size()):copy(values)
  end

  function new.from(values)
    return new.as(element, torch.isTensor(values) and values or torch.DoubleTensor(values))
  end

  function new.integers(values)
    return new.as('Int', values)
  end

  function new.between(low, high, ...)
    local values = (element == 'Double' and torch.DoubleTensor or torch.FloatTensor)(...)
    values:uniform(generator, low, high)
    if element == 'Half' then values:div(HALF_STEP):round():mul(HALF_STEP) end
    return new.from(IS_REAL[element] and values or values:round():long())
  end

  function new.dense(...)
    local bound = IS_REAL[element] and 1 or 9
    return new.between(-bound, bound, ...)
  end

  function new.positive(...)
    if IS_REAL[element] then return new.between(0.5, 1.5, ...) end
    return new.between(1, 9, ...)
  end

  function new.distinct(...)
    local values = torch.DoubleTensor(...)
    local count = values:nElement()
    values:copy(torch.randperm(torch.DoubleTensor(), generator, count))
    return new.from(values:add(-math.floor(count / 2)))
  end

  -- A write outside the view shows in the tensor around it.
  function new.window(...)
    local sizes, padded = { ... }, {}
    for dim, size in ipairs(sizes) do
      padded[dim] = size + 2
    end
    local base = new.dense(unpack(padded))
    local view = base
    for dim, size in ipairs(sizes) do
      view = view:narrow(dim, 2, size)
    end
    return view, base
  end

  function new.transposed(...)
    local sizes = { ... }
    sizes[1], sizes[#sizes] = sizes[#sizes], sizes[1]
    return new.dense(unpack(sizes)):transpose(1, #sizes)
  end

  function new.indices(limit, ...)
    return torch.FloatTensor(...):uniform(generator, 1, limit + 0.999):long()
  end

  return new
end
