local test, check = ...

-- In a clth of its own, so that other tests' pooled buffers cannot hide any growth.
local TRAINING = [[
  require 'clnn'
  require 'optim'
  local model = nn.Sequential()
    :add(nn.SpatialConvolution(1, 16, 5, 5, 1, 1, 2, 2)):add(nn.ReLU(true))
    :add(nn.SpatialMaxPooling(2, 2)):add(nn.View(576)):add(nn.Linear(576, 3)):cl()
  local criterion, adam = nn.CrossEntropyCriterion():cl(), {}
  local parameters, gradients = model:getParameters()
  local function evaluate()
    local pictures, classes = torch.randn(16, 1, 12, 12):cl(), torch.ones(16):cl()
    gradients:zero()
    local loss = criterion:forward(model:forward(pictures), classes)
    model:backward(pictures, criterion:backward(model.output, classes))
    return loss, gradients
  end
  for _ = 1, 2 do
    for _ = 1, 150 do optim.adam(evaluate, parameters, adam) end
    jit.flush()
    for _ = 1, 3 do collectgarbage() end
    print(cltorch.getStats().bytesInUse, collectgarbage('count'))
  end
]]

test('training a convnet keeps nothing from its iterations', function()
  local output, status = check.script(TRAINING)
  assert(status == 0, output)
  local bytes, heap, laterBytes, laterHeap = output:match('(%S+)%s+(%S+)%s+(%S+)%s+(%S+)')
  check.equal(laterBytes, bytes)
  assert(laterHeap - heap < 32, output)
end)
