-- Rectangles and text on RGB pictures.

local font = require 'cltorch.image.font'
local forms = require 'cltorch.image.forms'

local drawing = {}

local RED = { 255, 0, 0 }

-- Returns a function that fills a box in that colour, as far as it lies inside the picture.
local function brush(canvas, color)
  local white = torch.type(canvas) == 'torch.ByteTensor' and 1 or 255
  local paint = canvas.new(3, 1, 1)
  for channel = 1, 3 do
    paint[channel] = forms.number(type(color) == 'table' and color[channel], 'a colour') / white
  end
  return function(x, y, width, height)
    local left, top = math.max(x, 0), math.max(y, 0)
    width, height =
      math.min(x + width, canvas:size(3)) - left, math.min(y + height, canvas:size(2)) - top
    if width < 1 or height < 1 then return end
    canvas
      :narrow(2, top + 1, height)
      :narrow(3, left + 1, width)
      :copy(paint:expand(3, height, width))
  end
end

local function draw(picture, options, paint)
  if not (torch.isTensor(picture) and picture:dim() == 3 and picture:size(1) == 3) then
    forms.fail('expected a tensor of size 3xHxW')
  end
  local canvas = forms.onHost(picture):clone()
  paint(canvas, brush(canvas, options.color or RED))
  return options.inplace and picture:copy(canvas) or canvas:typeAs(picture)
end

local function whole(value, what)
  return math.floor(forms.number(value, what))
end

---The corners count from 1.
---@param picture torch.Tensor
---@param x1 number
---@param y1 number
---@param x2 number
---@param y2 number
---@param options? {color?: number[], lineWidth?: integer, inplace?: boolean}
---@return torch.Tensor
function drawing.drawRect(picture, x1, y1, x2, y2, options)
  options = options or {}
  if not (x1 and y1 and x2 and y2) then
    return draw(picture, options, function() end)
  end
  local line = forms.size(options.lineWidth or 1, 'lineWidth')
  local before = math.floor(line / 2) + 1
  local left, top = whole(x1, 'x1') - before, whole(y1, 'y1') - before
  local right, bottom = whole(x2, 'x2') - before, whole(y2, 'y2') - before
  return draw(picture, options, function(_, fill)
    fill(left, top, right - left + line, line)
    fill(left, bottom, right - left + line, line)
    fill(left, top, line, bottom - top + line)
    fill(right, top, line, bottom - top + line)
  end)
end

---A character takes 6 x 8 pixels times `size`. `x` and `y` count from 0.
---@param picture torch.Tensor
---@param text string
---@param x? number
---@param y? number
---@param options? table `color`, `bg`, `size`, `wrap` and `inplace`
---@return torch.Tensor
function drawing.drawText(picture, text, x, y, options)
  options = options or {}
  local size = forms.size(options.size or 1, 'the size')
  local width, height, margin = font.WIDTH * size, font.HEIGHT * size, whole(x or 1, 'x')
  x, y = margin, whole(y or 1, 'y')
  if not tostring(text or ''):find('%S') then text = '' end
  return draw(picture, options, function(canvas, fill)
    local background = options.bg and brush(canvas, options.bg)
    -- A character of UTF-8 takes one place.
    for character in tostring(text):gmatch('[^\r\128-\191]') do
      local overflows = options.wrap ~= false and x > margin and x + width > canvas:size(3)
      if character == '\n' or overflows then
        x, y = margin, y + height
      end
      if character ~= '\n' then
        if background then background(x, y, width, height) end
        for _, dot in ipairs(font.dots(character)) do
          fill(x + dot.column * size, y + dot.row * size, size, size)
        end
        x = x + width
      end
    end
  end)
end

return forms.named(drawing)
