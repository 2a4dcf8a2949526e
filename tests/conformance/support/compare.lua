-- Decides whether two summaries agree. Numbers may differ by tolerance * magnitude, where
-- the magnitude is the expected number, or the largest finite element of its tensor.

local MIN_MAGNITUDE = 0.1 -- results that cancel to nearly zero keep some absolute slack
local EXACT_BELOW = 2 ^ 20 -- two whole numbers below this are counts or indices

local function isFinite(x)
  return x - x == 0
end

local function close(expected, actual, tolerance, magnitude)
  if expected ~= expected then return actual ~= actual end
  if expected == actual then return true end
  if not (isFinite(expected) and isFinite(actual)) then return false end
  if expected % 1 == 0 and actual % 1 == 0 and math.abs(expected) < EXACT_BELOW then
    return false
  end
  return math.abs(expected - actual) <= tolerance * math.max(magnitude, MIN_MAGNITUDE)
end

local function allClose(expected, actual, tolerance, magnitude)
  if #expected ~= #actual then return false end
  for i = 1, #expected do
    if not close(expected[i], actual[i], tolerance, magnitude) then return false end
  end
  return true
end

local function sameTensor(expected, actual, tolerance)
  if not actual.size or not allClose(expected.size, actual.size, 0, 0) then return false end
  if expected.values then
    local peak = 0
    for _, x in ipairs(expected.values) do
      if isFinite(x) then peak = math.max(peak, math.abs(x)) end
    end
    return allClose(expected.values, actual.values, tolerance, peak)
  end
  if expected.nonfinite ~= actual.nonfinite then return false end
  if expected.checksum and actual.checksum then return expected.checksum == actual.checksum end
  local peak = expected.peak
  return close(peak, actual.peak, tolerance, peak)
    and close(expected.mean, actual.mean, tolerance, peak)
    and allClose(expected.digests, actual.digests, tolerance, peak)
    and allClose(expected.samples, actual.samples, tolerance, peak)
end

-- Returns nothing if the summaries agree; otherwise the position of the first difference
-- (such as '[2][1]') and the two parts found there.
local function difference(expected, actual, tolerance)
  local same
  if type(expected) ~= type(actual) then
    same = false
  elseif type(expected) == 'number' then
    same = close(expected, actual, tolerance, math.abs(expected))
  elseif type(expected) ~= 'table' then
    same = expected == actual
  elseif expected.size then
    same = sameTensor(expected, actual, tolerance)
  elseif not actual.size and #expected == #actual then
    for i = 1, #expected do
      local position, wanted, found = difference(expected[i], actual[i], tolerance)
      if position then return '[' .. i .. ']' .. position, wanted, found end
    end
    same = true
  end
  if not same then return '', expected, actual end
end

return difference
