-- Each way in which a file can be wrong gets an error that says so.

local test, check = ...
local support = dofile(check.root .. '/tests/t7/support.lua')
local ints, longs, header, vector = support.ints, support.longs, support.header, support.vector

torch.class('t7test.Plain', {})

local TENSOR = header(1, 'torch.FloatTensor')

for name, case in pairs {
  ['empty file'] = { '', 'offset 0: .*end of file' },
  ['other format'] = { 'PK\3\4rest', 'offset 4: unknown type tag' },
  ['huge string'] = { ints(2, 2 ^ 31 - 1), 'offset 8: .*a string of length 2147483647' },
  ['negative string'] = { ints(2, -1), 'a string has the negative length %-1' },
  ['huge table'] = { ints(3, 1, 2 ^ 30), 'a table of length 1073741824' },
  ['nil key'] = { ints(3, 1, 1, 0, 0), 'the key nil' },
  ['NaN key'] = { ints(3, 1, 1, 1) .. support.doubles(0 / 0) .. ints(0), 'the key nan' },
  ['huge storage'] = { header(1, 'torch.IntStorage') .. longs(2 ^ 40), 'a storage of length' },
  ['huge ASCII storage'] = { '4\n1\n3\nV 1\n16\ntorch.IntStorage\n999999999\n1\n', 'a storage of' },
  ['ASCII word for a number'] = { '1\nhello\n', 'not a number' },
  ['huge shape'] = { TENSOR .. ints(2 ^ 30), 'a shape of length' },
  ['size past the storage'] = { vector('Float', 4, 1, 1), 'element 4 of a storage of 3' },
  ['stride past the storage'] = { vector('Float', 2, 2 ^ 40, 1), 'of a storage of 3' },
  ['offset past the storage'] = { vector('Float', 2, 1, 3), 'element 4 of a storage of 3' },
  ['offset before the storage'] = { vector('Float', 2, 1, 0), 'storage offset 0' },
  ['negative stride'] = { vector('Float', 2, -1, 2), 'stride %-1' },
  ['huge unused stride'] = { vector('Float', 1, 2 ^ 62, 1), 'size 1 and stride' },
  ['overflowing shape'] = { TENSOR .. ints(2) .. longs(2 ^ 40, 2 ^ 40, 0, 0, 1), '2^53 elements' },
  ['missing storage'] = { TENSOR .. ints(1) .. longs(1, 1, 1) .. ints(0), 'is a nil' },
  ['tensor as its own storage'] = {
    TENSOR .. ints(1) .. longs(1, 1, 1) .. ints(4, 1),
    'is a torch.F',
  },
  ['unknown class'] = { header(1, 'absent.Thing'), 'unknown Torch class <absent.Thing>' },
  ['fields that are no table'] = {
    header(1, 't7test.Plain') .. ints(0),
    'fields of a t7test.Plain',
  },
  ['source text for bytecode'] = { ints(8, 1) .. support.text('return 1'), 'bytecode is damaged' },
} do
  test(name, function()
    check.raises(case[2], torch.deserialize, case[1])
  end)
end

test('errors name the file', function()
  check.withFolder(function(folder)
    local path = folder .. '/cut.t7'
    check.writeFile(path, torch.serialize(torch.ones(100)):sub(1, 300))
    check.raises('cut%.t7> at offset %d+: unexpected end of file', torch.load, path)
    check.raises('absent%.t7>.*No such file', torch.load, folder .. '/absent.t7')
    check.raises('Is a directory', torch.load, folder)
  end)
end)

test('a file of another format is named for what it is', function()
  local starts = {
    ['Git LFS pointer; run'] = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\n',
    ['an HDF5 file'] = '\137HDF\r\n\26\n\0\0\0\0',
    ['gzip data'] = '\31\139\8\0\0\0\0\0',
    ['a zip archive'] = 'PK\3\4\20\0model.t7',
    ['PyTorch checkpoint %(a zip'] = 'PK\3\4\0\0archive/data.pkl',
    ['PyTorch checkpoint %(a Python pickle'] = '\128\2\138\10l\252\156F\249 j\168P\25.',
    ['is a Python pickle'] = '(dp0\nS',
    ['%.npz file'] = 'PK\3\4\0\0weight.npy',
    ["format = 'npy'"] = '\147NUMPY\1\0',
    ["format = 'safetensors'"] = longs(12) .. '{"a":{}}    ',
    ['an HTML page'] = '\n<!DOCTYPE html>\n<title>404</title>',
    ['a tar archive'] = 'model.t7' .. ('\0'):rep(249) .. 'ustar',
    ['JSON text'] = '{"error": "quota"}',
    ['it is empty'] = '',
  }
  check.withFolder(function(folder)
    for kind, bytes in pairs(starts) do
      check.writeFile(folder .. '/model.t7', bytes)
      check.raises(kind, torch.load, folder .. '/model.t7')
      check.raises(kind, torch.deserialize, bytes, 'ascii')
      check.raises(kind, torch.File.readObject, torch.DiskFile(folder .. '/model.t7'):binary())
    end
    check.writeFile(folder .. '/model.safetensors', starts['Git LFS pointer; run'])
    check.raises('Git LFS pointer', cltorch.load, folder .. '/model.safetensors')
  end)
end)

test('a NaN stays a number whatever its bits', function()
  for _, high in ipairs { -1, -0x20000, -0x60000 } do
    local value = torch.deserialize(ints(1, 8, high))
    assert(type(value) == 'number' and value ~= value)
  end
  local storage = torch.deserialize(header(1, 'torch.FloatStorage') .. longs(1) .. ints(-1))
  check.matches(tostring(storage), '^nan\n')
  check.matches(torch.serialize(storage, 'ascii'), 'nan\n$')
end)

test('values nest 200,000 deep and no deeper', function()
  local root = {}
  local last = root
  for _ = 2, 200000 do
    last[1] = {}
    last = last[1]
  end
  local bytes = torch.serialize(root)
  local depth, level = 0, torch.deserialize(bytes)
  while level do
    depth, level = depth + 1, level[1]
  end
  check.equal(depth, 200000)

  check.raises('nested more than 200000 deep', torch.serialize, { root })
  check.raises('nested more than 200000 deep', torch.deserialize, ints(3, 0, 1, 5, 1) .. bytes)
end)

test('objects cannot multiply one table of fields', function()
  local Shared = torch.class('t7test.Shared', {})
  local fields, objects = {}, {}
  function Shared.write(_, file)
    file:writeObject(fields)
  end
  for i = 1, 2000 do
    fields[i], objects[i] = true, Shared.new()
  end
  check.raises('repeat the same fields', torch.deserialize, torch.serialize(objects))
end)

test('a false length in a pipe allocates no more than arrives', function()
  check.withFolder(function(folder)
    local storage = header(1, 'torch.IntStorage') .. longs(2 ^ 45)
    for _, bytes in ipairs { ints(2, 2 ^ 31 - 1), storage } do
      check.writeFile(folder .. '/bad', bytes .. 'some data')
      local pipe = torch.PipeFile('cat ' .. check.quote(folder .. '/bad')):binary()
      check.raises('end of file', pipe.readObject, pipe)
      pipe:close()
    end
  end)
end)
