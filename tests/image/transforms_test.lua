local test, check = ...

require('image')

local T = torch.Tensor
local GRID = T({ { 1, 2, 3 }, { 4, 5, 6 } })
local SQUARE = torch.range(1, 9):view(3, 3)

test('crops, shifts and flips', function()
  check.equal(image.crop(GRID, 1, 0, 3, 1), { { 2, 3 } })
  check.equal(image.crop(SQUARE, 'c', 1, 1), { { 5 } })
  check.equal(image.crop(SQUARE, 'br', 2, 1), { { 8, 9 } })
  check.equal(image.crop(T(1, 2), SQUARE, 0, 1), { { 4, 5 } })
  check.equal(image.translate(GRID, -1, 1), { { 0, 0, 0 }, { 2, 3, 0 } })
  check.equal(image.translate(GRID, 9, 0), GRID * 0)
  check.equal(image.hflip(GRID), { { 3, 2, 1 }, { 6, 5, 4 } })
  check.equal(image.vflip(GRID:view(1, 2, 3)), { { { 4, 5, 6 }, { 1, 2, 3 } } })
  local own = GRID:clone()
  check.equal(image.flip(own, own, 2), image.hflip(GRID))
end)

test('scale interpolates between the corners, and averages when it shrinks', function()
  local row = T({ { 0, 4, 2 } })
  check.close(image.scale(row, 5, 1), { { 0, 2, 4, 3, 2 } })
  check.close(image.scale(row, 2, 1), { { 4 / 3, 8 / 3 } })
  check.close(image.scale(row:t(), 1, 5, 'bicubic'):t(), { { 0, 2.375, 4, 3.375, 2 } })
  check.equal(image.scale(T(1, 6), row, 'simple'), { { 0, 0, 4, 4, 2, 2 } })
  check.equal(image.scale(torch.ByteTensor({ { 0, 255 } }), 3, 1), { { 0, 128, 255 } })
  for size, sizes in pairs({
    [7] = { 4, 7 },
    ['^7'] = { 7, 10 },
    ['5x6'] = { 6, 5 },
    ['*0.7'] = { 7, 10 },
    ['*2/3'] = { 6, 10 },
  }) do
    check.equal(image.scale(torch.zeros(10, 15), size):size():totable(), sizes)
  end
end)

test('rotations and warps', function()
  for _, mode in ipairs({ 'simple', 'bilinear' }) do
    check.close(image.rotate(SQUARE, math.pi / 2, mode), { { 3, 6, 9 }, { 2, 5, 8 }, { 1, 4, 7 } })
  end
  check.equal(image.rotate(torch.ones(7, 7), math.pi / 4, 'bilinear')[1][1], 0)
  local field = torch.zeros(2, 2, 3)
  field[2]:fill(1)
  for _, mode in ipairs({ 'simple', 'bilinear', 'bicubic', 'lanczos' }) do
    check.close(image.warp(GRID, field, mode), { { 2, 3, 3 }, { 5, 6, 6 } })
    check.close(image.warp(GRID, field, mode, true, 'pad', 9), { { 2, 3, 9 }, { 5, 6, 9 } })
  end
  check.close(image.warp(GRID, T({ { { 0.5 } }, { { 1.25 } } }), 'bilinear', false), { { 3.75 } })
  check.close(image.warp(GRID, field * (0 / 0), 'lanczos', false, 'pad'), GRID * 0)
  check.close(image.affinetransform(SQUARE, T({ { 0, 1 }, { 1, 0 } })), SQUARE:t())
  check.close(image.affinetransform(GRID, torch.eye(2), 'simple', T({ 0, 1 }))[1], { 1, 1, 2 })
end)

test('polar maps follow a ray along each row', function()
  local rows = torch.range(0, 7):view(8, 1):expand(8, 8)
  check.close(
    image.polar(T(4, 4), rows, 'bilinear'):sub(1, 3),
    { { 4, 5, 6, 7 }, { 4, 4, 4, 4 }, { 4, 3, 2, 1 } }
  )
  check.close(image.logpolar(T(4, 2), rows, 'bilinear')[1], { 5, 6 })
end)

