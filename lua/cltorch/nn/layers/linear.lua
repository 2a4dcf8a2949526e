-- Layers that multiply by a matrix of weights.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local kernels = require('clnn.kernels')
local nested = require('cltorch.nn.nested')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')
local sliding = require('clnn.passes.sliding')
local utils = require('cltorch.nn.utils')

local function allocate(self, hasBias, ...)
  self.weight, self.gradWeight = torch.Tensor(...), torch.Tensor(...):zero()
  if hasBias ~= false then
    self.bias, self.gradBias = torch.Tensor((...)), torch.Tensor((...)):zero()
  end
  self:reset()
end

local function reset(self, deviation)
  local bound = arguments.bound(deviation, self.weight:size(2))
  self.weight:uniform(-bound, bound)
  if self.bias then self.bias:uniform(-bound, bound) end
  return self
end

local function describe(self, inputs, outputs)
  local text = '%s(%s -> %d)%s'
  return text:format(torch.type(self), inputs, outputs, self.bias and '' or ' without bias')
end

---@class nn.Linear: nn.Module
local Linear, Module = class('Linear')

---@param inputSize integer
---@param outputSize integer
---@param bias? boolean true unless given
function Linear:__init(inputSize, outputSize, bias)
  Module.__init(self)
  outputSize = arguments.integer(outputSize, 'the output size')
  allocate(self, bias, outputSize, arguments.integer(inputSize, 'the input size'))
end

Linear.reset = reset

---@return self
function Linear:noBias()
  self.bias, self.gradBias = nil, nil
  return self
end

---Makes `addBuffer` a vector of ones, as long as the batch.
---@param input torch.Tensor
function Linear:updateAddBuffer(input)
  self.addBuffer = shapes.ones(self.addBuffer or input.new(), input:size(1))
end

function Linear:updateOutput(input)
  kernels.Linear_updateOutput(input, self.output, self.weight, self.bias)
  -- A subclass that accumulates in its own way expects the buffer from Torch7's forward pass.
  if self.accGradParameters ~= Linear.accGradParameters and input:dim() == 2 then
    Linear.updateAddBuffer(self, input)
  end
  return self.output
end

function Linear:updateGradInput(input, gradOutput)
  if not self.gradInput then return nil end
  kernels.Linear_updateGradInput(input, gradOutput, self.gradInput, self.weight)
  return self.gradInput
end

function Linear:accGradParameters(input, gradOutput, scale)
  self.addBuffer = self.addBuffer or input.new()
  kernels.Linear_accGradParameters(
    input,
    gradOutput,
    self.gradInput,
    self.weight,
    self.bias,
    self.gradWeight,
    self.gradBias,
    self.addBuffer,
    scale or 1
  )
end

Linear.sharedAccUpdateGradParameters = Module.defaultAccUpdateGradParameters

function Linear:clearState()
  return Module.clearState(utils.clear(self, 'addBuffer'))
end

function Linear:__tostring__()
  return describe(self, self.weight:size(2), self.weight:size(1))
end

---@class nn.Bilinear: nn.Module
local Bilinear = class('Bilinear')

---@param leftSize integer
---@param rightSize integer
---@param outputSize integer
---@param bias? boolean true unless given
function Bilinear:__init(leftSize, rightSize, outputSize, bias)
  Module.__init(self)
  self.gradInput = { torch.Tensor(), torch.Tensor() }
  allocate(
    self,
    bias,
    arguments.integer(outputSize, 'the output size'),
    arguments.integer(leftSize, 'the first size'),
    arguments.integer(rightSize, 'the second size')
  )
end

Bilinear.reset = reset
Bilinear.sharedAccUpdateGradParameters = Module.defaultAccUpdateGradParameters

-- Returns the inputs, then the sizes of the batch, the output, and the two inputs.
local function operands(self, input)
  local left, right = input[1], input[2]
  local outputs, lefts, rights = unpack(self.weight:size():totable())
  if
    type(input) ~= 'table'
    or #input ~= 2
    or left:dim() ~= 2
    or right:dim() ~= 2
    or left:size(1) ~= right:size(1)
    or left:size(2) ~= lefts
    or right:size(2) ~= rights
  then
    error(('Bilinear: expected a table of an Nx%d and an Nx%d tensor'):format(lefts, rights), 3)
  end
  return left, right, left:size(1), outputs, lefts, rights
end

Bilinear.__assertInput = operands

function Bilinear:__assertInputGradOutput(input, gradOutput)
  local _, _, batch, outputs = operands(self, input)
  sliding.expectGradient(self, gradOutput, { batch, outputs })
end

local function asMatrix(weight)
  return weight:view(-1, weight:size(3))
end

-- products[n][k][i] is the sum over j of weight[k][i][j] * right[n][j].
local function rightProducts(self, right)
  local products = scratch.tensor(self, 'products', right)
  kernels.Linear_updateOutput(right, products, asMatrix(self.weight))
  return products:view(right:size(1), self.weight:size(1), -1)
end

