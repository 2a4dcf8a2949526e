-- nngraph.

local tools = ...
local sample = tools.sample
local sampleLike = tools.sampleLike
local case = tools.case
local initialise = tools.initialise
local gradients = tools.gradients
local pass = tools.pass

-- build(s, keep) returns a gModule and passes each layer with weights through keep. These are
-- filled and reported in that order, whatever order the graph visits its nodes in.
local function graphCase(name, shape, build)
  case('gModule ' .. name, function(t, s)
    require 'nngraph'
    local kept = {}
    local graph = t.dev(build(s, function(module)
      kept[#kept + 1] = initialise(t, module, 0.375)
      return module
    end))
    pass(t, graph, sample(t, s, shape))
    local output, gradInput = pass(t, graph, sample(t, s, shape))
    for i, module in ipairs(kept) do
      kept[i] = gradients(module)
    end
    return output, gradInput, kept
  end)
end

local function lstmCell(s, keep)
  local x, cell, hidden = nn.Identity()(), nn.Identity()(), nn.Identity()()
  local sums = nn.CAddTable() {
    keep(nn.Linear(s.c, 4 * s.p))(x):annotate { name = 'input' },
    keep(nn.Linear(s.p, 4 * s.p))(hidden):annotate { name = 'recurrent' },
  }
  local admit, retain, emit, candidate = nn.SplitTable(2)(nn.Reshape(4, s.p)(sums)):split(4)
  local function gated(gate, value)
    return nn.CMulTable() { nn.Sigmoid()(gate), value }
  end
  local nextCell = nn.CAddTable() { gated(retain, cell), gated(admit, nn.Tanh()(candidate)) }
  return nn.gModule({ x, cell, hidden }, { nextCell, gated(emit, nn.Tanh()(nextCell)) })
end

graphCase('LSTM cell', 'n c, n p, n p', lstmCell)

graphCase('GRU cell', 'n c, n p', function(s, keep)
  local x, hidden = nn.Identity()(), nn.Identity()()
  local function mix(state, size)
    return nn.CAddTable() { keep(nn.Linear(s.c, size))(x), keep(nn.Linear(s.p, size))(state) }
  end
  local gates = nn.Sigmoid()(mix(hidden, 2 * s.p))
  local update, reset = nn.Narrow(2, 1, s.p)(gates), nn.Narrow(2, s.p + 1, s.p)(gates)
  local candidate = nn.Tanh()(mix(nn.CMulTable() { reset, hidden }, s.p))
  local change = nn.CMulTable() { update, nn.CSubTable() { candidate, hidden } }
  return nn.gModule({ x, hidden }, { nn.CAddTable() { hidden, change } })
end)

graphCase('residual block', 'n 4 c p', function(_, keep)
  local function convolve(node)
    local convolution = keep(nn.SpatialConvolution(4, 4, 3, 3, 1, 1, 1, 1):noBias())
    return keep(nn.SpatialBatchNormalization(4))(convolution(node))
  end
  local x = nn.Identity()()
  local branch = convolve(nn.Tanh()(convolve(nn.ReLU()(x))))
  return nn.gModule({ x }, { nn.CAddTable() { branch, x } })
end)

graphCase('minus operator', 'n i', function(s, keep)
  local input = -keep(nn.Linear(s.i, s.p))
  return nn.gModule({ input }, { input - nn.Tanh() - keep(nn.Linear(s.p, s.c)) })
end)

graphCase('output that feeds another output', 'i', function(s, keep)
  local input = nn.Identity()()
  local hidden = keep(nn.Linear(s.i, s.p))(input)
  return nn.gModule({ input }, { nn.Tanh()(hidden), hidden, keep(nn.Linear(s.p, s.c))(hidden) })
end)

graphCase('nested', 'n c, n p, n p', function(s, keep)
  local inputs = { nn.Identity()(), nn.Identity()(), nn.Identity()() }
  local cell, hidden = lstmCell(s, keep)(inputs):split(2)
  return nn.gModule(inputs, { nn.JoinTable(2) { hidden, cell } })
end)

local function newLstmCell(t, s)
  require 'nngraph'
  return t.dev(lstmCell(s, function(module)
    return initialise(t, module, 0.375)
  end))
end

local function nodeNamed(graph, name)
  for _, node in ipairs(graph.forwardnodes) do
    if node.data.annotations.name == name then return node end
  end
end

case('gModule unrolled with shared clones', function(t, s)
  local prototype, steps = newLstmCell(t, s), 4
  local _, flatGradients = prototype:getParameters()
  local clones, inputs, state = {}, {}, sample(t, s, 'n p, n p')
  for step = 1, steps do
    clones[step] = prototype:clone('weight', 'bias', 'gradWeight', 'gradBias')
    inputs[step] = { t.rand(s.n, s.c), state[1], state[2] }
    state = clones[step]:forward(inputs[step])
  end
  local gradState = sampleLike(t, state)
  for step = steps, 1, -1 do
    local gradInput = clones[step]:backward(inputs[step], gradState)
    gradState = { gradInput[2], gradInput[3] }
  end
  return state,
    gradState,
    flatGradients:nElement(),
    flatGradients:norm(),
    nodeNamed(prototype, 'recurrent').data.module.gradWeight
end)

-- Programs fill the flat parameters from a seed, so their results depend on this order.
case('gModule getParameters order', function(t, s)
  return (newLstmCell(t, s):getParameters())
end)

case('gModule clearState and serialize', function(t, s)
  local graph = newLstmCell(t, s)
  pass(t, graph, sample(t, s, 'n c, n p, n p'))
  graph:clearState()
  return pass(t, torch.deserialize(torch.serialize(graph)), sample(t, s, 'h c, h p, h p'))
end)

case('gModule rejects too few inputs', function(t, s)
  local graph, input = newLstmCell(t, s), sample(t, s, 'n c, n p')
  return t.raises(function()
    return graph:forward(input)
  end)
end)
