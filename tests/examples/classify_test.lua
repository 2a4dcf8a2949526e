local test, check = ...

require('image')

local interchange = require('cltorch.interchange')
local resnet18 = dofile(check.root .. '/examples/support/resnet.lua')

local NAMES = { 'ant', 'bee', 'cat' }

torch.manualSeed(1)
local model, layers = resnet18(#NAMES)
model:float():evaluate()
local weights = interchange.weights(layers)

-- The Hub is a folder here, which curl reads through file:// addresses.
local function withModel(fn)
  check.withFolder(function(folder)
    local repository = folder .. '/hub/owner/name/resolve/main'
    paths.mkdir(repository)
    cltorch.save(repository .. '/model.safetensors', weights)
    image.save(folder .. '/card.png', image.scale(image.lena(), 50, 40))
    check.writeFile(folder .. '/names', table.concat(NAMES, '\n'))
    local command = 'cd %s && XDG_CACHE_HOME=$PWD/cache HF_ENDPOINT=file://$PWD/hub %s %s -size 32 '
    local script = check.quote(check.root .. '/examples/classify.lua')
    fn(function(options)
      return check.shell(command:format(check.quote(folder), check.clth, script) .. options)
    end, folder)
  end)
end

test('the model has the names and sizes of ResNet-18', function()
  local count = 0
  for _, parameter in ipairs((model:parameters())) do
    count = count + parameter:nElement()
  end
  check.equal(count, 11176512 + 513 * #NAMES)
  check.equal(weights['layer4.0.downsample.0.weight']:size():totable(), { 512, 256, 1, 1 })
  check.equal(weights['layer2.1.bn2.running_var']:size():totable(), { 128 })
end)

test("it downloads the weights once, and gives the host's logits", function()
  withModel(function(run, folder)
    local output, status =
      run('-image card.png -model owner/name -labels names -save out.safetensors')
    assert(status == 0, output)
    check.matches(output, 'downloading')
    local saved = cltorch.load(folder .. '/out.safetensors')
    check.close(saved.logits, model:forward(saved.input), 1e-4)
    local _, best = saved.logits[1]:max(1)
    check.equal(output:match('%%  (%a+)'), NAMES[best[1]])
    assert(paths.filep(folder .. '/cache/cltorch-models/owner/name/model.safetensors'))
  end)
end)

test('what it cannot use gets a clear message', function()
  withModel(function(run, folder)
    cltorch.save(folder .. '/model.safetensors', { ['fc.bias'] = torch.ones(3) })
    for options, message in pairs({
      [''] = '%-image FILE',
      ['-image card.png -save absent/out.t7'] = 'cannot write the logits',
      ['-image card.png -model . -save model.safetensors'] = 'would overwrite',
      ['-image card.png -save ./card.png'] = 'card.png',
      ['-image card.png -model owner/name -labels names -save names'] = 'would overwrite names',
      ['-image names'] = 'not a PNG',
      ['-image card.png -model nowhere'] = 'no folder and no Hub name',
      ['-image card.png -model owner/other'] = 'cannot download',
      ['-image card.png -model hub'] = 'cannot open',
      ['-image card.png -model .'] = "the weights have no 'bn1.bias'",
    }) do
      local output, status = run(options)
      check.equal(status, 1)
      check.matches(output, 'classify: [^\n]*' .. message)
    end
  end)
end)
