-- Trains LeNet on OpenCL to classify MNIST's digits or Fashion-MNIST's clothes.
--
--   sudo apt-get install dataset-fashion-mnist
--   clth examples/mnist.lua
--   clth examples/mnist.lua -data ~/mnist -epochs 1

require('clnn')
require('image')
require('optim')

local outputs = paths.dofile('support/outputs.lua')
local plot = paths.dofile('support/plot.lua')
local script = paths.dofile('support/script.lua')

local REPORTS_PER_EPOCH = 5
local SMALLEST_SIDE = 12

torch.setdefaulttensortype('torch.FloatTensor')

local function parseOptions()
  local cmd = torch.CmdLine()
  cmd:text('Trains LeNet on the four IDX files of MNIST or Fashion-MNIST, plain or gzipped.')
  cmd:option('-data', '/usr/share/datasets/fashion-mnist', 'the folder with the files')
  cmd:option('-epochs', 3, 'passes over the training set')
  cmd:option('-batch', 64, 'pictures in a batch')
  cmd:option('-rate', 0.003, "Adam's first learning rate, which then falls to zero")
  cmd:option('-limit', 0, 'use only this many pictures of each set; 0 for all')
  cmd:option('-plot', 'mnist_loss.png', 'where to save the loss curve')
  cmd:option('-save', '', 'where to save the model, as .t7 or .safetensors')
  cmd:option('-device', 1, 'the OpenCL device')
  cmd:option('-seed', 1, 'for the random numbers')
  local options = cmd:parse(arg)
  script.expectWhole(options, 1, 'epochs', 'batch', 'device')
  script.expectWhole(options, 0, 'limit', 'seed')
  if not image.is_supported(paths.extname(options.plot)) then
    script.quit('-plot must end in .png, .jpg or .ppm')
  end
  outputs.expectWritable('the plot', options.plot, function(path)
    image.save(path, torch.zeros(3, 1, 1))
  end)
  if options.save ~= '' then
    outputs.expectWritable('the model', options.save, function(path)
      cltorch.save(path, nn.Linear(1, 1))
    end)
    outputs.expectApart(options.save, options.plot)
  end
  return options
end

-- Data ------------------------------------------------------------------------------------------

local function readArray(options, stem, rank)
  local folder, name = options.data, ('%s-idx%d-ubyte'):format(stem, rank)
  for _, file in ipairs({ name, name .. '.gz', (name:gsub('%-idx', '.idx')) }) do
    local path = paths.concat(folder, file)
    if paths.filep(path) then
      outputs.expectApart(options.plot, path)
      outputs.expectApart(options.save, path)
      local array = script.attempt(cltorch.load, path)
      if array:dim() ~= rank then script.quit('%s does not hold a %dD array', path, rank) end
      return array
    end
  end
  local cure = 'Name a folder with -data, or run: sudo apt-get install dataset-fashion-mnist'
  script.quit('%s has no %s or %s.gz. %s', folder, name, name, cure)
end

local function readSet(options, name)
  local pictures = readArray(options, name .. '-images', 3)
  local labels = readArray(options, name .. '-labels', 1)
  local count = pictures:size(1)
  if labels:size(1) ~= count then
    script.quit('the %s set has %d pictures and %d labels', name, count, labels:size(1))
  end
  if options.limit > 0 then count = math.min(count, options.limit) end
  return { pictures = pictures, classes = labels:float():add(1), count = count }
end

-- Iterates over a set's batches on the device, in the given order.
local function batches(set, order, size)
  local pictures, classes, done = torch.ClTensor(), torch.ClTensor(), 0
  return function()
    if done == set.count then return nil end
    local chosen = order:narrow(1, done + 1, math.min(size, set.count - done))
    local count = chosen:size(1)
    done = done + count
    pictures:resize(count, 1, set.pictures:size(2), set.pictures:size(3))
    pictures:copy(set.pictures:index(1, chosen)):div(127.5):add(-1)
    return pictures, classes:resize(count):copy(set.classes:index(1, chosen))
  end
end

-- Model -----------------------------------------------------------------------------------------

local function lenet(height, width, classes)
  local function shrunk(side)
    return math.floor((math.floor(side / 2) - 4) / 2)
  end
  local features = 32 * shrunk(height) * shrunk(width)
  return nn.Sequential()
    :add(nn.SpatialConvolution(1, 16, 5, 5, 1, 1, 2, 2))
    :add(nn.ReLU(true))
    :add(nn.SpatialMaxPooling(2, 2))
    :add(nn.SpatialConvolution(16, 32, 5, 5))
    :add(nn.ReLU(true))
    :add(nn.SpatialMaxPooling(2, 2))
    :add(nn.View(features):setNumInputDims(3))
    :add(nn.Linear(features, 128))
    :add(nn.ReLU(true))
    :add(nn.Linear(128, classes))
end

local function accuracy(model, set, size)
  local right = 0
  for pictures, classes in batches(set, torch.LongTensor():range(1, set.count), size) do
    local _, guesses = model:forward(pictures):max(2)
    right = right + guesses:view(-1):eq(classes):sum()
  end
  return 100 * right / set.count
end

local function train(model, training, testing, options)
  local criterion = nn.CrossEntropyCriterion():cl()
  local parameters, gradients = model:getParameters()
  local perEpoch = math.ceil(training.count / options.batch)
  local steps, reportEvery = perEpoch * options.epochs, math.ceil(perEpoch / REPORTS_PER_EPOCH)
  local adam, losses, timer = {}, {}, torch.Timer()

  local function step(pictures, classes)
    gradients:zero()
    local loss = criterion:forward(model:forward(pictures), classes)
    if loss ~= loss or loss == math.huge then
      script.quit('the loss is %s; try a lower -rate', loss)
    end
    model:backward(pictures, criterion:backward(model.output, classes))
    adam.learningRate = options.rate * (1 + math.cos(math.pi * #losses / steps)) / 2
    optim.adam(function()
      return loss, gradients
    end, parameters, adam)
    table.insert(losses, loss)
  end

  for epoch = 1, options.epochs do
    local order = torch.randperm(training.count):long()
    for pictures, classes in batches(training, order, options.batch) do
      step(pictures, classes)
      if #losses % reportEvery == 0 then
        local recent = torch.Tensor(losses):sub(-reportEvery, -1):mean()
        local left = timer:time().real * (steps / #losses - 1)
        script.say('step %5d of %d  loss %.4f  %4.0f s left', #losses, steps, recent, left)
      end
    end
    script.say('epoch %d: test accuracy %.2f%%', epoch, accuracy(model, testing, options.batch))
  end
  return losses
end

local options = parseOptions()
local training, testing = readSet(options, 'train'), readSet(options, 't10k')
local height, width = training.pictures:size(2), training.pictures:size(3)
if
  math.min(height, width) < SMALLEST_SIDE
  or not testing.pictures[1]:isSameSizeAs(training.pictures[1])
then
  script.quit('all pictures must have one size, of at least %d pixels a side', SMALLEST_SIDE)
end
local classes = math.max(training.classes:max(), testing.classes:max())
script.say('%d pictures of %d x %d in %d classes', training.count, width, height, classes)

script.attempt(cltorch.setDevice, options.device)
torch.manualSeed(options.seed)
local model = lenet(height, width, classes):cl()
model:get(1).gradInput = nil -- nothing needs the pictures' gradient
local losses = train(model, training, testing, options)

script.attempt(image.save, options.plot, plot(losses, 'Training loss by step'))
script.say('saved %s', options.plot)
if options.save ~= '' then
  script.attempt(cltorch.save, options.save, model:clearState():float())
  script.say('saved %s', options.save)
end
