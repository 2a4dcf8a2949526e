-- Torch7's graph package: directed graphs, as nngraph builds and saves them.

-- luacheck: globals graph

require('cltorch')

graph = {}

require('cltorch.graph.node')
require('cltorch.graph.graph')

local dot = require('cltorch.graph.dot')
graph.dot, graph.graphvizFile, graph._dotEscape = dot.draw, dot.render, dot.quote

return graph
