-- Makes `torch`, `nn` and Lua's own library accept the stand-ins of a trace.

local arrays = require 'cltorch.t7.arrays'
local forms = require 'cltorch.onnx.trace.forms'
local methods = require 'cltorch.onnx.trace.methods'
local native = require 'cltorch.load_native'
local number = require 'cltorch.onnx.trace.number'
local recording = require 'cltorch.onnx.recording'
local size = require 'cltorch.onnx.size'
local tensor = require 'cltorch.onnx.trace.tensor'
local value = require 'cltorch.onnx.value'

local type = type

-- The exporter itself gets the original.
local function unlessBusy(traced, original)
  return function(...)
    return (recording.busy and original or traced)(...)
  end
end

local function patchConstructor(patches, name, construct)
  patches:wrap(debug.getmetatable(torch.getconstructortable(name)), '__call', function(original)
    return unlessBusy(function(_, ...)
      return construct(...)
    end, original)
  end)
  patches:wrap(torch.getmetatable(name), 'new', function(original)
    return unlessBusy(construct, original)
  end)
end

local function patchConstructors(patches)
  for name, class in pairs(arrays) do
    if class.array == 'Tensor' and torch.getmetatable(name) then
      patchConstructor(patches, name, methods.constructor(value.hostWord(name)))
    end
  end
  patchConstructor(patches, 'torch.LongStorage', methods.newSizes)
end

local function patchFunctions(patches)
  local names = { split = true, chunk = true, totable = true }
  for _, group in ipairs { names, native.torch } do
    for name in pairs(group) do
      patches:wrap(torch, name, function(original)
        return unlessBusy(methods.find(name, original, false), original)
      end)
    end
  end
  for _, class in ipairs {
    torch.getmetatable('torch.FloatTensor'),
    (torch.getmetatable('torch.DoubleTensor')),
  } do
    for name in pairs(forms.rows) do
      patches:wrap(class, name, function(original)
        return unlessBusy(methods.find(name, original, true), original)
      end)
    end
  end
  for name in pairs(arrays) do
    local class = arrays[name].array == 'Tensor' and torch.getmetatable(name)
    for event, handler in pairs(class and tensor.events.Tensor or {}) do
      patches:wrap(class, event, function(original)
        return unlessBusy(handler, original)
      end)
    end
  end
end

-- A stand-in is of the class of this real object.
local examples = setmetatable({}, {
  __index = function(made, name)
    made[name] = torch.factory(name)()
    return made[name]
  end,
})

local function patchQuestions(patches)
  for name in ('type typename isTensor isStorage isTypeOf'):gmatch('%a+') do
    patches:wrap(torch, name, function(original)
      return function(item, ...)
        local class = tensor.className(item)
        return original(class and examples[class] or number.is(item) and 0 or item, ...)
      end
    end)
  end
  patches:wrap(torch, 'pointer', function(original)
    return recording.exclusive(function(item)
      if not tensor.className(item) then return original(item) end
      return original(tensor.is(item) and tensor.state(item) or tensor.behind(item).storage)
    end)
  end)
end

-- In a message or in the key of a cache, a size is written as it is in the trace.
local function shown(list, count)
  local items = {}
  for i = 1, count do
    items[i] = number.isTraced(list[i]) and 0 / 0 or size.hint(list[i])
  end
  return items
end

local function patchLua(patches)
  for name, fn in pairs(number.math) do
    patches:set(math, name, fn)
  end
  patches:set(_G, 'type', function(item)
    return number.is(item) and 'number' or type(item)
  end)
  patches:wrap(_G, 'tonumber', function(original)
    return function(item, ...)
      return type(item) == 'cdata' and number.is(item) and item or original(item, ...)
    end
  end)
  patches:wrap(string, 'format', function(original)
    return function(...)
      return original(unpack(shown({ ... }, select('#', ...)), 1, select('#', ...)))
    end
  end)
  patches:wrap(table, 'concat', function(original)
    return function(list, ...)
      return original(shown(list, #list), ...)
    end
  end)
end

---@param patches table
return function(patches)
  patchFunctions(patches)
  patchConstructors(patches)
  patchQuestions(patches)
  patchLua(patches)
end
