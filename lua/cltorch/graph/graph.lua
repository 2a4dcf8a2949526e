-- graph.Graph.

-- luacheck: globals graph

local dot = require('cltorch.graph.dot')
local walk = require('cltorch.graph.walk')

---@class graph.Graph
---@field nodes table a list, which also maps each node to its position
---@field edges table the same for edges
local Graph = torch.class('graph.Graph')

function Graph:__init()
  self.nodes, self.edges = {}, {}
end

---@param edge graph.Edge|graph.Edge[]
function Graph:add(edge)
  if type(edge) ~= 'table' then error('graph.Edge or {graph.Edges} expected', 2) end
  if not torch.typename(edge) then
    for _, each in ipairs(edge) do
      self:add(each)
    end
    return
  end
  walk.enlist(self.edges, edge)
  edge.from.id = walk.enlist(self.nodes, edge.from)
  edge.to.id = walk.enlist(self.nodes, edge.to)
  edge.from:add(edge.to)
end

local function rebuild(self, tail, head)
  local result, twins = graph.Graph(), {}
  for _, node in ipairs(self.nodes) do
    twins[node] = node.new(node.data)
  end
  for _, edge in ipairs(self.edges) do
    result:add(edge.new(twins[edge[tail]], twins[edge[head]], edge.weight))
  end
  return result, twins
end

---@return graph.Graph copy with new nodes, which hold the same data
function Graph:clone()
  return (rebuild(self, 'from', 'to'))
end

---@return graph.Graph reversed with new nodes, which hold the same data
---@return table<graph.Node, graph.Node> twins the new node for each old one
function Graph:reverse()
  return rebuild(self, 'to', 'from')
end

local function nodesNeverAt(self, side)
  local excluded, found = {}, {}
  for _, edge in ipairs(self.edges) do
    excluded[edge[side]] = true
  end
  for _, node in ipairs(self.nodes) do
    if not excluded[node] then found[#found + 1] = node end
  end
  return found
end

---@return graph.Node[]
function Graph:roots()
  return nodesNeverAt(self, 'to')
end

---@return graph.Node[]
function Graph:leaves()
  return nodesNeverAt(self, 'from')
end

-- The order decides that of a network's parameters, so it has to be Torch7's.
local function sorted(self)
  local parents = {}
  for _, node in ipairs(self.nodes) do
    parents[node] = {}
  end
  for _, edge in ipairs(self.edges) do
    table.insert(parents[edge.to], edge.from)
  end
  local order, cyclic = walk.postOrder(self:leaves(), function(node)
    return parents[node]
  end)
  return order, cyclic or #order < #self.nodes
end

---@return boolean
function Graph:hasCycle()
  return (select(2, sorted(self)))
end

---@return graph.Node[] order each node after those that lead to it
---@return graph.Graph reversed
---@return graph.Node[] roots of the reversed graph
function Graph:topsort()
  local order, cyclic = sorted(self)
  if cyclic then error('Graph has cycles', 2) end
  local reversed = self:reverse()
  return order, reversed, reversed:roots()
end

Graph.todot = dot.text
