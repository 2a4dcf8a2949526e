-- Cropping, shifting, flipping and resizing.

local forms = require 'cltorch.image.forms'
local native = require('cltorch.load_native').image

local frames = {}

-- How far down and across each named crop lies.
local ANCHORS = { c = { 0.5, 0.5 }, tl = { 0, 0 }, tr = { 0, 1 }, bl = { 1, 0 }, br = { 1, 1 } }

local function window(picture, x, y, width, height)
  local rank = picture:dim()
  return picture:narrow(rank - 1, y + 1, height):narrow(rank, x + 1, width)
end

local function whole(value, what)
  return (math.modf(forms.number(value, what)))
end

---`([dst,] src, x1, y1 [, x2, y2])`, counted from 0 and without the far edges, or
---`([dst,] src, 'c'|'tl'|'tr'|'bl'|'br', width, height)`. The part is scaled to fill `dst`.
frames.crop = forms.transform(function(src, dst, ...)
  local fullHeight, fullWidth = forms.frame(src)
  local x, y, x2, y2 = ...
  local height, width
  if type(x) == 'string' and not tonumber(x) then
    local anchor = ANCHORS[x] or forms.fail("the place is c, tl, tr, bl or br, not '%s'", x)
    width, height = forms.size(y, 'the width'), forms.size(x2, 'the height')
    x, y =
      math.floor((fullWidth - width) * anchor[2]), math.floor((fullHeight - height) * anchor[1])
  elseif dst and x2 == nil then
    height, width = forms.frame(dst)
  else
    width = forms.size(forms.number(x2, 'x2') - forms.number(x, 'x1'), 'the width')
    height = forms.size(forms.number(y2, 'y2') - forms.number(y, 'y1'), 'the height')
  end
  x, y = whole(x, 'x1'), whole(y, 'y1')
  if x < 0 or y < 0 or x + width > fullWidth or y + height > fullHeight then
    local message = '%d x %d pixels at (%d, %d) lie outside a picture of %d x %d'
    forms.fail(message, width, height, x, y, fullWidth, fullHeight)
  end
  local part = window(src, x, y, width, height)
  local rows, columns = forms.frameOr(dst, height, width)
  if rows == height and columns == width then return part:clone() end
  return native.scale(forms.blank(src, rows, columns), part, 'bilinear')
end)

---`([dst,] src, x, y)`: moves the picture right and down, and leaves zeros behind.
frames.translate = forms.transform(function(src, _, x, y)
  x, y = whole(x, 'x'), whole(y, 'y')
  local fullHeight, fullWidth = forms.frame(src)
  local result, left, top = src.new(src:size()):zero(), math.max(x, 0), math.max(y, 0)
  local width, height = fullWidth - math.abs(x), fullHeight - math.abs(y)
  if width > 0 and height > 0 then
    window(result, left, top, width, height):copy(window(src, left - x, top - y, width, height))
  end
  return result
end)

local function flip(src, _, dim)
  dim = forms.size(dim, 'the dimension')
  if dim > src:dim() then forms.fail('a %dD tensor has no dimension %d', src:dim(), dim) end
  return src:index(dim, torch.LongTensor():range(src:size(dim), 1, -1))
end

---`([dst,] src, dim)`
frames.flip = forms.transform(flip)

---`([dst,] src)`: exchanges left and right.
frames.hflip = forms.transform(function(src)
  return flip(src, nil, math.max(src:dim(), 2))
end)

---`([dst,] src)`: exchanges top and bottom.
frames.vflip = forms.transform(function(src)
  return flip(src, nil, math.max(src:dim(), 2) - 1)
end)

-- The height and width that a size such as 256, '^256', '*2/3' or '640x480' asks for.
local function requestedFrame(size, height, width)
  local text = tostring(size)
  local exactWidth, exactHeight = text:match('(%d+)x(%d+)')
  if exactWidth then return exactHeight, exactWidth end
  local new, old = text:match('%*(%d+)/(%d+)')
  if not new then
    local sign, number = text:match('^([*^]?)(.*)$')
    local lengths = { [''] = math.max(height, width), ['^'] = math.min(height, width), ['*'] = 1 }
    new, old = tonumber(size) or tonumber(number), lengths[sign]
  end
  if not new then forms.fail("a size is MAX, ^MIN, WxH, *FACTOR or *N/D, not '%s'", text) end
  return height * new / old, width * new / old
end

local function atLeastOne(length, what)
  return math.max(1, whole(length, what))
end

---`(src, width, height [, mode])`, `(src, size [, mode])` or `(dst, src [, mode])`.
frames.scale = forms.transform(function(src, dst, first, second, third)
  local height, width = forms.frame(src)
  local mode
  if dst then
    mode, height, width = first, forms.frame(dst)
  elseif tonumber(second) then
    width, height, mode = first, second, third
  else
    mode, height, width = second, requestedFrame(first, height, width)
  end
  local result = forms.blank(src, atLeastOne(height, 'the height'), atLeastOne(width, 'the width'))
  return native.scale(result, src, mode or 'bilinear')
end)

return forms.named(frames)
