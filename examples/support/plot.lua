-- Draws a curve as a picture.

require('image')

local WIDTH, HEIGHT = 640, 360
local LEFT, RIGHT, TOP, BOTTOM = 56, 616, 44, 324
local BLACK, GREY, PALE, BLUE = { 0, 0, 0 }, { 225, 225, 225 }, { 170, 200, 235 }, { 20, 80, 170 }
local DIVISIONS = 4

local function box(picture, x1, y1, x2, y2, color, lineWidth)
  image.drawRect(picture, x1, y1, x2, y2, { color = color, lineWidth = lineWidth, inplace = true })
end

local function label(picture, text, x, y, size)
  image.drawText(picture, text, x, y, { color = BLACK, size = size, wrap = false, inplace = true })
end

-- The mean of the values within `reach` of a position, which may lie between two of them.
local function meanNear(values, position, reach)
  local function around(i)
    return values:sub(math.max(1, i - reach), math.min(values:size(1), i + reach)):mean()
  end
  local before, share = math.modf(position)
  return around(before) * (1 - share) + around(math.ceil(position)) * share
end

local function curve(picture, values, highest, reach, color, lineWidth)
  local previous
  for x = LEFT, RIGHT do
    local position = 1 + (values:size(1) - 1) * (x - LEFT) / (RIGHT - LEFT)
    local y = BOTTOM - (BOTTOM - TOP) * meanNear(values, position, reach) / highest
    box(picture, x, math.min(y, previous or y), x, math.max(y, previous or y), color, lineWidth)
    previous = y
  end
end

---@param values number[] finite, and none below zero
---@param title string
---@return torch.Tensor picture the values, and their moving average over them
return function(values, title)
  local series = torch.DoubleTensor(values)
  local highest = math.max(series:max(), 1e-9)
  local picture = torch.ByteTensor(3, HEIGHT, WIDTH):fill(255)
  label(picture, title, LEFT, 14, 2)
  for step = 0, DIVISIONS do
    local share = step / DIVISIONS
    local x, y = LEFT + (RIGHT - LEFT) * share, BOTTOM - (BOTTOM - TOP) * share
    box(picture, LEFT, y, x, BOTTOM, GREY)
    box(picture, x, TOP, RIGHT, y, GREY)
    label(picture, ('%7.3g'):format(highest * share), LEFT - 50, y - 4)
    local count = ('%.0f'):format(1 + (#values - 1) * share)
    label(picture, count, x - 3 * #count, BOTTOM + 8)
  end
  curve(picture, series, highest, 0, PALE)
  curve(picture, series, highest, math.floor(#values / 100), BLUE, 2)
  box(picture, LEFT, TOP, RIGHT, BOTTOM, BLACK)
  return picture
end
