-- The class system and the type queries.

local case = ...

-- Classes register globally, so each definition takes a new name inside this package.
local PACKAGE = 'conformance'
_G[PACKAGE] = {}

local function define(name, parent)
  local fullName = PACKAGE .. '.' .. name
  local class, parentClass
  if parent then
    class, parentClass = torch.class(fullName, PACKAGE .. '.' .. parent)
  else
    class = torch.class(fullName)
  end
  return class, _G[PACKAGE][name], parentClass
end

local function mapValues(fn)
  return fn(torch.FloatTensor(1)),
    fn(torch.LongStorage(1)),
    fn({}),
    fn(1),
    fn('text'),
    fn(true),
    fn(print)
end

case('type', function()
  return torch.type(nil), mapValues(torch.type)
end)
case('typename', function()
  return mapValues(function(v)
    return torch.typename(v) or false
  end)
end)
case('isTensor', function()
  return torch.isTensor(nil), mapValues(torch.isTensor)
end)
case('isStorage', function()
  return torch.isStorage(nil), mapValues(torch.isStorage)
end)

case('constructor and methods', function(t)
  local Counter, new = define('Counter')
  function Counter:__init(start, step)
    self.value, self.step = start, step or 1
  end
  function Counter:advance()
    self.value = self.value + self.step
    return self
  end
  local a, b = new(t.int(1, 99)), Counter.new(5, t.int(2, 9))
  return a:advance():advance().value,
    b:advance().value,
    torch.type(a),
    torch.typename(a),
    type(a),
    Counter.__typename,
    tostring(a)
end)

case('no constructor', function()
  local _, new = define('Bare')
  return torch.type(new()), next(new()) == nil
end)

case('inheritance', function(t)
  local Base = define('Base')
  function Base:__init(size)
    self.size = size
  end
  function Base:describe()
    return 'base ' .. self.size
  end
  local Derived, new, parent = define('Derived', 'Base')
  function Derived:__init(size)
    parent.__init(self, 2 * size)
  end
  function Derived:describe()
    return 'derived, ' .. parent.describe(self)
  end
  local _, newLeaf = define('Leaf', 'Derived')
  function Base.late()
    return 'added later'
  end
  local object = new(t.int(1, 99))
  return object:describe(), object.late(), rawequal(parent, Base), newLeaf(3):describe()
end)

case('constructor table forwards to the class', function()
  local class, new = define('Forwarded')
  function new.twice(v)
    return 2 * v
  end
  class.limit = 7
  return class.twice(4), new().twice(5), new.limit, new.__typename
end)

case('isTypeOf', function()
  local _, newAnimal = define('Animal')
  local _, newCat = define('Cat', 'Animal')
  local cat, animal = newCat(), newAnimal()
  return torch.isTypeOf(cat, PACKAGE .. '.Cat'),
    torch.isTypeOf(cat, PACKAGE .. '.Animal'),
    torch.isTypeOf(animal, PACKAGE .. '.Cat'),
    torch.isTypeOf(cat, newAnimal),
    torch.isTypeOf(animal, newCat),
    torch.isTypeOf({}, newAnimal)
end)

case('isTypeOf tensors', function()
  local x = torch.FloatTensor()
  return torch.isTypeOf(x, 'torch.FloatTensor'),
    torch.isTypeOf(x, 'torch.DoubleTensor'),
    torch.isTypeOf(x, 'torch.*Tensor'),
    torch.isTypeOf(x, torch.FloatTensor),
    torch.isTypeOf(3, 'torch.FloatTensor')
end)

case('operators', function(t)
  local Amount, new = define('Amount')
  function Amount:__init(value)
    self.value = value
  end
  function Amount:__add__(other)
    return new(self.value + other.value)
  end
  function Amount:__mul__(factor)
    return new(self.value * factor)
  end
  function Amount:__unm__()
    return new(-self.value)
  end
  function Amount:__call__(a, b)
    return self.value + a * b
  end
  function Amount:__tostring__()
    return '<' .. self.value .. '>'
  end
  local amount = new(t.int(1, 99))
  return tostring(-(amount + new(2)) * 3),
    amount(2, 5),
    t.raises(function()
      return amount / 2
    end)
end)

