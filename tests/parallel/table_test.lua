-- nn.DataParallelTable and nn.GPU. Only PoCL can be asked for more devices; elsewhere one is named
-- twice.

local test, check = ...
local support = loadfile(check.root .. '/tests/parallel/support.lua')(check)

local isPocl = cltorch.getDeviceProperties(1).platformName == 'Portable Computing Language'
local DEVICES = 'POCL_DEVICES="pthread pthread pthread"'

local PRELUDE = [[
  require 'clnn'
  torch.manualSeed(1)
  local two, three = math.min(2, cltorch.getDeviceCount()), math.min(3, cltorch.getDeviceCount())
  local function same(a, b)
    if type(b) == 'table' then
      assert(#a == #b)
      for i = 1, #b do same(a[i], b[i]) end
      return
    end
    assert(a:isSameSizeAs(b) and (a:float() - b:float()):abs():max() < 1e-5, 'values differ')
  end
  local function raises(pattern, fn, ...)
    local ok, message = pcall(fn, ...)
    assert(not ok and message:find(pattern), message)
  end
  local function mlp()
    return nn.Sequential():add(nn.Linear(3, 5)):add(nn.Tanh()):add(nn.Linear(5, 2)):float()
  end
  local function rand(...) return torch.rand(...):float() end
]]

local function case(name, code)
  test(name, function()
    check.equal({ check.script(PRELUDE .. code, DEVICES) }, { '', 0 })
  end)
end

case(
  'passes and updates match one module, for any batch size',
  [[
  local host = mlp()
  local net = nn.DataParallelTable(1):add(host:clone(), { two, 1, three }):cl()
  host:zeroGradParameters() net:zeroGradParameters()
  for step, batch in ipairs { 7, 1, 2, 6 } do
    local x, gradient = rand(batch, 3), rand(batch, 2)
    same(net:forward(step % 2 == 0 and x or x:cl()), host:forward(x))
    same(net:backward(x, gradient:cl(), 0.5), host:backward(x, gradient, 0.5))
    same(select(2, net:parameters()), select(2, host:parameters()))
    net:updateParameters(0.1) host:updateParameters(0.1)
  end
  assert(net.output:getDevice() == two and net:get(1):get(1).weight:getDevice() == two)
  assert(cltorch.getDevice() == 1)
  local x, gradient = rand(5, 3), rand(5, 2)
  for _, model in ipairs { net, host } do
    model:forward(x) model:backwardUpdate(x, gradient, 0.3)
  end
  same(net:parameters(), host:parameters())
]]
)

case(
  'nested tables split along any dimension, and shared weights count once',
  [[
  local linear = nn.Linear(3, 2)
  local twin = linear:clone('weight', 'bias', 'gradWeight', 'gradBias')
  local pair = nn.ParallelTable():add(nn.Bottle(linear)):add(nn.Bottle(twin))
  local host = nn.ParallelTable():add(pair):add(nn.Identity()):float()
  local net = nn.DataParallelTable(2, true):add(host:clone():cl(), { 1, two })
  local _, gradients = net:getParameters()
  local _, expected = host:getParameters()
  local x = { { rand(2, 5, 3), rand(4, 5, 3) }, rand(1, 3) }
  local gradient = { { rand(2, 5, 2), rand(4, 5, 2) }, rand(1, 3) }
  same(net:forward(x), host:forward(x))
  same(net:updateGradInput(x, gradient), host:updateGradInput(x, gradient))
  net:accGradParameters(x, gradient) host:accGradParameters(x, gradient)
  same(gradients, expected)
]]
)

case(
  'every replica sees changed parameters, modes and statistics',
  [[
  local body = mlp():add(nn.BatchNormalization(2)):add(nn.Dropout(0.5))
  local net = nn.DataParallelTable(1):add(body, { 1, two }):cl()
  local parameters, x = net:getParameters(), rand(8, 3):cl()
  net:forward(x)
  parameters:uniform()
  net:evaluate()
  same(net:forward(x), body:clone():forward(x))
  parameters:uniform()
  net:syncParameters()
  same(net:forward(x), body:clone():forward(x))
  local visits = 0
  net:apply(function(layer)
    if layer.p then layer.p, visits = 0, visits + 1 end
  end)
  net:training()
  assert(visits == 2 and net:forward(x):eq(0):sum() == 0)
]]
)

case(
  'it is saved, cloned, cleared and converted with one copy of the weights',
  [[
  local host, x = mlp(), rand(4, 3)
  local net = nn.DataParallelTable(1):add(host:clone(), { two, 1 }):cl()
  net:forward(x)
  local loaded = torch.deserialize(torch.serialize(net))
  for _, copy in ipairs { net:clone(), loaded, net:clearState() } do
    assert(torch.type(copy) == 'nn.DataParallelTable' and #copy.modules == 1)
    same(copy:forward(x), host:forward(x))
    assert(copy.output:getDevice() == two and #copy.gpuAssignments == 2)
  end
  same(net:float():forward(x), host.output)
  same(net:backward(x, host.output), host:backward(x, host.output))
  assert(torch.type(net.output) == 'torch.FloatTensor')
]]
)

case(
  "cunn's own layout loads, with its helper object",
  [[
  local Stored = torch.class('XnXDataParallelTable', {})
  torch.class('XnXDataParallelTableXBasic', {})
  local host, x = mlp(), rand(4, 3)
  Stored.__version = 3
  function Stored:write(file)
    file:writeObject({ 1, 2, 3, 4 })
    local impl = torch.setmetatable({ dpt = self }, 'XnXDataParallelTableXBasic')
    file:writeObject({ modules = { host:clone():cl() }, dimension = 1, impl = impl, inputGpu = {} })
  end
  local bytes = torch.serialize(torch.setmetatable({}, 'XnXDataParallelTable'))
  nn.DataParallelTable.deserializeNGPUs = two
  local net = torch.deserialize((bytes:gsub('XnXData', 'nn.Data'):gsub('XBasic', '.Basic')))
  assert(#net.gpuAssignments == two and not net.impl)
  same(net:forward(x), host:forward(x))
]]
)

case(
  'misuse is an error that names the cause',
  [[
  local function new(module) return nn.DataParallelTable(2):add(module, { 1, two }):cl() end
  local net = new(nn.Identity())
  raises('positive whole number', nn.DataParallelTable, 0)
  raises('add a module first', net.forward, nn.DataParallelTable(1), rand(2))
  raises('device 9 out of range', net.add, net, mlp(), { 9 })
  raises('x is not a device number', net.add, net, mlp(), { 1, 'x' })
  raises('needs a forward pass', net.backward, net, rand(2, 2), rand(2, 2))
  raises('size 4 has no dimension 2', net.forward, net, rand(4))
  raises('got a number', net.forward, net, { rand(2, 2), 5 })
  net:forward(rand(2, 2))
  raises('smaller batch', net.backward, net, rand(2, 2), rand(2, 1))
  raises('cannot be joined along dimension 2', net.forward, new(nn.Sum(2)), rand(3, 4))
  raises('size mismatch', net.forward, new(nn.Linear(7, 1)), rand(3, 4))
  assert(cltorch.getDevice() == 1 and #net.gpuAssignments == 2)
]]
)

case(
  'a new container hides no layer from nn.GPU or from the table',
  [[
  local function holder()
    local layer = nn.Linear(2, 1):cl()
    layer.weight:fill(2) layer.bias:fill(1)
    local twin = layer:clone('weight', 'bias')
    return nn.Sequential():add(nn.ConcatTable():add(layer):add(twin)):add(nn.CAddTable():cl())
  end
  for _, net in ipairs {
    nn.GPU(holder(), two, 1),
    nn.GPU(holder():add(nn.Identity()), two, 1):cl(),
    nn.GPU(holder(), 1, 1):setDevice(two),
    nn.DataParallelTable(1):add(holder(), { two, 1 }):cl(),
    torch.deserialize(torch.serialize(nn.GPU(holder(), two, 1))),
    nn.GPU(holder(), two, 1):clone(),
  } do
    local first, second = unpack((net:findModules('nn.Linear')))
    assert(first.weight:getDevice() == two and first.gradBias:getDevice() == two)
    assert(torch.pointer(first.weight:storage()) == torch.pointer(second.weight:storage()))
    local x = torch.ClTensor { { 3, 4 }, { 0, 0 } }
    same(net:forward(x), torch.Tensor { { 30 }, { 2 } })
    same(net:backward(x, torch.ClTensor { { 1 }, { 0 } }), torch.Tensor { { 4, 4 }, { 0, 0 } })
  end
  local inner = nn.GPU(nn.Linear(2, 2), three)
  nn.GPU(nn.Sequential():add(inner), two):cl()
  assert(inner:get(1).weight:getDevice() == three and cltorch.getDevice() == 1)
  if two == 2 then
    raises('input is on device 1, but the layer is on device ' .. three, inner:get(1).forward,
      inner:get(1), torch.ClTensor(2))
  end
]]
)

case(
  "nn.GPU loads from Torch7's layout, and from the first release's",
  [[
  local Stored = torch.class('XnXGPU', {})
  for _, header in ipairs { { 'torch.ClTensor', two }, false } do
    function Stored:write(file)
      if header then file:writeObject(header) end
      file:writeObject { modules = { mlp():cl() }, device = two, outdevice = 1,
        _type = 'torch.ClTensor' }
    end
    local net = torch.deserialize((torch.serialize(Stored.new()):gsub('XnXGPU', 'nn.GPU')))
    assert(net:parameters()[1]:getDevice() == two and net:forward(rand(3):cl()):getDevice() == 1)
  end
]]
)

test('beside an installed cunn, it leaves the name free', function()
  check.withFolder(function(folder)
    check.writeFile(folder .. '/cunn.lua', "torch.class('nn.DataParallelTable', 'nn.Container')")
    local code = [[
      local loaded = torch.load(os.getenv('MODEL'))
      assert(torch.type(loaded) == 'clnn.DataParallelTable' and #loaded == 1)
      require 'cunn'
      local net = clnn.DataParallelTable(1):add(nn.Identity()):cl()
      io.write(torch.type(net:clone()), ' ', net:forward(torch.ones(3)):sum())]]
    local model = 'MODEL=' .. check.quote(folder .. '/model.t7')
    local saving = "torch.save(os.getenv('MODEL'), nn.DataParallelTable():add(nn.Tanh()))"
    check.script("require 'clnn' " .. saving, model)
    local path = (' LUA_PATH=%s'):format(check.quote(folder .. '/?.lua;;'))
    check.equal(check.script(code, model .. path), 'clnn.DataParallelTable 3')
  end)
end)

if isPocl then
  test('two or three devices train the character LSTM as one does', function()
    support.withText(function(folder)
      local start = support.train(folder, '', '-iterations 1 -rate 0')
      local alone = support.train(folder, '', '')
      support.expectSame(support.train(folder, DEVICES, '-devices 2'), alone, start)
      support.train(folder, DEVICES, '-devices 2 -iterations 9')
      support.expectSame(support.train(folder, DEVICES, '-devices 3 -resume'), alone, start)
    end)
  end)
end
