-- A line search for the strong Wolfe conditions, and the interpolation that it rests on.

local methods = {}

-- A polynomial lists its coefficients from the constant up.
local function valueAt(polynomial, x)
  local value = 0
  for i = #polynomial, 1, -1 do
    value = value * x + polynomial[i]
  end
  return value
end

local function derivative(polynomial)
  local result = {}
  for i = 2, #polynomial do
    result[i - 1] = (i - 1) * polynomial[i]
  end
  return result
end

local function bisect(polynomial, low, high)
  local rising = valueAt(polynomial, low) < 0
  for _ = 1, 100 do
    local middle = (low + high) / 2
    if (valueAt(polynomial, middle) < 0) == rising then
      low = middle
    else
      high = middle
    end
  end
  return low
end

-- Returns the ends of the interval, and between them the points where the polynomial turns.
local function turningPoints(polynomial, low, high)
  local points, slope = { low }, derivative(polynomial)
  local stretches = #slope > 1 and turningPoints(slope, low, high) or {}
  for i = 2, #stretches do
    if (valueAt(slope, stretches[i - 1]) < 0) ~= (valueAt(slope, stretches[i]) < 0) then
      points[#points + 1] = bisect(slope, stretches[i - 1], stretches[i])
    end
  end
  points[#points + 1] = high
  return points
end

-- Gauss-Jordan elimination. Each row ends with its right-hand side.
local function solve(rows)
  local count, solution = #rows, {}
  for column = 1, count do
    for i = column + 1, count do
      if math.abs(rows[i][column]) > math.abs(rows[column][column]) then
        rows[i], rows[column] = rows[column], rows[i]
      end
    end
    for i, row in ipairs(rows) do
      local factor = i ~= column and row[column] / rows[column][column] or 0
      for j = column, count + 1 do
        row[j] = row[j] - factor * rows[column][j]
      end
    end
  end
  for i, row in ipairs(rows) do
    solution[i] = row[count + 1] / row[i]
  end
  return solution
end

local function fit(points)
  local facts, rows = {}, {}
  for _, point in ipairs(points) do
    for order = 0, 1 do
      local value = point[order + 2]
      if value == value then facts[#facts + 1] = { x = point[1], order = order, value = value } end
    end
  end
  for i, fact in ipairs(facts) do
    rows[i] = { [#facts + 1] = fact.value }
    for power = 0, #facts - 1 do
      rows[i][power + 1] = fact.order == 0 and fact.x ^ power
        or power * fact.x ^ math.max(power - 1, 0)
    end
  end
  return solve(rows)
end

local function lowestWithin(points, low, high)
  local polynomial, best, least = fit(points), (low + high) / 2, math.huge
  for _, x in ipairs(turningPoints(polynomial, low, high)) do
    local value = valueAt(polynomial, x)
    if value < least then
      best, least = x, value
    end
  end
  return best, least
end

-- The local minimum of the cubic through two points, held between them.
local function lowestBetween(left, right)
  if left[1] > right[1] then
    left, right = right, left
  end
  local width = right[1] - left[1]
  local bend = left[3] + right[3] - 3 * (right[2] - left[2]) / width
  local root = math.sqrt(bend ^ 2 - left[3] * right[3])
  local x = right[1] - width * (right[3] + root - bend) / (right[3] - left[3] + 2 * root)
  if x ~= x then return left[1] + width / 2 end
  return math.min(math.max(x, left[1]), right[1])
end

---Finds the minimum of the polynomial through some points.
---@param points torch.Tensor rows of position, value and slope, with NaN for what is unknown
---@param low? number the least position unless given
---@param high? number the greatest position unless given
---@return number position
---@return number? value
function methods.polyinterp(points, low, high)
  local total, list, positions = points:sum(), points:totable(), points:select(2, 1)
  if #list == 2 and total == total and not (low or high) then
    return lowestBetween(list[1], list[2])
  end
  return lowestWithin(list, low or positions:min(), high or positions:max())
end

-- A trial is {step, loss, slope}, and has its `gradient`.

local function decreases(search, trial)
  return trial[2] <= search.start[2] + search.c1 * trial[1] * search.start[3]
end

local function isFlat(search, trial)
  return math.abs(trial[3]) <= -search.c2 * search.start[3]
end

-- Steps out until a trial is good enough, which it returns, or two enclose one, and returns those.
local function enclose(search, step)
  local previous, trial = search.start, search.try(step)
  while search.tries <= search.maxIter do
    if not decreases(search, trial) or (search.tries > 2 and trial[2] >= previous[2]) then
      return previous, trial
    end
    if isFlat(search, trial) then return trial end
    if trial[3] >= 0 then return previous, trial end
    step =
      lowestWithin({ previous, trial }, trial[1] + 0.01 * (trial[1] - previous[1]), 10 * trial[1])
    previous, trial = trial, search.try(step)
  end
  return search.start, trial
end

-- A step may crowd an end of the interval once. The next that does is moved a tenth in.
local function nextStep(search, a, b)
  local step, low, high = lowestBetween(a, b), math.min(a[1], b[1]), math.max(a[1], b[1])
  local margin = 0.1 * (high - low)
  local crowds = math.min(high - step, step - low) < margin
  local moved = crowds and (search.crowded or step <= low or step >= high)
  search.crowded = crowds and not moved
  return moved and math.min(math.max(step, low + margin), high - margin) or step
end

local function narrow(search, best, other)
  if other[2] < best[2] then
    best, other = other, best
  end
  while search.tries <= search.maxIter do
    local trial = search.try(nextStep(search, best, other))
    if not decreases(search, trial) or trial[2] >= best[2] then
      other = trial
    elseif isFlat(search, trial) then
      return trial
    elseif trial[3] * (other[1] - best[1]) >= 0 then
      best, other = trial, best
    else
      best = trial
    end
    if other[2] < best[2] then
      best, other = other, best
    end
    if math.abs((best[1] - other[1]) * trial[3]) < search.tolX then break end
  end
  return best
end

---Moves `x` along a direction, to a point that meets the strong Wolfe conditions.
---@param objective optim.Objective
---@param x torch.Tensor
---@param step number the first to try
---@param direction torch.Tensor
---@param loss number at `x`
---@param gradient torch.Tensor at `x`
---@param slope number along the direction, at `x`
---@param options? table `c1`, `c2`, `tolX` and `maxIter`
---@return number loss
---@return torch.Tensor gradient
---@return torch.Tensor x
---@return number step
---@return integer evaluations
function methods.lswolfe(objective, x, step, direction, loss, gradient, slope, options)
  options = options or {}
  local origin = x:clone()
  local search = {
    c1 = options.c1 or 1e-4,
    c2 = options.c2 or 0.9,
    tolX = options.tolX or 1e-9,
    maxIter = options.maxIter or 20,
    start = { 0, loss, slope, gradient = gradient:clone() },
    tries = 0,
  }
  function search.try(length)
    local value, slopes = objective(x:add(origin, length, direction))
    search.tries = search.tries + 1
    return { length, value, slopes:dot(direction), gradient = slopes:clone() }
  end

  local best, other = enclose(search, step)
  if other then best = narrow(search, best, other) end
  return best[2], best.gradient, x:add(origin, best[1], direction), best[1], search.tries
end

return methods
