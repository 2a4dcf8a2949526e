local test, check = ...

local dok = require 'dok'

local function area(...)
  return dok.unpack(
    { ... },
    'area',
    'of a box',
    { arg = 'width', type = 'number', help = 'across', req = true },
    { arg = 'height', type = 'number', help = 'down', default = 7 },
    { arg = 'depth', type = 'number', help = 'inwards', defaulta = 'width' }
  )
end

test('dok is a global after require image, and under its other name', function()
  check.equal(check.script("require 'image' print(dok == require 'dok.inline')"), 'true\n')
end)

test('unpack takes arguments in order or by name, and fills in defaults', function()
  check.equal({ select(2, area({ width = 4 })) }, { 4, 7, 4 })
  check.equal({ select(2, area(4, false, 2)) }, { 4, false, 2 })
  local values = area({ 1, 2 })
  check.equal({ values.width, values[2] }, { { 1, 2 }, 7 })
  check.equal(area(torch.ones(2)).width, torch.ones(2))
end)

test('a missing argument, or a request for help, gives the usage', function()
  check.raises('missing argument: width\narea: of a box.*%[height = number%]  %-%- down', area)
  check.raises('area: of a box', dok.unpack, { __printhelp = true }, 'area', 'of a box')
  check.matches(tostring(area(1).usage), 'default: 7')
  check.matches(dok.usage('f', nil, 'f(1)', { type = 'number', req = true }), 'number.*f%(1%)')
end)

test('error names its domain', function()
  check.raises('<image%.crop> too wide$', dok.error, 'too wide', 'image.crop')
end)
