-- Layers that combine a pair of tensors.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local nested = require('cltorch.nn.nested')
local scratch = require('cltorch.nn.scratch')
local shapes = require('clnn.shapes')
local ties = require('cltorch.nn.ties')

local Module = torch.getmetatable('nn.Module')

local function initPair(self)
  Module.__init(self)
  self.gradInput = { torch.Tensor(), torch.Tensor() }
end

local function pairOf(self, input)
  if type(input) == 'table' and #input == 2 then return input[1], input[2] end
  error(('%s: the input must be a table of two tensors'):format(torch.type(self)), 3)
end

local function gradientPair(self, input)
  self.gradInput = nested.resizeAs(self.gradInput, { input[1], input[2] })
  return self.gradInput[1], self.gradInput[2]
end

local function flipped(matrices, flip)
  return flip and matrices:transpose(matrices:dim() - 1, matrices:dim()) or matrices
end

local function multiply(result, left, right)
  if left:dim() ~= right:dim() or left:dim() < 2 or left:dim() > 3 then
    local message = 'cannot multiply sizes %s and %s: expected two matrices, or two batches of them'
    error(message:format(shapes.describe(left), shapes.describe(right)), 0)
  end
  if left:dim() == 2 then
    return result:resize(left:size(1), right:size(2)):addmm(0, result, 1, left, right)
  end
  return result:resize(left:size(1), left:size(2), right:size(3)):baddbmm(0, result, 1, left, right)
end

local function productGradients(gradA, gradB, a, b, flipA, flipB, gradOutput)
  if flipA then
    multiply(gradA, flipped(b, flipB), flipped(gradOutput, true))
  else
    multiply(gradA, gradOutput, flipped(b, not flipB))
  end
  if flipB then
    multiply(gradB, flipped(gradOutput, true), flipped(a, flipA))
  else
    multiply(gradB, flipped(a, not flipA), gradOutput)
  end
end

---@class nn.MM: nn.Module
local MM = class('MM')

---@param transposeFirst? boolean
---@param transposeSecond? boolean
function MM:__init(transposeFirst, transposeSecond)
  initPair(self)
  self.transA, self.transB = transposeFirst or false, transposeSecond or false
end

function MM:updateOutput(input)
  local a, b = pairOf(self, input)
  return multiply(self.output, flipped(a, self.transA), flipped(b, self.transB))
end

function MM:updateGradInput(input, gradOutput)
  local gradA, gradB = gradientPair(self, input)
  productGradients(gradA, gradB, input[1], input[2], self.transA, self.transB, gradOutput)
  return self.gradInput
end

---@class nn.MV: nn.Module
local MV = class('MV')

---@param transpose? boolean
function MV:__init(transpose)
  initPair(self)
  self.trans = transpose or false
end

local function columns(vectors)
  return shapes.repeated(vectors, vectors:dim() + 1, 1)
end

function MV:updateOutput(input)
  local matrix, vector = pairOf(self, input)
  local product = multiply(self.output, flipped(matrix, self.trans), columns(vector))
  return product:resize(product:select(product:dim(), 1):size())
end

function MV:updateGradInput(input, gradOutput)
  local gradMatrix, gradVector = gradientPair(self, input)
  productGradients(
    gradMatrix,
    gradVector,
    input[1],
    columns(input[2]),
    self.trans,
    false,
    columns(gradOutput)
  )
  gradVector:resizeAs(input[2])
  return self.gradInput
end

-- The next three layers give one number for each pair of rows.

-- The pair may also be a tensor of two slices.
local function rowPair(self, input)
  if torch.isTensor(input) and input:dim() > 1 and input:size(1) == 2 then
    input = { input[1], input[2] }
  end
  local a, b = pairOf(self, input)
  return shapes.rows(a), shapes.rows(b)
end

local function rowDots(self, result, a, b)
  return result:sum(scratch.tensor(self, 'terms', a):cmul(a, b), 2):resize(a:size(1))
end

local function alongRows(vector, rows)
  return shapes.repeated(shapes.flat(vector), 2, rows:size(2))
end

---@class nn.DotProduct: nn.Module
local DotProduct = class('DotProduct')

DotProduct.__init = initPair

function DotProduct:updateOutput(input)
  return rowDots(self, self.output, rowPair(self, input))
end

function DotProduct:updateGradInput(input, gradOutput)
  local gradA, gradB = gradientPair(self, input)
  local factors = alongRows(gradOutput, shapes.rows(input[1]))
  gradA:cmul(input[2], factors)
  gradB:cmul(input[1], factors)
  return self.gradInput
