-- Torch7's graph package: directed graphs, as nngraph builds and saves them.

-- luacheck: globals graph

require('cltorch')

graph = {}

require('cltorch.graph.node')
require('cltorch.graph.graph')

local dot = require('cltorch.graph.dot')
graph.dot, graph.graphvizFile, graph.graphvizLayout = dot.draw, dot.render, dot.layout
graph._dotEscape = dot.escape

-- In Torch7 these are files, which other packages require by name.
for _, name in ipairs({ 'Edge', 'Node', 'graphviz' }) do
  package.loaded['graph.' .. name] = true
end

return graph
