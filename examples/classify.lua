-- Names what a picture shows, with ResNet-18 on OpenCL.
--
--   clth examples/classify.lua -image cat.jpg
--   clth examples/classify.lua -image cat.jpg -model FOLDER -labels names.txt

require('clnn')
require('image')

local hub = paths.dofile('support/hub.lua')
local interchange = require('cltorch.interchange')
local outputs = paths.dofile('support/outputs.lua')
local resnet18 = paths.dofile('support/resnet.lua')
local script = paths.dofile('support/script.lua')

local WEIGHTS = 'model.safetensors'
local MEAN, DEVIATION = { 0.485, 0.456, 0.406 }, { 0.229, 0.224, 0.225 }
local CROP_SHARE = 0.95
-- timm's repositories have no class names, so ImageNet's come from this one.
local IMAGENET_NAMES, IMAGENET_CLASSES = 'microsoft/resnet-50', 1000

torch.setdefaulttensortype('torch.FloatTensor')

local function parseOptions()
  local cmd = torch.CmdLine()
  cmd:text('Classifies a picture with ResNet-18.')
  cmd:option('-image', '', 'a PNG, JPEG, PPM or PGM file')
  cmd:option('-model', 'timm/resnet18.a1_in1k', 'a folder with ' .. WEIGHTS .. ', or a Hub name')
  cmd:option('-labels', '', 'class names: one on each line, or JSON with id2label')
  cmd:option('-top', 5, 'how many classes to show')
  cmd:option('-size', 224, 'the side of the square that the model sees')
  cmd:option('-save', '', 'a .safetensors file for the input and the logits')
  cmd:option('-device', 1, 'the OpenCL device')
  local options = cmd:parse(arg)
  script.expectWhole(options, 1, 'top', 'size', 'device')
  if options.image == '' then script.quit('name a picture with -image FILE') end
  if options.save ~= '' then
    outputs.expectWritable('the logits', options.save, function(path)
      cltorch.save(path, { logits = torch.zeros(1) })
    end)
  end
  return options
end

-- Shrinks the picture, takes its centre, and gives it the statistics of the training set.
local function prepare(picture, size)
  local side = math.floor(math.min(picture:size(2), picture:size(3)) * CROP_SHARE + 0.5)
  local input = image.scale(image.crop(picture, 'c', side, side), size, size)
  for channel = 1, 3 do
    input[channel]:add(-MEAN[channel]):div(DEVIATION[channel])
  end
  return input:view(1, 3, size, size)
end

local function findWeights(model)
  if paths.dirp(model) then return paths.concat(model, WEIGHTS) end
  if paths.filep(model) then return model end
  if not hub.isRepository(model) then script.quit('%s is no folder and no Hub name', model) end
  local path, problem = hub.fetch(model, WEIGHTS)
  return path
    or script.quit('%s\nWithout a network, give -model a folder with %s', problem, WEIGHTS)
end

local function loadModel(path)
  local weights = script.attempt(cltorch.load, path, { format = 'safetensors' })
  if not weights['fc.bias'] then script.quit("%s has no 'fc.bias', so it is no ResNet", path) end
  if weights['layer1.2.conv1.weight'] then script.quit('%s is deeper than ResNet-18', path) end
  local classes = weights['fc.bias']:nElement()
  local model, layers = resnet18(classes)
  script.attempt(interchange.assign, layers, weights)
  model:evaluate()
  return model:cl(), classes
end

local function readNames(path, options)
  outputs.expectApart(options.save, path)
  local file, problem = io.open(path, 'rb')
  if not file then script.quit('cannot read %s', problem) end
  local text, names = file:read('*a') or '', {}
  file:close()
  if text:find('^%s*{') then
    for id, name in (text:match('"id2label"%s*:%s*(%b{})') or ''):gmatch('"(%d+)"%s*:%s*"(.-)"') do
      names[id + 1] = name
    end
  else
    for name in text:gmatch('[^\r\n]+') do
      table.insert(names, name)
    end
  end
  return names
end

-- Classes go by their numbers when there are no names.
local function findNames(options, classes)
  if options.labels ~= '' then return readNames(options.labels, options) end
  local path = paths.concat(options.model, 'config.json')
  if not (paths.dirp(options.model) or paths.filep(options.model)) then
    path = classes == IMAGENET_CLASSES and hub.fetch(IMAGENET_NAMES, 'config.json')
  end
  return path and paths.filep(path) and readNames(path, options) or {}
end

local options = parseOptions()
outputs.expectApart(options.save, options.image)
local input = prepare(script.attempt(image.load, options.image, 3), options.size)
script.attempt(cltorch.setDevice, options.device)
local weights = findWeights(options.model)
outputs.expectApart(options.save, weights)
local model, classCount = loadModel(weights)
local names = findNames(options, classCount)
local logits = model:forward(input:cl()):float()
if options.save ~= '' then
  script.attempt(cltorch.save, options.save, { input = input, logits = logits })
end

local chances, classes = nn.SoftMax():forward(logits[1]):sort(1, true)
for rank = 1, math.min(options.top, chances:size(1)) do
  local class = classes[rank]
  script.say('%5.1f%%  %s', 100 * chances[rank], names[class] or 'class ' .. class - 1)
end
