-- Saves the files that releases_test.lua will load in later releases:
--   RELEASE/bin/clth tests/saved/save.lua tests/saved/VERSION

-- A graph remembers the file that made each node, so this path is relative.
local work = dofile('tests/saved/work.lua')

local folder = arg[1]
paths.mkdir(folder)
torch.manualSeed(1)

local function save(name, value)
  for _, format in ipairs({ 'binary', 'ascii' }) do
    torch.save(('%s/%s_%s.t7'):format(folder, name, format), value, format)
  end
end

local function copy(value)
  return torch.deserialize(torch.serialize(value))
end

local matrix = torch.ClTensor({ { 1, 2, 3 }, { 4, 5, 6 } })
save('tensors', {
  matrix = matrix,
  column = matrix:select(2, 2),
  turned = matrix:t(),
  repeated = matrix:narrow(1, 1, 1):expand(2, 3),
  storage = matrix:storage(),
  empty = torch.ClTensor(),
})

for name, make in pairs(work.models) do
  local model, input = make()
  local run = { model = model:cl(), input = input:cl(), target = torch.ClTensor({ 3, 1 }) }
  run.criterion, run.state = nn.ClassNLLCriterion():cl(), { learningRate = 0.05 }
  run.parameters, run.gradients = model:getParameters()
  work.train(run)
  run.nextLosses = work.train(copy(run))
  save(name, run)
end

local states = {}
for name in pairs(work.methods) do
  local run = { x = torch.ClTensor({ 1, -2, 3 }), state = {} }
  work.descend(name, run)
  run.nextPoint, states[name] = work.descend(name, copy(run)), run
end
save('states', states)

local release = paths.dirname(paths.dirname(paths.concat(arg[-1])))
for name, iterations in pairs({ char_lstm_later = 6, char_lstm = 3 }) do
  os.execute(work.charLstm(release, folder, ('%d -checkpoint %s.t7'):format(iterations, name)))
end

require('cltorch.cuda').install()
require('cudnn')
local model = nn.Sequential()
  :add(cudnn.SpatialConvolution(2, 2, 2, 2, 1, 1, 0, 0, 2))
  :add(cudnn.ClippedReLU(0.5))
  :add(cudnn.SpatialAveragePooling(1, 1))
  :add(nn.View(2, 4))
  :add(cudnn.TemporalConvolution(4, 3, 2))
  :add(cudnn.GRU(3, 2, 1))
  :add(nn.View(2))
  :add(cudnn.LogSoftMax())
  :cuda()
local input = torch.randn(2, 2, 3, 3):cuda()
torch.save(folder .. '/cudnn.t7', { model = model, input = input, output = model:forward(input) })
