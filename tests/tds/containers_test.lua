-- tds.Hash, tds.Vec and tds.AtomicCounter.

local test, check = ...

local tds = require 'tds'
local threads = require 'threads'

local function plain(container)
  local copy = {}
  for key, value in pairs(container) do
    copy[key] = type(value) == 'cdata' and plain(value) or value
  end
  return copy
end

test('a Hash keeps keys of each type apart, and nil removes one', function()
  local x, inner = torch.ones(2), tds.Vec()
  local hash = tds.Hash { [1] = 'number', ['1'] = 'string', [false] = false, ['a\0b'] = 0 }
  hash[x], hash[inner], hash[0] = 'tensor', 'vec', 'zero'
  check.equal({
    hash[1],
    hash['1'],
    hash[false],
    hash['a\0b'],
    hash[x],
    hash[inner],
    hash[-1 / math.huge],
    #hash,
  }, { 'number', 'string', false, 0, 'tensor', 'vec', 'zero', 7 })
  assert(hash[torch.ones(2)] == nil and hash.a == nil and hash[0 / 0] == nil)
  hash[1], hash[x], hash.absent = nil, nil, nil
  check.equal({ #hash, hash[1] }, { 5 })
end)

test('a traversal meets each key once, even if keys are removed meanwhile', function()
  local hash, sum = tds.hash(), 0
  for i = 1, 1000 do
    hash[i] = i
  end
  for key, value in pairs(hash) do
    hash[key], sum = nil, sum + value
  end
  check.equal({ sum, #hash }, { 500500, 0 })
end)

test('constructors convert nested tables', function()
  local source = { name = 'a', rows = { { 1, 2 }, { x = true } } }
  local hash = tds.Hash(source)
  check.equal(plain(hash), source)
  check.equal({ torch.type(hash.rows), torch.type(hash.rows[2]) }, { 'tds.Vec', 'tds.Hash' })
  check.equal(plain(tds.Vec(4, 'b', { 5 })), { 4, 'b', { 5 } })
  source.itself = source
  hash = tds.Hash(source)
  assert(rawequal(hash.itself, hash))
end)

test('a Vec inserts, removes, resizes and holds nils', function()
  local vec = tds.Vec { 'b' }
  vec:insert('c')
  vec:insert(1, 'a')
  vec[5] = false
  check.equal({ plain(vec), #vec, vec[9] }, { { 'a', 'b', 'c', nil, false }, 5 })
  check.equal(
    { vec:concat(','), vec:concatstorage('', 2, 3):string() },
    { 'a,b,c,nil,false', 'bc' }
  )
  vec:remove(2)
  vec:remove()
  vec:remove(9)
  vec:insert(5, 'e')
  local count = 0
  for _ in ipairs(vec) do
    count = count + 1
  end
  check.equal({ plain(vec), count }, { { 'a', 'c', nil, nil, 'e' }, 5 })
  vec:resize(1)
  check.equal(plain(vec), { 'a' })
end)

test('sort takes any comparison, and an error in it changes nothing', function()
  local vec = tds.Vec { 'cc', 'b', 'aaa', 'a', 'bb' }
  vec:sort(function(a, b)
    return #a <= #b
  end)
  check.raises('cc', vec.sort, vec, function(a, b)
    return assert(a ~= 'cc', a) and a < b
  end)
  check.equal(plain(vec), { 'b', 'a', 'cc', 'bb', 'aaa' })
end)

test('a container holds a tensor itself, not a copy', function()
  local x = torch.zeros(1)
  local vec = tds.Vec(x)
  vec[1]:resize(2):fill(3)
  check.equal(x, torch.Tensor { 3, 3 })
end)

test('bad keys and values are errors', function()
  local hash, vec = tds.Hash(), tds.Vec()
  -- stylua: ignore
  for pattern, fn in pairs {
    ['index is nil'] = function() hash[nil] = 1 end,
    ['index is NaN'] = function() hash[0 / 0] = 1 end,
    ['unsupported key/value type <table>'] = function() hash.a = {} end,
    ['unsupported key/value type <function>'] = function() vec:insert(print) end,
    ['positive number expected'] = function() vec[0] = 1 end,
    ['invalid key'] = function() return vec.size end,
    ['cannot be negative'] = function() vec:resize(-1) end,
    ['not enough memory'] = function() vec[2 ^ 60] = 1 end,
    ['number keys expected'] = function() tds.Vec { a = 1 } end,
    ['lua table or nothing'] = function() tds.Hash(1) end,
    ['a tds container expected'] = function() vec.insert(5, 1) end,
  } do
    check.raises(pattern, fn)
  end
  check.equal({ #hash, #vec }, { 0, 0 })
end)

test('containers print as in Torch7', function()
  local hash = tds.Hash()
  hash.a = 1
  hash.long = tds.Vec('x')
  local lines = 'tds.Hash[2]{\na    : 1\nlong : tds.Vec[1]{\n           1 : x\n       }\n}'
  check.equal(tostring(hash), lines)
  hash.a = hash
  check.matches(tostring(hash), 'a    : tds.Hash%[2%]{%.%.%.}')
  check.equal(tostring(tds.AtomicCounter()), 'tds.AtomicCounter=0')
end)

test("files have Torch7's layout, and keep sharing and cycles", function()
  local vec = '4\n1\n3\nV 0\n7\ntds.Vec\n2\n1\n5\n0\n'
  local loaded = torch.deserialize(vec, 'ascii')
  check.equal({ #loaded, loaded[1], torch.serialize(loaded, 'ascii') }, { 2, 5, vec })
  for _, class in ipairs { 'tds.Hash', 'tds_hash' } do
    local text = ('4\n1\n3\nV 0\n8\n%s\n1\n2\n1\na\n5\n1\n'):format(class)
    check.equal(plain(torch.deserialize(text, 'ascii')), { a = true })
  end

  local counter = tds.AtomicCounter()
  counter:set(7)
  local hash = tds.Hash { lines = { torch.IntTensor { 1, 2 } } }
  hash.again, hash.itself = hash.lines, hash
  loaded = torch.deserialize(torch.serialize { hash, counter })
  check.equal({ loaded[1].lines[1], loaded[2]:get() }, { torch.IntTensor { 1, 2 }, 7 })
  assert(rawequal(loaded[1].again, loaded[1].lines) and rawequal(loaded[1].itself, loaded[1]))
  check.raises('cannot read', torch.deserialize, (vec:gsub('Vec\n2', 'Vec\n99999999999')), 'ascii')
end)

test("contents stay outside Lua's heap, and deep nesting is freed", function()
  collectgarbage()
  local before, vec = collectgarbage('count'), tds.Vec()
  for i = 1, 20000 do
    vec[i] = ('x'):rep(200) .. i
  end
  collectgarbage()
  assert(collectgarbage('count') - before < 1000)
  for _ = 1, 50000 do
    vec = tds.Vec(vec)
  end
  check.equal(#vec, 1)
  vec = nil -- luacheck: ignore 311
  collectgarbage()
  collectgarbage()
end)

test('threads fill the same containers at once', function()
  threads.serialization('threads.sharedserialize')
  local hash, vec, counter = tds.Hash(), tds.Vec(), tds.AtomicCounter()
  threads
    .Threads(3, function()
      for _ = 1, 5000 do
        local number = counter:inc()
        hash['key ' .. number] = number
        vec:insert(number)
      end
    end)
    :terminate()
  check.equal({ #hash, #vec, counter:get(), hash['key 0'] }, { 15000, 15000, 15000, 0 })

  threads.serialization('threads.serialize')
  threads
    .Threads(1, function()
      vec:resize(0)
    end)
    :terminate()
  check.equal(#vec, 15000)
end)
