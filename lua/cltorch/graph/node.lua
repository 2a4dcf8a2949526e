-- graph.Node and graph.Edge.

-- luacheck: globals graph

local walk = require('cltorch.graph.walk')

---@class graph.Edge
---@field from graph.Node
---@field to graph.Node
local Edge = torch.class('graph.Edge')

function Edge:__init(from, to, weight)
  self.from, self.to, self.weight = from, to, weight
end

---@class graph.Node
---@field data any
---@field children table a list, which also maps each child to its position
local Node = torch.class('graph.Node')

function Node:__init(data)
  self.data, self.id, self.children = data, 0, {}
  -- Torch7 expects these two in a saved graph.
  self.visited, self.marked = false, false
end

---@param child graph.Node|graph.Node[]
function Node:add(child)
  if torch.typename(child) then return walk.enlist(self.children, child) end
  for _, each in ipairs(child) do
    self:add(each)
  end
end

---@return string
function Node:label()
  return tostring(self.data)
end

local function children(node)
  return node.children
end

---Visits this node and all that it reaches, each after its children.
---@param callback fun(node: graph.Node)
function Node:dfs(callback)
  for _, node in ipairs((walk.postOrder({ self }, children))) do
    callback(node)
  end
end

---Visits this node and all that it reaches, nearest first.
---@param callback fun(node: graph.Node)
function Node:bfs(callback)
  local queue = { self, [self] = 1 }
  for _, node in ipairs(queue) do
    callback(node)
    for _, child in ipairs(node.children) do
      walk.enlist(queue, child)
    end
  end
end

---Calls two functions around the visits to the children, unless the node's `visited` is set.
---@param before? fun(node: graph.Node)
---@param after? fun(node: graph.Node)
function Node:visit(before, after)
  local stack = { { around = { self }, taken = 0 } }
  while #stack > 0 do
    local top = stack[#stack]
    top.taken = top.taken + 1
    local node = top.around[top.taken]
    if not node then
      stack[#stack] = nil
      if top.node and after then after(top.node) end
    elseif not node.visited then
      if before then before(node) end
      stack[#stack + 1] = { node = node, around = node.children, taken = 0 }
    end
  end
end

-- These are the same walks, but leave a flag set on each node, and return the nodes in order.
for walker, flag in pairs({ dfs = 'visited', bfs = 'marked' }) do
  Node[walker .. '_dirty'] = function(self, callback)
    local order = {}
    self[walker](self, function(node)
      order[#order + 1], node[flag] = node, true
      callback(node)
    end)
    return order
  end
end

---@return boolean
function Node:hasCycle()
  return select(2, walk.postOrder({ self }, children))
end

---@return graph.Graph graph of all that this node reaches
function Node:graph()
  local result = graph.Graph()
  self:bfs(function(node)
    for _, child in ipairs(node.children) do
      result:add(graph.Edge(node, child))
    end
  end)
  return result
end
