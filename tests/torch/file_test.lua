-- MemoryFile, DiskFile and PipeFile.

local test, check = ...

local TYPES = { 'Byte', 'Char', 'Short', 'Int', 'Long', 'Float', 'Double' }

local function contents(file)
  return file:seek(1):readString('*a')
end

-- Runs the body on an empty read-write file of each class.
local function fileTest(name, body)
  test('MemoryFile: ' .. name, function()
    body(torch.MemoryFile())
  end)
  test('DiskFile: ' .. name, function()
    check.withFolder(function(folder)
      body(torch.DiskFile(folder .. '/file', 'rw'))
    end)
  end)
end

for _, encoding in ipairs { 'ascii', 'binary' } do
  fileTest('numbers and storages in ' .. encoding, function(file)
    file[encoding](file)
    for _, name in ipairs(TYPES) do
      file['write' .. name](file, 10)
      check.equal(file['write' .. name](file, torch[name .. 'Storage'] { 32, 0, 127 }), 3)
      file['write' .. name](file, torch[name .. 'Storage'] { 5, 6 })
    end
    file:writeBool(true)
    file:seek(1)
    for _, name in ipairs(TYPES) do
      local read, target = file['read' .. name], torch[name .. 'Storage'](2)
      check.equal(
        { read(file), read(file, 3):totable(), read(file, target) },
        { 10, { 32, 0, 127 }, 2 }
      )
      check.equal(target:totable(), { 5, 6 })
    end
    check.equal(file:readBool(), true)
  end)

  fileTest('large storages in ' .. encoding, function(file)
    local values = torch.range(1, 20000):div(3)
    file[encoding](file):writeDouble(values:storage())
    assert(torch.DoubleTensor(file:seek(1):readDouble(20000)):equal(values))
  end)
end

fileTest('the text of numbers', function(file)
  file:writeInt(3.9)
  file:writeFloat(torch.FloatStorage { 0.1, -math.huge })
  file:noAutoSpacing():writeDouble(0.1)
  check.equal(contents(file), '3\n0.100000001 -inf\n0.10000000000000001')
end)

fileTest('a number ends where scanf would end it', function(file)
  file:writeString(' \t+12.5e-1,-7.5 nan x')
  check.equal({ file:seek(1):readDouble(), file:readChar(), file:readInt() }, { 1.25, 44, -7 })
  check.equal({ file:readFloat(), file:readFloat() }, { 0.5, 0 / 0 })
  check.raises('not a number', file.readInt, file)
end)

fileTest('byte order and the size of longs', function(file)
  file:binary():bigEndianEncoding():longSize(4)
  file:writeShort(258)
  file:writeLong(torch.LongStorage { -2, 3 })
  check.equal(contents(file), '\1\2\255\255\255\254\0\0\0\3')
  check.equal({ file:seek(1):readShort(), file:readLong(2):totable() }, { 258, { -2, 3 } })
  check.raises('does not fit in 4 bytes', file.writeLong, file, 2 ^ 31)
end)

fileTest('lines, and writing between reads', function(file)
  file:writeString('one\n\ntwo\nrest')
  check.equal({ file:seek(1):readString('*l'), file:readString('*l') }, { 'one', '' })
  file:writeString('TW')
  check.equal({ file:position(), file:readString('*l'), file:readString('*l') }, { 8, 'o', 'rest' })
  check.raises('end of file', file.readString, file, '*l')
  check.equal(file:seek(2):seekEnd():position(), 14)
end)

fileTest('a quiet file sets a flag', function(file)
  file:binary():writeInt(torch.IntStorage { 1, 2 })
  check.equal(file:seek(1):quiet():readInt(2 ^ 40):totable(), { 1, 2 })
  check.equal({ file:hasError(), file:clearError():hasError() }, { true, false })
  check.equal({ file:readObject() == nil, file:hasError() }, { true, true })
  check.raises('read 0 blocks instead of 1', file.readInt, file:pedantic())
end)

fileTest('later objects refer to earlier ones', function(file)
  local list = { 1 }
  file:writeObject(list)
  file:writeObject { list }
  local first = file:seek(1):readObject()
  assert(file:isReferenced() and rawequal(file:readObject()[1], first))
end)

