local test, check = ...

local TYPES = { 'byte', 'char', 'short', 'int', 'long', 'half', 'float', 'double' }

local function npy(description, shape, data, order)
  local header = "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n"
  header = header:format(description, order or 'False', shape)
  return '\147NUMPY\1\0' .. string.char(#header, 0) .. header .. data
end

local function safetensors(json, data)
  return string.char(#json) .. ('\0'):rep(7) .. json .. data
end

local function loadBytes(name, bytes, options)
  local results
  check.withFolder(function(folder)
    check.writeFile(folder .. '/' .. name, bytes)
    results = { pcall(cltorch.load, folder .. '/' .. name, options) }
  end)
  if not results[1] then error(results[2], 0) end
  return unpack(results, 2)
end

local function bytesOf(name, value, options)
  local bytes
  check.withFolder(function(folder)
    cltorch.save(folder .. '/' .. name, value, options)
    bytes = check.readFile(folder .. '/' .. name)
  end)
  return bytes
end

test('every type and layout survives both formats', function()
  local source = torch.range(1, 24):view(2, 3, 4)
  local tensors = { empty = torch.FloatTensor(), expanded = torch.ones(2, 1):expand(2, 3) }
  for _, name in ipairs(TYPES) do
    tensors[name] = source[name](source):transpose(1, 3):narrow(1, 2, 2)
  end
  local loaded, notes =
    loadBytes('a.safetensors', bytesOf('a.safetensors', tensors, { metadata = { ['é'] = '"' } }))
  check.equal({ loaded, notes }, { tensors, { ['é'] = '"' } })
  for name, tensor in pairs(tensors) do
    local single = loadBytes('a.npy', bytesOf('a.npy', tensor))
    check.equal(
      { single, single:type(), loaded[name]:type() },
      { tensor, tensor:type(), tensor:type() }
    )
  end
end)

test('longs keep all their bits, and rows longer than a piece stay in order', function()
  local long = torch.LongTensor({ 2 ^ 62 }):add(1)
  check.equal(loadBytes('a.npy', bytesOf('a.npy', long)):add(-2 ^ 62 + 1024), { 1025 })
  local wide = torch.ByteTensor(2, 2 ^ 22 + 3):random(0, 255)
  assert(loadBytes('a.npy', bytesOf('a.npy', wide)):equal(wide))
end)

test('ClTensors are saved as floats, and load where they are asked to', function()
  local bytes = bytesOf(
    'a.safetensors',
    { x = torch.ClTensor({ { 1, 2 }, { 3, 4 } }):t(), n = torch.LongTensor({ 5 }) }
  )
  check.equal(loadBytes('a.safetensors', bytes).x:type(), 'torch.FloatTensor')
  local loaded = loadBytes('weights', bytes, { device = 'cl', format = 'safetensors' })
  check.equal(
    { loaded.x, loaded.x:type(), loaded.n:type() },
    { { { 1, 3 }, { 2, 4 } }, 'torch.ClTensor', 'torch.LongTensor' }
  )
end)

test('the bytes are those that the formats prescribe', function()
  local tensor = torch.ShortTensor({ 1, -2 })
  local header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }"
  check.equal(
    bytesOf('a.npy', tensor),
    '\147NUMPY\1\0v\0' .. header .. (' '):rep(60) .. '\n\1\0\254\255'
  )
  local json = '{"a":{"data_offsets":[0,4],"dtype":"I16","shape":[2]}}  '
  check.equal(bytesOf('a.safetensors', { a = tensor }), safetensors(json, '\1\0\254\255'))
end)

test("other programs' types, orders and scalars load", function()
  check.equal(loadBytes('a.npy', npy('>u2', '2,', '\1\2\255\255')), { 258, 65535 })
  check.equal(loadBytes('a.npy', npy('|b1', '2L,', '\0\7')), { 0, 1 })
  check.equal(loadBytes('a.npy', npy('<u4', '', '\255\255\255\255')), { 2 ^ 32 - 1 })
  check.equal(
    loadBytes('a.npy', npy('|u1', '2, 3', '\1\2\3\4\5\6', 'True')),
    { { 1, 3, 5 }, { 2, 4, 6 } }
  )
  local json = '{"a":{"dtype":"BF16","shape":[],"data_offsets":[0,2]}}'
  check.equal(loadBytes('a.safetensors', safetensors(json, '\192\63')).a, { 1.5 })
  check.equal(loadBytes('a-idx1-short', '\0\0\11\1\0\0\0\2\1\0\255\255'), { 256, -1 })
end)

test('a damaged file gets an error that names the cause', function()
  local entry = '{"a":{"dtype":"%s","shape":[%s],"data_offsets":[0,%d]}}'
  for _, row in ipairs({
    { 'a.npy', 'not numpy', 'not a .npy file' },
    { 'a.npy', npy('<f4', '99999999999, 99999999999', ''), 'unexpected end of file' },
    { 'a.npy', npy('<f4', '-1,', ''), "no usable 'shape'" },
    { 'a.npy', npy('|O', '1,', 'pickle'), "the type '|O' is not supported" },
    { 'a.npy', npy('<u8', '1,', ('\255'):rep(8)), 'too large for a LongTensor' },
    { 'a.safetensors', ('\255'):rep(16), 'not a safetensors file' },
    { 'a.safetensors', safetensors('{"a":', ''), 'invalid header' },
    { 'a.safetensors', safetensors(entry:format('F32', 2, 4), '1234'), 'invalid header' },
    { 'a.safetensors', safetensors(entry:format('F32', 1, 4), '12'), 'describes 4 bytes' },
    { 'a.safetensors', safetensors(entry:format('C64', 1, 8), '12345678'), 'C64 is not supported' },
    { 'a-idx1-ubyte.gz', '\31\139 broken', 'damaged gzip data' },
    { 'a-idx1-ubyte', 'text', 'not an IDX file' },
  }) do
    check.raises('^cannot read <.*' .. row[3], loadBytes, row[1], row[2])
  end
end)

test('a cut file always fails, and a changed byte at worst gives other values', function()
  check.withFolder(function(folder)
    for name, value in pairs({
      ['a.npy'] = torch.ones(2, 3),
      ['a.safetensors'] = { x = torch.ones(3) },
    }) do
      local path, bytes = folder .. '/' .. name, bytesOf(name, value)
      for i = 1, #bytes do
        check.writeFile(path, bytes:sub(1, i - 1))
        check.raises('^cannot read', cltorch.load, path)
        check.writeFile(path, bytes:sub(1, i - 1) .. '9' .. bytes:sub(i + 1))
        local done, message = pcall(cltorch.load, path)
        assert(done or message:find('^cannot read') and not message:find('internal'), message)
      end
    end
  end)
end)

test('a failed save leaves the previous file, and nothing else', function()
  check.withFolder(function(folder)
    local path = folder .. '/a.safetensors'
    check.writeFile(path, 'previous')
    check.raises("'b' is a number, not a tensor", cltorch.save, path, { a = torch.ones(1), b = 2 })
    check.raises('table of named tensors', cltorch.save, path, torch.ones(1))
    check.raises('reserved', cltorch.save, path, { __metadata__ = torch.ones(1) })
    check.raises('not UTF%-8', cltorch.save, path, { ['\255'] = torch.ones(1) })
    check.raises('only strings', cltorch.save, path, {}, { metadata = { epoch = 3 } })
    check.raises("unknown option 'referenced'", cltorch.save, path, {}, { referenced = false })
    check.equal(
      { check.readFile(path), (check.shell('ls -A ' .. folder)) },
      { 'previous', 'a.safetensors\n' }
    )
  end)
end)
