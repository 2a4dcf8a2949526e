-- What save.lua does before it saves, and releases_test.lua goes on with.

require('clnn')
require('nngraph')
require('optim')

local work = { models = {} }

function work.models.convnet()
  local model = nn.Sequential()
    :add(nn.SpatialConvolution(1, 2, 3, 3):noBias())
    :add(nn.SpatialBatchNormalization(2))
    :add(nn.ReLU(true))
    :add(nn.SpatialMaxPooling(2, 2))
    :add(nn.View(8))
    :add(nn.Linear(8, 3))
    :add(nn.LogSoftMax())
  return model, torch.randn(2, 1, 6, 6)
end

function work.models.graph()
  local input = nn.Identity()()
  local gated = nn.CMulTable()({ nn.Linear(4, 3)(input), nn.Sigmoid()(nn.Linear(4, 3)(input)) })
  return nn.gModule({ input }, { nn.LogSoftMax()(gated) }), torch.randn(2, 4)
end

---Takes three steps, through the flat parameters that the model's layers share.
---@return number[] losses
function work.train(run)
  local losses = {}
  local function objective()
    run.gradients:zero()
    local loss = run.criterion:forward(run.model:forward(run.input), run.target)
    run.model:backward(run.input, run.criterion:backward(run.model.output, run.target))
    return loss, run.gradients
  end
  for step = 1, 3 do
    losses[step] = select(2, optim.adam(objective, run.parameters, run.state))[1]
  end
  return losses
end

work.methods = {
  sgd = { learningRate = 0.01, momentum = 0.9 },
  adamax = { learningRate = 0.1 },
  asgd = { eta0 = 0.01 },
  rprop = { niter = 2 },
  lbfgs = { maxIter = 2, learningRate = 0.3 },
}

---@return torch.Tensor point after two more calls of the method
function work.descend(name, run)
  local function objective(x)
    return torch.cosh(x):sum(), torch.sinh(x)
  end
  for _ = 1, 2 do
    optim[name](objective, run.x, work.methods[name], run.state)
  end
  return run.x
end

local function quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@return string command that trains a tiny LSTM in a folder, up to the given iteration
function work.charLstm(root, folder, iterations)
  local command = 'cd %s && yes abcab | head -40 | %s/bin/clth %s/examples/char_lstm.lua'
    .. ' -text /dev/stdin -size 4 -layers 1 -batch 2 -length 5 -sample 0 -iterations %s'
  return command:format(quote(folder), quote(root), quote(root), iterations)
end

return work
