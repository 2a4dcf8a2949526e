local test, check = ...

require('image')

local function noise(channels)
  return torch.ByteTensor(channels, 5, 7):random(0, 255)
end

local function asTensor(bytes)
  return torch.ByteTensor(torch.ByteStorage():string(bytes))
end

test('lossless formats give back every byte', function()
  check.withFolder(function(folder)
    for name, channels in pairs({
      ['1.png'] = 1,
      ['2.png'] = 2,
      ['3.PNG'] = 3,
      ['4.png'] = 4,
      ['a.ppm'] = 3,
      ['a.pgm'] = 1,
    }) do
      local picture, path = noise(channels), folder .. '/' .. name
      image.save(path, picture)
      check.equal(image.load(path, nil, 'byte'), picture)
      check.close(image.load(path), picture:double() / 255)
      check.equal(image.getSize(path), { channels, 5, 7 })
    end
  end)
end)

test('JPEG is close, and closer at a higher quality', function()
  local picture = image.scale(image.lena(), 64)
  local function loss(quality)
    return (image.decompressJPG(image.compressJPG(picture, quality)) - picture):abs():mean()
  end
  assert(loss(95) < 0.02 and loss(95) < loss(20) / 2)
end)

test('floats are clamped, from the host or the device', function()
  local picture = torch.FloatTensor({ { -1, 0.5, 2 } })
  for _, source in ipairs({ picture, picture:cl() }) do
    check.equal(image.decompress(image.compressPNG(source), 1, 'byte'), { { { 0, 127, 255 } } })
  end
  check.equal(picture, { { -1, 0.5, 2 } })
end)

test('the depth adds, mixes or drops channels', function()
  local grey, rgba = noise(1), noise(4)
  check.equal(image.decompress(image.compressPNG(grey), 3, 'byte'), grey:repeatTensor(3, 1, 1))
  check.equal(image.decompress(image.compressPNG(rgba), 3, 'byte'), rgba:narrow(1, 1, 3))
  check.equal(image.decompress(image.compressPNG(rgba), 4, 'byte'), rgba)
  check.close(image.decompress(image.compressPNG(rgba), 1), image.rgb2y(rgba:double() / 255)[1])
end)

test('text Netpbm and 16 bits load', function()
  check.equal(image.decompress(asTensor('P2\n# note\n2 1\n255\n0 255\n')), { { { 0, 1 } } })
  local wide = asTensor('P5 2 1 65535\n\128\0\255\255')
  check.close(image.decompress(wide, 1, 'float'), { { { 32768 / 65535, 1 } } }, 1e-7)
  check.equal(image.decompress(wide, 1, 'byte'), { { { 128, 255 } } })
end)

test("Netpbm's smaller ranges load as in Torch7", function()
  check.equal(
    image.decompress(asTensor('P2 3 1 100 1 50 100 '), 1, 'byte'),
    { { { 2, 127, 255 } } }
  )
  check.equal(
    image.decompress(asTensor('P5 3 1 100\n\1\50\100'), 1, 'byte'),
    { { { 1, 50, 100 } } }
  )
  check.withFolder(function(folder)
    check.writeFile(folder .. '/bitmap', 'P4 1 1\n\0')
    check.raises('unsupported magic number: P4', image.loadPPM, folder .. '/bitmap')
  end)
end)

local PICTURES = check.root .. '/tests/image/pictures/'

-- expected.t7 holds the bytes that Torch7 loaded from each picture. Torch7 garbles a palette with
-- transparency, so that picture has those of its twin without.
for name, expected in pairs(torch.load(PICTURES .. 'expected.t7')) do
  test(name .. " has Torch7's channels and bytes", function()
    check.equal(image.load(PICTURES .. name, nil, 'byte'), expected)
    check.equal(image.getSize(PICTURES .. name), expected:size():totable())
  end)
end

test("a saved JPEG is libjpeg's, byte for byte", function()
  local bytes = image.compressJPG(image.load(PICTURES .. 'rgb.png', 3, 'byte'))
  check.equal(bytes, asTensor(check.readFile(PICTURES .. 'rgb.jpg')))
end)

test('a JPEG that is cut short or damaged loads with a warning', function()
  check.withFolder(function(folder)
    local function loading(bytes)
      check.writeFile(folder .. '/a.jpg', bytes)
      return (
        check.script(('io.write(require("image").load(%q):size(2))'):format(folder .. '/a.jpg'))
      )
    end
    for _, name in ipairs({ 'rgb.jpg', 'progressive.jpg', 'cmyk.jpg' }) do
      local bytes = check.readFile(PICTURES .. name)
      local scan = bytes:find('\255\218')
      for _, length in ipairs({ scan + 20, #bytes - 2 }) do
        check.matches(
          loading(bytes:sub(1, length)),
          '^image: warning: .*a.jpg: premature end.*\n19$'
        )
      end
      check.matches(loading(bytes:sub(1, -30) .. '\255\217'), 'warning: .*corrupt JPEG data')
      check.equal(loading(bytes .. 'trailing bytes'), '19')
    end
  end)
end)

test('bad files and arguments get errors, and an old file stays', function()
  check.raises('not a PNG, JPEG', image.decompress, asTensor('hello'))
  check.raises('^image.decompress: ', image.decompress, image.compressPNG(noise(3)):sub(1, 60))
  check.raises('too large', image.decompress, asTensor('P6 60000 60000 255\n'))
  check.raises('cannot open absent.png', image.load, 'absent.png')
  check.raises('quality is from 0 to 100', image.compressJPG, noise(3), 101)
  check.raises('quality must be a finite', image.compressJPG, noise(3), 0 / 0)
  check.withFolder(function(folder)
    check.raises('cannot read <', image.load, folder)
    check.writeFile(folder .. '/a.jpg', 'previous')
    check.raises('cannot hold 5 channels', image.save, folder .. '/a.jpg', noise(5))
    check.raises('does not end in', image.save, folder .. '/a.gif', noise(3))
    check.equal(check.readFile(folder .. '/a.jpg'), 'previous')
  end)
end)

test('no changed byte upsets a decoder', function()
  for _, bytes in ipairs({ image.compressPNG(noise(3)), image.compressJPG(noise(3)) }) do
    for i = 1, bytes:size(1) do
      local changed = bytes:clone()
      changed[i] = changed[i] + 1
      local done, message = pcall(image.decompress, changed, 3, 'byte')
      assert(done or not message:find('internal error'), message)
    end
  end
end)