-- pairs[n] is the outer product of gradOutput[n] and left[n], as one row.
local function outerPairs(self, left, gradOutput)
  local outputs, lefts = gradOutput:size(2), left:size(2)
  return scratch
    .tensor(self, 'pairs', left)
    :cmul(shapes.repeated(gradOutput, 3, lefts), shapes.repeated(left, 2, outputs))
    :view(left:size(1), -1)
end

function Bilinear:updateOutput(input)
  local left, right, batch, outputs, lefts = operands(self, input)
  local function combine(x, y, output)
    output:sum(rightProducts(self, y):cmul(shapes.repeated(x, 2, outputs)), 3)
  end
  scratch.inParts(outputs * lefts, combine, left, right, self.output:resize(batch, outputs, 1))
  self.output:resize(batch, outputs)
  if self.bias then self.output:add(shapes.repeated(self.bias, 1, batch)) end
  return self.output
end

function Bilinear:updateGradInput(input, gradOutput)
  if not self.gradInput then return nil end
  Bilinear.__assertInputGradOutput(self, input, gradOutput)
  local left, right, _, outputs, lefts = operands(self, input)
  local gradInput = nested.resizeAs(self.gradInput, input)
  local function spread(x, y, gradient, gradX, gradY)
    local terms = rightProducts(self, y):cmul(shapes.repeated(gradient, 3, lefts))
    shapes.repeated(gradX, 2, 1):sum(terms, 2)
    gradY:mm(outerPairs(self, x, gradient), asMatrix(self.weight))
  end
  scratch.inParts(outputs * lefts, spread, left, right, gradOutput, gradInput[1], gradInput[2])
  self.gradInput = gradInput
  return gradInput
end

function Bilinear:accGradParameters(input, gradOutput, scale)
  local left, right, _, outputs, lefts = operands(self, input)
  local function accumulate(x, y, gradient)
    asMatrix(self.gradWeight):addmm(scale or 1, outerPairs(self, x, gradient):t(), y)
  end
  scratch.inParts(outputs * lefts, accumulate, left, right, gradOutput)
  if self.bias then self.gradBias:add(scale or 1, gradOutput:sum(1)) end
end

function Bilinear:__tostring__()
  local weight = self.weight
  return describe(self, ('%dx%d'):format(weight:size(2), weight:size(3)), weight:size(1))
end

---@class nn.PartialLinear: nn.Module
local PartialLinear = class('PartialLinear')

---@param inputSize integer
---@param outputSize integer
---@param bias? boolean true unless given
function PartialLinear:__init(inputSize, outputSize, bias)
  Module.__init(self)
  local rows = nn.ParallelTable():add(nn.Identity()):add(nn.LookupTable(outputSize, inputSize))
  self.network = nn.Sequential():add(rows):add(nn.MM(false, true))
  if bias ~= false then
    self.bias, self.gradBias = torch.zeros(1, outputSize), torch.zeros(1, outputSize)
  end
  self.inputsize, self.outputsize = inputSize, outputSize
  self.allcolumns = torch.range(1, outputSize)
  self:resetPartition()
end

---@param indices torch.Tensor the outputs to compute
function PartialLinear:setPartition(indices)
  self.partition = indices:type(self.allcolumns:type())
end

function PartialLinear:resetPartition()
  self.partition = self.allcolumns
end

function PartialLinear:parameters()
  local rows = self.network:get(1):get(2)
  return { rows.weight, self.bias }, { rows.gradWeight, self.gradBias }
end

function PartialLinear:updateOutput(input)
  self.output:set(self.network:forward({ input, self.partition }))
  if not self.bias then return self.output end
  local bias = self.bias:index(2, shapes.indices(self.partition, input))
  return self.output:add(bias:expandAs(self.output))
end

function PartialLinear:updateGradInput(input, gradOutput)
  if not self.gradInput then return nil end
  return self.gradInput:set(self.network:updateGradInput({ input, self.partition }, gradOutput)[1])
end

function PartialLinear:accGradParameters(input, gradOutput, scale)
  self.network:accGradParameters({ input, self.partition }, gradOutput, scale or 1)
  if not self.bias then return end
  local columns = shapes.indices(self.partition, input)
  self.gradBias:indexAdd(2, columns, gradOutput:sum(1):mul(scale or 1))
end

PartialLinear.accUpdateGradParameters = Module.sharedAccUpdateGradParameters

function PartialLinear:__tostring__()
  return describe(self, self.inputsize, self.outputsize)
end

---@class nn.Maxout: nn.Sequential
local Maxout, Sequential = class('Maxout', 'Sequential')

---@param inputSize integer
---@param outputSize integer
---@param pieces integer
---@param preprocess? nn.Module runs before the maximum is taken
function Maxout:__init(inputSize, outputSize, pieces, preprocess)
  Sequential.__init(self)
  pieces = arguments.integer(pieces, 'the number of pieces')
  self:add(nn.Linear(inputSize, arguments.integer(outputSize, 'the output size') * pieces))
  self:add(nn.View(pieces, outputSize):setNumInputDims(1))
  if preprocess then self:add(preprocess) end
  self:add(nn.Max(1, 2))
end
