-- Element-wise arithmetic on a table of tensors.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')

local Module = torch.getmetatable('nn.Module')

local function checkInput(self, input, count)
  if type(input) == 'table' and #input > 0 and #input == (count or #input) then return end
  local got = type(input) == 'table' and ('a table of %d'):format(#input) or torch.type(input)
  local wanted = count and count .. ' tensors' or 'tensors'
  error(('%s: expected a table of %s, got %s'):format(torch.type(self), wanted, got), 3)
end

-- Declares a layer that folds its inputs with a tensor method.
-- gradient(self, result, input, gradOutput, i) fills the gradient of input i.
local function foldingClass(name, method, gradient, count)
  local Class = class(name)

  function Class:__init(inPlace)
    Module.__init(self)
    self.gradInput = {}
    if name == 'CAddTable' then self.inplace = inPlace end
  end

  function Class:updateOutput(input)
    checkInput(self, input, count)
    local output, first = self.output, input[1]
    if self.inplace then output:set(first) end
    if #input == 1 then return output:resizeAs(first):copy(first) end
    local fold = output[method]
    fold(output, first, input[2])
    for i = 3, #input do
      fold(output, input[i])
    end
    return output
  end

  function Class:updateGradInput(input, gradOutput)
    local gradInput = self.gradInput
    for i = 1, #input do
      gradInput[i] = gradInput[i] or input[i].new()
      gradient(self, gradInput[i], input, gradOutput, i)
    end
    for i = #gradInput, #input + 1, -1 do
      gradInput[i] = nil
    end
    return gradInput
  end

  return Class
end

foldingClass('CAddTable', 'add', function(self, result, input, gradOutput, i)
  if self.inplace then
    result:set(gradOutput)
  else
    result:resizeAs(input[i]):copy(gradOutput)
  end
end)

local CSubTable = foldingClass('CSubTable', nil, function(_, result, input, gradOutput, i)
  result:mul(arguments.present(gradOutput), i == 1 and 1 or -1):resizeAs(input[i])
end)

function CSubTable:updateOutput(input)
  checkInput(self, input, 2)
  return self.output:add(input[1], -1, input[2])
end

local CMulTable = foldingClass('CMulTable', 'cmul', function(_, result, input, gradOutput, i)
  local product = gradOutput
  for other = 1, #input do
    if other ~= i then product = result:cmul(product, input[other]) end
  end
  result:resizeAs(input[i])
  if #input == 1 then result:copy(gradOutput) end
end)

CMulTable.updateGradInput_efficient = CMulTable.updateGradInput

foldingClass('CDivTable', 'cdiv', function(self, result, input, gradOutput, i)
  result:cdiv(gradOutput, input[2]):resizeAs(input[i])
  if i == 2 then result:cmul(self.output):mul(-1) end
end, 2)

-- Of several inputs that hold the extreme value, the first gets the gradient.
local function toFirstWinner(self, result, input, gradOutput, i)
  local unclaimed = scratch.tensor(self, 'unclaimed', gradOutput)
  if i == 1 then unclaimed:resizeAs(gradOutput):copy(gradOutput) end
  result:eq(input[i], self.output):cmul(unclaimed)
  unclaimed:add(-1, result)
end

for name, extreme in pairs({ CMaxTable = 'max', CMinTable = 'min' }) do
  local Class = foldingClass(name, 'c' .. extreme, toFirstWinner)
  function Class:__init()
    Module.__init(self)
    self.gradInput = {}
    -- Torch7 expects these in a saved model.
    for _, field in ipairs({ extreme .. 'Idx', extreme .. 'Vals', 'mask', 'gradMaxVals' }) do
      self[field] = torch.Tensor()
    end
  end
end

---Takes {tensor, list}, and adds the tensor to each of the list.
---@class nn.CAddTensorTable: nn.Module
local CAddTensorTable = class('CAddTensorTable')

function CAddTensorTable:__init()
  Module.__init(self)
  self.output, self.gradInput = {}, {}
end

function CAddTensorTable:updateOutput(input)
  checkInput(self, input, 2)
  self.output = shapes.list(self.output, #input[2], input[1])
  for i, tensor in ipairs(input[2]) do
    self.output[i]:add(input[1], tensor)
  end
  return self.output
end

function CAddTensorTable:updateGradInput(input, gradOutput)
  local total = (self.gradInput[1] or input[1].new()):resizeAs(input[1]):zero()
  local each = shapes.list(self.gradInput[2], #input[2], input[1])
  for i, gradient in ipairs(each) do
    total:add(gradient:resizeAs(input[2][i]):copy(gradOutput[i]))
  end
  self.gradInput = { total, each }
  return self.gradInput
end
