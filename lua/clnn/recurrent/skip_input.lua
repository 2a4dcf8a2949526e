-- The methods of a cudnn.RNN whose first layer adds its input to each gate as it is. Its weights
-- lack that layer's input matrices, so a twin with identities in their place does the work.

local scratch = require('cltorch.nn.scratch')

local Stack = torch.getmetatable('clnn.RecurrentStack')

local SETTINGS = 'inputSize hiddenSize numLayers numDirections mode batchFirst dropout train'
  .. ' rememberStates'
local STATE = 'output gradInput seqLength miniBatch hiddenInput hiddenOutput gradHiddenInput'
  .. ' gradHiddenOutput cellInput cellOutput gradCellInput gradCellOutput'

local methods = {}

local function copyFields(to, from, fields)
  for field in fields:gmatch('%S+') do
    to[field] = from[field]
  end
end

local function gateCount(self)
  return self.linearLayers[self.mode] / 2
end

-- The number of weights in the missing matrices. The first layer's state has as many.
local function missing(self)
  return self.numDirections * gateCount(self) * self.hiddenSize ^ 2
end

-- Calls fn(ours, theirs) for each stretch of weights that a layer and its twin both have.
local function pair(self, ours, theirs, fn)
  local head, rest = missing(self), ours:nElement() - missing(self)
  local first = theirs:narrow(1, 1, 2 * head):view(self.numDirections, 2, -1)
  fn(ours:narrow(1, 1, head):view(self.numDirections, -1), first:select(2, 2))
  fn(ours:narrow(1, head + 1, rest), theirs:narrow(1, 2 * head + 1, rest))
end

local function twinOf(self)
  if self.inputSize ~= self.hiddenSize then
    error(torch.type(self) .. ': CUDNN_SKIP_INPUT needs inputSize to equal hiddenSize', 0)
  end
  local state = scratch.of(self)
  state.twin = state.twin or torch.factory('clnn.RecurrentStack')()
  copyFields(state.twin, self, SETTINGS .. ' ' .. STATE)
  for _, name in ipairs { 'weight', 'gradWeight' } do
    state.twin[name] =
      scratch.tensor(self, name, self.weight):resize(self.weight:nElement() + missing(self))
  end
  return state.twin
end

function methods:reset(bound)
  local twin = twinOf(self)
  Stack.reset(twin, bound)
  self.weight:resize(twin.weight:nElement() - missing(self))
  pair(self, self.weight, twin.weight, self.weight.copy)
  self.gradWeight:resizeAs(self.weight):zero()
end

function methods:updateOutput(input)
  local twin, size = twinOf(self), self.hiddenSize
  local first =
    twin.weight:narrow(1, 1, 2 * missing(self)):view(self.numDirections, 2, -1, size ^ 2)
  local identities = first:select(2, 1):zero()
  identities:unfold(3, 1, size + 1):fill(1)
  pair(self, self.weight, twin.weight, function(ours, theirs)
    theirs:copy(ours)
  end)
  twin:updateOutput(input)
  copyFields(self, twin, STATE)
  return self.output
end

function methods:updateGradInput(input, gradOutput)
  local twin = twinOf(self)
  twin:updateGradInput(input, gradOutput)
  copyFields(self, twin, STATE)
  return self.gradInput
end

function methods:accGradParameters(input, gradOutput, scale)
  local twin = twinOf(self)
  twin.gradWeight:zero()
  twin:accGradParameters(input, gradOutput, scale)
  pair(self, self.gradWeight, twin.gradWeight, self.weight.add)
end

-- The twin's views, moved to this layer's weights. The missing matrices are empty.
for _, name in ipairs { 'weights', 'biases' } do
  methods[name] = function(self)
    local lists, matrix = Stack[name](twinOf(self)), missing(self) / self.numDirections
    for part, views in ipairs(lists) do
      for i, view in ipairs(views) do
        local isFirst = name == 'weights' and part <= self.numDirections
        local start = view:storageOffset() - matrix * (isFirst and part or self.numDirections)
        views[i] = isFirst and i <= gateCount(self) and view.new()
          or self.weight:narrow(1, start, view:nElement())
      end
    end
    return lists
  end
end

return methods
