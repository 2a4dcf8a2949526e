-- The loadcaffe package: a Caffe network as an nn.Sequential. docs/caffe.md describes it.

require 'cltorch'
require 'nn'
local layers = require 'cltorch.loadcaffe.layers'
local message = require 'cltorch.loadcaffe.message'
local native = require('cltorch.load_native').caffe

local get = message.get

loadcaffe = {}

-- A model that was saved in training has layers that feed it and score it.
local function isForTraining(kind)
  local listed = (' Input Accuracy Silence HDF5Output '):find(' ' .. kind .. ' ', 1, true)
  return listed or kind:find('Data$') or kind:find('Loss$') and not layers[kind]
end

---The network so far.
---@class cltorch.CaffeChain
---@field net nn.Sequential
---@field source cltorch.CaffeSource
---@field ends? table<string, boolean> Caffe's names for its output
---@field isFlat? boolean
---@field isComplete? boolean
local Chain = {}
Chain.__index = Chain

function Chain:add(name, module)
  module.name = name
  self.net:add(module)
end

function Chain:continuesWith(layer)
  return not (self.ends and layer.bottom) or self.ends[layer.bottom[1]]
end

function Chain:nameOutput(layer, ends)
  self.ends = layer.top and ends
  for _, name in ipairs(self.ends and layer.top or {}) do
    ends[name] = true
  end
end

function Chain:extend(layer, name, kind)
  local continues = self:continuesWith(layer)
  if kind == 'Split' then return continues and self:nameOutput(layer, self.ends) end
  -- What starts from an earlier layer after the softmax is another head.
  if isForTraining(kind) or self.isComplete and not continues then return end
  if not layers[kind] then error('this type of layer is not supported', 0) end
  if not continues then
    error(("it reads '%s', and only a chain of layers is supported"):format(layer.bottom[1]), 0)
  end

  if kind == 'InnerProduct' or kind == 'Flatten' then
    if not self.isFlat then self:add('torch_view', layers.Flatten(layer)) end
    self.isFlat = true
  end
  if kind ~= 'Flatten' then self:add(name, layers[kind](layer, self.source)) end
  self.isComplete = self.isComplete or kind:find('^Softmax')
  self:nameOutput(layer, {})
end

-- Errors come without the function's name and the caller's line.
local function callNative(name, ...)
  local ok, first, second = pcall(native[name], ...)
  if not ok then error((first:gsub('^%a+: ', '')), 0) end
  return first, second
end

local function build(path, backend)
  local model, description = callNative('open', path)
  local function fill(tensor, blob)
    callNative('readBlob', model, get(blob, 'index'), tensor)
  end
  local source = { backend = backend, fill = fill }
  local chain = setmetatable({ net = nn.Sequential(), source = source }, Chain)
  for _, layer in ipairs(description.layers or description.layer or {}) do
    if layer.v0 then
      error("it predates Caffe's V1 format: upgrade_net_proto_binary converts it", 0)
    end
    local name, kind = get(layer, 'name', ''), message.typeOf(layer)
    local ok, cause = pcall(chain.extend, chain, layer, name, kind)
    if not ok then error(("layer '%s' of type %s: %s"):format(name, kind, cause), 0) end
  end
  if chain.net:size() == 0 then error('it has no layers', 0) end
  return chain.net
end

---@param _ string the prototxt, which is not read: a caffemodel describes its own layers
---@param path string the caffemodel
---@param backend? 'nn'|'cudnn' 'nn' unless given
---@return nn.Sequential net whose modules have their layers' names in `name`
function loadcaffe.load(_, path, backend)
  backend = backend or 'nn'
  if type(path) ~= 'string' then
    error('loadcaffe.load: expected a prototxt and a caffemodel', 2)
  end
  if backend ~= 'nn' and backend ~= 'cudnn' then
    error(("loadcaffe.load: the backend is 'nn' or 'cudnn', not '%s'"):format(tostring(backend)), 2)
  end
  require(backend)
  local ok, net = pcall(build, path, _G[backend])
  if not ok then error(('loadcaffe: cannot load %s: %s'):format(path, net), 0) end
  print('Successfully loaded ' .. path)
  return backend == 'cudnn' and net:cuda() or net
end

return loadcaffe
