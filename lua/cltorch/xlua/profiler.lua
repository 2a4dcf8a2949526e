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
    { off = mode == 'off' or mode == false, verbose = verbose, events = {}, names = {} }
  return setmetatable(profiler, Profiler)
end

local function find(profiler, name)
  return profiler.events[name]
    or error(("the event '%s' was not started"):format(tostring(name)), 3)
end

---@param name string
function Profiler:start(name)
  if not self.events[name] then table.insert(self.names, name) end
  self.events[name] = { realStart = sys.clock(), cpuStart = os.clock() }
end

---@param name string
---@param divider? number of repeats
---@return number seconds of processor time since `start`
function Profiler:cpu(name, divider)
  local event = find(self, name)
  event.cpu = (os.clock() - event.cpuStart) / (divider or 1)
  return event.cpu
end

---@param name string
---@param divider? number of repeats
---@return number seconds of wall-clock time since `start`
function Profiler:real(name, divider)
  local event = find(self, name)
  event.real = (sys.clock() - event.realStart) / (divider or 1)
  return event.real
end

---Records both times for `print`.
---@param name string
---@param divider? number of repeats
---@return number seconds of wall-clock time
function Profiler:lap(name, divider)
  local seconds = self:real(name, divider)
  self:cpu(name, divider)
  if self.verbose then self:print(name) end
  return seconds
end

---@param name string
---@return string
function Profiler:format(name)
  local event = find(self, name)
  return ('$ real %f | cpu %f <%s>'):format(event.real or 0, event.cpu or 0, name)
end

---@return string
function Profiler:formatAll()
  local lines = { '$ profiler report:' }
  for _, name in ipairs(self.names) do
    table.insert(lines, self:format(name))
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
