-- The flag changes the whole Lua state, so each case runs in a clth of its own.

local test, check = ...

local function underFlag(code)
  local command = 'CLTORCH_QUIET=1 %s --cuda-as-cl -e %s </dev/null'
  local output, status = check.shell(command:format(check.clth, check.quote(code)))
  assert(status == 0, output)
  return (output:gsub('%s+', ' '):gsub(' $', ''))
end

test('without the flag nothing pretends to be CUDA', function()
  local output = check.script([[
    require 'clnn'
    print(torch.CudaTensor, torch.Tensor().cuda, rawget(_G, 'cutorch'), (pcall(nn.Linear(1,
      1).cuda, nn.Linear(1, 1))))
    require 'cunn']])
  check.matches(output, "^nil%s+nil%s+nil%s+false.*module 'cunn' not found.*%-%-cuda%-as%-cl")
end)

test("every device class has cutorch's name, and answers to its own too", function()
  check.equal(
    underFlag([[
    local seen = {}
    for _, suffix in ipairs { '', 'Byte', 'Char', 'Short', 'Int', 'Long', 'Half', 'Double' } do
      local name, own = 'torch.Cuda' .. suffix .. 'Tensor', 'torch.Cl' .. suffix .. 'Tensor'
      local host, class = torch.Tensor { 1, 2 }, torch.getmetatable(name)
      local x = host['cuda' .. suffix](host)
      for _, made in ipairs { x, host:type(name), host:cuda():type(own), class.new { 1, 2 },
        torch['Cuda' .. suffix .. 'Tensor'] { 1, 2 }, torch.deserialize(torch.serialize(x)) } do
        assert(torch.type(made) == name and torch.typename(made) == name and made:type() == name)
        assert(torch.isTypeOf(made, name) and torch.isTypeOf(made, own) and made[2] == 2)
      end
      assert(torch.type(x:storage()) == 'torch.Cuda' .. suffix .. 'Storage')
      assert(tostring(x):find(name .. ' of size 2') and torch.serialize(x):find(name))
      assert(not seen[class])
      seen[class] = true
    end
    torch.setdefaulttensortype('torch.CudaTensor')
    print(torch.zeros(1):type(), torch.Tensor(2):copyAsync(torch.FloatTensor { 1, 2 })[2])
  ]]),
    'torch.CudaTensor 2'
  )
end)

