-- Colour spaces and colour maps.

local forms = require 'cltorch.image.forms'
local native = require('cltorch.load_native').image

local color = {}

local CONVERSIONS = 'rgb2y rgb2yuv yuv2rgb rgb2hsv hsv2rgb rgb2hsl hsl2rgb rgb2lab lab2rgb rgb2nrgb'

for name in CONVERSIONS:gmatch('%S+') do
  color[name] = forms.transform(function(src)
    return native.convert(src.new(name == 'rgb2y' and 1 or 3, forms.frame(src)), src, name)
  end)
end

---Colours that are easy to tell apart.
---@param count integer
---@return torch.Tensor colors one in each row
function color.colormap(count)
  local steps = torch.DoubleTensor():range(0, forms.size(count, 'the number of colours') - 1)
  local hsl = torch.DoubleTensor(3, 1, steps:size(1)):fill(0.5)
  hsl[1]:copy(steps):mul(39):fmod(360):div(360)
  hsl[2]:copy(steps):div(9):fmod(0.7):add(0.3)
  return torch.Tensor(steps:size(1), 3):copy(color.hsl2rgb(hsl):select(2, 1):t())
end

---Colours from blue to red.
---@param count integer
---@return torch.Tensor colors one in each row
function color.jetColormap(count)
  local rows = forms.size(count, 'the number of colours')
  local levels, map = torch.DoubleTensor():range(1, rows):mul(4 / count), torch.Tensor(rows, 3)
  for channel = 1, 3 do
    map:select(2, channel):copy((levels - (4 - channel)):abs():neg():add(1.5):clamp(0, 1))
  end
  return map
end

---`([dst,] src)`: colours the levels from 1 to the largest in `src`.
color.y2jet = forms.transform(function(src)
  if src:dim() == 1 then src = src:contiguous():view(1, -1) end
  local height, width = forms.frame(src)
  if src:nElement() ~= height * width then forms.fail('expected one channel') end
  local levels = src:long():contiguous():view(-1)
  local colors = forms.onHost(color.jetColormap(src:max())):index(1, levels)
  if torch.type(src) == 'torch.ByteTensor' then colors = colors:mul(255):round():byte() end
  if torch.type(src) == 'torch.FloatTensor' then colors = colors:float() end
  return colors.new(3, height, width):copy(colors:t())
end)

return forms.named(color)
