-- Reduces what a case returns to plain Lua data. A tensor becomes a table with a `size`
-- field and either all its values or digests of them; its class is never kept.

local MAX_LISTED = 12
local DIGESTS = 3
local SAMPLES = 4
local MODULUS = 2147483647

local function isFinite(x)
  return x - x == 0
end

local function isTensor(value)
  local ok, method = pcall(function()
    return value.dim
  end)
  return ok and method ~= nil
end

-- The sizes of a tensor and its values in row-major order.
local function read(tensor)
  local size, values, count = {}, {}, 1
  for d = 1, tensor:dim() do
    size[d] = tensor:size(d)
    count = count * size[d]
  end
  if #size > 0 then
    local host = tensor:float():contiguous()
    local storage, offset = host:storage(), host:storageOffset()
    for i = 1, count do
      values[i] = storage[offset + i - 1]
    end
  end
  return size, values
end

-- A sum of the finite values under pseudo-random signed weights, normalised so that
-- independent errors of size e in every element move it by about e.
local function digest(values, which)
  local state, sum = 123456789 * which, 0
  for _, x in ipairs(values) do
    state = state * 16807 % MODULUS
    local weight = state / MODULUS - 0.5
    weight = weight + (weight < 0 and -0.75 or 0.75)
    if isFinite(x) then sum = sum + weight * x end
  end
  return sum / math.sqrt(#values)
end

-- An exact, position-dependent hash of code(x) over all values.
local function hash(values, code)
  local sum = 0
  for _, x in ipairs(values) do
    sum = (sum * 8191 + code(x)) % MODULUS
  end
  return sum
end

local function nonFiniteCode(x)
  if isFinite(x) then return 0 end
  return x ~= x and 1 or x > 0 and 2 or 3
end

local function summariseTensor(tensor)
  local size, values = read(tensor)
  if #values <= MAX_LISTED then return { size = size, values = values } end

  local peak, total, finite, whole = 0, 0, true, true
  for _, x in ipairs(values) do
    if isFinite(x) then
      peak, total = math.max(peak, math.abs(x)), total + x
    else
      finite = false
    end
    whole = whole and x % 1 == 0 and math.abs(x) < 2 ^ 20
  end
  local summary = { size = size, peak = peak, mean = total / #values, digests = {}, samples = {} }
  for i = 1, DIGESTS do
    summary.digests[i] = digest(values, i)
  end
  for i = 1, SAMPLES do
    summary.samples[i] = values[1 + math.floor((i - 1) * (#values - 1) / (SAMPLES - 1))]
  end
  -- Masks and indices are held to their exact values, NaN and infinities to their places.
  if whole then summary.checksum = hash(values, function(x)
    return x
  end) end
  if not finite then summary.nonfinite = hash(values, nonFiniteCode) end
  return summary
end

local function summarise(value)
  local kind = type(value)
  if kind == 'nil' then return '<nil>' end
  if kind == 'number' or kind == 'boolean' or kind == 'string' then return value end
  if isTensor(value) then return summariseTensor(value) end
  assert(kind == 'table', 'cannot record a value of type ' .. kind)
  local list = {}
  for i = 1, #value do
    list[i] = summarise(value[i])
  end
  return list
end

-- Returns one array entry per argument.
return function(...)
  local list = {}
  for i = 1, select('#', ...) do
    list[i] = summarise((select(i, ...)))
  end
  return list
end
