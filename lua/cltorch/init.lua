-- cltorch: OpenCL tensors for Torch7 and LuaJIT. Loading it opens no driver.

require 'cltorch.safe_pairs'
require 'cltorch.packages'
local native = require 'cltorch.load_native'
local tensor = require 'cltorch.tensor'

tensor.installDevice(require 'torch')
require 'cltorch.kernel'

cltorch = {}
for name, fn in pairs(native.cltorch) do
  cltorch[name] = fn
end

---Compares every kernel of the current device with the host, and prints its progress.
---@param options? cltorch.TestOptions
---@return boolean passed
function cltorch.test(options)
  return require('cltorch.selftest').run(options)
end

---Examines the installation and tries every device. Prints each problem with its cure.
---@param options? {seconds: number?}
---@return boolean healthy
function cltorch.doctor(options)
  return require('cltorch.doctor').run(options)
end

---Reads a `.t7`, safetensors, `.npz`, `.npy` or IDX file. See docs/interchange.md.
---@param path string
---@param options? table
---@return any
function cltorch.load(path, options)
  return require('cltorch.interchange').load(path, options)
end

---Writes a `.t7`, safetensors, `.npz` or `.npy` file, and never leaves a damaged one in its place.
---@param path string
---@param value any
---@param options? table
function cltorch.save(path, value, options)
  return require('cltorch.interchange').save(path, value, options)
end

---Writes a network as an ONNX model, with the sample and its output beside it. See docs/onnx.md.
---@param model nn.Module
---@param sample torch.Tensor|table
---@param path string
---@param options? table
---@return cltorch.ExportReport
function cltorch.export(model, sample, path, options)
  return require('cltorch.onnx').export(model, sample, path, options)
end

---Seeds the random stream, which host and device tensors share.
---@param seed integer
function cltorch.manualSeed(seed)
  torch.manualSeed(seed)
end

local function restoreDevice(device, ok, ...)
  cltorch.setDevice(device)
  if not ok then error((...), 0) end
  return ...
end

---Calls `fn` with another current device, and switches back even if it fails.
---@param device integer
---@param fn function
---@return any ... what `fn` returns
function cltorch.withDevice(device, fn)
  local previous = cltorch.getDevice()
  cltorch.setDevice(device)
  return restoreDevice(previous, pcall(fn))
end

return cltorch
