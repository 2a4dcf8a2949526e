-- nn.StochasticGradient: gradient descent, one example at a time.

local arguments = require('cltorch.nn.arguments')

---@class nn.StochasticGradient
---@field hookExample? fun(trainer: nn.StochasticGradient, example: table)
---@field hookIteration? fun(trainer: nn.StochasticGradient, epoch: integer, loss: number)
local Trainer = torch.class('nn.StochasticGradient')

---@param module nn.Module
---@param criterion nn.Criterion
function Trainer:__init(module, criterion)
  self.module, self.criterion = module, criterion
  self.learningRate, self.learningRateDecay, self.maxIteration = 0.01, 0, 25
  self.shuffleIndices, self.verbose = true, true
end

local function runEpoch(self, dataset, order, rate)
  local module, criterion, total = self.module, self.criterion, 0
  for i = 1, dataset:size() do
    local example = dataset[self.shuffleIndices and order[i] or i]
    local input, target = example[1], example[2]
    total = total + criterion:forward(module:forward(input), target)
    module:updateGradInput(input, criterion:updateGradInput(module.output, target))
    module:accUpdateGradParameters(input, criterion.gradInput, rate)
    if self.hookExample then self:hookExample(example) end
  end
  return total / dataset:size()
end

---Runs `maxIteration` epochs, or for ever if that is 0.
---@param dataset table has `size()`, and {input, target} at each index
function Trainer:train(dataset)
  local order, rate = torch.randperm(dataset:size()), self.learningRate
  arguments.number(self.maxIteration, 'maxIteration')
  print('# StochasticGradient: training')
  for epoch = 1, math.huge do
    local loss = runEpoch(self, dataset, order, rate)
    if self.hookIteration then self:hookIteration(epoch, loss) end
    if self.verbose then print('# current error = ' .. loss) end
    if self.maxIteration > 0 and epoch >= self.maxIteration then
      print('# StochasticGradient: you have reached the maximum number of iterations')
      print('# training error = ' .. loss)
      return
    end
    rate = self.learningRate / (1 + (epoch + 1) * self.learningRateDecay)
  end
end
