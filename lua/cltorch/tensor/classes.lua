-- Defines the tensor, storage and generator classes over the native functions.

local callbacks = require 'cltorch.tensor.callbacks'
local native = require 'cltorch.load_native'
local operators = require 'cltorch.tensor.operators'
local pieces = require 'cltorch.tensor.pieces'
local pointers = require 'cltorch.tensor.pointers'

local type = type

local classes = {}

local CLASS_NUMBERS = {}
for i, word in ipairs(native.classWords()) do
  CLASS_NUMBERS[word] = i - 1
end

local function merge(class, ...)
  for _, methods in ipairs { ... } do
    for name, method in pairs(methods) do
      rawset(class, name, method)
    end
  end
end

local function itself(self)
  return self
end

-- The collector owns every object, so there is no count to change.
local function nothing() end

-- `topic` is the key in cltorch.t7.hooks and cltorch.format, which load at first use.
local function common(topic)
  return {
    cdata = itself,
    retain = nothing,
    free = nothing,
    read = function(...)
      return require('cltorch.t7.hooks')[topic].read(...)
    end,
    write = function(...)
      return require('cltorch.t7.hooks')[topic].write(...)
    end,
  }
end

local function newClass(torch, name, construct, factory)
  local class = torch.newmetatable(name, nil, construct, native.finalize, factory)
  native.bindClass(name, class)
  return class
end

-- Torch's classes look operators up through hooks such as `__add__`. Setting the metamethods
-- directly skips that step, and the hooks stay for code that calls them.
local function installOperators(class, metamethods)
  for name, fn in pairs(metamethods) do
    rawset(class, name, fn)
    rawset(class, name .. '__', fn)
  end
end

local function installIndexing(class, get, set)
  rawset(class, '__index', function(self, key)
    if type(key) ~= 'string' then return get(self, key) end
    local member = class[key]
    if member == nil and tonumber(key) then return get(self, key) end
    return member
  end)
  rawset(class, '__newindex', set)
  rawset(class, '__index__', function(self, key)
    if type(key) == 'string' then return false end
    return get(self, key), true
  end)
  rawset(class, '__newindex__', function(self, key, value)
    if type(key) == 'string' then return false end
    set(self, key, value)
    return true
  end)
end

-- No device memory can be reached from the host, whatever its type.
local function pointerWord(word)
  return word:match('^Cl') or word
end

-- Programs also ask the class, without an object.
local function elementSizeOf(word)
  local bytes = native.elementBytes(CLASS_NUMBERS[word])
  return function()
    return bytes
  end
end

local function defineTensor(torch, word)
  local number, newTensor = CLASS_NUMBERS[word], native.Tensor
  local class = newClass(torch, ('torch.%sTensor'):format(word), function(...)
    return newTensor(number, ...)
  end, function()
    return newTensor(number)
  end)
  merge(class, native.tensor, common('tensor'), pieces, callbacks)
  merge(class, { data = pointers.ofTensor(pointerWord(word)), torch = native.torch })
  merge(class, { elementSize = elementSizeOf(word) })
  installOperators(class, operators.metamethods)
  installIndexing(class, operators.get, operators.set)
end

local function defineStorage(torch, word)
  local number, newStorage, size = CLASS_NUMBERS[word], native.Storage, native.storage.size
  local class = newClass(torch, ('torch.%sStorage'):format(word), function(...)
    return newStorage(number, ...)
  end, function()
    return newStorage(number)
  end)
  merge(class, native.storage, common('storage'), { data = pointers.ofStorage(pointerWord(word)) })
  merge(class, { elementSize = elementSizeOf(word) })
  installOperators(class, {
    __len = function(self)
      return size(self)
    end,
    __tostring = function(self)
      return require('cltorch.format').storage(self)
    end,
  })
  installIndexing(class, native.element, native.setElement)
end

---Defines the tensor and storage class of one type.
---@param torch table
---@param word string such as 'Float'
function classes.define(torch, word)
  defineStorage(torch, word)
  defineTensor(torch, word)
end

---@param torch table
function classes.defineGenerator(torch)
  merge(newClass(torch, 'torch.Generator', native.Generator, native.Generator), common('generator'))
end

return classes
