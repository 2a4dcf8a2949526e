-- nn.Sequential: each module feeds the next.

local arguments = require('cltorch.nn.arguments')
local class = require('cltorch.nn.class')
local container = require('cltorch.nn.container')

---@class nn.Sequential: nn.Container
local Sequential = class('Sequential', 'Container')

local function adoptEnds(self)
  local first, last = self.modules[1], self.modules[#self.modules]
  self.gradInput = not first and torch.Tensor() or first.gradInput
  self.output = not last and torch.Tensor() or last.output
  return container.recount(self)
end

function Sequential:add(module)
  table.insert(self.modules, container.checkModule(module))
  return adoptEnds(self)
end

---@param module nn.Module
---@param index? integer the end unless given
---@return self
function Sequential:insert(module, index)
  index = arguments.integer(index, 'the index', #self.modules + 1)
  if index < 1 or index > #self.modules + 1 then
    error(('cannot insert at %d among %d modules'):format(index, #self.modules), 2)
  end
  table.insert(self.modules, index, container.checkModule(module))
  return adoptEnds(self)
end

---@param index? integer the last unless given
function Sequential:remove(index)
  index = index or #self.modules
  if not self.modules[index] then
    error(('index out of range: no module %s among %d'):format(index, #self.modules), 2)
  end
  table.remove(self.modules, index)
  adoptEnds(self)
end

function Sequential:updateOutput(input)
  for i, module in ipairs(self.modules) do
    input = self:rethrowErrors(module, i, 'updateOutput', input)
  end
  self.output = input
  return input
end

container.defineBackward(Sequential, function(self, method, input, gradOutput, scale, collect)
  local modules = self.modules
  for i = #modules, 1, -1 do
    local module, moduleInput = modules[i], input
    if i > 1 then moduleInput = modules[i - 1].output end
    local result = self:rethrowErrors(module, i, method, moduleInput, gradOutput, scale)
    if method == 'backward' then module.gradInput = result end
    if collect then
      gradOutput = result
    else
      gradOutput = module.gradInput
    end
  end
  if collect then self.gradInput = gradOutput end
end, true)

function Sequential:__tostring__()
  local route, lines = { '[input' }, {}
  for i, module in ipairs(self.modules) do
    route[i + 1] = ('(%d)'):format(i)
    lines[i] = ('\n  (%d): %s'):format(i, (tostring(module):gsub('\n', '\n  ')))
  end
  local text = 'nn.Sequential {\n  %s -> output]%s\n}'
  return text:format(table.concat(route, ' -> '), table.concat(lines))
end
