-- Seeded operands for the self-test. They have their own generator, so that testing leaves the
-- user's random stream alone.

---@class cltorch.Inputs
---@field dense fun(...: integer): torch.Tensor values in (-1, 1)
---@field positive fun(...: integer): torch.Tensor values in (0.5, 1.5)
---@field between fun(low: number, high: number, ...: integer): torch.Tensor
---@field window fun(...: integer): torch.Tensor, torch.Tensor a view, and the tensor around it
---@field transposed fun(...: integer): torch.Tensor the first and last dimensions swapped in memory
---@field indices fun(limit: integer, ...: integer): torch.Tensor a host LongTensor
---@field integers fun(values: torch.Tensor): torch.Tensor as 32-bit integers, where they are
---@field from fun(values: table|torch.Tensor): torch.Tensor

---@param typeName string
---@param seed integer
---@return cltorch.Inputs
return function(typeName, seed)
  local generator = torch.Generator()
  torch.manualSeed(generator, seed)
  local new = {}

  function new.from(values)
    return (torch.isTensor(values) and values:clone() or torch.FloatTensor(values)):type(typeName)
  end

  function new.integers(values)
    return typeName == 'torch.ClTensor' and values:clInt() or values:int()
  end

  function new.between(low, high, ...)
    return torch.FloatTensor(...):uniform(generator, low, high):type(typeName)
  end

  function new.dense(...)
    return new.between(-1, 1, ...)
  end

  function new.positive(...)
    return new.between(0.5, 1.5, ...)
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
