local test, check = ...

require('clnn')
require('nngraph')

local graph = require('graph')

local gradients = assert(loadfile(check.root .. '/tests/nn/support/gradients.lua'))(check)

-- A gated cell: several inputs and outputs, a split, and nodes that are used more than once.
local function cell()
  local x, state = nn.Identity()(), nn.Identity()()
  local sums = nn.CAddTable()({
    nn.Linear(3, 4)(x):annotate({ name = 'input' }),
    nn.Linear(2, 4)(state):annotate({ name = 'recurrent' }),
  })
  local gate, value = nn.SplitTable(2)(nn.Reshape(2, 2)(sums)):split(2)
  local nextState =
    nn.CAddTable()({ nn.CMulTable()({ nn.Sigmoid()(gate), nn.Tanh()(value) }), state })
  return nn.gModule(
    { x, state },
    { nextState, nn.Linear(2, 5)(nextState):annotate({ name = 'out' }) }
  )
end

local function cellInput()
  return { torch.randn(3, 3), torch.randn(3, 2) }
end

local GRAPHS = {
  ['a gated cell'] = { cell, cellInput },
  ['a graph inside a graph'] = {
    function()
      local inputs = { nn.Identity()(), nn.Identity()() }
      return nn.gModule(inputs, { nn.JoinTable(2)({ cell()(inputs):split(2) }) })
    end,
    cellInput,
  },
  ['a table that is used twice'] = {
    function()
      local pair = -nn.SplitTable(1)
      return nn.gModule({ pair }, { pair - nn.CMulTable(), pair - nn.CSubTable() - nn.Tanh() })
    end,
    function()
      return torch.randn(2, 3)
    end,
  },
  ['an in-place layer beside another term of a sum'] = {
    function()
      local x = -nn.Identity()
      local terms = { x - nn.Linear(3, 3), x - nn.Linear(3, 3) - nn.ReLU(true) }
      return nn.gModule({ x }, { terms - nn.CAddTable() })
    end,
    function()
      return torch.randn(4, 3)
    end,
  },
  ['nest and a split of one'] = {
    function()
      local x = -nn.Tanh()
      return nn.gModule({ x }, { nngraph.nest({ x }):split(1) - nn.Square() })
    end,
    function()
      return torch.randn(3)
    end,
  },
}

for name, row in pairs(GRAPHS) do
  test(name .. ' gives the gradient of its output', function()
    torch.manualSeed(1)
    gradients.checkModule(row[1](), row[2]())
  end)
end

test('a criterion in a graph outputs its loss', function()
  local x, target = nn.Identity()(), nn.Identity()()
  local net = nn.gModule({ x, target }, { nn.MSECriterion()({ x, target }) })
  local input = { torch.Tensor({ 1, 3 }), torch.Tensor({ 0, 0 }) }
  check.equal(net:forward(input), { 5 })
  check.equal(net:backward(input, torch.Tensor({ 2 })), { { 2, 6 }, { 0, 0 } })
end)

