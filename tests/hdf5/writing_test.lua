local test, check = ...

require 'hdf5'

local function testWithPath(name, body)
  test(name, function()
    check.withFolder(function(folder)
      body(folder .. '/data.h5')
    end)
  end)
end

local function contents(path)
  local file = hdf5.open(path, 'r')
  local all = file:all()
  file:close()
  return all
end

local function chunked(...)
  return hdf5.DataSetOptions():setChunked(...)
end

testWithPath('tensors of every type come back, from nested tables and any strides', function(path)
  local data = { nested = { empty = {}, none = torch.FloatTensor() } }
  for word in ('Byte Char Short Int Long Half Float Double'):gmatch('%a+') do
    local values = torch.range(1, 6):add(word == 'Byte' and 0 or -3):view(2, 3)
    data[word] = values:type('torch.' .. word .. 'Tensor'):t()
  end
  local file = hdf5.open(path, 'w')
  file:write('/', data)
  file:write('a/b/c', { torch.Tensor { 5 } })
  file:write('device', torch.ClTensor { 1, 2 })
  data.a, data.device = { b = { c = { ['1'] = torch.Tensor { 5 } } } }, torch.FloatTensor { 1, 2 }
  check.equal(file:all(), data)
  file:close()
  check.equal(contents(path), data)
end)

testWithPath('a large dataset is moved in pieces, and compressed', function(path)
  local data = torch.range(1, 7e5):remainder(251):int():view(1, 700, 1000)
  local file = hdf5.open(path, 'w')
  file:write('x', data, chunked(9, 48, 300):setDeflate())
  file:close()
  assert(#check.readFile(path) < 2e5)
  file = hdf5.open(path, 'r')
  assert(file:read('x'):all():equal(data))
  assert(file:read('x'):partial(1, { 30, 650 }, { 2, 999 }):equal(data:sub(1, 1, 30, 650, 2, 999)))
  file:close()
end)

testWithPath('rows are appended, also after reopening and in another type', function(path)
  local rows = torch.range(1, 30):float():view(10, 3)
  check.writeFile(path, '')
  local file = hdf5.open(path)
  file:write('set/x', rows:sub(1, 3), chunked(2, 2):setDeflate())
  local dataset = file:read('set/x')
  file:append('set/x', rows:sub(4, 4))
  check.equal(dataset:all(), rows:sub(1, 4))
  file:close()
  file = hdf5.open(path)
  file:append('set', { x = rows:sub(5, 10):double() })
  file:close()
  check.equal(contents(path), { set = { x = rows } })
end)

for _, name in ipairs { 'old.h5', 'new.h5' } do
  testWithPath(
    "h5py's " .. name .. ' takes new rows and datasets, and keeps the rest',
    function(path)
      check.writeFile(path, check.readFile(check.root .. '/tests/hdf5/files/' .. name))
      local file = hdf5.open(path, 'r+')
      local layouts, text = file:read('layouts'):all(), file:read('text'):all()
      layouts.added = torch.ones(1, 4, 5):float()
      file:write('layouts/added', layouts.added)
      for _, growing in ipairs { 'growing', 'unlimited' } do
        file:append('layouts/' .. growing, layouts.added)
        layouts[growing] = layouts[growing]:cat(layouts.added, 1)
      end
      check.raises('maximum', file.append, file, 'layouts/gzip', layouts.added)
      file:close()
      file = hdf5.open(path, 'r')
      check.equal({ file:read('layouts'):all(), file:read('text'):all() }, { layouts, text })
      file:close()
    end
  )
end

testWithPath('a refused write changes nothing', function(path)
  local file, x = hdf5.open(path, 'w'), torch.ones(2, 3)
  file:write('plain', x)
  file:write('rows', x, chunked(1, 3))
  local cycle = {}
  cycle.self = cycle
  for cause, call in pairs {
    ['exists already'] = { 'write', 'plain', x },
    ['must be UTF%-8'] = { 'write', 'caf\233', x },
    ['not a group'] = { 'write', 'plain/x', x },
    ["'/t/b' .* got a string"] = { 'write', 't', { a = x, b = 'text' } },
    ['contains itself'] = { 'write', 't', cycle },
    ['chunk has 1 dimensions'] = { 'write', 'y', x, chunked(2) },
    ['needs setChunked'] = { 'write', 'y', x, hdf5.DataSetOptions():setDeflate() },
    ['expected hdf5.DataSetOptions'] = { 'write', 'y', x, {} },
    ['in chunks can grow'] = { 'append', 'plain', x },
    ['cannot append %[3 x 2%] to %[2 x 3%]'] = { 'append', 'rows', x:t() },
    ['no such dataset'] = { 'append', 'y', x },
  } do
    check.raises(cause, file[call[1]], file, unpack(call, 2))
  end
  check.raises('positive whole number', chunked, 2, 0)
  file:close()
  check.equal(contents(path), { plain = x, rows = x })
end)

testWithPath('each mode opens only what it should', function(path)
  check.raises('no such file', hdf5.open, path, 'r')
  check.raises('no such file', hdf5.open, path, 'r+')
  check.raises('unknown mode', hdf5.open, path, 'rw')
  check.raises('not a regular file', hdf5.open, paths.dirname(path), 'r')
  local writer = hdf5.open(path, 'w-')
  writer:write('x', torch.ones(1))
  check.equal(contents(path), { x = { 1 } })
  check.raises('open already', hdf5.open, path, 'w')
  writer:close()
  writer:close()
  check.raises('exists already', hdf5.open, path, 'w-')
  local reader = hdf5.open(path, 'r')
  check.raises('reading only', reader.write, reader, 'y', torch.ones(1))
  reader:close()
  hdf5.open(path, 'w'):close()
  check.equal(contents(path), {})
end)

testWithPath('a file that a script leaves open is completed at exit', function(path)
  local script = "require('hdf5').open(%q, 'w'):write('x', torch.ones(2)) os.exit(3)"
  check.equal({ check.script(script:format(path)) }, { '', 3 })
  check.equal(contents(path), { x = { 1, 1 } })
end)
