-- xlua.Profiler: named stopwatches.

local sys = require 'sys'

---@class xlua.Profiler
local Profiler = {}
Profiler.__index = Profiler

---@param mode? 'on'|'off'|boolean when off, nothing is printed
---@param verbose? boolean print each lap
---@return xlua.Profiler
function Profiler.new(mode, verbose)
  local profiler =
    { off = mode == 'off' or mode == false, verbose = verbose, events = {}, list = {} }
  return setmetatable(profiler, Profiler)
end

local function find(profiler, name)
  return profiler.events[name]
    or error(("the event '%s' was not started"):format(tostring(name)), 3)
end

---@param name string
---@param rate? 'fps' also reports laps per second
function Profiler:start(name, rate)
  local event = self.events[name]
  if not event then
    event = { name = name }
    self.events[name], self.list[#self.list + 1] = event, event
  end
  event.real, event.cpu, event.fps = sys.clock(), os.clock(), event.fps or rate == 'fps'
end

---Records a colour for programs that draw the events.
---@param name string
---@param color string
function Profiler:setColor(name, color)
  find(self, name).color = color
end

---@param name string
---@param divider? number of repeats
---@return number seconds of processor time since `start`
function Profiler:cpu(name, divider)
  local event = find(self, name)
  event.cpud = (os.clock() - event.cpu) / (divider or 1)
  return event.cpud
end

---@param name string
---@param divider? number of repeats
---@return number seconds of wall-clock time since `start`
function Profiler:real(name, divider)
  local event = find(self, name)
  event.reald = (sys.clock() - event.real) / (divider or 1)
  return event.reald
end

---Records both times for `print`.
---@param name string
---@param divider? number of repeats
---@return number real seconds of wall-clock time
---@return number cpu seconds of processor time
function Profiler:lap(name, divider)
  local real, cpu = self:real(name, divider), self:cpu(name, divider)
  if self.verbose then self:print(name) end
  return real, cpu
end

---@param name string
---@return string
function Profiler:format(name)
  local event = find(self, name)
  local rate = event.fps and event.reald and (' = %f fps'):format(1 / event.reald) or ''
  return ('$ real %f | cpu %f <%s>%s'):format(event.reald or 0, event.cpud or 0, name, rate)
end

---@return string
function Profiler:formatAll()
  local lines = { '$ profiler report:' }
  for _, event in ipairs(self.list) do
    table.insert(lines, self:format(event.name))
  end
  return table.concat(lines, '\n')
end

---@param name string
function Profiler:print(name)
  if not self.off then print(self:format(name)) end
end

function Profiler:printAll()
  if not self.off then print(self:formatAll()) end
end

return Profiler
