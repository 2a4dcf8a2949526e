local test, check = ...

require('nngraph')

local interchange = require('cltorch.interchange')

local function names(tensors)
  local list = {}
  for name in pairs(tensors) do
    table.insert(list, name)
  end
  table.sort(list)
  return table.concat(list, ' ')
end

local function convert(folder, words)
  -- With no driver to find, so that needing a device would fail.
  local command = 'cd %s && OCL_ICD_FILENAMES= OCL_ICD_VENDORS="$PWD" %s --convert %s'
  return check.shell(command:format(check.quote(folder), check.clth, words))
end

test("a model's weights get PyTorch's names and shapes, without gradients or buffers", function()
  local model = nn.Sequential()
    :add(nn.SpatialConvolutionMM(2, 3, 5, 4))
    :add(nn.Sequential():add(nn.ReLU()):add(nn.SpatialBatchNormalization(3)))
  model:forward(torch.rand(2, 2, 6, 6))
  local tensors, layers = interchange.weights(model)
  check.equal(
    names(tensors),
    '0.bias 0.weight 1.1.bias 1.1.running_mean 1.1.running_var 1.1.weight'
  )
  check.equal(tensors['0.weight']:size():totable(), { 3, 2, 4, 5 })
  check.equal({ layers.model, layers['1.0'] }, { 'nn.Sequential', 'nn.ReLU' })
end)

test('graph nodes go by their annotations, and tables by their keys', function()
  local input = nn.Identity()()
  local graph = nn.gModule({ input }, { nn.Linear(2, 2)(input):annotate({ name = 'encode' }) })
  local checkpoint = { net = graph, history = { torch.ones(1) }, epoch = 3 }
  checkpoint.self = checkpoint
  check.equal(names(interchange.weights(checkpoint)), 'history.0 net.encode.bias net.encode.weight')
  local clash = { ['a.b'] = torch.ones(1), a = { b = torch.ones(1) } }
  check.raises("two tensors would be named 'a.b'", interchange.weights, clash)
end)

test('assign fills a model, or changes nothing', function()
  local source, target = nn.Linear(2, 3), nn.Linear(2, 3)
  local before = target.bias:clone()
  check.raises("no 'weight'", interchange.assign, target, { bias = source.bias })
  local turned = { bias = source.bias, weight = source.weight:t() }
  check.raises("'weight' is 2x3, and the model needs 3x2", interchange.assign, target, turned)
  check.equal(target.bias, before)
  check.equal(interchange.assign(target, (interchange.weights(source))).weight, source.weight)
end)

test('--convert needs neither the program that defined a layer nor a device', function()
  local Custom, Module = torch.class('ConvertTestLayer', 'nn.Module', {})
  local custom = Custom.new()
  Module.__init(custom)
  custom.gain, custom.gradGain, custom.hook = torch.ones(2), torch.zeros(2), function() end
  local model = nn.Sequential():add(nn.Linear(2, 2)):add(custom):type('torch.ClTensor')
  check.withFolder(function(folder)
    torch.save(folder .. '/model.t7', { model = model })
    check.equal(
      { convert(folder, 'model.t7 a.safetensors') },
      { 'a.safetensors: 3 tensors, 8 numbers\n', 0 }
    )
    local tensors, layers = cltorch.load(folder .. '/a.safetensors')
    check.equal(tensors, (interchange.weights({ model = model })))
    check.equal(layers['model.1'], 'ConvertTestLayer')
    convert(folder, 'a.safetensors back.t7')
    check.equal(torch.load(folder .. '/back.t7'), tensors)
  end)
end)

test('--convert handles single tensors, and says what it cannot do', function()
  check.withFolder(function(folder)
    torch.save(folder .. '/one.t7', torch.eye(2))
    torch.save(folder .. '/two.t7', { torch.eye(2), torch.eye(2) })
    torch.save(folder .. '/none.t7', 'text')
    convert(folder, 'one.t7 one.npy')
    check.equal(cltorch.load(folder .. '/one.npy'), torch.eye(2))
    for words, message in pairs({
      ['two.t7 out.npy'] = 'holds several tensors',
      ['none.t7 out.npy'] = 'holds no tensors',
      ['one.t7 out.onnx'] = 'end it in .safetensors or .npy',
      ['absent.t7 out.npy'] = 'cannot open <absent.t7>',
    }) do
      local output, status = convert(folder, words)
      check.equal(status, 1)
      check.matches(output, '^clth: .*' .. message)
    end
  end)
end)
