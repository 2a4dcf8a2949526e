-- Convolutions that link only some input planes to each output plane, and their tables of links.

local arguments = require('cltorch.nn.arguments')
local passes = require('clnn.passes.connection_map')
local shapes = require('clnn.shapes')
local sliding = require('clnn.passes.sliding')
local windows = require('cltorch.nn.windows')

local Module = torch.getmetatable('nn.Module')

local function positive(value, name)
  value = arguments.integer(value, name)
  if value < 1 then error(('%s must be positive, got %d'):format(name, value), 0) end
  return value
end

-- A table with `fanIn` links to each output, and a view of their inputs with a row for each output.
local function emptyTable(outputs, fanIn)
  local links = torch.Tensor(outputs, fanIn, 2)
  links:select(3, 2):copy(shapes.repeated(torch.range(1, outputs), 2, fanIn))
  return links:view(-1, 2), links:select(3, 1)
end

---Each gives a matrix with a row of input and output plane for each link.
nn.tables = {}

---@param inputs integer
---@param outputs integer
---@return torch.Tensor links from every input to every output
function nn.tables.full(inputs, outputs)
  inputs, outputs = positive(inputs, 'the input count'), positive(outputs, 'the output count')
  local links, sources = emptyTable(outputs, inputs)
  sources:copy(shapes.repeated(torch.range(1, inputs), 1, outputs))
  return links
end

---@param planes integer
---@return torch.Tensor links from each input to the output of its number
function nn.tables.oneToOne(planes)
  local links, sources = emptyTable(positive(planes, 'the plane count'), 1)
  sources:copy(links:select(2, 2))
  return links
end

---Deals shuffled inputs to the outputs, and shuffles again when too few are left.
---@param inputs integer
---@param outputs integer
---@param fanIn integer
---@return torch.Tensor links from `fanIn` different inputs to each output
function nn.tables.random(inputs, outputs, fanIn)
  inputs, outputs = positive(inputs, 'the input count'), positive(outputs, 'the output count')
  fanIn = positive(fanIn, 'the fan-in')
  if fanIn > inputs then error(('cannot choose %d of %d inputs'):format(fanIn, inputs), 2) end
  local links, sources = emptyTable(outputs, fanIn)
  local deck, dealt = torch.randperm(inputs), 0
  for output = 1, outputs do
    sources[output]:copy(deck:narrow(1, dealt + 1, fanIn))
    dealt = dealt + fanIn
    if dealt + fanIn > inputs then
      deck, dealt = torch.randperm(inputs), 0
    end
  end
  return links
end

local function init(self, links, ...)
  Module.__init(self)
  arguments.integers(self, 'kW kH dW=1 dH=1', ...)
  windows.expectSettings(self)
  if not (torch.isTensor(links) and links:dim() == 2 and links:size(2) == 2) then
    local got = torch.isTensor(links) and 'size ' .. shapes.describe(links) or torch.type(links)
    sliding.fail(self, 'expected a connection table with two columns, got %s', got)
  end
  positive(links:min(), 'a plane in the connection table')
  self.connTable = links
  self.nInputPlane = positive(links:select(2, 1):max(), 'an input plane')
  self.nOutputPlane = positive(links:select(2, 2):max(), 'an output plane')
  self.weight = torch.Tensor(links:size(1), self.kH, self.kW)
  self.bias = torch.Tensor(self.nOutputPlane)
  self.gradWeight, self.gradBias = torch.zeros(self.weight:size()), torch.zeros(self.nOutputPlane)
  self:reset()
end

local function reset(self, deviation)
  local targets, fanIn = self.connTable:select(2, 2):long():totable(), {}
  for _, plane in ipairs(targets) do
    fanIn[plane] = (fanIn[plane] or 0) + 1
  end
  local function draw(tensor, plane)
    local bound = arguments.bound(deviation, self.kW * self.kH * (fanIn[plane] or 1))
    tensor:uniform(-bound, bound)
  end
  for link, plane in ipairs(targets) do
    draw(self.weight[link], plane)
  end
  for plane = 1, self.bias and self.nOutputPlane or 0 do
    draw(self.bias:narrow(1, plane, 1), plane)
  end
  return self
end

local function decayParameters(self, decay)
  for _, parameter in ipairs((self:parameters())) do
    parameter:mul(1 - decay)
  end
end

for name, set in pairs(passes) do
  local Class = windows.class(name, set)
  Class.__init, Class.reset, Class.decayParameters = init, reset, decayParameters
end
