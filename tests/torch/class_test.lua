-- The class system and the type queries.

local test, check = ...

local module = {}

local function define(name, parent)
  return torch.class('classtest.' .. name, parent and 'classtest.' .. parent, module)
end

test('construction and inheritance', function()
  local Base = define('Base')
  function Base:__init(size)
    self.size = size
  end
  local Derived, parent = define('Derived', 'Base')
  function module.Base:twice()
    return 2 * self.size
  end
  local object = module.Derived(4)
  check.equal(
    { object:twice(), Derived.new(1).size, tostring(object) },
    { 8, 1, 'classtest.Derived' }
  )
  assert(parent == Base and getmetatable(object) == Derived and getmetatable(Derived) == Base)
  assert(torch.getconstructortable('classtest.Base') == module.Base)
  check.equal(torch.factory('classtest.Derived')(), {})
end)

test('type queries', function()
  define('Shape')
  local square = define('ShapeSquare', 'Shape').new()
  assert(torch.isTypeOf(square, 'classtest.Shape') and torch.isTypeOf(square, module.Shape))
  assert(torch.isTypeOf(square, 'class.*Square') and not torch.isTypeOf(square, 'classtest.Sha'))
  assert(
    not torch.isTypeOf(module.Shape(), module.ShapeSquare) and not torch.isTypeOf('', 'string')
  )
  check.equal(
    { torch.type(square), torch.type(nil), torch.type('') },
    { 'classtest.ShapeSquare', 'nil', 'string' }
  )
  assert(torch.typename({}) == nil and torch.typename(module.Shape) == nil)
  assert(torch.isTensor(torch.Tensor()) and not torch.isTensor(torch.Storage()))
  assert(torch.Tensor.isTensor(torch.IntTensor()))
  assert(torch.isStorage(torch.Storage()) and not torch.isStorage(square))
  check.equal(torch.version(square), 1)
end)

test('operators are inherited, and found on either side', function()
  local Amount = define('Amount')
  local amount = define('Price', 'Amount').new()
  function Amount.__sub__(a, b)
    return torch.type(a) .. '-' .. torch.type(b)
  end
  function Amount.__call__(_, ...)
    return ...
  end
  check.equal({ amount - 1, 1 - amount }, { 'classtest.Price-number', 'number-classtest.Price' })
  check.equal({ amount(1, 2) }, { 1, 2 })
  assert(amount ~= Amount.new())
  check.raises('classtest.Price and number have no division', function()
    return amount / 2
  end)
end)

test('index hooks reach existing instances of subclasses, and only those', function()
  local Grid, Other = define('Grid'), define('Other')
  local object = define('SubGrid', 'Grid').new()
  function Grid.__index__(_, key)
    return key, type(key) == 'number'
  end
  function module.Grid:__newindex__(key, value)
    return type(key) == 'number' and rawset(self, 'last', value)
  end
  object[1], object.name = 'hooked', 'plain'
  check.equal(
    { object[1], object.last, object.name, object.__version },
    { 1, 'hooked', 'plain', 1 }
  )
  assert(rawget(Other, '__index') == Other and rawget(Other, '__newindex') == nil)
end)

test('a hook added with rawset', function()
  local Raw = define('Raw')
  rawset(Raw, '__index__', function(_, key)
    return 'hooked', key == 1
  end)
  check.equal(Raw.new()[1], 'hooked')
end)

test('a failed definition changes nothing', function()
  local Once = define('Once')
  check.raises('already assigned', define, 'Once')
  check.raises('invalid parent class name classtest.Absent', define, 'Orphan', 'Absent')
  check.raises(
    'invalid parent',
    torch.newmetatable,
    'classtest.Once',
    'classtest.Once',
    nil,
    nil,
    nil,
    {}
  )
  check.raises('absent is an invalid module name', torch.class, 'absent.Thing')
  assert(
    torch.getmetatable('classtest.Once') == Once and not torch.getmetatable('classtest.Orphan')
  )
end)

test('pointers identify objects', function()
  local x = torch.Tensor(2, 2)
  assert(torch.pointer(x:storage()) == torch.pointer(x[2]:storage()))
  assert(torch.pointer(x) ~= torch.pointer(x:t()) and torch.pointer(x) ~= torch.pointer(module))
  assert(torch.isequal(x:storage(), x:storage()) and not torch.isequal(x, x:clone()))
  assert(rawequal(torch.pushudata(torch.pointer(x), torch.type(x)), x))
  check.raises('no live', torch.pushudata, 16, torch.type(x))
  check.raises('got number', torch.pointer, 1)
end)

test('metatype names foreign metatables and FFI types', function()
  local class, Point = { __version = 2 }, require('ffi').typeof('struct { int x; }')
  torch.metatype('classtest.Point', class, Point)
  check.equal(torch.type(setmetatable({}, class)), 'classtest.Point')
  check.equal({ torch.type(Point()), torch.version(Point()) }, { 'classtest.Point', 2 })
end)

test('include runs a file beside its caller', function()
  check.withFolder(function(folder)
    check.writeFile(folder .. '/main.lua', "include('part.lua')")
    check.writeFile(folder .. '/part.lua', "print('included')")
    check.equal(check.script(('dofile(%q)'):format(folder .. '/main.lua')), 'included\n')
  end)
end)

test('questions about the process', function()
  local online = tonumber((check.shell('getconf _NPROCESSORS_ONLN')))
  assert(torch.getnumcores() >= 1 and torch.getnumcores() <= online)
  check.raises('a number of threads', torch.setnumthreads, 0 / 0)
  check.equal(torch.isatty(io.tmpfile()), false)
  check.matches(torch.packageLuaPath('torch'), 'cltorch/torch$')
end)
