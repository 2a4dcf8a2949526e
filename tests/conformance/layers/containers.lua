-- Containers.

local tools = ...
local layers = tools.layers
local holding = tools.holding
local sequence = tools.sequence
local perceptron = tools.perceptron
local convnet = tools.convnet

-- It has no ReLU: among thousands of sums, one would round to the other side of zero.
layers {
  { 'Sequential', 'perceptron', perceptron, '[n] i', gain = 0.25 },
  { 'Sequential', 'convnet', convnet, 'n 3 p h', gain = 0.5 },
  {
    'Sequential',
    'ReLU in place',
    function(_, s)
      return sequence(nn.Linear(s.i, s.p), nn.ReLU(true), nn.Linear(s.p, s.c))
    end,
    'n i',
    gain = 0.5,
  },
  {
    'Sequential',
    'insert and remove',
    function(t, s)
      local net = perceptron(t, s)
      net:remove(2)
      net:insert(nn.Sigmoid(), 2)
      net:insert(nn.Tanh(), 1)
      return net
    end,
    'n i',
    gain = 0.25,
  },
  {
    'Sequential',
    'shortcut',
    function(_, s)
      local branch = sequence(nn.Linear(s.c, s.p), nn.Tanh(), nn.Linear(s.p, s.c))
      return sequence(holding(nn.ConcatTable(), branch, nn.Identity()), nn.CAddTable(true))
    end,
    'n c',
    gain = 0.5,
  },
  {
    'Concat',
    'features',
    function(_, s)
      return holding(nn.Concat(2), nn.Linear(s.i, s.c), nn.Tanh(), nn.Linear(s.i, s.p))
    end,
    'n i',
  },
  {
    'Concat',
    'planes',
    function(_, s)
      return holding(
        nn.Concat(2),
        nn.SpatialConvolution(s.c, 2, 1, 1),
        nn.SpatialConvolution(s.c, 4, 3, 3, 1, 1, 1, 1)
      )
    end,
    'n c p h',
  },
  {
    'DepthConcat',
    '',
    function(_, s)
      return holding(
        nn.DepthConcat(2),
        nn.SpatialConvolution(s.c, 2, 1, 1),
        nn.SpatialConvolution(s.c, 4, 4, 3)
      )
    end,
    'n c p h',
  },
  {
    'Parallel',
    '',
    function(_, s)
      return holding(nn.Parallel(1, 2), nn.Linear(s.c, s.p), nn.Tanh(), nn.Linear(s.c, 2))
    end,
    '3 n c',
  },
  {
    'ConcatTable',
    '',
    function(_, s)
      return holding(nn.ConcatTable(), nn.Linear(s.i, s.c), nn.Identity(), nn.Tanh())
    end,
    '[n] i',
  },
  {
    'ConcatTable',
    'table input',
    function()
      return holding(nn.ConcatTable(), nn.CAddTable(), nn.CMulTable(), nn.Identity())
    end,
    'n c, n c',
  },
  {
    'ParallelTable',
    '',
    function(_, s)
      return holding(nn.ParallelTable(), nn.Linear(s.i, s.c), nn.Tanh())
    end,
    '[n] i, [n] p',
  },
  {
    'MapTable',
    '',
    function(_, s)
      return nn.MapTable(nn.Linear(s.c, s.p))
    end,
    'n c, 2 c, c',
  },
  {
    'Bottle',
    '',
    function(_, s)
      return nn.Bottle(nn.Linear(s.c, s.p))
    end,
    'n 2 h c',
  },
}
