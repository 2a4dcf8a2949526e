-- The stored form of values, classes and functions.

local test, check = ...
local support = dofile(check.root .. '/tests/t7/support.lua')
local ints, text, header = support.ints, support.text, support.header

local function roundTrip(value, options)
  return torch.deserialize(torch.serialize(value, options), options)
end

test('binary and ASCII bytes', function()
  check.equal(
    torch.serialize { 'a' },
    ints(3, 1, 1, 1) .. support.doubles(1) .. ints(2) .. text('a')
  )
  local tensor = torch.FloatTensor { 1, 2, 3 }:narrow(1, 2, 2)
  check.equal(torch.serialize(tensor), support.vector('Float', 2, 1, 2))
  check.equal(
    torch.serialize(tensor, 'ascii'),
    '4\n1\n3\nV 1\n17\ntorch.FloatTensor\n1\n2\n1\n2\n'
      .. '4\n2\n3\nV 1\n18\ntorch.FloatStorage\n3\n1 2 3\n'
  )
  check.equal(torch.serializeToStorage(false):string(), ints(5, 0))
  check.equal(torch.deserializeFromStorage(torch.CharStorage():string(ints(5, 1))), true)
end)

test('longs keep all 64 bits', function()
  local bytes = header(1, 'torch.LongStorage') .. support.longs(2) .. ints(1, 2 ^ 30, 5, -2 ^ 31)
  local ascii = torch.serialize(torch.deserialize(bytes), 'ascii')
  check.matches(ascii, '4611686018427387905 %-9223372036854775803')
  check.equal(torch.serialize(torch.deserialize(ascii)), bytes)
end)

test('half tensors', function()
  local half = torch.FloatTensor { 0.5, -2, 65504 }:half()
  check.equal(torch.serialize(half):sub(-6), '\0\56\0\192\255\123')
  for _, format in ipairs { 'binary', 'ascii' } do
    local copy = roundTrip(half, format)
    check.equal({ torch.type(copy), copy:float() }, { 'torch.HalfTensor', { 0.5, -2, 65504 } })
  end
end)

test('empty tensors keep a shared storage', function()
  local storage = torch.FloatStorage(4)
  local empty = torch.FloatTensor():set(storage, 1, torch.LongStorage())
  local copy = roundTrip { storage, empty }
  check.equal(copy[2]:dim(), 0)
  check.equal(torch.pointer(copy[2]:storage()), torch.pointer(copy[1]))
end)

test('a generator goes on where it was', function()
  local generator = torch.Generator()
  torch.manualSeed(generator, 7)
  torch.random(generator)
  local copy = roundTrip(generator)
  check.equal(torch.random(copy), torch.random(generator))
end)

test('a class reads with the stored version', function()
  local Packed = torch.class('t7test.Packed', {})
  Packed.__version = 3
  function Packed:write(file)
    file:writeShort(self.value)
  end
  function Packed:read(file, version)
    self.value, self.version = file:readShort(), version
  end
  local packed = Packed.new()
  packed.value = 9
  check.equal(torch.serialize(packed), header(1, 't7test.Packed', 3) .. '\9\0')
  check.equal(roundTrip(packed), { value = 9, version = 3 })
  local unversioned = ints(4, 1) .. text('t7test.Packed') .. '\5\0'
  check.equal(torch.deserialize(unversioned), { value = 5, version = 0 })
end)

test('a long chain of objects with their own methods', function()
  local Link = torch.class('t7test.Link', {})
  function Link:__write(file)
    file:writeObject(self.next)
  end
  function Link:__read(file)
    self.next = file:readObject()
  end
  local chain
  for _ = 1, 30000 do
    chain = torch.setmetatable({ next = chain }, 't7test.Link')
  end
  local length, link = 0, roundTrip(chain)
  while link do
    length, link = length + 1, link.next
  end
  check.equal(length, 30000)
end)

test('an alias stands in for an undefined class', function()
  torch.class('t7test.Modern', {})
  require('cltorch.t7.classes').aliases['t7test.Old'] = {
    class = 't7test.Modern',
    upgrade = function(object)
      object.size = 2 * object.half
    end,
  }
  local old = torch.serialize(torch.setmetatable({ half = 4 }, 't7test.Modern'))
  local object = torch.deserialize(support.renamed(old, { ['t7test.Modern'] = 't7test.Old' }))
  check.equal({ torch.type(object), object.size }, { 't7test.Modern', 8 })
end)

