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

test('CUDA tensors are ClTensors under every name', function()
  check.equal(
    underFlag([[
    local x = torch.Tensor{1, 2}
    local made = { x:cuda(), x:type('torch.CudaTensor'), torch.CudaTensor(2),
      torch.CudaLongTensor(2),
      torch.CudaByteTensor.new{1}, torch.getmetatable('torch.CudaTensor').new(), x:cudaHalf(),
        x:cudaDouble() }
    for _, tensor in ipairs(made) do assert(torch.type(tensor) == 'torch.ClTensor') end
    torch.setdefaulttensortype('torch.CudaTensor')
    print(torch.isTypeOf(made[1], 'torch.CudaTensor'), torch.zeros(1):type(),
      made[3]:copyAsync(x)[2])
  ]]),
    'true torch.ClTensor 2'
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

test('integer types convert as on the host, or refuse what float32 cannot hold', function()
  check.equal(
    underFlag([[
    local x = torch.Tensor{-1.5, 300.7}
    print(x:cudaLong()[1], x:cuda():cudaLong()[2], x:cuda():cudaByte()[2],
      torch.LongTensor{2^40}:cudaLong()[1] == 2^40)
    for _, convert in ipairs {
      function() return torch.LongTensor{2^24 + 1}:cudaLong() end,
      function() return torch.LongTensor{2^62}:add(1):type('torch.CudaLongTensor') end,
      function() return torch.CudaIntTensor{2^24 + 1} end,
      function() return torch.Tensor{0.1}:cudaDouble() end,
    } do assert(select(2, pcall(convert)):find('float32, which cannot hold')) end
  ]]),
    '-1 300 44 true'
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
    model:type('torch.CudaTensor'):cuda()
    parameters:fill(2)
    print(parameters:size(1), model:forward(torch.ones(2):cuda())[1], model:type())
  ]]),
    'cltorch: DataParallelTable names 2 devices, and runs on the 1 present 3 6 torch.ClTensor'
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
