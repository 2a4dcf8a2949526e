-- Times the current device beside PyTorch on the same hardware, with TF32 off:
--
--   clth bench/pytorch.lua [PATTERN]
--
-- It prints a Markdown table. PYTHON names the interpreter that has PyTorch.

local root = paths.dirname(paths.dirname(paths.thisfile()))
package.path = root .. '/?.lua;' .. package.path

local measure = require 'bench.measure'
local shell = require 'bench.shell'
local sides = require 'bench.sides'

-- ROCm's PyTorch calls AMD's cards `cuda` too.
local PROBE = [[
import sys, torch
kind = sys.argv[1]
if kind == "cpu":
    print(torch.__version__, "on the CPU")
elif hasattr(torch, kind) and getattr(torch, kind).is_available():
    print(torch.__version__, "on", getattr(torch, kind).get_device_name())]]

local device = cltorch.getDeviceProperties()
local isGpu = device.deviceType ~= 'CPU'
local kind = not isGpu and 'cpu' or device.deviceVendor:find('Intel') and 'xpu' or 'cuda'

local function rows()
  local isLarge = isGpu and device.globalMemSizeMB >= 6000
  local side, count, batch = isGpu and 4096 or 1024, isLarge and 64 or 16, isLarge and 64 or 8
  -- A row is a name, its work, the calls in a round, and how far the answers may differ.
  return {
    { ('mm %d'):format(side), { 'mm', side, side, side, 'NN', 1 }, 5, 1e-4 },
    { 'ResNet-18 training, batch ' .. batch, { 'resnet_step', batch }, isGpu and 3 or 1, 1e-2 },
    { ('add %dM'):format(count), { 'add', count * 2 ^ 20 }, 9, 1e-4 },
    { 'ResNet-18 inference, batch ' .. batch, { 'resnet', batch }, 3, 1e-4 },
    { 'char_lstm iteration', { 'char_lstm', 50 }, 11, 2e-3 },
  }
end

local function say(format, ...)
  io.stdout:write(format:format(...), '\n')
  io.stdout:flush()
end

local function compare(name, work, calls, tolerance)
  local result = measure.row {
    name = name,
    side = 'cltorch',
    peer = 'PyTorch',
    work = work,
    calls = calls,
    rounds = 3,
    tolerance = tolerance,
    variables = { 'PYTORCH_DEVICE=' .. kind },
  }
  local ours, theirs, ratio = result.ours.seconds, result.theirs.seconds, result.ratio
  local format = '| %s | %.2f ms | %.2f ms | %.2f× (%.2f–%.2f) |'
  say(format, name, 1e3 * ours.median, 1e3 * theirs.median, ratio.median, ratio.least, ratio.most)
end

local peer = shell.output { sides.PYTHON, '-c', PROBE, kind }
if peer == '' then
  return say(
    "Skipped: %s has no PyTorch for the device '%s'. PYTHON may name another.",
    sides.PYTHON,
    kind
  )
end
say('cltorch on %s, and PyTorch %s with TF32 off.', device.deviceName, peer)
say("\n| Work | cltorch | PyTorch | Speed over PyTorch's, and its range |\n|---|--:|--:|--:|")
local problems = {}
for _, row in ipairs(rows()) do
  if row[1]:find(arg[1] or '') then
    local ok, problem = pcall(compare, unpack(row))
    if not ok then
      say('| %s | FAILED | | |', row[1])
      table.insert(problems, row[1] .. ': ' .. tostring(problem))
    end
  end
end
if #problems > 0 then error(table.concat(problems, '\n'), 0) end
