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

test('weights have the settings that a pass needs, and no buffer', function()
  local Own, Module = torch.class('WholeTestLayer', 'nn.Module', {})
  function Own.updateOutput() end
  local own = Own.new()
  Module.__init(own)
  own.mask, own.buffer, own.gradBuffer = torch.ones(2), torch.ones(2), torch.ones(2)
  own.heads = { nn.Linear(1, 1, false) }
  local function build()
    local map = nn.SpatialConvolutionMap(nn.tables.random(4, 2, 2), 2, 2)
    return {
      map = map,
      own = own,
      most = nn.CMaxTable(),
      rnn = require('clnn') and clnn.RecurrentStack(1, 1, 1),
    }
  end
  local source, target = build(), build()
  source.map:backward(torch.rand(4, 3, 3), source.map:forward(torch.rand(4, 3, 3)))
  source.most.maxVals:resize(2)
  source.most.gradMaxVals:resize(2)
  source.rnn.hiddenInput = torch.ones(1, 1, 1)
  local tensors = interchange.weights(source)
  check.equal(
    names(tensors),
    'map.bias map.connTable map.weight own.heads.0.weight own.mask rnn.weight'
  )
  check.equal(interchange.assign(target, tensors).map.connTable, source.map.connTable)
  -- Earlier releases wrote neither of these.
  tensors['map.connTable'], tensors['own.heads.0.weight'] = nil, nil
  check.equal(interchange.assign(build(), tensors).map.weight, source.map.weight)
end)

test('.npz files hold named tensors, and a damaged one is an error', function()
  check.withFolder(function(folder)
    local tensors = { ['a.b'] = torch.rand(2, 3):t(), count = torch.LongTensor({ 7 }) }
    torch.save(folder .. '/net.t7', { net = nn.Linear(2, 3), step = torch.ones(1) })
    cltorch.save(folder .. '/a.npz', tensors)
    check.equal(cltorch.load(folder .. '/a.npz'), tensors)
    convert(folder, 'net.t7 net.npz --field net')
    check.equal(names(cltorch.load(folder .. '/net.npz')), 'bias weight')
    local bytes = check.readFile(folder .. '/a.npz')
    for _, damaged in ipairs({ bytes:sub(1, -30), (bytes:gsub('\n\7%z', '\n\8\0')) }) do
      check.writeFile(folder .. '/b.npz', damaged)
      check.raises('cannot read <.*damaged zip', cltorch.load, folder .. '/b.npz')
    end
    check.raises("'x' is a number", cltorch.save, folder .. '/a.npz', { x = 1 })
    check.equal(check.readFile(folder .. '/a.npz'), bytes)
  end)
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
      ['one.t7 out.onnx'] = 'holds no network',
      ['one.t7 out.pt'] = 'end it in .onnx, .safetensors, .npz or .npy',
      ['one.t7 out.npy --input 1'] = 'only for .onnx',
      ['absent.t7 out.npy'] = 'cannot open <absent.t7>',
    }) do
      local output, status = convert(folder, words)
      check.equal(status, 1)
      check.matches(output, '^clth: .*' .. message)
    end
  end)
end)