test('nodes come depth first from the outputs, which fixes the order of parameters', function()
  local names = {}
  for _, node in ipairs(cell().forwardnodes) do
    names[#names + 1] = node.data.annotations.name
  end
  check.equal(names, { 'input', 'recurrent', 'out' })
end)

local COPIES = {
  ['on the device'] = function(net)
    return net:clone():cl(), 'cl'
  end,
  ['after saving'] = function(net)
    return torch.deserialize(torch.serialize(net)), 'double'
  end,
  ['after clearState'] = function(net)
    return net:clone():clearState(), 'double'
  end,
}

for name, copy in pairs(COPIES) do
  test('a graph that has run is the same ' .. name, function()
    local net, input = cell(), cellInput()
    local output = net:forward(input)
    local gradInput = net:backward(input, output)
    local twin, method = copy(net)
    local twinInput = { input[1][method](input[1]), input[2][method](input[2]) }
    local twinOutput = twin:forward(twinInput)
    check.close(twinOutput, output)
    check.close(twin:backward(twinInput, twinOutput), gradInput, 1e-4)
  end)
end

test(
  'nodes hold their inputs and gradients, and run backwards in the order of their list',
  function()
    local net, input, order = cell(), cellInput(), {}
    for _, node in ipairs(net.forwardnodes) do
      local module = node.data.annotations.name and node.data.module or {}
      function module.updateGradInput(...)
        order[#order + 1] = node.data.annotations.name
        return nn.Linear.updateGradInput(...)
      end
    end
    local output = net:forward(input)
    local gradInput = net:backward(input, output)
    check.equal({ net.innode.data.input, net.innode.data.gradOutput }, { input, { gradInput } })
    check.equal({ net.outnode.data.input, net.outnode.data.gradOutput }, { output, { output } })
    local state = net.outnode.children[1].data
    check.close(state.gradOutputBuffer, state.gradOutput[1] + state.gradOutput[2])
    local listed = {}
    for _, node in ipairs(net.backwardnodes) do
      listed[#listed + 1] = node.data.annotations.name
    end
    check.equal(order, listed)
    check.equal(net:float().innode.data.input[2]:type(), 'torch.FloatTensor')
    check.equal(input[2]:type(), 'torch.DoubleTensor')
    assert(net:clearState().innode.data.input == nil)
  end
)

test('annotateNodes names nodes after the variables of a level of the stack', function()
  local outer = nn.Tanh()()
  local function name()
    nngraph.annotateNodes(2)
  end
  name()
  check.equal(outer.data.annotations.name, 'outer')
end)

test('a walk may leave its marks, which later visits respect', function()
  local a, b, seen = graph.Node('a'), graph.Node('b'), {}
  local function note(node)
    seen[#seen + 1] = node.data
  end
  a:add(b)
  a:visit(note, note)
  check.equal(#b:dfs_dirty(note), 1)
  a:visit(note)
  check.equal(seen, { 'a', 'b', 'b', 'a', 'b', 'a' })
end)

test('replace reaches the nodes', function()
  local x = -nn.Tanh()
  local net = nn.gModule({ x }, { x })
  net:forward(torch.Tensor({ 3 }))
  net:replace(function(module)
    return torch.type(module) == 'nn.Tanh' and nn.Square() or module
  end)
  check.equal(net:forward(torch.Tensor({ 3 })), { 9 })
end)

test('a very long graph can be built, cloned and run', function()
  local first = -nn.Identity()
  local last = first
  for _ = 1, 3000 do
    last = last - nn.AddConstant(1)
  end
  check.equal(nn.gModule({ first }, { last }):clone():forward(torch.zeros(1)), { 3000 })
end)

test('mistakes in a graph are errors that name the place', function()
  local function build(outputsOf)
    local x = nn.Identity()()
    return nn.gModule({ x }, outputsOf(x))
  end
  check.raises('gmodule_test.lua%]:%d+.* does not connect', build, function(x)
    nn.Tanh()(x)
    return { nn.Abs()(x) }
  end)
  check.raises('1 of split%(2%) outputs.*split at %[.-gmodule_test', build, function(x)
    return { (x:split(2)) }
  end)
  check.raises('has no input', build, function(x)
    return { nn.CAddTable()({ x, nn.Abs()() }) }
  end)
  check.raises('outputs%[1%] is nn.Tanh', build, function()
    return { nn.Tanh() }
  end)
  check.raises('same input twice', build, function(x)
    return { nn.CAddTable()({ x, x }) }
  end)
end)

test('bad input is an error that names the node', function()
  local net = cell()
  check.raises('forward pass first', net.backward, net, cellInput(), cellInput())
  check.raises('table of 2 inputs, got 1', net.forward, net, { torch.ones(3, 3) })
  check.raises(
    'In recurrent, declared at .*width 2',
    net.forward,
    net,
    { torch.ones(3, 3), torch.ones(3, 3) }
  )
end)

test('a graph can be written in the DOT language', function()
  local x = nn.Tanh()():annotate({ name = 'say "x"', graphAttributes = { color = 'red' } })
  local text = nn.gModule({ x }, { x }).fg:todot('title')
  check.matches(text, 'color=red label="say \\"x\\".*nn.Tanh')
  check.equal(select(2, text:gsub('%->', '')), 2)
end)

test('sorting a cycle is an error', function()
  local a, b, c, g = graph.Node('a'), graph.Node('b'), graph.Node('c'), graph.Graph()
  g:add({ graph.Edge(a, b), graph.Edge(b, c) })
  check.equal(
    { g:hasCycle(), g:topsort()[3].data, g:reverse():roots()[1].data },
    { false, 'c', 'c' }
  )
  g:add(graph.Edge(b, a))
  check.raises('cycles', g.topsort, g)
end)
