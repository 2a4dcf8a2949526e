-- What the model holds in the place of tensors and storages while it is traced. They are userdata
-- with no elements, so that any code which the trace cannot follow fails on them.

local layout = require 'cltorch.onnx.ops.layout'
local number = require 'cltorch.onnx.trace.number'
local recording = require 'cltorch.onnx.recording'
local size = require 'cltorch.onnx.size'
local types = require 'cltorch.types'
local value = require 'cltorch.onnx.value'
local view = require 'cltorch.onnx.trace.view'

local type, isTensor, typename = type, torch.isTensor, torch.typename

local tensor = {}

---The metamethods of stand-ins, by kind. Those of tensors are filled in by `methods`.
tensor.events = { Tensor = {}, Storage = {} }

local prototypes, classNames = {}, {}
local storages = setmetatable({}, { __mode = 'k' })

local function standIn(word, kind)
  local name = ('torch.%s%s'):format(word, kind)
  if not prototypes[name] then
    prototypes[name] = newproxy(true)
    local class = getmetatable(prototypes[name])
    for event, handler in pairs(tensor.events[kind]) do
      class[event] = handler
    end
    class.__metatable, classNames[class] = torch.getmetatable(name), name
  end
  return newproxy(prototypes[name])
end

---@param item any
---@return string? name the class that it stands in for
function tensor.className(item)
  return type(item) == 'userdata' and classNames[debug.getmetatable(item)] or nil
end

---@param item any
---@return boolean isTensor whether it is a stand-in for one, or a real one
function tensor.is(item)
  local name = tensor.className(item)
  return name and name:find('Tensor$') ~= nil or not name and isTensor(item)
end

---@param word string
---@param looksAt? cltorch.onnx.View
function tensor.new(word, looksAt)
  local item = standIn(word, 'Tensor')
  recording.tensors[item] = { type = word, view = looksAt }
  return item
end

---@param content cltorch.onnx.Value
function tensor.of(content)
  return tensor.new(content.type, view.new(content))
end

---A real tensor, such as a local of the class's file, is traced too, and stays as it is.
---@return {type: string, view: cltorch.onnx.View?}
function tensor.state(item)
  if not recording.tensors[item] then
    if not isTensor(item) then recording.fail('expected a tensor, got %s', type(item)) end
    local real = types.toHost(item)
    local looksAt = real:dim() > 0 and view.ofTensor(real.new():set(real), recording.roots) or nil
    recording.tensors[item] = { type = value.typeOf(real), view = looksAt }
  end
  return recording.tensors[item]
end

---@return cltorch.onnx.View
function tensor.view(item)
  return tensor.state(item).view or recording.fail('a tensor is empty')
end

---@return cltorch.onnx.Size[]
function tensor.sizes(item)
  return (tensor.state(item).view or { sizes = {} }).sizes
end

---@return cltorch.onnx.Value
function tensor.read(item)
  return view.read(tensor.view(item))
end

function tensor.resize(item, sizes)
  local state, kept = tensor.state(item), {}
  for i, length in ipairs(sizes) do
    if size.hint(length) < 1 then break end
    kept[i] = length
  end
  state.view = kept[1] and view.resize(state.view, state.type, kept) or nil
  return item
end

---Resizes and fills a result.
---@param content cltorch.onnx.Value
function tensor.assign(item, content)
  view.write(tensor.view(tensor.resize(item, content.sizes)), content)
  return item
end

-- Storages --------------------------------------------------------------------------------------

---@param list cltorch.onnx.Size[]
---@return any storage a LongStorage
function tensor.ofSizes(list)
  local item = standIn('Long', 'Storage')
  storages[item] = { list = { unpack(list) } }
  return item
end

function tensor.storage(owner)
  local state = tensor.state(owner)
  local item = state.view and standIn(state.type, 'Storage')
  if item then storages[item] = { view = state.view } end
  return item
end

---@param item any
---@return cltorch.onnx.Size[]? list a copy of its numbers, if it is a LongStorage of sizes
function tensor.listOf(item)
  if storages[item] then return storages[item].list and { unpack(storages[item].list) } end
  return not tensor.className(item) and typename(item) == 'torch.LongStorage' and item:totable()
    or nil
end

---@param list any[] numbers of any kind
---@return cltorch.onnx.Value vector
function tensor.vector(list, word)
  local parts, varies = {}, false
  for _, item in ipairs(list) do
    varies = varies or type(item) ~= 'number'
  end
  if not varies then return value.constant(torch[word .. 'Tensor'](list)) end
  for i, item in ipairs(list) do
    parts[i] = number.value(item, word)
  end
  return layout.concat(parts, 1)
end

---@param item any
---@return cltorch.onnx.View? view that the storage came from, if it is one
function tensor.behind(item)
  if storages[item] then
    return storages[item].view or view.new(tensor.vector(storages[item].list, 'Long'))
  end
  local name = typename(item)
  if not (name and name:find('Storage$')) then return nil end
  return tensor.view(torch.getconstructortable((name:gsub('Storage$', 'Tensor')))(item))
end

local Sizes = {}

function Sizes.size(list)
  return #list
end

function Sizes.totable(list)
  return { unpack(list) }
end

function Sizes.resize(list, count)
  count = number.plain(count)
  for i = 1, math.max(count, #list) do
    list[i] = i <= count and (list[i] or 0) or nil
  end
end

function Sizes.fill(list, item)
  for i = 1, #list do
    list[i] = number.size(item)
  end
end

function Sizes.copy(list, source)
  for i, length in ipairs(tensor.listOf(source)) do
    list[i] = length
  end
end

local events = tensor.events.Storage

function events.__len(item)
  local state = storages[item]
  return state.list and #state.list or size.product(state.view.storage.root.sizes)
end

local function listAt(item, position)
  local list = storages[item].list or recording.failOnReading()
  return position and not list[position] and recording.fail('index out of bounds') or list
end

function events.__index(item, key)
  if type(key) ~= 'string' then return listAt(item, key)[key] end
  if key == 'size' then return events.__len end
  if key == 'new' then return torch[tensor.className(item):sub(7)] end
  return recording.exclusive(function(self, ...)
    local method = Sizes[key] or recording.fail("a storage's %s cannot be traced", key)
    return method(listAt(self), ...) or self
  end)
end

function events.__newindex(item, key, length)
  listAt(item, key)[key] = number.size(length)
end

return tensor
