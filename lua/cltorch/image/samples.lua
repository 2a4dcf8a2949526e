-- Test cards that stand in for Torch7's two photographs, at their sizes.

local color = require 'cltorch.image.color'
local files = require 'cltorch.image.files'

local samples = {}

-- A colour wheel, with rings that get finer outwards and a chequer in one corner.
local function testCard(height, width)
  local hsv = torch.DoubleTensor(3, height, width)
  local cells, area = hsv:data(), height * width
  for i = 0, area - 1 do
    local y, x = math.floor(i / width) / height * 2 - 1, i % width / width * 2 - 1
    local squared = x * x + y * y
    local chequer = (math.floor(x * 16) + math.floor(y * 16)) % 2
    cells[i] = math.atan2(y, x) / (2 * math.pi) % 1
    cells[i + area] = 0.6 * math.min(1, math.sqrt(squared))
    cells[i + 2 * area] = math.max(x, y) < -0.5 and 0.3 + 0.5 * chequer
      or 0.6 + 0.2 * math.cos(40 * squared)
  end
  return color.hsv2rgb(hsv)
end

-- The photographs come from JPEG files.
local function loaded(card)
  return files.decompress(files.compressJPG(card, 95))
end

---@return torch.Tensor card 3 x 512 x 512
function samples.lena()
  return loaded(testCard(512, 512))
end

---@return torch.Tensor card 257 x 271
function samples.fabio()
  return loaded(color.rgb2y(testCard(257, 271)))[1]
end

return samples
