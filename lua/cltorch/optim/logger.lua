-- optim.Logger: columns of numbers in a text file, which gnuplot can draw.

require('paths')
local shellWord = require 'cltorch.shell_word'

---@class optim.Logger
local Logger = torch.class('optim.Logger')

local STYLES = {
  ['+'] = 'with points',
  ['.'] = 'with dots',
  ['-'] = 'with lines',
  ['+-'] = 'with linespoints',
  ['~'] = 'smooth csplines',
  ['|'] = 'with boxes',
}

---@param path? string standard output unless given
---@param timestamp? boolean whether to add the time to the file's name
function Logger:__init(path, timestamp)
  self.names, self.idx, self.symbols, self.styles, self.empty = {}, {}, {}, {}, true
  self.showPlot, self.defaultStyle, self.logscale = true, '+', false
  self.name, self.file = path or 'stdout', io.stdout
  if not path then return end
  if timestamp then path = path .. os.date('-%Y_%m_%d_%X') end
  paths.mkdir(paths.dirname(path))
  self.file, self.epsfile = assert(io.open(path, 'w')), self.name .. '.eps'
end

local function writeRow(self, cells)
  self.file:write(table.concat(cells, '\t'), '\t\n')
  self.file:flush()
end

---@param names string[] the columns
---@return self
function Logger:setNames(names)
  self.names, self.nsymbols, self.empty = names, #names, false
  for i, name in ipairs(names) do
    self.idx[name], self.symbols[i], self.styles[i] = i, {}, self.styles[i] or self.styles[name]
    self.symbols[name] = self.symbols[i]
  end
  writeRow(self, names)
  return self
end

local function sortedKeys(values)
  local keys = {}
  for key in pairs(values) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    if type(a) == type(b) then return a < b end
    return type(a) < type(b)
  end)
  return keys
end

-- The number of the column with that name or number.
local function columnOf(self, key)
  return self.idx[key]
    or self.names[key] and key
    or error(("Logger: there is no column '%s'"):format(tostring(key)), 3)
end

---@param values table by column name, or by position. The first row may introduce the names.
function Logger:add(values)
  if self.empty then self:setNames(sortedKeys(values)) end
  local row, cells = {}, {}
  for key, value in pairs(values) do
    if type(value) ~= 'number' and type(value) ~= 'string' then
      error(('Logger: can only log numbers and strings, got %s'):format(torch.type(value)), 2)
    end
    row[columnOf(self, key)] = value
  end
  for i in ipairs(self.names) do
    local value = row[i] or 0 / 0
    cells[i] = type(value) == 'number' and ('%11.4e'):format(value) or value
    table.insert(self.symbols[i], value)
  end
  writeRow(self, cells)
end

---@param styles table by column name or position: + . - +- ~ | or gnuplot's own words, or a list
---@return self
function Logger:style(styles)
  for key, style in pairs(styles) do
    self.styles[self.idx[key] or key] = type(style) == 'table' and style or { style }
  end
  return self
end

---@param enable boolean
function Logger:setlogscale(enable)
  self.logscale = enable
end

---@param enable boolean kept for scripts that set it: plots go only to the file
function Logger:display(enable)
  self.showPlot = enable
end

local function quoted(text)
  return "'" .. tostring(text):gsub("'", "''"):gsub('\n', ' ') .. "'"
end

local function plotScript(self, names)
  local curves, data = {}, {}
  for _, name in ipairs(names) do
    local column = columnOf(self, name)
    for _, style in ipairs(self.styles[column] or { self.defaultStyle }) do
      table.insert(curves, ("'-' title %s %s"):format(quoted(name), STYLES[style] or style))
      local points = {}
      for i, value in ipairs(self.symbols[column]) do
        points[i] = ('%d %s\n'):format(i, tonumber(value) or 'NaN')
      end
      table.insert(data, table.concat(points) .. 'e\n')
    end
  end
  return ('set terminal postscript eps color\nset output %s\nset grid\n%s\n%s\nplot %s\n%s'):format(
    quoted(self.epsfile),
    self.logscale and 'set logscale y' or '',
    self.plotRawCmd or '',
    table.concat(curves, ', '),
    table.concat(data)
  )
end

---Draws the columns into the log's name plus '.eps'. Without gnuplot, it warns once.
---@param ... string the columns to draw, if not all
function Logger:plot(...)
  if not self.epsfile or #self.names == 0 or self.warned then return end
  local script, path = plotScript(self, ... and { ... } or self.names), os.tmpname()
  local file = assert(io.open(path, 'w'))
  file:write(script)
  file:close()
  local status = os.execute('gnuplot ' .. shellWord(path))
  os.remove(path)
  self.warned = status ~= 0 and status ~= true
  if self.warned then io.stderr:write('<Logger> cannot plot: is gnuplot installed?\n') end
end
