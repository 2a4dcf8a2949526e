-- Asks for kernels, and looks at no result:  clth work.lua NAME

require 'clnn'
require 'nngraph'
require 'optim'

local root = paths.dirname(paths.dirname(paths.dirname(paths.thisfile())))

local function tensor(...)
  return torch.ClTensor(...):zero()
end

local work = {}

-- One time step of two LSTM layers, wired from small modules as char-rnn does it.
local function timeStep(symbols, size)
  local inputs, outputs = { nn.Identity()() }, {}
  local x, width = inputs[1], symbols
  for _ = 1, 2 do
    local cell, hidden = nn.Identity()(), nn.Identity()()
    local sums = nn.CAddTable() { nn.Linear(width, 4 * size)(x), nn.Linear(size, 4 * size)(hidden) }
    local gates = { nn.SplitTable(2)(nn.Reshape(4, size)(sums)):split(4) }
    local function gated(i, values)
      return nn.CMulTable() { nn.Sigmoid()(gates[i]), values }
    end
    local kept = nn.CAddTable() { gated(2, cell), gated(1, nn.Tanh()(gates[4])) }
    x, width = gated(3, nn.Tanh()(kept)), size
    inputs[#inputs + 1], inputs[#inputs + 2] = cell, hidden
    outputs[#outputs + 1], outputs[#outputs + 2] = kept, x
  end
  outputs[#outputs + 1] = nn.LogSoftMax()(nn.Linear(size, symbols)(x))
  return nn.gModule(inputs, outputs):cl()
end

function work.graph()
  local batch, symbols, size = 50, 65, 128
  local net, criterion = timeStep(symbols, size), nn.ClassNLLCriterion():cl()
  local weights, gradients = net:getParameters()
  local steps, inputs, state = {}, {}, {}
  for t = 1, 4 do
    steps[t] = net:clone('weight', 'bias', 'gradWeight', 'gradBias')
  end
  local targets, identity = tensor(batch):fill(1), torch.eye(symbols):cl()
  local function objective()
    gradients:zero()
    local carried = { tensor(batch, size), tensor(batch, size) }
    carried[3], carried[4] = tensor(batch, size), tensor(batch, size)
    local slopes = { unpack(carried) }
    for t, step in ipairs(steps) do
      inputs[t] = { identity:index(1, torch.LongTensor(batch):fill(1)), unpack(carried, 1, 4) }
      carried = step:forward(inputs[t])
      criterion:forward(carried[5], targets)
    end
    for t = #steps, 1, -1 do
      slopes[5] = criterion:backward(steps[t].output[5], targets)
      slopes = { unpack(steps[t]:backward(inputs[t], slopes), 2) }
    end
    return gradients:norm(), gradients:clamp(-5, 5)
  end
  for _ = 1, 3 do
    optim.rmsprop(objective, weights, state)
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
