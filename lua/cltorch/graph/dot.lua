-- Drawing graphs with Graphviz's `dot` program.

local shellWord = require 'cltorch.shell_word'

local dot = {}

---@param text any
---@return string text as a string of the DOT language
function dot.quote(text)
  return '"' .. tostring(text):gsub('"', '\\"'):gsub('\n', '\\l') .. '"'
end

---@param text string
---@return string text in quotes, unless it is one plain word
function dot.escape(text)
  return text:match('^%a+$') or dot.quote(text)
end

local function attributes(node)
  local name = node.graphNodeName and node:graphNodeName() or 'Node' .. node.id
  local list = { 'label=' .. dot.quote(name .. '\n' .. node:label()) }
  for key, value in pairs(node.graphNodeAttributes and node:graphNodeAttributes() or {}) do
    list[#list + 1] = ('%s=%s'):format(key, dot.escape(tostring(value)))
  end
  table.sort(list)
  return table.concat(list, ' ')
end

---@param g graph.Graph
---@param title? string
---@return string source in the DOT language
function dot.text(g, title)
  local lines = { 'digraph G {' }
  if title then lines[2] = ('labelloc="t";\nlabel=%s;'):format(dot.quote(title)) end
  lines[#lines + 1] = 'node [shape = oval];'
  for i, node in ipairs(g.nodes) do
    lines[#lines + 1] = ('n%d[%s];'):format(i, attributes(node))
  end
  for _, edge in ipairs(g.edges) do
    lines[#lines + 1] = ('n%d -> n%d;'):format(g.nodes[edge.from], g.nodes[edge.to])
  end
  return table.concat(lines, '\n') .. '\n}\n'
end

local function write(path, text)
  local file = assert(io.open(path, 'w'))
  assert(file:write(text))
  file:close()
end

local function runDot(source, layout, path)
  local options = { '-K' .. layout, '-T' .. path:match('[^.]*$'), '-o' .. path }
  for i, option in ipairs(options) do
    options[i] = shellWord(option)
  end
  local status = os.execute(('dot %s <%s'):format(table.concat(options, ' '), shellWord(source)))
  return status == 0 or status == true
end

---Draws a graph into a file, whose extension gives the format.
---@param g graph.Graph
---@param layout? string a layout engine of Graphviz, 'dot' unless given
---@param path string
function dot.render(g, layout, path)
  local source = os.tmpname()
  write(source, dot.text(g))
  local drawn = runDot(source, layout or 'dot', path)
  os.remove(source)
  if not drawn then error(('cannot draw %s: is Graphviz installed?'):format(path), 2) end
end

---@param g graph.Graph
---@param layout? string a layout engine of Graphviz, 'dot' unless given
---@return torch.Tensor positions x and y of each node, as shares of the picture's width and height
function dot.layout(g, layout)
  local reserved = os.tmpname()
  local path = reserved .. '.plain'
  local drawn, message = pcall(dot.render, g, layout, path)
  os.remove(reserved)
  if not drawn then error(message, 0) end
  local file = assert(io.open(path))
  local text = file:read('*a')
  file:close()
  os.remove(path)
  local positions, width, height = torch.zeros(#g.nodes, 2), text:match('^graph %S+ (%S+) (%S+)')
  for id, x, y in text:gmatch('\nnode n(%d+) (%S+) (%S+)') do
    positions[tonumber(id)] = torch.Tensor({ x / width, y / height })
  end
  return positions
end

---Writes NAME.dot, and NAME.svg too if Graphviz is installed.
---@param g graph.Graph
---@param title? string
---@param name? string a temporary name unless given
---@return string name
function dot.draw(g, title, name)
  name = name or os.tmpname()
  write(name .. '.dot', dot.text(g, title))
  if not runDot(name .. '.dot', 'dot', name .. '.svg') then
    io.stderr:write(('wrote only %s.dot: install Graphviz to get a picture\n'):format(name))
  end
  return name
end

return dot