case('operators are inherited', function()
  local Callable = define('Callable')
  function Callable:__call__(v)
    return torch.type(self) .. v
  end
  function Callable.__tostring__()
    return 'callable'
  end
  local _, new = define('CallableChild', 'Callable')
  return new()('!'), tostring(new())
end)

case('index hooks', function()
  local Squares, new = define('Squares')
  function Squares.__index__(_, key)
    if type(key) == 'number' then return key * key, true end
    return false
  end
  function Squares:__newindex__(key, value)
    if type(key) ~= 'number' then return false end
    rawset(self, 'last', key + value)
    return true
  end
  function Squares.name()
    return 'squares'
  end
  local object = new()
  object[3], object.label = 4, 'plain'
  return object[5], object[3], object.last, object.label, object.name()
end)

case('class in a local table', function()
  local package = {}
  local class = torch.class(PACKAGE .. '.Private', package)
  function class:__init()
    self.ready = true
  end
  return package.Private().ready, torch.type(package.Private()), _G[PACKAGE].Private == nil
end)

case('class without a package', function()
  torch.class('ConformanceGlobal')
  return torch.type(_G.ConformanceGlobal())
end)

case('definition errors', function(t)
  define('Once')
  return t.raises(function()
    define('Once')
  end),
    t.raises(function()
      define('Orphan', 'Unknown')
    end),
    t.raises(function()
      torch.class('conformanceUnknown.Thing')
    end)
end)

case('getmetatable', function()
  local class, new = define('Registered')
  return rawequal(torch.getmetatable(PACKAGE .. '.Registered'), class),
    rawequal(getmetatable(new()), class),
    torch.getmetatable('torch.NoSuchClass') == nil,
    torch.getmetatable('torch.IntTensor').__typename
end)

case('methods added to a tensor class', function(t)
  function torch.ShortTensor:conformanceDoubled()
    return self * 2
  end
  rawset(torch.getmetatable('torch.ShortTensor'), 'conformanceFirst', function(self)
    return self[1]
  end)
  local x = torch.ShortTensor({ t.int(1, 99), 2 })
  return x:conformanceDoubled(), x:conformanceFirst(), torch.IntTensor().conformanceFirst == nil
end)

case('setmetatable', function()
  local class = define('Adopted')
  function class:get()
    return self.value
  end
  local object = { value = 3 }
  torch.setmetatable(object, PACKAGE .. '.Adopted')
  return object:get(), torch.type(object)
end)

case('factory', function()
  local class = define('Built')
  function class:__init()
    self.initialised = true
  end
  local object = torch.factory(PACKAGE .. '.Built')()
  local x = torch.factory('torch.FloatTensor')()
  return torch.type(object),
    object.initialised == nil,
    x:type(),
    x:dim(),
    torch.factory('torch.NoSuchClass') == nil
end)

case('getconstructortable', function()
  return rawequal(torch.getconstructortable('torch.FloatTensor'), torch.FloatTensor),
    torch.getconstructortable('torch.LongStorage')(3):size()
end)

case('version', function()
  local class, new = define('Versioned')
  local before = torch.version(new())
  class.__version = 3
  return before, torch.version(new()), torch.version(torch.FloatTensor())
end)

case('pointer', function()
  local x, list = torch.FloatTensor(4, 2), {}
  local pointer = torch.pointer
  return type(pointer(x)),
    pointer(x) == pointer(x),
    pointer(x) == pointer(x:t()),
    pointer(x:storage()) == pointer(x[2]:storage()),
    pointer(x:storage()) == pointer(x:clone():storage()),
    pointer(list) == pointer(list),
    pointer(list) == pointer({})
end)

case('tensors as table keys', function()
  local x = torch.ones(2)
  local names = { [x] = 'x' }
  return names[x:mul(2)], names[x:clone()] == nil, x == x:clone()
end)
