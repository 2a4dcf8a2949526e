-- Torch7's nngraph package. Once it is loaded, calling a module makes a node of a graph.

require('cltorch')
require('nn')

local graph = require('graph')

nngraph = { simple_print = require('cltorch.nngraph.simple_print') }

require('cltorch.nngraph.node')
require('cltorch.nngraph.adapters')
require('cltorch.nngraph.gmodule')

local Module, Criterion = torch.getmetatable('nn.Module'), torch.getmetatable('nn.Criterion')
local Node = torch.getmetatable('nngraph.Node')

---@param ... nngraph.Node|nngraph.Node[] nothing, a node, or a list of nodes
---@return nngraph.Node
function Module:__call__(...)
  local count, inputs = select('#', ...), ...
  if count > 1 then error('Use {input1, input2} to pass multiple inputs.', 2) end
  if count == 1 and inputs == nil then
    error('the input is nil (typo / bad index?), expected an nngraph.Node', 2)
  end
  if torch.type(inputs) ~= 'table' then inputs = { inputs } end
  if count == 1 and next(inputs) == nil then error('cannot pass an empty table of inputs', 2) end
  local node = nngraph.Node({ module = self })
  for _, input in ipairs(Node.checkList(inputs, 'inputs')) do
    node:add(input, true)
  end
  return node
end

function Criterion:__call__(...)
  return nn.ModuleFromCriterion(self)(...)
end

function Module:__unm__()
  return self()
end

local function chain(inputs, module)
  return module(inputs)
end

Module.__sub__, Node.__sub__ = chain, chain

local function nest(value)
  if torch.typename(value) == 'nngraph.Node' then return value end
  if torch.type(value) ~= 'table' or #value == 0 then
    error(('nest: expected a node or a list of them, got %s'):format(torch.type(value)), 0)
  end
  local nodes = {}
  for i, item in ipairs(value) do
    nodes[i] = nest(item)
  end
  return #nodes == 1 and nngraph.JustTable()(nodes) or nn.Identity()(nodes)
end

---@param ... nngraph.Node|table one node, or nested lists of nodes
---@return nngraph.Node node whose value is nested in the same way
function nngraph.nest(...)
  if select('#', ...) ~= 1 then error('nest: expected one argument, such as {node1, node2}', 2) end
  return nest(...)
end

---Names the caller's unnamed nodes after the local variables that hold them.
---@param level? integer the stack level to look at: 1, the caller, unless given
function nngraph.annotateNodes(level)
  for i = 1, math.huge do
    local name, value = debug.getlocal((level or 1) + 1, i)
    if not name then return end
    if torch.typename(value) == 'nngraph.Node' and not value.data.annotations.name then
      value:annotate({ name = name })
    end
  end
end

---Draws a network.
---@param network nn.gModule
---@return string name of the .dot and .svg files
function nngraph.display(network)
  return graph.dot(network.fg, network.name)
end

---@param enable boolean whether a network that fails draws itself, with the failed node in red
function nngraph.setDebug(enable)
  require('cltorch.nngraph.schedule').drawFailures = enable
end

-- In Torch7 these are files, which other packages require by name.
local FILES = 'gmodule graphinspecting JustElement JustTable ModuleFromCriterion nest node'
for name in FILES:gmatch('%S+') do
  package.loaded['nngraph.' .. name] = true
end

return nngraph
