-- Prints the reads and the other waits in one iteration of some programs, as the driver sees them.

require 'clnn'
require 'optim'
local driver = paths.dofile('driver.lua')
local examples = paths.dirname(arg[0]) .. '/../../../examples/'

-- Each returns its iteration.
local programs = {}

-- The batch and its classes come from the host, and the script reads the loss.
function programs.resnet()
  local net, criterion =
    dofile(examples .. 'support/resnet.lua')(10):cl(), nn.CrossEntropyCriterion():cl()
  local weights, gradients = net:getParameters()
  local pictures, classes = torch.FloatTensor(2, 3, 224, 224), torch.FloatTensor { 1, 7 }
  local input, target, state =
    torch.ClTensor(pictures:size()), torch.ClTensor(2), { momentum = 0.9 }
  local function objective()
    gradients:zero()
    local loss = criterion:forward(net:forward(input:copy(pictures)), target:copy(classes))
    net:backward(input, criterion:backward(net.output, target))
    return loss, gradients
  end
  return function()
    optim.sgd(objective, weights, state)
  end
end

-- The text stays on the device, so only kernels can check its ids.
function programs.lstm()
  local options, state = { layers = 2, size = 16, dropout = 0.1 }, {}
  local model = dofile(examples .. 'char_lstm/model.lua').new('abcdefg', options, { 1 })
  local text = torch.ClTensor(5, 4):fill(1)
  local function objective()
    return model:lossAndGradients(text, text:view(-1))
  end
  return function()
    optim.adam(objective, model.parameters, state)
  end
end

-- As char-rnn does, it reads a loss at each of its five steps, and two norms.
function programs.unrolled()
  local cell =
    nn.Sequential():add(nn.LookupTable(7, 6)):add(nn.Linear(6, 7)):add(nn.LogSoftMax()):cl()
  local weights, gradients = cell:getParameters()
  local criterion, text, state = nn.ClassNLLCriterion():cl(), torch.ByteTensor(5, 4):fill(2), {}
  local function objective()
    local ids, loss = text:cl(), 0
    for t = 1, 5 do
      loss = loss + criterion:forward(cell:forward(ids[t]), ids[t])
      cell:backward(ids[t], criterion:backward(cell.output, ids[t]))
    end
    return loss, gradients:clamp(-5, 5)
  end
  return function()
    optim.rmsprop(objective, weights, state)
    return gradients:norm() / weights:norm()
  end
end

for _, name in ipairs { 'resnet', 'lstm', 'unrolled' } do
  local iterate = programs[name]()
  iterate()
  iterate()
  print(name, driver.counting(iterate, 'waits'))
end
