-- Runs a copy of a model forward in evaluation mode: for real, or to trace it. Either way, an error
-- is a `cltorch.onnx.Problem` that names the layer.

local environment = require 'cltorch.onnx.trace.environment'
local layers = require 'cltorch.onnx.layers'
local layout = require 'cltorch.onnx.ops.layout'
local methods = require('cltorch.onnx.trace.shapes').methods
local model = require 'cltorch.onnx.model'
local number = require 'cltorch.onnx.trace.number'
local recording = require 'cltorch.onnx.recording'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'
local weights = require 'cltorch.interchange.weights'
local withPatches = require 'cltorch.onnx.patches'

---An input or an output of the graph.
---@class cltorch.onnx.Port
---@field name string
---@field value cltorch.onnx.Value
---@field element string its type in the file

local pass = {}

local type = type

-- A layer may note a loss beside its output.
local function criterionRule()
  return number.of(layout.refused('criterions are not exported', 'Double', { 1 }))
end

-- A program may have its own class under a name that has a rule, or replace a class's method.
local function ruleFor(class)
  if not weights.isStock(rawget(class, 'updateOutput')) then return nil end
  return layers.rules[class.__typename] or not class.parameters and criterionRule or nil
end

---@param layer nn.Module
---@return boolean
function pass.hasRule(layer)
  local class = getmetatable(layer)
  while class and not rawget(class, 'updateOutput') do
    class = getmetatable(class)
  end
  return class and not rawget(layer, 'updateOutput') and ruleFor(class) ~= nil or false
end

local function watch(patches, copy, isTraced, observe)
  local places = model.places(copy)
  local function wrap(owner, rule)
    patches:wrap(owner, 'updateOutput', function(original)
      local function byRule(layer, input)
        return layers.apply(rule, layer, input)
      end
      return function(layer, ...)
        local path, label, place = recording.path, recording.layer, places[layer]
        if place then
          recording.path, recording.layer = place.path, place.label
        end
        local output = recording.callBack(rule and byRule or original, layer, ...)
        if observe and recording.layer ~= label then observe(recording.layer, output) end
        recording.path, recording.layer, recording.problem = path, label, nil
        return output
      end
    end)
  end
  for name, class in pairs(debug.getregistry()) do
    if
      type(name) == 'string'
      and type(class) == 'table'
      and rawget(class, '__typename') == name
    then
      wrap(class, isTraced and ruleFor(class))
    end
  end
  for layer in pairs(places) do
    wrap(layer)
  end
end

local function run(body)
  recording.path, recording.layer, recording.problem, recording.busy = '', 'model', nil, true
  local done, result = pcall(withPatches, body)
  recording.busy = false
  if done then return result end
  if tostring(result):find('interrupted!$') then error(result, 0) end
  error(recording.problem or { layer = recording.layer, message = tostring(result) })
end

local function forward(copy, input)
  return recording.callBack(function()
    copy:evaluate()
    return (copy:updateOutput(input))
  end)
end

-- A class that moves its buffers to a GPU leaves them where they are.
local function stayOnHost(patches)
  for name, word in pairs(value.CONVERSIONS) do
    local constructor = name:gsub('^%l', string.upper) .. 'Tensor'
    if name:find('^c[lu]') then patches:set(torch, constructor, torch[word .. 'Tensor']) end
    for host in (name:find('^c[lu]') and 'Byte Int Long Float Double' or ''):gmatch('%a+') do
      local class = torch.getmetatable(('torch.%sTensor'):format(host))
      patches:set(class, name, class[word:lower()])
    end
  end
end

---@param activity any
---@return torch.Tensor[] copies of its tensors, and its numbers as vectors
local function tensorsOf(activity)
  local tensors = {}
  model.mapLeaves(activity, '', function(leaf)
    if type(leaf) == 'number' then table.insert(tensors, torch.DoubleTensor { leaf }) end
    if torch.isTensor(leaf) and leaf:dim() > 0 then table.insert(tensors, leaf:clone()) end
  end)
  return tensors
end

---@param network nn.Module
---@param input any
---@param shared table<number, true> the storages that the pass surely leaves as they are
---@param steps? table<string, torch.Tensor[]> receives each layer's first output
---@return torch.Tensor[] outputs
function pass.forward(network, input, shared, steps)
  return run(function(patches)
    local copy = model.workingCopy(network, shared)
    stayOnHost(patches)
    watch(patches, copy, false, steps and function(label, output)
      steps[label] = steps[label] or tensorsOf(output)
    end)
    local own = model.mapLeaves(input, '', function(leaf)
      return torch.isTensor(leaf) and leaf:clone() or leaf
    end)
    return tensorsOf(forward(copy, own))
  end)
end

-- Tracing ---------------------------------------------------------------------------------------

local function standInFor(item)
  if tensor.className(item) == 'torch.LongStorage' or torch.type(item) == 'torch.LongStorage' then
    return tensor.ofSizes(tensor.listOf(item))
  elseif tensor.className(item) then
    return tensor.is(item) and methods.clone(item) or item
  end
  return tensor.is(item) and tensor.new(tensor.state(item).type, tensor.state(item).view)
    or torch.isStorage(item) and model.workingCopy(item)
    or item
end

local function convert(item, name, seen)
  if tensor.is(item) then return methods.type(item, name) end
  if type(item) ~= 'table' or seen[item] then return item end
  seen[item] = true
  for key, part in pairs(item) do
    item[key] = key == '_type' and name or convert(part, name, seen)
  end
  return item
end

-- These two go through files and storages.
local function patchModule(patches)
  local Module = torch.getmetatable('nn.Module')
  patches:set(Module, 'clone', function(layer, ...)
    local copy = recording.exclusive(model.copy)(layer, standInFor)
    if ... then copy:share(layer, ...) end
    return copy
  end)
  patches:set(
    Module,
    'type',
    recording.exclusive(function(layer, name)
      return name and convert(layer, name, {}) or layer._type
    end)
  )
end

-- No stand-in may stay behind in a class's file, or in a global that it forgot to make local.
local function reachOwnMethods(patches, copy)
  patches:preserve(_G, function(item)
    return tensor.className(item) or type(item) == 'cdata' and number.is(item)
  end)
  for owner in pairs(model.places(copy)) do
    while owner do
      for name, member in next, owner do
        local isOwn = type(member) == 'function' and not weights.isStock(member)
        if isOwn and not tostring(name):find('^__') and name ~= 'new' then patches:reach(member) end
      end
      owner = getmetatable(owner)
    end
  end
end

local portsOf = recording.exclusive(function(activity)
  local ports = {}
  model.mapLeaves(activity, 'output', function(leaf, name)
    local content = number.is(leaf) and number.value(leaf, 'Double')
      or tensor.is(leaf) and tensor.state(leaf).view and tensor.read(leaf)
    if content then table.insert(ports, { name = name, value = content }) end
  end)
  return ports
end)

---@param network nn.Module
---@param makeInput fun(): any gives stand-ins, once the recording has begun
---@param steps? {label: string, outputs: cltorch.onnx.Port[]}[] receives each layer's outputs
---@return cltorch.onnx.Port[] outputs
function pass.trace(network, makeInput, steps)
  return run(function(patches)
    recording.begin()
    local copy, input = model.copy(network, standInFor), makeInput()
    stayOnHost(patches)
    environment(patches)
    reachOwnMethods(patches, copy)
    patchModule(patches)
    watch(patches, copy, true, steps and function(label, output)
      table.insert(steps, { label = label, outputs = portsOf(output) })
    end)
    return portsOf(forward(copy, input))
  end)
end

return pass
