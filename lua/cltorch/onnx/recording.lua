-- What the parts of one trace share.

---A comparison of sizes that the model made, or that an operation relies on.
---@class cltorch.onnx.Condition
---@field relation '=='|'<'|'<='
---@field left cltorch.onnx.Size
---@field right cltorch.onnx.Size
---@field outcome boolean at the traced sizes
---@field dims table<table, true> the dimensions that it depends on
---@field layer string

---@alias cltorch.onnx.Problem {layer: string, line: string?, message: string}

---@class cltorch.onnx.Recording
---@field busy boolean whether the exporter is running, and not the model
---@field problem? cltorch.onnx.Problem where the pass failed
---@field path string of the layer that is running
---@field layer string the same with its class, for messages
---@field sizes table each expression once, so that equals are identical
---@field branches cltorch.onnx.Condition[] the model's own comparisons
---@field needs cltorch.onnx.Condition[] the equalities without which it would fail
---@field tensors table<any, {type: string, view: cltorch.onnx.View?}> what each tensor looks at
---@field roots table<number, cltorch.onnx.View> the model's storages, by address
---@field written table<number, true> the model's storages that the pass writes to, by address
local recording = { path = '', layer = 'the model' }

function recording.begin()
  recording.sizes, recording.branches, recording.needs, recording.written = {}, {}, {}, {}
  recording.roots, recording.tensors = {}, setmetatable({}, { __mode = 'k' })
end

local function release(wasBusy, done, ...)
  recording.busy = wasBusy
  if not done then error((...), 0) end
  return ...
end

local function withBusy(busy, fn, ...)
  local wasBusy = recording.busy
  recording.busy = busy
  return release(wasBusy, xpcall(fn, recording.catch, ...))
end

---Wraps the exporter's own code, for which tensors and `torch` behave as they always do.
---@generic F: function
---@param fn F
---@return F
function recording.exclusive(fn)
  return function(...)
    if recording.busy then return fn(...) end
    return withBusy(true, fn, ...)
  end
end

---Calls the model's code from the exporter's.
function recording.callBack(fn, ...)
  return withBusy(false, fn, ...)
end

local OWN_FOLDER = debug.getinfo(1, 'S').source:match('^(.*[/\\])')

---@return string? line the innermost line of the running layer
function recording.line()
  for level = 2, math.huge do
    local frame = debug.getinfo(level, 'Sl')
    if not frame or frame.source == OWN_FOLDER .. 'pass.lua' then return nil end
    if frame.currentline > 0 and frame.source:sub(1, #OWN_FOLDER) ~= OWN_FOLDER then
      return ('%s:%d'):format(frame.source:match('^@(.*)') or frame.short_src, frame.currentline)
    end
  end
end

---A message handler, which notes where an error began.
function recording.catch(message)
  recording.problem = recording.problem
    or { layer = recording.layer, line = recording.line(), message = tostring(message) }
  return message
end

---@param message string
function recording.fail(message, ...)
  error(message:format(...), 0)
end

function recording.failOnReading()
  recording.fail('it reads a value to decide what to do, which a graph cannot follow')
end

recording.begin()

return recording