test('classes are whole again after their serialisation is swapped and swapped back', function()
  -- As threads.sharedserialize does around each job.
  check.equal(
    underFlag([[
    local theirs = {}
    for _, word in ipairs { '', 'Byte', 'Char', 'Short', 'Int', 'Long', 'Half', 'Double' } do
      for _, kind in ipairs { 'Tensor', 'Storage' } do
        local name = 'torch.Cuda' .. word .. kind
        theirs[name] = {
          __factory = function(file) return torch.pushudata(file:readLong(), name) end,
          write = function(self, file) file:writeLong(torch.pointer(self)) self:retain() end,
          read = function() end,
        }
      end
    end
    local function swapping(fields, job, value)
      local function swap()
        for name, other in pairs(theirs) do
          local class = torch.getmetatable(name)
          for _, field in ipairs(fields) do
            class[field], other[field] = other[field], class[field]
          end
        end
      end
      swap()
      local result = job(value)
      swap()
      return result
    end
    local x = torch.range(1, 500):cuda()
    for _ = 1, 3 do
      local job = swapping({ '__factory', '__write', 'write' }, torch.serialize, { x })
      local shared = swapping({ '__factory', '__read', 'read' }, torch.deserialize, job)[1]
      local bytes = torch.serialize(x)
      assert(torch.pointer(shared) == torch.pointer(x))
      print(#bytes > 2000, torch.deserialize(bytes):sum())
    end
  ]]),
    ('true 125250'):rep(3, ' ')
  )
end)

test("masks and indices have cutorch's types, and still mix with floats", function()
  check.equal(
    underFlag([[
    local x = torch.FloatTensor { { 1, 5, 3 }, { 4, 2, 6 } }:cuda()
    local mask, at = x:gt(3), select(2, x:max(2))
    print(mask:type(), mask:sum(), at:type(), x:gather(2, at):sum(), x:clone():cmul(mask):sum())
  ]]),
    'torch.CudaByteTensor 3 torch.CudaLongTensor 11 15'
  )
end)

test('a module converts to half precision, and gives nearly the same answer', function()
  check.equal(
    underFlag([[
    require 'cunn'
    local layer, input = nn.Linear(8, 3), torch.randn(2, 8)
    local expected = layer:forward(input):float()
    local output = layer:cudaHalf():forward(input:cudaHalf())
    print(cutorch.hasHalf, torch.type(output), (output:float() - expected):abs():max() < 2e-2)
  ]]),
    'true torch.CudaHalfTensor true'
  )
end)

test('a finite-difference check of a layer in double comes out tight', function()
  check.equal(
    underFlag([[
    require 'cunn'
    local layer = nn.Sequential():add(nn.Linear(4, 3)):add(nn.Tanh()):type('torch.CudaDoubleTensor')
    local input = torch.randn(4):cudaDouble()
    layer:forward(input)
    local analytic = layer:backward(input, torch.ones(3):cudaDouble())[2]
    local function total(shift)
      local moved = input:clone()
      moved[2] = moved[2] + shift
      return layer:forward(moved):sum()
    end
    print(math.abs((total(1e-6) - total(-1e-6)) / 2e-6 - analytic) < 1e-8)
  ]]),
    'true'
  )
end)

test('cutorch answers for the OpenCL device', function()
  check.equal(
    underFlag([[
    require 'cutorch'
    cutorch.setDevice(1)
    cutorch.manualSeed(3)
    local state, first = cutorch.getRNGState(), torch.CudaTensor(1):uniform()[1]
    cutorch.setRNGState(state)
    cutorch.reserveStreams(2)
    cutorch.setStream(2)
    cutorch.synchronize()
    local properties = cutorch.getDeviceProperties(1)
    print(torch.CudaTensor(1):uniform()[1] == first, cutorch.getStream(),
      (pcall(cutorch.setStream, 3)),
      properties.name == cltorch.getDeviceProperties(1).deviceName, properties.freeGlobalMem > 0,
      cutorch.createCudaHostTensor(2):type())
  ]]),
    'true 2 false true true torch.FloatTensor'
  )
end)

test('a model that is already on the device keeps its flat parameters', function()
  check.equal(
    underFlag([[
    require 'cunn'
    local model = nn.DataParallelTable(1):add(nn.Linear(2, 1), {1})
      :add(nn.Linear(2, 1), {99}):cuda()
    local parameters = model:getParameters()
    model:type('torch.CudaTensor'):type('torch.ClTensor'):cuda():cl()
    parameters:fill(2)
    print(parameters:size(1), model:forward(torch.ones(2):cuda())[1], model:type())
  ]]),
    'cltorch: DataParallelTable names 2 devices, and runs on the 1 present 3 6 torch.CudaTensor'
  )
end)

test("cudnn's layers have its names and arguments, and nn's results", function()
  check.equal(
    underFlag([[
    require 'cudnn'
    local model = nn.Sequential()
      :add(cudnn.SpatialConvolution(2, 2, 1, 1, 1, 1, 0, 0, 2):fastest():noBias())
      :add(cudnn.ClippedReLU(6, true)):add(cudnn.SpatialAveragePooling(2, 2))
    model:get(1).weight:fill(2)
    local input = torch.range(1, 16):view(1, 2, 2, 4):add(-2)
    print(#model:findModules('cudnn.SpatialConvolution'),
      unpack(model:forward(input):view(-1):totable()))
    print(torch.type(cudnn.convert(model:clone(), nn):get(2)), cudnn.convert(nn.ReLU(), cudnn))
    print(torch.deserialize(torch.serialize(model)):forward(input):sum())
    local criterion, target = cudnn.SpatialCrossEntropyCriterion(), torch.ones(1, 2, 4)
    print(criterion:forward(input * 0, target) == math.log(2), criterion:backward(input * 0,
      target):max())
    print(select(2, pcall(cudnn.SpatialDivisiveNormalization)):match('never ran'))
  ]]),
    '1 3 4.5 6 6 nn.HardTanh cudnn.ReLU 19.5 true 0.0625 never ran'
  )
end)
