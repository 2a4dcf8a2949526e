-- Arguments that Torch7 lets pass.

local test, check = ...
local onBoth = loadfile(check.root .. '/tests/engine/support/places.lua')(test, check)

onBoth('methods that Torch7 writes by hand ignore surplus arguments', function(new)
  local x = new { { 1, 2, 3 }, { 4, 5, 6 } }
  check.equal({ x:size():size(1), x:dim(1), x:size(2, 'a'), x:nElement(x) }, { 2, 2, 3, 6 })
  check.equal(x:narrow(2, 2, 1, 9):t(1):clone(x):float(true), { { 2, 5 } })
  check.equal(new(2):copy(x:max(2)), { 3, 6 })
  check.equal(x:view(torch.LongStorage { 6 }, 'a'):size(x):totable(1), { 6 })
  assert(x.new(x, 1):isSetTo(x))
end)

onBoth('arithmetic does not', function(new)
  check.raises('invalid arguments', new(2).exp, new(2), 1, 2)
end)

onBoth('text that reads as a number is an index', function(new)
  local x = new { { 1, 2 }, { 3, 4 } }
  check.equal({ x['2']['1'], x[{ '1', '2' }], x:storage()['4'] }, { 3, 2, 4 })
end)

onBoth('set takes sizes, eye a negative width, and cat nothing', function(new)
  check.equal(new():set(2, 3):size():totable(), { 2, 3 })
  check.equal(new():eye(2, -1), { { 1, 0 }, { 0, 1 } })
  check.equal(new({ 1 }):cat(new(), new()), { 1 })
end)

onBoth('apply leaves an element for which the function gives a boolean', function(new)
  local x = new { -1, 2 }:apply(function(value)
    return value > 0 and 2 * value
  end)
  check.equal(x, { -1, 4 })
end)

onBoth('a function without tensors takes the type of its result last', function(new, typeName)
  check.equal(torch.range(1, 3, typeName), new { 1, 2, 3 })
  check.equal(torch.zeros(torch.LongStorage { 2 }, typeName), new { 0, 0 })
  for _, result in ipairs {
    torch.eye(2, typeName),
    torch.rand(2, 3, typeName),
    torch.randperm(4, typeName),
  } do
    check.equal(torch.type(result), typeName)
  end
  check.raises('invalid arguments: number string', torch.eye, 2, 'torch.OddTensor')
end)

test('a class knows the size of its elements', function()
  local sizes = { torch.FloatStorage.elementSize(), torch.ShortTensor.elementSize() }
  check.equal({ sizes, torch.ClLongTensor():elementSize() }, { { 4, 2 }, 8 })
end)

test('serialised bytes may come as a CharTensor', function()
  local bytes = torch.CharTensor(torch.serializeToStorage { 7 })
  local padded = torch.cat(torch.CharTensor { 1 }, bytes)
  check.equal(torch.deserializeFromStorage(padded:narrow(1, 2, bytes:size(1))), { 7 })
end)
