-- Files that h5py wrote. files/write.py says what is in them.

local test, check = ...

require 'hdf5'

local function open(name)
  return hdf5.open(check.root .. '/tests/hdf5/files/' .. name, 'r')
end

test("datasets read whole and in part, with torch-hdf5's types", function()
  local file = open('h5py.h5')
  check.equal(file:read('/tokens'):all(), torch.IntTensor { 1, 70000, 3 })
  check.equal(file:read('bytes'):all(), torch.range(0, 23):byte():view(2, 3, 4))
  local images = file:read('/train/images')
  check.equal(images:dataspaceSize(), { 2, 3, 4 })
  check.equal(torch.type(images:getTensorFactory()()), 'torch.FloatTensor')
  local corner = torch.FloatTensor { { { 9, 9.5 }, { 11, 11.5 } } }
  check.equal(images:partial(2, { 2, 3 }, { 3, 4 }), corner)
  check.equal(file:read('train'):all().labels, torch.LongTensor { 2 ^ 40, -1 })
  check.equal(file:read('words'):all(), { 'apple', 'pear' })
  check.raises("'/absent' in .*h5py.h5: no such child", file.read, file, '/absent')
  file:close()
  check.raises('the file is closed', images.all, images)
end)

for _, name in ipairs { 'old.h5', 'new.h5' } do
  local file = open(name)

  test(name .. ': each width of number has its tensor type', function()
    local types = { 'Byte', 'Short', [4] = 'Int', [8] = 'Long' }
    local floats = { f2 = 'Half', f4 = 'Float', f8 = 'Double' }
    local all = file:read('big_endian'):all()
    for code in ('u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8'):gmatch('%w+') do
      local word = floats[code] or types[tonumber(code:sub(2))]
      check.equal(all[code], torch.Tensor({ 1, 100 }):type('torch.' .. word .. 'Tensor'))
    end
  end)

  test(name .. ': a value that would wrap around gets a type that holds it', function()
    check.equal(file:read('wide'):all(), {
      i1 = torch.CharTensor { 1, -128 },
      u2 = torch.IntTensor { 1, 2 ^ 16 - 1 },
      u4 = torch.LongTensor { 1, 2 ^ 32 - 1 },
    })
  end)

  test(name .. ': every layout gives the same values', function()
    local cube, count = torch.range(0, 59):float():view(3, 4, 5), 0
    for _, dataset in pairs(file:read('layouts')._children) do
      check.equal(dataset:all(), cube)
      check.equal(dataset:partial({ 2, 3 }, { 3, 4 }, { 2, 5 }), cube:sub(2, 3, 3, 4, 2, 5))
      count = count + 1
    end
    check.equal(count, 6)
  end)

  test(name .. ': strings keep their bytes and their shape', function()
    local grid = { { 'a', 'bc' }, { '', 'd' } }
    local expected = { one = 'caf\195\169', fixed = { 'caf\233', '', 'x' }, grid = grid }
    check.equal(file:read('text'):all(), expected)
    check.equal(file:read('text/grid'):partial({ 1, 2 }, 2), { { 'bc' }, { 'd' } })
    check.equal(file:read('text/fixed'):partial { 1, 2 }, { 'caf\233', '' })
  end)

  test(name .. ': scalars, empty datasets, booleans and links', function()
    check.equal(file:read('odd'):all(), {
      scalar = torch.DoubleTensor { 2.5 },
      link = torch.DoubleTensor { 2.5 },
      empty = torch.FloatTensor(),
      null = torch.FloatTensor(),
      flags = torch.ByteTensor { 1, 0 },
    })
  end)

  test(name .. ': part of a 4 TB dataset is read alone', function()
    local vast, last = file:read('vast'), 2 ^ 20
    check.equal(vast:partial(last, { last - 1, last }), torch.IntTensor { { 7, 9 } })
    check.raises('claims 4398046511104 bytes', vast.all, vast)
  end)

  test(name .. ': what cannot be read is an error that names it', function()
    for member, cause in pairs { u8 = 'fit', complex = 'no tensor holds', cycle = 'itself' } do
      local refused = file:read('refused'):read(member)
      check.raises('/refused/' .. member .. '.*' .. cause, refused.all, refused)
    end
    local cube = file:read('layouts/gzip')
    check.raises('expected 3 ranges, got 2', cube.partial, cube, 1, 1)
    check.raises('range 2 must be', cube.partial, cube, 1, {}, 1)
    for _, range in ipairs { 0, 6, { 3, 2 }, { 1, math.huge }, 0 / 0 } do
      check.raises('out of range 1 to 5 in dimension 3', cube.partial, cube, 1, 1, range)
    end
  end)
end

test("MATLAB's header is skipped, and a cell array holds what it refers to", function()
  local file = open('matlab.mat')
  local cells = { { torch.DoubleTensor { { 1, 2 } } }, { torch.DoubleTensor { { 3 } } } }
  check.equal(file:all().cell, cells)
  check.equal(file:read('cell'):partial(2, 1), { cells[2] })
  file:close()
end)

test('a serialised copy of an open file shares it', function()
  local file = open('h5py.h5')
  local copy = torch.deserialize(torch.serialize(file))
  check.equal(copy:read('tokens'):all(), { 1, 70000, 3 })
  file:close()
  check.raises('the file is closed', copy.read, copy, 'tokens')
end)

test('workers read one file at once', function()
  local file, sum = open('old.h5'), 0
  local pool = require('threads').Threads(2, function()
    require 'hdf5'
  end)
  for row = 1, 30 do
    pool:addjob(function()
      return file:read('layouts/gzip'):partial(row % 3 + 1, { 1, 4 }, { 1, 5 }):sum()
    end, function(part)
      sum = sum + part
    end)
  end
  pool:synchronize()
  pool:terminate()
  check.equal(sum, 10 * torch.range(0, 59):sum())
  file:close()
end)
