-- How ../types.lua tests each element type: the `host` conversion to compare with, the `tolerance`,
-- `fit` as inputs.lua describes it, and patterns for the cases that are `unfit` for the type.

local INTEGER_SCALE = 8

-- Spreads fractions over small integers other than zero. Masks and indices stay as they are.
local function spread(tensor)
  if tensor:equal(torch.floor(tensor)) then return tensor end
  return tensor:apply(function(x)
    return x < 0 and math.floor(x * INTEGER_SCALE) or math.floor(x * INTEGER_SCALE) + 1
  end)
end

local function integers(host, fit, unfit)
  return { host = host, tolerance = 0, fit = fit or spread, unfit = unfit or {} }
end

return {
  bySuite = {
    tensor = { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Half', 'Double' },
    layers = { 'Half', 'Double' },
  },
  Byte = integers('byte', function(tensor)
    spread(tensor):abs()
  end),
  Char = integers('char'),
  Short = integers('short'),
  -- That case takes a host IntTensor for its other type.
  Int = integers('int', nil, { '^error/add: another tensor type' }),
  -- Only the host's LongTensor takes a LongStorage for its elements, and not for its sizes.
  Long = integers('long', nil, { '^build/new with sizes' }),
  Half = {
    host = 'float',
    tolerance = 1e-2,
    largest = 65504,
    fit = function(tensor)
      tensor:copy(tensor:half())
    end,
    unfit = {
      -- Rounding makes ties, or moves a threshold.
      '^reduce/max%(dim%) long',
      '^index/mask large',
      '^convert/round trip is exact',
      -- A half has another size than a float.
      '^view/size queries',
    },
  },
  Double = { host = 'double', tolerance = 1e-11, unfit = {} },
}