test('colour spaces have known values, and their inverses undo them', function()
  local orange = T({ 1, 0.5, 0 }):view(3, 1, 1)
  check.close(image.rgb2y(orange), { { { 0.5925 } } })
  check.close(image.rgb2hsv(orange):view(3), { 1 / 12, 1, 1 })
  check.close(image.rgb2hsl(orange):view(3), { 1 / 12, 1, 0.5 })
  check.close(image.rgb2nrgb(orange):view(3), { 2 / 3, 1 / 3, 0 })
  check.close(image.rgb2lab(T({ 1, 0, 0 }):view(3, 1, 1)):view(3), { 53.24, 80.09, 67.2 }, 1e-3)
  check.equal(
    image.rgb2hsv(torch.ByteTensor({ 0, 255, 0 }):view(3, 1, 1)):view(3),
    { 85, 255, 255 }
  )
  local picture = torch.rand(3, 9, 9)
  for _, space in ipairs({ 'yuv', 'hsv', 'hsl', 'lab' }) do
    check.close(image[space .. '2rgb'](image['rgb2' .. space](picture)), picture, 2e-3)
  end
  check.close(image.jetColormap(2), { { 0.5, 1, 0.5 }, { 0.5, 0, 0 } })
  check.close(image.y2jet(T({ { 2, 1 } }))[{ {}, 1, 1 }], { 0.5, 0, 0 })
  check.equal(image.y2jet(torch.ByteTensor({ 1 })):view(3), { 128, 0, 0 })
  check.close(image.colormap(1), { { 0.65, 0.35, 0.35 } })
end)

test('kernels and filters', function()
  check.close(image.gaussian1D(3, 1 / 3, 2), T({ -0.5, 0, -0.5 }):exp() * 2)
  check.close(
    image.gaussian({ width = 4, height = 2, normalize = true }):sum(2),
    { { 0.5 }, { 0.5 } }
  )
  local bytes = image.gaussian({ amplitude = 1000, tensor = torch.ByteTensor(3, 3) })
  check.equal(bytes[1], { 169, 255, 169 })
  check.close(image.laplacian(3)[2], { -0.0176114, 1, -0.0176114 })
  local kernel = T({ { 1, 0, -1 } })
  check.close(image.convolve(GRID, kernel), { { 2 }, { 2 } })
  check.close(
    image.convolve(GRID:view(2, 1, 3), kernel, 'same'),
    { { { 2, 2, -2 } }, { { 5, 2, -5 } } }
  )
  check.close(image.convolve(GRID, kernel, 'full')[1], { 1, 2, 2, -2, -3 })
  local dot = T({ { 0, 0, 1, 0, 0 } })
  check.equal(image.dilate(dot), { { 0, 1, 1, 1, 0 } })
  check.equal(image.erode(image.dilate(dot)), dot)
  check.close(image.lcn(SQUARE, torch.ones(3, 3) / 9), { { 0 } })
  check.equal(
    image.gaussianpyramid(torch.ones(3, 8, 6), { 1, 0.5 })[2]:size():totable(),
    { 3, 4, 3 }
  )
end)

test('ranges and sheets', function()
  check.close(image.minmax({ tensor = T({ -1, 0, 3 }) }), { 0, 0.25, 1 })
  check.close(image.minmax({ tensor = T({ -1, 0, 2 }), symm = true }), { 0.25, 0.5, 1 })
  check.close(
    image.toDisplayTensor({ input = GRID, min = 2, max = 4 }),
    { { 0, 0, 0.5 }, { 1, 1, 1 } }
  )
  local batch = T({ 0, 1, 2, 4 }):view(4, 1, 1)
  check.close(image.toDisplayTensor({ input = batch, nrow = 3 }), { { 0, 0.25, 0.5 }, { 1, 1, 1 } })
  check.close(image.toDisplayTensor({ batch[1], batch[2] }, 2)[1][2], { 1, 0, 1, 1, 1, 1 })
  check.equal(batch:view(4), { 0, 1, 2, 4 })
end)