fileTest('a hook replaces values', function(file)
  file:writeObject({ torch.ones(2) }, nil, function(value)
    return torch.isTensor(value) and value:int() or value
  end)
  check.equal(torch.type(file:seek(1):readObject()[1]), 'torch.IntTensor')
end)

fileTest('misuse', function(file)
  check.raises('IntStorage expected', file.writeInt, file, torch.FloatStorage(1))
  check.raises('a count', file.readInt, file, -1)
  check.raises('a count', file.readInt, file, 0 / 0)
  check.raises('greater than 0', file.seek, file, 0 / 0)
  check.raises('greater than 0', file.seek, file, 0)
  check.matches(tostring(file:close()), 'status: closed')
  for _, method in ipairs { 'readInt', 'writeObject', 'position', 'close' } do
    check.raises('closed file', file[method], file)
  end
end)

test('modes', function()
  check.raises('write%-only', torch.File.readInt, torch.MemoryFile('w'))
  check.raises('read%-only', torch.File.writeInt, torch.MemoryFile('r'), 1)
  check.raises('file mode', torch.MemoryFile, 'a')
  check.raises('terminated by 0', torch.MemoryFile, torch.CharStorage { 1 })
  check.raises('cannot open </absent/file>.*No such file', torch.DiskFile, '/absent/file')
  check.equal(torch.DiskFile('/absent/file', 'r', true), nil)
end)

test('a MemoryFile shares its storage, even when that is resized', function()
  local file = torch.MemoryFile()
  file:writeString('abc')
  local storage = file:storage()
  check.equal(storage:string(), 'abc\0')
  local reader = torch.MemoryFile(storage, 'r')
  storage:resize(1e6)[1] = 65
  check.equal(reader:readString('*a'), 'Abc')
  storage:resize(2)
  check.equal(contents(reader), 'Ab')
end)

test('a MemoryFile takes a copy of its own storage', function()
  local file = torch.MemoryFile():binary()
  file:writeString(('abc'):rep(1000))
  file:writeChar(file:storage())
  check.equal(contents(file), ('abc'):rep(2000) .. '\0')
  check.raises('its own storage', file.readChar, file:seek(1), file:storage())
end)

test('a file that is left open is flushed, however the script ends', function()
  for _, ending in ipairs { '', 'os.exit(0)', 'error()' } do
    check.withFolder(function(folder)
      check.script(
        ("kept = torch.DiskFile(%q, 'w') kept:writeInt(7) "):format(folder .. '/f') .. ending
      )
      check.equal(check.readFile(folder .. '/f'), '7\n')
    end)
  end
end)

test('a DiskFile sees its file grow, and noBuffer shows each write at once', function()
  check.withFolder(function(folder)
    local writer = torch.DiskFile(folder .. '/f', 'w'):noBuffer()
    local reader = torch.DiskFile(folder .. '/f')
    for _, text in ipairs { 'first', 'second' } do
      writer:writeObject(text)
      check.equal(reader:readObject(), text)
    end
  end)
end)

test("ASCII numbers are printf's", function()
  math.randomseed(1)
  for exponent = -320, 308, 0.5 do
    local file, value = torch.MemoryFile(), (math.random() - 0.5) * 10 ^ exponent
    if exponent % 3 == 0 then value = 10 ^ exponent end
    file:writeDouble(value)
    file:writeFloat(value)
    check.equal(contents(file), ('%.17g\n%.9g\n'):format(value, torch.FloatStorage({ value })[1]))
    check.equal(file:seek(1):readDouble(), value)
  end
end)

test('pipes', function()
  local input = torch.PipeFile('echo 4 5')
  check.equal(input:readInt(2):totable(), { 4, 5 })
  check.raises('unable to seek', input.seek, input, 1)
  input:close()

  check.withFolder(function(folder)
    local path = check.quote(folder .. '/x.gz')
    local output = torch.PipeFile('gzip > ' .. path, 'w'):binary()
    output:writeObject(torch.range(1, 1e5))
    output:close()
    check.equal(torch.PipeFile('gzip -dc ' .. path):binary():readObject():sum(), 5000050000)
  end)
end)

test('a pipe that nobody reads is an error', function()
  local pipe = torch.PipeFile('true', 'w')
  check.raises('Broken pipe', pipe.writeString, pipe, ('x'):rep(2 ^ 21))
  pipe:quiet():close()
end)
