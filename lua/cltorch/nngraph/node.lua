-- nngraph.Node. A graph's forward and backward nodes share their `data`, which holds:
--
--   module         what the node computes; without one it passes its inputs on
--   mapindex       the data of its inputs, as a list that also maps each to its position
--   reverseMap     the set of nodes that take it as an input
--   nSplitOutputs  on a node that `split` made, the number of parts
--   selectindex    on each part, its position

local arguments = require('cltorch.nn.arguments')
local utils = require('cltorch.nngraph.utils')
local walk = require('cltorch.graph.walk')

---@class nngraph.Node: graph.Node
local Node, parent = torch.class('nngraph.Node', 'graph.Node')

-- As many results as a Lua function can return.
local MAX_PARTS = 7999

-- The nearest line on the stack that belongs to the user.
local function declaredAt()
  for level = 3, math.huge do
    local frame = debug.getinfo(level, 'Sl')
    if not frame then return { short_src = '?', currentline = 0 } end
    if
      frame.what ~= 'C'
      and not frame.source:find('cltorch[/\\]%a*graph[/\\]')
      and not frame.source:find('torch[/\\]%a+%.lua$')
    then
      return frame
    end
  end
end

---@param data table
function Node:__init(data)
  parent.__init(self, data)
  data.mapindex, data.reverseMap = data.mapindex or {}, data.reverseMap or {}
  data.annotations = data.annotations or {}
  if not data.annotations._debugLabel then self:_makeDebugLabel(declaredAt()) end
end

---@param frame? table from `debug.getinfo`: where errors say that the node was declared
function Node:_makeDebugLabel(frame)
  if not frame then return end
  local label = ('[%s]:%d_%s'):format(frame.short_src, frame.currentline, frame.name or '')
  self.data.annotations._debugLabel = label
end

---@param list any
---@param name string what to call the list in an error
---@return nngraph.Node[] list
function Node.checkList(list, name)
  if torch.type(list) ~= 'table' then
    error(('%s must be a list of nodes, got %s'):format(name, torch.type(list)), 0)
  end
  for i = 1, table.maxn(list) do
    if torch.typename(list[i]) ~= 'nngraph.Node' then
      error(utils.expectingNodeErrorMessage(list[i], name, i), 0)
    end
  end
  return list
end

---@param child nngraph.Node
---@param isInput? boolean whether the child also becomes this node's next input
function Node:add(child, isInput)
  if isInput then
    if self.data.mapindex[child.data] then error("Don't pass the same input twice.", 2) end
    walk.enlist(self.data.mapindex, child.data)
    child.data.reverseMap[self] = true
  end
  parent.add(self, child)
end

local function follower(input, data, label)
  data.annotations = { _debugLabel = label }
  local node = nngraph.Node(data)
  node:add(input, true)
  return node
end

---@param count integer
---@return nngraph.Node ... one for each entry of the table that this node computes
function Node:split(count)
  count = arguments.integer(count, 'split: the count')
  if count < 1 or count > MAX_PARTS then
    error(('split: the count must be from 1 to %d, got %s'):format(MAX_PARTS, count), 2)
  end
  if count == 1 then return nngraph.JustElement()(self) end
  local label, frame = self.data.annotations._debugLabel, declaredAt()
  local splitLabel = ('%s split at [%s]:%d-mnode'):format(label, frame.short_src, frame.currentline)
  local whole, parts = follower(self, { nSplitOutputs = count }, splitLabel), {}
  for i = 1, count do
    parts[i] = follower(whole, { selectindex = i, input = {} }, label .. '-' .. i)
  end
  return unpack(parts)
end

---@param annotations table such as `name`, `description` and `graphAttributes`
---@return self
function Node:annotate(annotations)
  for key, value in pairs(annotations) do
    self.data.annotations[key] = value
  end
  return self
end

---@return string
function Node:graphNodeName()
  local name = self.data.annotations.name
  return name and ('%s (%d)'):format(name, self.id) or 'Node' .. self.id
end

---@return table attributes for Graphviz
function Node:graphNodeAttributes()
  local annotations = self.data.annotations
  annotations.graphAttributes = annotations.graphAttributes or {}
  annotations.graphAttributes.tooltip = annotations.graphAttributes.tooltip
    or annotations._debugLabel
  return annotations.graphAttributes
end

local function summary(value)
  if torch.isTensor(value) then
    return ('Tensor[%s]'):format(table.concat(value:size():totable(), 'x'))
  end
  if torch.type(value) ~= 'table' then return tostring(value) end
  local items = {}
  for i, item in ipairs(value) do
    items[i] = summary(item)
  end
  return '{' .. table.concat(items, ',') .. '}'
end

function Node:label()
  local lines = { self.data.annotations.description }
  for _, field in ipairs({ 'module', 'nSplitOutputs', 'selectindex', 'input', 'gradOutput' }) do
    if self.data[field] then lines[#lines + 1] = field .. ' = ' .. summary(self.data[field]) end
  end
  return table.concat(lines, '\n')
end
