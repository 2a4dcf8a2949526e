-- A font of 5 x 8 dots for printable ASCII.

local bit = require 'bit'

local font = { WIDTH = 6, HEIGHT = 8 }

-- A word for each character from the space on. Each digit, in base 32, is one row of dots.
local GLYPHS = [[
  00000000 44444040 aa000000 0avava00 4fke5u40 pp248jj0 8kk8lid0 44000000 24444420 84444480
  0a4v4a00 044v4400 00000448 000e0000 00000040 122488g0 ehhlhhe0 4ck444v0 eh1248v0 u11e11u0
  iiiv2220 vggu11u0 egguhhe0 v1224440 ehhehhe0 ehhf11e0 00400040 00400448 03cgc300 00v0v000
  0o616o00 eh164040 ehnlmge0 ehhvhhh0 uhhuhhu0 fgggggf0 uhhhhhu0 vgguggv0 vgguggg0 fggjhhf0
  hhhvhhh0 v44444v0 11111he0 hhisihh0 ggggggv0 hrlhhhh0 hpljhhh0 ehhhhhe0 uhhuggg0 ehhhhle1
  uhhuhhh0 fgge11u0 v4444440 hhhhhhe0 hhhaa440 hhhhlrh0 haa4aah0 hha44440 v1248gv0 64444460
  g8842210 c44444c0 4ah00000 0000000v 84000000 00fhhjd0 gguhhhu0 00fgggf0 11fhhhf0 00ehvgf0
  34v44440 00fhhf1e gguhhhh0 40c444e0 2062222s gghisih0 c4444430 00ullll0 00uhhhh0 00ehhhe0
  00uhhugg 00fhhf11 00noggg0 00fge1u0 44v44430 00hhhhf0 00hhaa40 00hllla0 00ha4ah0 00hhhf1e
  00v248v0 34484430 44444444 o44244o0 008l2000
]]

local glyphs, code = {}, (' '):byte()
for glyph in GLYPHS:gmatch('%S+') do
  glyphs[string.char(code)], code = glyph, code + 1
end

---@param character string drawn as '?' if the font lacks it
---@return {row: integer, column: integer}[] dots counted from 0
function font.dots(character)
  local glyph, dots = glyphs[character] or glyphs['?'], {}
  for row = 0, font.HEIGHT - 1 do
    local bits = tonumber(glyph:sub(row + 1, row + 1), 32)
    for column = 0, 4 do
      if bit.band(bits, bit.rshift(16, column)) ~= 0 then
        table.insert(dots, { row = row, column = column })
      end
    end
  end
  return dots
end

return font
