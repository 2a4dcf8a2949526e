-- The report's benchmark. It runs in a process of its own, and starts each line of Markdown with @.

local native = require 'cltorch.load_native'
local peak = require 'cltorch.report.peak'
local time = require 'cltorch.report.timing'
local work = require 'cltorch.report.work'

local UNITS = { flop = 'GFLOP/s', byte = 'GB/s', link = 'GB/s' }

local METHOD = [[
The peaks are the best of a few kernels that only multiply and add in registers, or only stream
memory. x and y are %dx%d floats, and a row's bytes are the fewest that it must read and write.
A convolution's operations are the direct method's, so Winograd's can pass the peak. Each time is
the best of four rounds.]]

local function say(format, ...)
  io.stdout:write('\n@', (format:format(...):gsub('\n', '\n@')), '\n')
  io.stdout:flush()
end

local function duration(seconds)
  if seconds < 1e-3 then return ('%.1f µs'):format(seconds * 1e6) end
  return ('%.2f ms'):format(seconds * 1e3)
end

local function speed(rate, unit)
  return rate and ('%.1f %s'):format(rate / 1e9, UNITS[unit]) or ''
end

-- Of the largest square matrix that leaves the device room for several more.
local function matrixSide(device)
  local side = 8192
  local bytes = 2 ^ 20 * math.min(device.maxMemAllocSizeMB / 2, device.globalMemSizeMB / 12)
  while side > 512 and 4 * side ^ 2 > bytes do
    side = side / 2
  end
  return side
end

local function measure(row, peaks)
  local seconds = time.best(row.setUp())
  local rate, most = row.amount and row.amount / seconds, peaks[row.unit]
  local share = most and ('%.0f%%'):format(100 * rate / most) or ''
  local cells = { row.name, duration(seconds), speed(rate, row.unit), speed(most, row.unit), share }
  say('| %s |', table.concat(cells, ' | '))
end

---@return boolean ran whether every row did
return function()
  local device = cltorch.getDeviceProperties()
  -- A longer run would have earned them.
  native.setOwnKernels(true)
  local side = matrixSide(device)
  local x, y = work.filled(side, side), work.filled(side, side)
  local peaks = { flop = peak.flops(device), byte = peak.bandwidth(device, x, y) }
  say(
    '%s: measured peaks of **%s** and **%s**.\n',
    device.deviceName,
    speed(peaks.flop, 'flop'),
    speed(peaks.byte, 'byte')
  )
  say(METHOD .. '\n', side, side)
  say('| Work | Time | Speed | Measured peak | Share |\n|---|--:|--:|--:|--:|')
  local ranAll = true
  for _, row in ipairs(work.rows(peaks.flop, x, y)) do
    local ok, problem = pcall(measure, row, peaks)
    if not ok then
      ranAll = false
      say('| %s | FAILED | | | |', row.name)
      io.stdout:write(row.name, ': ', tostring(problem), '\n')
    end
    collectgarbage()
  end
  return ranAll
end