test('drawing stays inside the picture, and leaves the original', function()
  local blank = torch.zeros(3, 16, 12)
  check.equal(
    image.drawRect(blank, 2, 2, 4, 4)[1]:sub(2, 4, 2, 4),
    { { 1, 1, 1 }, { 1, 0, 1 }, { 1, 1, 1 } }
  )
  check.equal(image.drawRect(blank, -5, 3, 99, 99):sum(), 12)
  local text = image.drawText(blank, 'LLL', 0, 0, { color = { 0, 255, 0 }, bg = { 0, 0, 255 } })
  check.equal({ text[2]:sum(), text[2]:sub(9, 16):sum(), text[3]:sum() }, { 33, 11, 3 * 48 - 33 })
  check.equal(blank:sum(), 0)
  check.equal(image.drawText(blank, '.', 0, 0, { size = 2, inplace = true }):sum(), 4)
  check.equal(blank:sum(), 4)
end)

test('a ClTensor gives a ClTensor', function()
  local result = image.scale(GRID:cl(), 2, 1)
  check.equal(result:type(), 'torch.ClTensor')
  check.close(result, image.scale(GRID, 2, 1))
end)

test('bad arguments name the function and the cause', function()
  check.raises('^image.crop: .*outside a picture of 3 x 2', image.crop, GRID, 1, 1, 9, 2)
  check.raises('^image.scale: the mode is', image.scale, GRID, 2, 2, 'best')
  check.raises('^image.scale: .*too large', image.scale, GRID, 1e8, 1e8)
  check.raises('^image.rotate: the angle must be a finite number', image.rotate, GRID, 0 / 0)
  check.raises('^image.warp: the field must be a tensor of size 2xHxW', image.warp, GRID, GRID)
  check.raises('^image.rgb2hsv: expected 3 channels', image.rgb2hsv, GRID)
  check.raises('^image.rgb2lab: a ByteTensor cannot', image.rgb2lab, torch.ByteTensor(3, 1, 1))
  check.raises('^image.hflip: expected a tensor, got nil', image.hflip)
  check.raises('^image.display: there are no windows', image.display, GRID)
end)

test('forms of arguments that Torch7 takes', function()
  local x = torch.range(1, 48):view(3, 4, 4)
  check.equal(
    image.crop(torch.Tensor(3, 1, 1), x, 0, 0, 2, 2),
    { { { 3.5 } }, { { 19.5 } }, { { 35.5 } } }
  )
  check.equal(image.translate(torch.Tensor(1, 1), x, 0, 0), x)
  check.equal(image.hflip(nil, x), image.hflip(x))
  check.equal(image.scale(x, 0, '2'):size():totable(), { 3, 2, 1 })
  check.equal(image.scale(x, '*5e-1'), image.scale(x, 2))
  check.equal(image.affinetransform(x, torch.eye(2), 'simple', { 0, 1 })[1][1], { 1, 1, 2, 3 })
  check.equal({ image.drawRect(x), image.drawText(x), image.drawText(x, ' ') }, { x, x, x })
  check.equal(image.supported_filetypes.JPEG.loader, image.loadJPG)
end)

test('bytes convert as floats do', function()
  local bytes = image.lena():mul(255):round():byte()
  for _, name in ipairs({ 'rgb2y', 'rgb2hsv', 'hsv2rgb', 'rgb2hsl', 'hsl2rgb' }) do
    local floats = image[name](bytes:float():div(255))
    assert(image[name](bytes):equal(floats:mul(255):round():byte()), name)
  end
end)

test('NaN is no size, place or setting', function()
  local x, nan = torch.ones(3, 4, 4), 0 / 0
  for _, call in ipairs({
    { 'scale', x, nan },
    { 'scale', x, 2, nan },
    { 'crop', x, nan, 0, 2, 2 },
    { 'crop', x, 'c', 2, nan },
    { 'translate', x, nan, 0 },
    { 'rotate', x, nan },
    { 'flip', x, nan },
    { 'gaussian', 3, nan },
    { 'gaussianpyramid', x, { nan } },
    { 'jetColormap', nan },
    { 'y2jet', torch.Tensor({ 1, nan }) },
    { 'minmax', { tensor = x, min = nan } },
    { 'toDisplayTensor', { input = { x }, nrow = nan } },
    { 'drawRect', x, 1, 1, 2, nan },
    { 'drawText', x, 'a', 1, 1, { size = nan } },
  }) do
    check.raises('^image%.' .. call[1] .. ': ', image[call[1]], unpack(call, 2))
  end
end)