test('the package of a layer is loaded on demand', function()
  check.withFolder(function(folder)
    check.writeFile(folder .. '/layer.t7', header(1, 'nn.Tanh') .. ints(3, 2, 0))
    local code = 'assert(not nn) print(torch.type(torch.load(%q)))'
    check.equal(check.script(code:format(folder .. '/layer.t7')), 'nn.Tanh\n')
  end)
end)

test('an unwritable value is named by its path', function()
  local inner = { thread = coroutine.create(print) }
  local function closure()
    return inner
  end
  check.raises('Unwritable object <thread> at <%?>%.list%.1%.inner%.thread$', torch.serialize, {
    list = { closure },
  })
end)

test('an unwritable field of an object is left out with a warning', function()
  local output = check.script [[
    local object = torch.class('Holder').new()
    object.kept, object.log = 1, torch.MemoryFile()
    local copy = torch.deserialize(torch.serialize(object))
    assert(copy.kept == 1 and copy.log == nil) print('loaded')]]
  check.matches(output, 'cannot write object field <log> of <Holder>.*loaded')
end)

test('without references, repeats are copies and cycles are errors', function()
  local options, item = { referenced = false }, { 1 }
  local copy = roundTrip({ item, item }, options)
  assert(copy[1] ~= copy[2] and copy[2][1] == 1)
  item.self = item
  check.raises('a cycle at <%?>%.self', torch.serialize, item, options)
end)

test('closures share their upvalues again', function()
  local count, unset = 10, nil
  local function factorial(n)
    return n < 2 and 1 or n * factorial(n - 1)
  end
  local copy = roundTrip {
    bump = function()
      count = count + factorial(3)
    end,
    peek = function()
      return unset or count
    end,
  }
  copy.bump()
  check.equal({ copy.peek(), count }, { 16, 10 })
end)

test('the two older forms of functions', function()
  local step = 0
  local dump = text(string.dump(function(x)
    return x + step
  end))
  local upvalues = ints(3, 2, 1, 1) .. support.doubles(1) .. ints(1) .. support.doubles(5)
  check.equal(torch.deserialize(ints(6) .. dump .. upvalues)(1), 6)
  check.equal(torch.deserialize(ints(7, 1) .. dump .. upvalues)(1), 6)
end)

test('functions can be refused or skipped', function()
  local function fn() end
  local bytes = torch.serialize { kept = 1, first = fn, again = fn, [fn] = 2 }
  check.raises('functions=false refuses', torch.deserialize, bytes, { functions = false })
  check.equal(torch.deserialize(bytes, { functions = 'skip' }), { kept = 1 })
  check.equal(type(torch.deserialize(bytes, { functions = 'compatible' }).again), 'function')
end)

test('bytecode of another Lua is left out with one warning, or silently on request', function()
  local bytes = torch.serialize { kept = 1, fn = function() end, other = function() end }
  local code = [[
    local loaded = torch.load(%q, { functions = %s })
    io.write(tostring(loaded.fn), ' ', loaded.kept)]]
  for start, name in pairs { ['\27LuaQ'] = 'Lua 5%.1', ['\27LJ\1\0'] = 'LuaJIT 2%.0' } do
    check.withFolder(function(folder)
      local path = folder .. '/old.t7'
      check.writeFile(path, (bytes:gsub('\27LJ..', { [bytes:match('\27LJ..')] = start })))
      local warning = '^Warning: [^\n]*old%.t7[^\n]*another Lua, ' .. name .. '[^\n]*\nnil 1$'
      check.matches(check.script(code:format(path, 'nil')), warning)
      check.equal(check.script(code:format(path, "'compatible'")), 'nil 1')
    end)
  end
end)

test('bad options', function()
  check.raises("'format' is one of binary, ascii", torch.serialize, 1, 'json')
  check.raises("unknown option 'devise'", torch.load, 'x.t7', { devise = 'cl' })
  check.raises('a file name expected, got table', torch.save, {}, 'x.t7')
end)
