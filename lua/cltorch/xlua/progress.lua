-- xlua.progress and xlua.formatTime.

local sys = require 'sys'

local UNITS = { { 'D', 86400000 }, { 'h', 3600000 }, { 'm', 60000 }, { 's', 1000 }, { 'ms', 1 } }
local BAR_WIDTH, LINE_WIDTH = 30, 79
local REDRAW_SECONDS = 0.1
local LINES_IN_A_LOG = 10

local progress = {}

---@param seconds number
---@return string text the two largest units that are not zero, such as '1h2m'
function progress.formatTime(seconds)
  if not tonumber(seconds) then
    error('xlua.formatTime: expected a number, got ' .. type(seconds), 2)
  end
  local left, parts = math.floor(seconds * 1000), {}
  for _, unit in ipairs(UNITS) do
    local name, size = unpack(unit)
    if left >= size and #parts < 2 then
      table.insert(parts, math.floor(left / size) .. name)
      left = left % size
    end
  end
  return parts[1] and table.concat(parts) or '0ms'
end

local function describe(bar, current, now)
  local fraction = bar.goal > 0 and math.min(1, math.max(0, current / bar.goal)) or 1
  local filled = math.floor(fraction * (BAR_WIDTH - 1))
  local picture = ('='):rep(filled) .. '>' .. ('.'):rep(BAR_WIDTH - 1 - filled)

  local elapsed = now - bar.started
  local step = current > bar.first and elapsed / (current - bar.first) or 0
  local time = fraction < 1 and 'ETA: ' .. progress.formatTime(step * (bar.goal - current))
    or 'Tot: ' .. progress.formatTime(elapsed)
  local format = ' [%s] %s/%s %s | Step: %s'
  return format:format(picture, current, bar.goal, time, progress.formatTime(step))
end

local bar

---Draws a bar with the time left. In a file or a pipe it writes a line for each tenth instead.
---@param current number
---@param goal number
function progress.show(current, goal)
  if not (tonumber(current) and tonumber(goal)) then
    error(
      ('xlua.progress: expected two numbers, got %s and %s'):format(type(current), type(goal)),
      2
    )
  end
  current, goal = tonumber(current), tonumber(goal)
  if current ~= current or goal ~= goal then error('xlua.progress: a count is NaN', 2) end
  local now = sys.clock()
  if not bar or goal ~= bar.goal or current < bar.current then
    local onTerminal = require('torch').isatty(io.stdout)
    bar = { goal = goal, first = current, started = now, onTerminal = onTerminal }
  end
  bar.current = current

  local finished = current >= goal
  local frame =
    math.floor(bar.onTerminal and now / REDRAW_SECONDS or LINES_IN_A_LOG * current / goal)
  if frame == bar.frame and not finished then return end
  bar.frame = frame

  local line = describe(bar, current, now)
  if bar.onTerminal then line = '\r' .. line .. (' '):rep(LINE_WIDTH - #line) end
  io.stdout:write(line, (finished or not bar.onTerminal) and '\n' or '\r')
  io.stdout:flush()
  if finished then bar = nil end
end

return progress