end

---@class nn.CosineDistance: nn.Module
local CosineDistance = class('CosineDistance')

CosineDistance.__init = initPair

function CosineDistance:updateOutput(input)
  local rows = { rowPair(self, input) }
  local norms = scratch.tensor(self, 'norms', rows[1]):resize(rows[1]:size(1)):fill(1)
  for i, each in ipairs(rows) do
    norms:cmul(rowDots(self, scratch.tensor(self, i, each), each, each):add(1e-12))
  end
  return rowDots(self, self.output, rows[1], rows[2]):cdiv(norms:sqrt())
end

function CosineDistance:updateGradInput(input, gradOutput)
  local state, rows = scratch.of(self), shapes.rows(input[1])
  for i, gradient in ipairs({ gradientPair(self, input) }) do
    gradient:cdiv(input[i], alongRows(state[i], rows)):cmul(alongRows(self.output, rows)):mul(-1)
    gradient:addcdiv(input[3 - i], alongRows(state.norms, rows)):cmul(alongRows(gradOutput, rows))
  end
  return self.gradInput
end

---@class nn.PairwiseDistance: nn.Module
local PairwiseDistance = class('PairwiseDistance')

---@param p? number which norm, 2 unless given
function PairwiseDistance:__init(p)
  initPair(self)
  self.norm = arguments.number(p, 'the norm', 2)
end

function PairwiseDistance:updateOutput(input)
  local a, b = rowPair(self, input)
  local difference = scratch.tensor(self, 'difference', a):add(a, -1, b)
  return self.output:norm(difference, self.norm, 2):resize(a:size(1))
end

function PairwiseDistance:updateGradInput(input, gradOutput)
  local gradA, gradB = gradientPair(self, input)
  local rows = shapes.rows(input[1])
  gradB:add(input[1], -1, input[2])
  if self.norm == 1 then
    gradA:cmul(ties.sign(gradB), alongRows(gradOutput, rows))
  else
    gradA:sign(gradB):cmul(alongRows(gradOutput, rows))
    local distances = scratch.tensor(self, 'distances', rows):add(self.output, 1e-6)
    gradB:abs():cdiv(alongRows(distances, rows))
    gradA:cmul(self.norm == 2 and gradB or gradB:pow(self.norm - 1))
  end
  gradB:mul(gradA, -1)
  return self.gradInput
end

---Takes {gates, experts}, and sums the experts as the gates weight them.
---@class nn.MixtureTable: nn.Module
local MixtureTable = class('MixtureTable')

---@param dim? integer if the experts are one tensor, the dimension that counts them
function MixtureTable:__init(dim)
  Module.__init(self)
  arguments.integers(self, 'dim?', dim)
  self.gradInput = {}
  -- Torch7 expects these in a saved model.
  self.size, self.size2, self.batchSize = torch.LongStorage(), torch.LongStorage(), 0
end

local function expertList(self, gates, experts)
  local count, list = gates:size(gates:dim()), experts
  if torch.isTensor(experts) then
    local dim = self.dim or gates:dim()
    list = {}
    for i = 1, experts:size(dim) do
      list[i] = experts:select(dim, i)
    end
  end
  if #list ~= count then
    error(('MixtureTable: %d gates for %d experts'):format(count, #list), 0)
  end
  return list
end

local function gateFor(gates, i, expert)
  local column = shapes.rows(gates):select(2, i)
  return shapes.repeated(column, 2, expert:nElement() / column:size(1))
end

function MixtureTable:updateOutput(input)
  local gates, experts = pairOf(self, input)
  experts = expertList(self, gates, experts)
  self.output:resizeAs(experts[1]):zero()
  for i, expert in ipairs(experts) do
    self.output:addcmul(expert, gateFor(gates, i, expert))
  end
  return self.output
end

function MixtureTable:updateGradInput(input, gradOutput)
  local gates = input[1]
  local gradGates, gradExperts = gradientPair(self, input)
  gradGates, gradExperts = shapes.rows(gradGates), expertList(self, gates, gradExperts)
  for i, expert in ipairs(expertList(self, gates, input[2])) do
    local terms = scratch.tensor(self, 'terms', gates):cmul(expert, gradOutput)
    gradGates:select(2, i):copy(terms:view(gradGates:size(1), -1):sum(2))
    gradExperts[i]:copy(gradOutput):cmul(gateFor(gates, i, expert))
  end
  return self.gradInput
end
