-- Mistakes are errors that name the layer, its place and the cure.

local test, check = ...

require('clnn')
require('nngraph')

local cases = dofile(check.root .. '/tests/nn/support/cases.lua')

local ROWS = dofile(check.root .. '/tests/nn/support/spatial_cases.lua')
for _, list in ipairs({ cases.layers, cases.criterions }) do
  for _, row in ipairs(list) do
    ROWS[#ROWS + 1] = row
  end
end

local HOST, DEVICE = torch.ones(2, 3), torch.ones(2, 3):cl()

local function passes(layer, input, second)
  layer:forward(input, second)
  layer:backward(input, second)
end

-- Returns the message without its traceback.
local function messageOf(fn, ...)
  local ok, message = pcall(fn, ...)
  assert(not ok, 'no error')
  return (message:gsub('\nstack traceback:.*', ''))
end

test('the usual mistakes are named with their cure, and without internals', function()
  local classes = torch.ones(2):cl()
  for _, row in ipairs({
    { 'ClassNLLCriterion.*target is missing', nn.ClassNLLCriterion():cl(), DEVICE },
    { 'MSECriterion.*on the host.*call :cl%(%)', nn.MSECriterion(), DEVICE, DEVICE },
    { 'CrossEntropyCriterion.*call :cl%(%)', nn.CrossEntropyCriterion(), DEVICE, classes },
    { 'the target is a torch.DoubleTensor.*:cl%(%)', nn.MSECriterion():cl(), DEVICE, HOST },
    { 'count from 1', nn.ClassNLLCriterion(), HOST, torch.zeros(2) },
    { 'Linear%(3 %-> 2%).*takes a tensor', nn.Linear(3, 2):cl(), { DEVICE } },
    { 'Bottle.*takes a tensor', nn.Bottle(nn.Tanh()), { HOST } },
    { 'CAddTable.*takes a table', nn.CAddTable(), HOST },
    { 'tensor 2 of the input.*:cl%(%)', nn.CAddTable():cl(), { DEVICE, HOST } },
    { 'convert the input with :cl%(%)', nn.Linear(3, 2):cl(), HOST },
    { 'convert the input with :double%(%)', nn.Tanh(), HOST:float() },
    { 'gradOutput is missing', nn.Linear(3, 2), HOST },
    { 'gradOutput is missing', nn.ConcatTable():add(nn.Tanh()), HOST },
    { 'shaped like the output.*2x2', nn.Linear(3, 2), HOST, HOST },
    { 'gradOutput is a torch.DoubleTensor.*:cl%(%)', nn.Linear(3, 3):cl(), DEVICE, HOST },
    { 'dimension is not set', nn.JoinTable(), { HOST } },
    { 'nn.Tanh is a class', nn.Sequential():add(nn.Tanh), HOST },
    { 'expected a module, got number', nn.ConcatTable():add(5), HOST },
  }) do
    local message = messageOf(passes, row[2], row[3], row[4])
    check.matches(message, row[1])
    assert(not message:find('attempt to') and not message:find('invalid arguments'), message)
  end
  check.raises('call forward before', nn.Tanh().backward, nn.Tanh(), HOST, HOST)
end)

test('the place leads through containers, decorators, graphs and criterions', function()
  local x = nn.Identity()()
  local last = nn.Bottle(nn.Linear(3, 2))(x):annotate({ name = 'head' })
  local net = nn.Sequential():add(nn.Identity()):add(nn.gModule({ x }, { last }))
  check.matches(
    messageOf(passes, net, DEVICE),
    '^\nIn 2 module of nn.Sequential:\nIn head, declared at [^\n]*errors_test.lua[^\n]*\n'
      .. 'In 1 module of nn.Bottle:\nnn.Linear%(3 %-> 2%) failed in forward[^\n]*call :cl%(%)'
  )
  local both = nn.ParallelCriterion():add(nn.MSECriterion()):add(nn.AbsCriterion())
  local pattern = 'In 2 criterion of nn.ParallelCriterion:\nnn.AbsCriterion.*target is missing'
  check.raises(pattern, passes, both, { HOST, HOST }, { HOST })
end)

test("a user's layer keeps its own message, traceback, error objects and results", function()
  local layer, token = nn.Identity(), {}
  function layer.updateOutput(_, input)
    if input == 'fine' then return 1, 2, 3 end
    return input.absent.field or error(token)
  end
  check.equal({ layer:forward('fine') }, { 1, 2, 3 })
  check.raises("attempt to index field 'absent'.*traceback:.*errors_test.lua", passes, layer, {})
  local net = nn.Sequential():add(layer)
  assert(select(2, pcall(passes, net, { absent = {} })) == token)
end)

test('no layer takes a missing input for its own output', function()
  for _, row in ipairs(ROWS) do
    local layer, target = cases.build(row), cases.draw(row[4])
    layer:forward(cases.draw(row[3]), target)
    assert(row[1] == 'Identity' or not pcall(layer.forward, layer, nil, target), row[1])
  end
end)

-- Arguments that are values to compute with, or that are not used.
local MAY_BE_NAN =
  'Add:1 AddConstant:1 Constant:1 MulConstant:1 Padding:4 SpatialLPPooling:1 Threshold:2'

test('NaN is refused for every setting', function()
  for _, row in ipairs(ROWS) do
    for position, value in pairs(type(row[2]) == 'table' and row[2] or {}) do
      if type(value) == 'number' and not MAY_BE_NAN:find('%f[%a]' .. row[1] .. ':' .. position) then
        local given = { unpack(row[2], 1, 16) }
        given[position] = 0 / 0
        assert(not pcall(nn[row[1]], unpack(given, 1, table.maxn(given))), row[1] .. position)
      end
    end
  end
end)

test('a place or a count that is not finite is an error', function()
  for _, bad in ipairs({ 0 / 0, math.huge, -math.huge }) do
    for _, attempt in ipairs({
      { nn.Unsqueeze, bad },
      { nn.Replicate, 1, bad },
      { nn.View, 2, bad },
      { nn.SpatialMaxPooling, 2, 2, bad },
      { nn.Sequential.insert, nn.Sequential(), nn.Tanh(), bad },
      { nn.MapTable.resize, nn.MapTable(nn.Tanh()), bad },
      { nn.View.setNumInputDims, nn.View(2), bad },
      { nngraph.Node.split, nn.Identity()(), bad },
    }) do
      check.matches(messageOf(unpack(attempt)), bad == bad and 'out of range' or 'got NaN')
    end
    check.raises('invalid dimension', nn.utils.addSingletonDimension, HOST, bad)
    local unsqueeze, replicate = nn.Unsqueeze(1), nn.Replicate(2)
    unsqueeze.pos, replicate.dim = bad, bad
    check.raises('does not fit', passes, unsqueeze, HOST)
    check.raises('cannot add dimension', passes, replicate, HOST)
  end
end)

test('a fraction is cut off a size or a dimension', function()
  check.equal(nn.Sum(2.5):forward(HOST), { 3, 3 })
  local pooling, picture = nn.SpatialAdaptiveAveragePooling(2.5, 1), torch.ones(1, 2, 4)
  check.equal(pooling:backward(picture, pooling:forward(picture)):sum(), 2)
end)
