-- Asks for kernels, and looks at no result:  clth work.lua NAME

require 'clnn'

local root = paths.dirname(paths.dirname(paths.dirname(paths.thisfile())))

local function tensor(...)
  return torch.ClTensor(...):zero()
end

local work = {}

function work.graph()
  local iterate = dofile(root .. '/tests/nn/support/unrolled.lua')(4)
  for _ = 1, 3 do
    iterate()
  end
end

function work.lstm()
  local path = root .. '/examples/char_lstm.lua'
  local checkpoint = os.getenv('FAKE_SOURCES') .. '/model.t7'
  _G.arg = { [0] = path, '-iterations', '3', '-sample', '0', '-checkpoint', checkpoint }
  dofile(path)
end

function work.resnet()
  local net = dofile(root .. '/examples/support/resnet.lua')(1000):cl()
  local input, slopes = tensor(16, 3, 224, 224), tensor(16, 1000)
  for _ = 1, 2 do
    net:zeroGradParameters()
    net:forward(input)
    net:backward(input, slopes)
    net:updateParameters(1e-6)
  end
  net:evaluate()
  net:forward(input)
end

local function types()
  return {
    'torch.ClTensor',
    cltorch.getDeviceProperties().hasDouble and 'torch.ClDoubleTensor' or nil,
  }
end

-- Rows and columns that lead to each vendor's tiles.
local RESULTS = { { 2048, 2048 }, { 96, 4096 }, { 4096, 96 }, { 128, 128 } }

-- Each tile, with each order of the factors, aligned or not, alone and in a sum.
function work.products()
  local function matrix(kind, transposed, rows, columns)
    if not transposed then return torch.Tensor():type(kind):resize(rows, columns) end
    return matrix(kind, false, columns, rows):t()
  end
  for _, kind in ipairs(types()) do
    for _, sizes in ipairs(RESULTS) do
      for variant = 0, 7 do
        local order, depth = variant % 4, variant < 4 and 64 or 63
        local rows, columns = sizes[1] + depth - 64, sizes[2]
        local a = matrix(kind, order >= 2, rows, depth)
        local b = matrix(kind, order % 2 == 1, depth, columns)
        torch.mm(a, b):addmm(a, b):addmm(a, b)
        cltorch.synchronize()
      end
    end
  end
end

-- Taps, stride, padding, and the image's side.
local WINDOWS = {
  { 1, 1, 0, 32 },
  { 1, 1, 0, 31 },
  { 3, 1, 0, 34 },
  { 3, 1, 1, 32 },
  { 3, 2, 1, 63 },
}

-- The same for the passes of convolutions.
function work.convolutions()
  cltorch.setWinograd(false)
  for _, kind in ipairs(types()) do
    for _, planes in ipairs { 3, 32, 64, 256 } do
      for _, window in ipairs(WINDOWS) do
        local taps, stride, pad, side = unpack(window)
        local layer = nn.SpatialConvolution(planes, planes, taps, taps, stride, stride, pad, pad)
        local input = layer:type(kind).weight.new(16, planes, side, side)
        layer:backward(input, layer:forward(input))
        cltorch.synchronize()
      end
    end
  end
end

-- The tiles that a search tries.
function work.candidates()
  cltorch.setBenchmark(true)
  torch.mm(tensor(128, 128), tensor(128, 128))
end

-- Those that stand behind tiles that a driver refuses.
function work.reserves()
  torch.mm(tensor(128, 128), tensor(128, 128))
  nn.SpatialConvolution(8, 32, 5, 5, 1, 1, 2, 2):cl():forward(tensor(8, 16, 16))
end

function work.selftest()
  cltorch.test()
end

work[arg[1]]()
cltorch.synchronize()
