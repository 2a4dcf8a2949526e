-- Transformations that give each pixel a position to read from.

local forms = require 'cltorch.image.forms'
local native = require('cltorch.load_native').image

local warps = {}

-- Each pixel's own row and column, counted from 0.
local function grid(height, width)
  local field = torch.DoubleTensor(2, height, width)
  field[1]:copy(field.new():range(0, height - 1):view(height, 1):expand(height, width))
  field[2]:copy(field.new():range(0, width - 1):view(1, width):expand(height, width))
  return field
end

local function shift(field, y, x)
  field[1]:add(y)
  field[2]:add(x)
  return field
end

local function multiply(matrix, field)
  return (matrix * field:view(2, -1)):viewAs(field)
end

local function sample(src, field, mode, padding)
  forms.frame(src)
  -- Single precision, as in Torch7, keeps a position that should be whole from falling short.
  return native.warp(forms.blank(src, forms.frame(field)), src, field:float(), mode, padding)
end

local function paddingFor(edges, value)
  if edges == 'pad' then return forms.number(value or 0, 'the padding') end
  if edges ~= nil and edges ~= 'clamp' then
    forms.fail("the edges are 'clamp' or 'pad', not %s", tostring(edges))
  end
  if value ~= nil then forms.fail("a padding value needs the mode 'pad'") end
end

local function operand(tensor, what, sizes)
  if torch.type(tensor) == 'table' then tensor = torch.DoubleTensor(tensor) end
  local fits = torch.isTensor(tensor) and tensor:dim() == #sizes
  for dim, size in ipairs(sizes) do
    fits = fits and (type(size) == 'string' or tensor:size(dim) == size)
  end
  if not fits then forms.fail('%s must be a tensor of size %s', what, table.concat(sizes, 'x')) end
  return torch.DoubleTensor(tensor:size()):copy(tensor)
end

---`([dst,] src, field [, mode, offset, 'clamp'|'pad', padding])`
warps.warp = forms.transform(function(src, _, field, mode, offset, edges, padding)
  field = operand(field, 'the field', { 2, 'H', 'W' })
  if offset ~= false then field:add(grid(forms.frame(field))) end
  return sample(src, field, mode or 'bilinear', paddingFor(edges, padding))
end, 2)

---`([dst,] src, matrix [, mode, translation, 'clamp'|'pad', padding])`
warps.affinetransform = forms.transform(function(src, _, matrix, mode, translation, edges, padding)
  local height, width = forms.frame(src)
  local by = translation and operand(translation, 'the translation', { 2 }) or { 0, 0 }
  local y, x = (height - 1) / 2, (width - 1) / 2
  local field =
    multiply(operand(matrix, 'the matrix', { 2, 2 }), shift(grid(height, width), -y, -x))
  shift(field, y - by[1], x - by[2])
  return sample(src, field, mode or 'bilinear', paddingFor(edges, padding))
end, 2)

-- Reads zeros outside the picture. Each pixel's square starts `margin` before its position.
local function sampleOrZero(src, field, mode, margin)
  if mode ~= nil and mode ~= 'simple' and mode ~= 'bilinear' then
    forms.fail('the mode is simple or bilinear, not %s', tostring(mode))
  end
  local nearest = (field:float() + margin):floor()
  if mode ~= 'bilinear' then return sample(src, nearest, 'simple', 0) end
  local inside = sample(src.new(src:size()):fill(1), nearest, 'simple', 0)
  return sample(src, field, mode):cmul(inside)
end

---`([dst,] src, radians [, 'simple'|'bilinear'])`: turns anticlockwise about the centre.
warps.rotate = forms.transform(function(src, _, radians, mode)
  local height, width = forms.frame(src)
  local cos, sin = math.cos(forms.number(radians, 'the angle')), math.sin(radians)
  local y, x = (height - 1) / 2, (width - 1) / 2
  local turn = torch.DoubleTensor { { cos, sin }, { -sin, cos } }
  local field = shift(multiply(turn, shift(grid(height, width), -y, -x)), y, x)
  return sampleOrZero(src, field, mode, 0.5)
end)

-- `radii` turns fractions of the width into distances from the centre.
local function polar(radii)
  return forms.transform(function(src, dst, mode, extent)
    local height, width = forms.frame(src)
    local diameters = { valid = math.min(height, width), full = math.sqrt(height ^ 2 + width ^ 2) }
    local diameter = diameters[extent or 'valid']
    if not diameter then forms.fail("the extent is 'valid' or 'full', not %s", tostring(extent)) end
    local rows, columns = forms.frameOr(dst, math.max(height, width), math.max(height, width))
    local field = grid(rows, columns)
    local angle, radius = field[1] * (2 * math.pi / rows), radii(field[2] / columns, diameter / 2)
    field[1]:cos(angle):cmul(radius)
    field[2]:sin(angle):cmul(radius):neg()
    shift(field, height / 2, width / 2)
    return sampleOrZero(src, field, mode, 0)
  end)
end

---`([dst,] src [, 'simple'|'bilinear', 'valid'|'full'])`: angles go down, and radii across.
warps.polar = polar(function(fractions, reach)
  return fractions:mul(reach)
end)

---As `polar`, with radii that grow geometrically from 1.
warps.logpolar = polar(function(fractions, reach)
  return fractions:mul(math.log(reach)):exp()
end)

return forms.named(warps)
