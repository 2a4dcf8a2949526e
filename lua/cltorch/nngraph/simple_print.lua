-- nngraph.simple_print: drawings of a graph without the nodes that only pass values on.

local dot = require('cltorch.graph.dot')

local simple = {}

local function computes(node)
  local module = type(node.data) == 'table' and node.data.module
  return module and torch.typename(module) ~= 'nn.Identity'
end

-- A graph of the nodes that compute, with an edge wherever only others lie between two of them.
local function simplified(g)
  local nodes, edges = {}, {}
  for _, node in ipairs(g.nodes) do
    if computes(node) then
      nodes[#nodes + 1] = node
      nodes[node] = #nodes
    end
  end
  for _, node in ipairs(nodes) do
    local reached, seen = { node }, {}
    for _, parent in ipairs(reached) do
      for _, child in ipairs(parent.children) do
        if not seen[child] and nodes[child] then
          edges[#edges + 1] = { from = node, to = child }
        elseif not seen[child] then
          reached[#reached + 1] = child
        end
        seen[child] = true
      end
    end
  end
  return { nodes = nodes, edges = edges }
end

---@param g graph.Graph such as a gModule's `fg`
---@param title? string
---@return string source in the DOT language
function simple.todot(g, title)
  return dot.text(simplified(g), title)
end

---Writes NAME.dot, and NAME.svg too if Graphviz is installed.
---@param g graph.Graph
---@param title? string
---@param name? string a temporary name unless given
---@return string name
function simple.dot(g, title, name)
  return dot.draw(simplified(g), title, name)
end

return simple
